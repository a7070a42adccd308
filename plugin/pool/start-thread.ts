import { Worker } from 'node:worker_threads';
import type { PoolOptions } from 'vitest/node';
import { entryPath } from '../../src/common/entries.ts';
import { errorCode, messageOf } from '../../src/common/error-data.ts';
import { privateCacheDir } from '../../src/loader/cache-dir.ts';
import { startAlike, usualWorkerOptions, type WorkerOptions } from '../vitest-internals/worker-options.ts';

/** After this long, other projects are running first, or the configuration has failed. */
const UNCLAIMED_MS = 10_000;
/** By default, each of many threads lets far more garbage pile up, and is no quicker for it. */
const LIMITS = { maxYoungGenerationSizeMb: 16 };

let early: { worker: Worker; options: WorkerOptions; expiry: NodeJS.Timeout } | undefined;

/** Has the first thread load Vitest while this one starts Vite, which takes about as long. */
export function startThreadEarly(): void {
  if (early) return;
  const options = usualWorkerOptions();
  const worker = newThread(options, true);
  // If it can't start, neither can the thread that takes its place, and Vitest reports that one's error.
  worker.on('error', () => {}).unref();
  early = { worker, options, expiry: setTimeout(() => void takeEarly()?.worker.terminate(), UNCLAIMED_MS).unref() };
}

/** A thread for flow files. It waits to be told of its run. */
export function startThread(options: PoolOptions): Worker {
  // Cached code lacks the positions that coverage needs.
  const cachesCode = !options.project.vitest.config.coverage.enabled;
  const started = takeEarly();
  const isAlive = started !== undefined && started.worker.threadId > 0;
  if (isAlive && cachesCode && startAlike(started.options, options)) {
    started.worker.ref();
    return started.worker;
  }
  void started?.worker.terminate();
  return newThread(options, cachesCode);
}

function takeEarly(): typeof early {
  const taken = early;
  early = undefined;
  clearTimeout(taken?.expiry);
  return taken;
}

function newThread({ env, execArgv }: WorkerOptions, cachesCode: boolean): Worker {
  const workerData = cachesCode ? privateCacheDir() : undefined;
  const options = { env, execArgv, workerData, resourceLimits: LIMITS, stdout: true, stderr: true };
  try {
    return new Worker(entryPath('flow-thread'), options);
  } catch (error) {
    // Flags for a whole process, such as `--expose-gc`, are meant for the user's other tests. Only Node knows which they are.
    const refused = errorCode(error) === 'ERR_WORKER_INVALID_EXEC_ARGV' ? messageOf(error).split(/[:,] /) : [];
    const flagOf = (word: string, index: number): string => (word.startsWith('-') ? word : execArgv[index - 1]!);
    const accepted = execArgv.filter((word, index) => !refused.includes(flagOf(word, index)));
    if (accepted.length === execArgv.length) throw error;
    return newThread({ env, execArgv: accepted }, cachesCode);
  }
}
