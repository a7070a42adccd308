import type { Outcome } from '../common/report.ts';

export interface TrialTally {
  planned: number;
  /** How many trials must pass. */
  required: number;
  passed: number;
  failed: number;
  inconclusive: number;
}

export function tallyOf(trials: readonly { outcome: Outcome }[], planned: number, required: number): TrialTally {
  const tally = { planned: Math.max(planned, trials.length), required, passed: 0, failed: 0, inconclusive: 0 };
  for (const { outcome } of trials) tally[outcome]++;
  return tally;
}

/** A flow's verdict as soon as the trials still to run can't change it, and `undefined` until then. */
export function settle({ planned, required, passed, failed, inconclusive }: TrialTally): Outcome | undefined {
  const toRun = planned - passed - failed - inconclusive;
  if (passed >= required && passed + failed > 0) return 'passed';
  if (passed + inconclusive + toRun < required) return 'failed';

  const canPass = toRun > 0 && passed + toRun >= required;
  const canFail = passed + inconclusive < required;
  return canPass || canFail ? undefined : 'inconclusive';
}

/** One failure outweighs any number of inconclusive results, and one of those any number of passes. */
export function worstOf(outcomes: readonly (Outcome | 'skipped')[]): Outcome {
  if (outcomes.includes('failed')) return 'failed';
  return outcomes.includes('inconclusive') ? 'inconclusive' : 'passed';
}
