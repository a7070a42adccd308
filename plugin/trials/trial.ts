import type { TrialRecord } from '../../src/shared/report.ts';
import { createMasker } from '../../src/shared/secrets/index.ts';
import { FlowWorker } from '../pool/flow-worker.ts';
import type { Threads, ThreadUser } from '../pool/threads.ts';
import type { TestError, TrialResult, TrialsRequest } from '../protocol.ts';
import { type HiddenResult, runHiddenTest } from '../vitest-internals/hidden-test.ts';
import { cleanError } from '../worker/failure.ts';

const UNSEEN: TestError = {
  name: 'ConfigError',
  message: 'The trial did not run its flow. A file with trials must declare the same tests each time it is evaluated.',
};

/** Runs one trial on a worker of its own. `index` counts from 0. */
export async function runTrial(
  threads: Threads,
  visible: ThreadUser,
  { key, testIds, replay, envs }: TrialsRequest,
  index: number,
): Promise<TrialResult> {
  const createWorker = () => new FlowWorker(threads, visible.options, { trial: index + 1, trialReplay: replay });
  const hidden = await runHiddenTest(visible, createWorker, key.filepath, testIds);
  // What the thread reported by itself, such as an unhandled rejection, is not masked yet.
  for (const error of hidden.errors) cleanError(error, createMasker(process.env, ...envs));
  return toTrialResult(hidden);
}

function toTrialResult({ state, note, errors, meta }: HiddenResult): TrialResult {
  const { trial } = meta as { trial?: Omit<TrialResult, 'errors'> };
  const [first = UNSEEN] = errors;
  const error = { name: first.name ?? 'Error', message: first.message };
  if (!trial) {
    const record: TrialRecord = { runId: '', outcome: 'failed', source: 'live', durationMs: 0, steps: [], error };
    // A test that ended with no record never began its flow, because a hook failed first.
    if (errors.length === 0 || state === 'fail' || state === 'skip') record.fatal = true;
    return { record, errors: errors.length > 0 ? errors : [UNSEEN], snapshots: [], inputs: [], mustRunAgain: true };
  }
  if (errors.length === 0 && state === 'skip') return { ...trial, errors, skipped: note ?? '' };
  // The trial's own record knows nothing of an unhandled rejection, or of a hook around the whole file.
  const passed = errors.length === 0 && state === 'pass';
  if (trial.record.outcome === 'passed' && !passed) Object.assign(trial.record, { outcome: 'failed', error });
  return { ...trial, errors: passed || errors.length > 0 ? errors : [UNSEEN] };
}
