// The end of a try at a test: its verdict, where Vitest's own would be wrong, and the record that reports read.
import { toErrorData } from '../../src/shared/error-data.ts';
import type { FlowRecord, Outcome, TrialRecord } from '../../src/shared/report.ts';
import type { TakenStep } from '../../src/flow/runtime.ts';
import { createMasker } from '../../src/shared/secrets/index.ts';
import type { TrialResult } from '../protocol.ts';
import { dropSnapshotsOf, keepSnapshotsOf } from '../vitest-internals/snapshot-state.ts';
import type { Attempt } from './attempt.ts';
import { cleanError } from './failure.ts';
import { causes, endsCell, isAfterClose, isFatal, isOutage, isUncatchable } from './faults.ts';
import { thread } from './thread.ts';
import { describeTrial } from './trial-record.ts';

const NOT_AWAITED = {
  name: 'StateError',
  message: 'The test ended while a flow, agent or scene that it had started was still at work. Put "await" before it.',
};

/** With `isDropped`, the file will run again, and a failure must not be retried or count towards `--bail`. */
export function conclude(attempt: Attempt, root: string, isDropped = false): void {
  overrule(attempt, isDropped);
  const { errors, terms, trials, task } = attempt;
  const thrown = attempt.steps.findLast(step => wasThrown(step, attempt));
  const keepsWorkspace = errors.length > 0 && !errors.every(endsCell) && !willBeRetried(attempt);
  for (const cleanUp of attempt.cleanUps) cleanUp(keepsWorkspace);

  const masker = createMasker(...(errors.length > 0 ? [process.env] : []), ...attempt.secretEnvs);
  for (const error of errors) cleanError(error, masker);
  if (terms) {
    const halts = thrown?.agent && thrown.agent === attempt.ownAgent && endsCell(thrown.error as Error);
    const halt = halts ? { launchKey: terms.launchKey, error: toErrorData(thrown.error) } : undefined;
    thread().host.notify('endFlow', { halt });
  }

  if (trials) {
    // What a trial's thread reported by itself, such as an unhandled rejection, is not masked yet.
    for (const { error } of trials.trials)
      if (error) cleanError(error, createMasker(process.env, ...attempt.secretEnvs));
    publish(attempt, trials.outcome === 'passed' && errors.length > 0 ? 'failed' : trials.outcome, trials.trials);
  } else if (terms || attempt.run) {
    const record = describeTrial(attempt, { outcome: outcomeOf(attempt), thrown, keepsWorkspace, masker, root });
    // A hook is the user's code, and no bad luck of the agent's.
    if (errors.some(isFatal) || (attempt.hasLateErrors && thread().trial === undefined)) record.fatal = true;
    if (thread().trial !== undefined) {
      Object.assign(task.meta, {
        trial: { record, snapshots: attempt.snapshots } satisfies Omit<TrialResult, 'errors'>,
      });
    } else if (record.outcome === 'failed' && terms?.required === 0 && !record.fatal) {
      forgive(attempt);
      publish(attempt, 'passed', [record]);
    } else {
      publish(attempt, record.outcome, [record]);
    }
  }
}

function overrule(attempt: Attempt, isDropped: boolean): void {
  const result = attempt.task.result!;
  const failures = attempt.steps.flatMap(({ error }) => (error instanceof Error ? error : []));
  const wasCut = [...failures, ...attempt.errors].some(({ name }) => name === 'CancelledError');
  if (thread().isCancelled() && (wasCut || attempt.trials?.outcome === 'inconclusive')) {
    Object.assign(result, { state: 'skip', note: 'The run was stopped.', errors: undefined });
    return;
  }
  const caught = failures.find(isUncatchable);
  if (caught && !attempt.errors.some(isUncatchable)) {
    attempt.fail({ ...toErrorData(caught).fields, name: caught.name, message: caught.message, stack: caught.stack });
  }
  if (result.state === 'pass' && attempt.hasPendingCalls) attempt.fail(NOT_AWAITED);
  if (isDropped && attempt.errors.length > 0) Object.assign(result, { state: 'skip', errors: undefined });
}

function outcomeOf({ task, errors, steps }: Attempt): Outcome {
  if (task.result!.state === 'skip') return 'inconclusive';
  if (errors.length === 0) return 'passed';
  // With no failed step of its own, it was an earlier flow of the file that closed their agent.
  const neverBegan = steps.every(step => !('error' in step)) && errors.every(isAfterClose);
  return neverBegan || errors.every(isOutage) ? 'inconclusive' : 'failed';
}

/** Whether the step's error is one of the test's, or wrapped in one, rather than handled. */
function wasThrown({ error }: TakenStep, { errors }: Attempt): boolean {
  return error instanceof Error && errors.flatMap(causes).some(({ message }) => message === error.message);
}

function willBeRetried({ task: { retry, result } }: Attempt): boolean {
  return typeof retry === 'number' && (result!.retryCount ?? 0) < retry;
}

/** A flow that only measures, or that the baseline gates, passes as a test whatever its one trial did. */
function forgive({ task, name }: Attempt): void {
  Object.assign(task.result!, { state: 'pass', errors: undefined });
  dropSnapshotsOf(task.id);
  keepSnapshotsOf(name);
}

function publish({ task, cell, terms, earlierTries }: Attempt, outcome: Outcome, trials: TrialRecord[]): void {
  const meta = task.meta as { flow?: FlowRecord };
  // One failed repeat fails the test, so a later one that passes must not take its place.
  if (task.result!.repeatCount && !task.retry && meta.flow && meta.flow.outcome !== 'passed') return;
  // A plain test has no trials to give, so a baseline can't gate it.
  const { planned, pass, stopEarly } = terms ?? { planned: 1, pass: 1, stopEarly: false };
  meta.flow = { cell, planned, pass, outcome, trials };
  if (stopEarly) meta.flow.stopEarly = true;
  if (earlierTries > 0) meta.flow.retries = earlierTries;
}
