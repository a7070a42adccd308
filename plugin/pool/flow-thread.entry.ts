// A thread that runs flow files. It becomes a Vitest worker anew for each assignment.
import { enableCompileCache, flushCompileCache } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import type { Assignment, ThreadData } from '../protocol.ts';
import { forgetCleanupsOnceRun } from '../vitest-internals/cleanup.ts';
import { runFiles } from '../vitest-internals/held-results.ts';
import { workerChannel } from '../vitest-internals/worker-channel.ts';
import { connectThread, thread } from '../worker/thread.ts';
import { skipEmptyFlushes } from './stdio.ts';

const cacheDir = workerData as string | undefined;
skipEmptyFlushes();

// A third of a thread's start is spent compiling Vitest, which is why that is imported only now.
if (cacheDir) enableCompileCache(cacheDir);
const { init, runBaseTests, setupEnvironment } = await import('vitest/worker');

parentPort?.on('message', (message: ThreadData | Assignment) =>
  'suite' in message ? connectThread(message) : becomeWorker(message),
);

function becomeWorker({ port, trial, trialReplay, trialTests }: Assignment): void {
  Object.assign(thread(), { trial, trialReplay, trialTests });
  init({
    setup: setupEnvironment,
    ...workerChannel(port),
    runTests(state, traces) {
      forgetCleanupsOnceRun(state);
      return runFiles(state, () => runBaseTests('run', state, traces));
    },
    collectTests: (state, traces) => runBaseTests('collect', state, traces),
    teardown: flushCompileCache,
  });
}
