import { ReplayError } from '../../src/shared/errors.ts';
import type { Outcome } from '../../src/shared/report.ts';
import { settle, type TrialTally } from '../../src/results/verdict.ts';
import { plural } from '../../src/shared/text/format.ts';
import type { TrialResult, TrialsRequest } from '../protocol.ts';
import type { Attempt } from './attempt.ts';
import { endsCell } from './faults.ts';
import { matchTrialSnapshots } from './snapshots.ts';
import { keepSnapshotsOf } from '../vitest-internals/snapshot-state.ts';

/** Gives the visible test the verdict of its trials. */
export function concludeTrials(
  attempt: Attempt,
  { planned, required, replay }: TrialsRequest,
  results: TrialResult[],
): void {
  const skipped = results.find(result => result.skipped !== undefined);
  if (skipped && results.every(result => result.errors.length === 0)) attempt.task.context.skip(skipped.skipped);

  const counted = results.filter(result => result.skipped === undefined);
  const having = (outcome: Outcome): TrialResult[] => counted.filter(({ record }) => record.outcome === outcome);
  const [passed, failed, inconclusive] = [having('passed'), having('failed'), having('inconclusive')];
  const tally = { planned, required, passed: passed.length, failed: failed.length, inconclusive: inconclusive.length };
  const fatal = counted.find(result => result.record.fatal);
  if (!fatal && results.length === replay.recorded && replay.recorded < planned && settle(tally) === undefined) {
    throw new ReplayError(
      `The recording stopped early, and its ${plural(replay.recorded, 'trial')} no longer settle the verdict. Record it again.`,
    );
  }
  const outcome = fatal ? 'failed' : (settle(tally) ?? 'inconclusive');
  attempt.trials = { outcome, trials: counted.map(result => result.record) };

  if (passed.length < counted.length) keepSnapshotsOf(attempt.name);
  if (outcome === 'passed') return matchTrialSnapshots(attempt, passed);

  const example = fatal ?? (outcome === 'failed' ? failed : inconclusive)[0];
  // Left as it is, Vitest prints it once for the whole cell.
  if (example?.errors[0] && endsCell(example.errors[0])) throw Object.assign(new Error(), example.errors[0]);
  const { message = 'The run ended before its trials did.', ...rest } = example?.errors[0] ?? {};
  const summary = `${summarize(tally, outcome)} ${example ? `Trial ${results.indexOf(example) + 1}: ` : ''}`;
  const stack = example?.errors[0]?.stack?.replace(message, () => summary + message);
  throw Object.assign(new Error(), rest, { message: summary + message, stack });
}

function summarize({ planned, required, passed, inconclusive }: TrialTally, outcome: Outcome): string {
  const count = `${passed} of ${plural(planned, 'trial')} passed${required > 0 ? `, and ${required} must` : ''}.`;
  if (inconclusive === 0) return count;
  return `${outcome === 'inconclusive' ? 'Inconclusive: ' : ''}${count} ${inconclusive} ended by a fault that isn't the agent's.`;
}
