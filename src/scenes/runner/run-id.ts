import type { Runtime } from '../../flow/runtime.ts';
import { text, validateValue } from '../../options/rules.ts';
import { isGeneratedId } from '../../store/folders.ts';

/** An id that a run gave stays as it is. */
export function readRunId(given: string, runtime: Runtime): string {
  validateValue('runId', given, text);
  return isGeneratedId(given) ? given : runtime.runIdOf(given);
}
