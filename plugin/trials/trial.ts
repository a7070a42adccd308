import type { TrialRecord } from '../../src/common/report.ts';
import { createMasker } from '../../src/common/secrets/index.ts';
import { truncate } from '../../src/common/text/format.ts';
import { FlowWorker } from '../pool/flow-worker.ts';
import type { Threads, ThreadUser } from '../pool/threads.ts';
import type { TestError, TrialResult, TrialsRequest } from '../protocol.ts';
import { type HiddenResult, runHiddenTest } from '../vitest-internals/hidden-test.ts';
import { cleanError } from '../worker/failure.ts';

/** In characters: what the trials of a flow share for their diffs, and the least that one gets. */
const ALL_COMPARISONS = 400_000;
const MIN_COMPARISON = 20_000;

const UNSEEN: TestError = {
  name: 'ConfigError',
  message: 'The trial did not run its flow. A file with trials must declare the same tests each time it is evaluated.',
};

/** Runs one trial on a worker of its own. `index` counts from 0. */
export async function runTrial(
  threads: Threads,
  visible: ThreadUser,
  { flow, key, tests, replay, envs }: TrialsRequest,
  index: number,
): Promise<TrialResult> {
  const assignment = { trial: index + 1, trialReplay: replay, trialTests: tests };
  const createWorker = () => new FlowWorker(threads, visible.options, assignment);
  const hidden = await runHiddenTest(visible, createWorker, key.filepath, tests.ids);
  // What the thread reported by itself, such as an unhandled rejection, is not masked yet.
  for (const error of hidden.errors) cleanError(error, createMasker(process.env, ...envs));
  const maxComparison = Math.max(MIN_COMPARISON, Math.floor(ALL_COMPARISONS / flow.planned));
  for (const error of hidden.errors) cutComparison(error, maxComparison);
  return toTrialResult(hidden);
}

/** Every trial's errors are held until its flow ends, and a failed `expect` carries both sides in full. */
function cutComparison(error: TestError & Partial<Record<'actual' | 'expected' | 'diff', unknown>>, max: number): void {
  for (const key of ['actual', 'expected', 'diff'] as const) {
    const text = error[key];
    if (typeof text !== 'string' || text.length <= max) continue;
    // A slice keeps the whole of its string in memory, and a clone does not.
    error[key] = structuredClone(truncate(text, max));
    // Otherwise Vitest works the diff out again, and from cut sides it would mislead.
    Object.assign(error, { showDiff: false });
  }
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
