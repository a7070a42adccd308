// The end of a try at a test: its verdict, where Vitest's own would be wrong, and the record that reports read.
import { toErrorData } from '../../src/common/error-data.ts';
import { StateError } from '../../src/common/errors.ts';
import type { TestError } from '../protocol.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import { createMasker } from '../../src/common/secrets/index.ts';
import { failTest, skipTest } from '../vitest-internals/results.ts';
import { willBeRetried } from '../vitest-internals/tasks.ts';
import type { Attempt } from './attempt.ts';
import { findFullDisk, findLastingOutage, outcomeOf } from './blame.ts';
import { cleanError } from './failure.ts';
import { causes, stopsSameLogin, isFatal, isOutage, isUncatchable } from './faults.ts';
import { thread } from './thread.ts';
import { describeTrial } from './trial-record.ts';

const NOT_AWAITED = {
  name: 'StateError',
  message: 'The test ended while a flow, agent or scene that it had started was still at work. Put "await" before it.',
};

/** With `isDropped`, the file will run again, and a failure must not be retried or count towards `--bail`. */
export function conclude(attempt: Attempt, root: string, isDropped: boolean): TrialRecord | undefined {
  overrule(attempt, isDropped);
  const { errors, plan } = attempt;
  const thrown = attempt.steps.findLast(step => isAmong(step.error, attempt));
  const failed = errors.length > 0 && !errors.every(stopsSameLogin) && !willBeRetried(attempt.task);
  const keepsWorkspace = failed && mayKeepWorkspace(attempt);
  for (const cleanUp of attempt.cleanUps) cleanUp(keepsWorkspace);

  const masker = createMasker(...(errors.length > 0 ? [process.env] : []), ...attempt.secretEnvs);
  for (const error of errors) cleanError(error, masker);
  if (plan) {
    const halts = thrown?.agent && thrown.agent === attempt.ownAgent && stopsSameLogin(thrown.error as Error);
    const halt = halts ? { loginKey: plan.loginKey, error: toErrorData(thrown.error) } : undefined;
    thread().host.notify('endFlow', { halt });
  }

  if (attempt.trials || !(plan || attempt.run)) return undefined;
  const record = describeTrial(attempt, { outcome: outcomeOf(attempt), thrown, keepsWorkspace, masker, root });
  // A failed hook is a fault of the suite, which neither `pass` nor a baseline may allow.
  if (errors.some(isFatal) || attempt.hasLateErrors) record.fatal = true;
  return record;
}

function overrule(attempt: Attempt, isDropped: boolean): void {
  const { task } = attempt;
  const failures = attempt.steps.flatMap(({ error }) => (error instanceof Error ? error : []));
  const wasCut = [...failures, ...attempt.errors].some(({ name }) => name === 'CancelledError');
  if (thread().isCancelled() && (wasCut || attempt.trials?.outcome === 'inconclusive')) {
    return skipTest(task, 'The run was stopped.');
  }
  const caught = failures.find(isUncatchable);
  if (caught && !isAmong(caught, attempt)) attempt.failFirst(toTestError(caught));
  const outage = task.result!.state === 'skip' || attempt.errors.some(isFatal) ? undefined : findHiddenOutage(attempt);
  if (outage) attempt.failInstead(toTestError(outage));
  if (task.result!.state === 'pass' && attempt.hasPendingCalls) failTest(task, NOT_AWAITED);
  if (isDropped && attempt.errors.length > 0) skipTest(task);
}

/** An outage that the try's own errors don't show. */
function findHiddenOutage(attempt: Attempt): Error | undefined {
  const outage = findLastingOutage(attempt.steps);
  if (outage) return isAmong(outage, attempt) ? undefined : outage;
  const port = attempt.run?.hasWorkspace && thread().host.blocking('takeForeignPort', { run: attempt.run.handle });
  if (port) return Object.assign(new StateError(foreignServerMessage(port)), { blame: 'machine' });
  const folder = attempt.trials || attempt.errors.every(isOutage) ? undefined : findFullDisk(attempt);
  return folder === undefined ? undefined : new StateError(`The disk that holds ${folder} is full (ENOSPC).`);
}

function foreignServerMessage(port: number): string {
  return (
    `Another trial's agent had a server on port ${port} while this one ran, and it may have answered this trial's checks. ` +
    "Give each trial its own ports with isolation: { network: 'private' }, or run one at a time with concurrency: 1."
  );
}

function toTestError(error: Error): TestError {
  return { ...toErrorData(error).fields, name: error.name, message: error.message, stack: error.stack };
}

/** Whether a step's error is one of the test's, or wrapped in one, rather than handled. */
function isAmong(error: unknown, { errors }: Attempt): boolean {
  return error instanceof Error && errors.flatMap(causes).some(({ message }) => message === error.message);
}

/** Only flows ask. An agent or a scene that a plain test opened has kept or removed its workspace on closing. */
function mayKeepWorkspace({ plan, run, flow }: Attempt): boolean {
  if (!plan || !run?.hasWorkspace) return true;
  return thread().host.blocking('keepWorkspace', { flow, runDir: run.dir });
}
