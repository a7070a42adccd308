import type { Runtime } from '../../flow/runtime.ts';
import { text, validateValue } from '../../options/rules.ts';

const GENERATED = /^\d{8}-\d{6}-[\da-f]{12}$/;

/** An id that a run gave stays as it is. */
export function readRunId(given: string, runtime: Runtime): string {
  validateValue('runId', given, text);
  return GENERATED.test(given) ? given : runtime.runIdOf(given);
}
