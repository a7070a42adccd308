import { CancelledError } from '../common/errors.ts';
import { untilAborted } from '../common/waiting.ts';

interface Job<T> {
  result: Promise<T>;
  controller: AbortController;
  waiting: number;
  settled: boolean;
}

/** Runs each job once and gives its result, or its failure, to all who ask. It stops when nobody waits any more. */
export class SharedJobs<T> {
  readonly #jobs = new Map<string, Job<T>>();

  async join(key: string, signal: AbortSignal | undefined, start: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal?.throwIfAborted();
    const job = this.#jobs.get(key) ?? this.#start(key, start);

    job.waiting++;
    try {
      return await (signal ? untilAborted(job.result, signal) : job.result);
    } catch (error) {
      // Each caller notes its own step and run on the error.
      throw error instanceof Error && !signal?.aborted ? copyOf(error) : error;
    } finally {
      if (--job.waiting === 0 && !job.settled) {
        if (this.#jobs.get(key) === job) this.#jobs.delete(key);
        await stop(job);
      }
    }
  }

  async clear(): Promise<void> {
    const jobs = [...this.#jobs.values()];
    this.#jobs.clear();
    await Promise.all(jobs.map(stop));
  }

  #start(key: string, start: (signal: AbortSignal) => Promise<T>): Job<T> {
    const controller = new AbortController();
    const result = start(controller.signal).finally(() => (job.settled = true));
    const job: Job<T> = { result, controller, waiting: 0, settled: false };
    this.#jobs.set(key, job);
    return job;
  }
}

async function stop(job: Job<unknown>): Promise<void> {
  job.controller.abort(new CancelledError('The run ended while its workspace was being prepared.'));
  await Promise.allSettled([job.result]);
}

function copyOf(error: Error): Error {
  const copy = Object.setPrototypeOf(new Error(error.message), Object.getPrototypeOf(error)) as Error;
  return Object.assign(copy, error);
}
