import { ReplayError } from '../../src/common/errors.ts';
import type { Outcome } from '../../src/common/report.ts';
import { fitFlow } from '../../src/results/report/fit.ts';
import { settle, tallyOf, type TrialTally } from '../../src/results/verdict.ts';
import { plural } from '../../src/common/text/format.ts';
import type { TrialResult, TrialsOutcome, TrialsRequest } from '../protocol.ts';
import type { Attempt } from './attempt.ts';
import { stopsSameLogin, failedBeforeAnyStep } from './faults.ts';
import { matchTrialSnapshots } from './snapshots.ts';
import { failTest } from '../vitest-internals/results.ts';
import { keepSnapshotsOf } from '../vitest-internals/snapshot-state.ts';

/** Gives the visible test the verdict of its trials. */
export function concludeTrials(
  attempt: Attempt,
  { flow: { planned }, required, replay }: TrialsRequest,
  { results, gate }: TrialsOutcome,
): void {
  const counted = results.filter(result => result.skipped === undefined);
  const having = (outcome: Outcome): TrialResult[] => counted.filter(({ record }) => record.outcome === outcome);
  const [passed, failed, inconclusive] = [having('passed'), having('failed'), having('inconclusive')];
  const records = counted.map(result => result.record);
  const tally = tallyOf(records, planned, required);
  if (records.every(failedBeforeAnyStep)) for (const record of records) record.fatal = true;
  const fatal = counted.find(result => result.record.fatal);
  // Under 'auto', a recording that is too short for the gate is made again. Otherwise the gate says that it is in doubt.
  const needsMore =
    (results.length < planned && settle(tally) === undefined) || (gate === 'undecided' && replay.isDryRun);
  if (!fatal && results.length === replay.recorded && needsMore) {
    throw new ReplayError(
      `The recording stopped early, and its ${plural(replay.recorded, 'trial')} no longer settle the verdict. Record it again.`,
    );
  }
  const outcome = fatal ? 'failed' : (settle(tally) ?? 'inconclusive');
  attempt.trials = { outcome, trials: records };
  fitFlow(attempt.trials);

  if (passed.length < counted.length) keepSnapshotsOf(attempt.name);
  attempt.keepsSnapshots = gate !== undefined;
  if (outcome === 'passed') return matchTrialSnapshots(gate ? [] : passed);

  const example = fatal ?? (outcome === 'failed' ? failed : inconclusive)[0];
  // A single trial needs no summary, and Vitest prints an error that is left as it is once for the whole cell.
  if (example?.errors[0] && (tally.planned === 1 || stopsSameLogin(example.errors[0]))) {
    const errors = outcome === 'failed' ? example.errors : [example.errors[0]];
    for (const error of errors.slice(0, -1)) failTest(attempt.task, error);
    throw Object.assign(new Error(), errors.at(-1));
  }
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
