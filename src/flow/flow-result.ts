import { CheckError } from '../common/errors.ts';
import { isPlainObject } from '../common/json.ts';

/** The error for a flow that returned `false`, a failed judgement or a failed `step.verify` to a caller that ignores it. */
export function failureIn(result: unknown, lastFailedCheck: Error | undefined): Error | undefined {
  if (result === false) return lastFailedCheck ?? new CheckError('The flow returned false.');
  for (const item of [result].flat().filter(isPlainObject)) {
    if (item.pass === false && 'score' in item) {
      return new CheckError(`The flow returned a judgement that did not pass.\nReason: ${String(item.reason)}`);
    }
    if (item.ok === false && 'exitCode' in item) return new CheckError('The flow returned a failed step.verify.');
  }
  return undefined;
}
