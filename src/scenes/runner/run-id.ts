import { runIdInCell } from '../../flow/suite.ts';
import { AGENT_RULES, validateValue } from '../../options/rules.ts';

const GENERATED = /^\d{8}-\d{6}-[\da-f]{12}$/;

/** An id that a run gave stays as it is. */
export function readRunId(given: string): string {
  validateValue('runId', given, AGENT_RULES.runId);
  return GENERATED.test(given) ? given : runIdInCell(given);
}
