// Runs one test on a worker of its own without telling Vitest, by playing the pool's part of its worker protocol.
import { createMethodsRPC, type PoolWorker, type WorkerRequest } from 'vitest/node';
import { unsupportedVitest, withFields } from '../../reporter/vitest-internals/unsupported.ts';
import type { ThreadUser } from '../pool/threads.ts';

export interface HiddenResult {
  state?: string;
  note?: string;
  errors: { name?: string; message: string; stack?: string }[];
  meta: object;
}

/** A call of the worker's to the main thread, or its answer to a request. */
type WorkerMessage =
  | { t: 'q'; i?: string; m: string; a: unknown[] }
  | { t?: undefined; type: string; error?: HiddenResult['errors'][number] };

type Pack = [id: string, result: Omit<HiddenResult, 'meta'> | undefined, meta: object];

/** If this message of a worker's reports an unhandled error: the file that was running. */
export function fileOfUnhandledError(message: WorkerMessage): string | undefined {
  const isReport = message.t === 'q' && message.m === 'onUnhandledError';
  return isReport ? (message.a[0] as { VITEST_TEST_PATH?: string } | undefined)?.VITEST_TEST_PATH : undefined;
}

/**
 * `visible` is the worker on which the test that Vitest knows of is running. The new worker runs only `testIds`, and the
 * result is that of the last.
 */
export async function runHiddenTest(
  visible: ThreadUser,
  createWorker: () => PoolWorker,
  filepath: string,
  testIds: string[],
): Promise<HiddenResult> {
  const { start, run } = visible.requests;
  if (!start || !run) throw new Error('A trial needs a running test.');
  const result: HiddenResult = { errors: [], meta: {} };
  const errorsByTask = new Map<string, HiddenResult['errors']>();
  const strayErrors: HiddenResult['errors'] = [];
  const hidden: Record<string, (...args: never[]) => unknown> = {
    onTaskUpdate(packs: Pack[]) {
      for (const [id, update, meta] of packs) {
        if (!testIds.slice(0, -1).includes(id)) errorsByTask.set(id, update?.errors ?? []);
        if (id === testIds.at(-1)) Object.assign(result, { state: update?.state, note: update?.note, meta });
      }
    },
    onUnhandledError: (error: HiddenResult['errors'][number]) => strayErrors.push(error),
    onTaskArtifactRecord: (_: string, artifact: unknown) => artifact,
  };
  const real = withFields<typeof hidden>(createMethodsRPC(visible.options.project), ...Object.keys(hidden));
  const passesOn = (method: string): boolean =>
    method === 'onUserConsoleLog' || method === 'onAfterSuiteRun' || !/^(on[A-Z]|snapshotSaved$)/.test(method);

  const worker = createWorker();
  let response = Promise.withResolvers<void>();
  const died = (error: unknown): void => response.reject(error);
  const request = (message: object): Promise<void> => {
    response = Promise.withResolvers();
    worker.send(message as WorkerRequest);
    return response.promise;
  };
  const answer = async ({ i, m, a }: WorkerMessage & { t: 'q' }): Promise<void> => {
    const reply = await (async () => (hidden[m] ?? (passesOn(m) ? real[m] : undefined))?.(...(a as never[])))().then(
      r => ({ r }),
      (e: unknown) => ({ e }),
    );
    if (i !== undefined) worker.send({ t: 's', i, ...reply } as unknown as WorkerRequest);
  };

  try {
    await worker.start();
    worker.on('error', died);
    worker.on('exit', () => died(new Error("The trial's thread ended before the trial did.")));
    worker.on('message', (message: WorkerMessage) => {
      if (message.t === 'q') return void answer(message);
      if (!message.type) return died(unsupportedVitest(['t', 'type']));
      if (message.error) strayErrors.push(message.error);
      response.resolve();
    });
    const config = { ...start.context.config, retry: 0, bail: 0 };
    // Each request is a copy of one of Vitest's own, so that it has the mark by which a worker knows a request.
    await request({ ...start, context: { ...start.context, config } });
    await request({ ...run, context: { ...run.context, files: [{ filepath }] } });
    await request({ ...start, type: 'stop' });
  } catch (error) {
    strayErrors.push(
      error instanceof Error ? { name: error.name, message: error.message } : { message: String(error) },
    );
  } finally {
    await worker.stop();
  }
  return { ...result, errors: [...[...errorsByTask.values()].flat(), ...strayErrors] };
}
