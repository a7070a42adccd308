import { type ErrorData, toErrorData } from '../common/error-data.ts';
import type { Masker } from '../common/secrets/index.ts';
import { plainText } from '../common/text/plain.ts';

const STACK_LINE = /^([^\S\n]*)(?=at .*:\d+)/gm;

/** Messages quote agents and programs, and end up in a terminal and in a stack that tools parse. */
export function printableError(error: unknown, masker: Masker): ErrorData {
  const data = masker.value(toErrorData(error));
  return { ...data, message: masker.text(plainText(data.message)).replace(STACK_LINE, '$1│ ') };
}
