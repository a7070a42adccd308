/** Settles as `promise` does, or rejects with the signal's reason if that fires first. */
export function untilAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void promise.then(resolve, reject).then(() => signal.removeEventListener('abort', abort));
  });
}

/** Waits for `promise`, but no longer than `ms`, and says whether it settled. */
export function within(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise(resolve => {
    // After a stall of this thread, timers run before the I/O that came in meanwhile.
    const timer = setTimeout(() => setImmediate(resolve, false), ms);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** Holds up the whole thread. */
export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** A promise that knows whether anybody asked for its result. `await` calls `then` on a subclass. */
export class WatchedPromise<T> extends Promise<T> {
  static override readonly [Symbol.species] = Promise;
  awaited = false;

  // oxlint-disable-next-line unicorn/no-thenable
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.awaited = true;
    return super.then(onValue, onError);
  }
}

/** Does one job at a time, in the order of arrival, whether or not the one before failed. */
export class Queue {
  /** Resolves once the jobs that were added so far have ended. */
  idle: Promise<unknown> = Promise.resolve();

  add<T>(job: () => Promise<T>): Promise<T> {
    const result = this.idle.then(job);
    this.idle = result.catch(() => {});
    return result;
  }
}
