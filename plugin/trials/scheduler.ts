import type { TrialRecord } from '../../src/shared/report.ts';
import { settle, type TrialTally } from '../../src/results/verdict.ts';
import { FlowWorker } from '../pool/flow-worker.ts';
import type { Threads, ThreadUser } from '../pool/threads.ts';
import type { TestError, TrialResult, TrialsRequest } from '../protocol.ts';
import type { Semaphore } from '../semaphore.ts';
import { type HiddenResult, runHiddenTest } from '../vitest-internals/hidden-test.ts';

export interface TrialServices {
  threads: Threads;
  slots: Semaphore;
  concurrency: number;
  /** No further trial should start. */
  isOver(): boolean;
}

/** Runs a flow's trials side by side, each on a worker of its own. Gives those that ran, in order. */
export async function runTrials(
  visible: ThreadUser,
  request: TrialsRequest,
  services: TrialServices,
): Promise<TrialResult[]> {
  const { planned, required, stopEarly, replay } = request;
  const { threads, slots } = services;
  const results: TrialResult[] = [];
  const tally: TrialTally = { planned, required, passed: 0, failed: 0, inconclusive: 0 };
  let started = 0;
  let hopeless = false;
  // Which trials `stopEarly` lets start is a matter of timing, so a replay runs those that were recorded.
  const isEnough = (): boolean =>
    replay.recorded ? started === replay.recorded : stopEarly && settle(tally) !== undefined;
  const isDone = (): boolean => started === planned || hopeless || services.isOver() || isEnough();

  async function runInTurn(): Promise<void> {
    while (!isDone()) {
      const release = await slots.acquire();
      try {
        if (isDone()) return;
        const index = started++;
        const worker = () => new FlowWorker(threads, visible.options, { trial: index + 1, trialReplay: replay });
        const result = toTrialResult(await runHiddenTest(visible, worker, request.filepath, request.testId));
        results[index] = result;
        tally[result.record.outcome]++;
        hopeless ||= result.record.fatal === true || result.skipped !== undefined;
      } finally {
        release();
      }
    }
  }

  await threads.parked(visible, () =>
    Promise.all(Array.from({ length: Math.min(planned, services.concurrency) }, runInTurn)),
  );
  return results;
}

function toTrialResult({ state, note, errors, meta }: HiddenResult): TrialResult {
  const { trial } = meta as { trial?: Omit<TrialResult, 'errors'> };
  const [first = UNSEEN] = errors;
  const error = { name: first.name ?? 'Error', message: first.message };
  if (!trial) {
    const record: TrialRecord = { runId: '', outcome: 'failed', source: 'live', durationMs: 0, steps: [], error };
    if (errors.length === 0) record.fatal = true;
    return { record, errors: errors.length > 0 ? errors : [UNSEEN], snapshots: [] };
  }
  if (errors.length === 0 && state === 'skip') return { ...trial, errors, skipped: note ?? '' };
  // The trial's own record knows nothing of an unhandled rejection, or of a hook around the whole file.
  const passed = errors.length === 0 && state === 'pass';
  if (trial.record.outcome === 'passed' && !passed) Object.assign(trial.record, { outcome: 'failed', error });
  return { ...trial, errors: passed || errors.length > 0 ? errors : [UNSEEN] };
}

const UNSEEN: TestError = {
  name: 'ConfigError',
  message: 'The trial did not run its flow. A file with trials must declare the same tests each time it is evaluated.',
};
