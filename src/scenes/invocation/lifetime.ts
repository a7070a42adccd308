import { setImmediate } from 'node:timers/promises';
import { CancelledError } from '../../common/errors.ts';
import { WatchedPromise } from '../../common/waiting.ts';
import { SceneError } from '../values/errors.ts';

/** Tracks everything that a call starts, and refuses new work once the call has ended. */
export class Lifetime {
  readonly #callId: string;
  readonly #runSignal: AbortSignal;
  readonly #failures: { promise: WatchedPromise<unknown>; error: unknown }[] = [];
  readonly #running = new Set<Promise<unknown>>();
  #ending?: AbortController;
  #open = true;

  constructor(callId: string, runSignal: AbortSignal) {
    this.#callId = callId;
    this.#runSignal = runSignal;
  }

  /** Fires when the call's `run` has returned, or the run is stopped. */
  get signal(): AbortSignal {
    if (!this.#ending) {
      this.#ending = new AbortController();
      this.#runSignal.addEventListener('abort', this.#forwardAbort);
    }
    return this.#ending.signal;
  }

  readonly #forwardAbort = (): void => this.#ending?.abort(this.#runSignal.reason);

  assertOpen(what: string): void {
    if (this.#open) return;
    throw new SceneError(
      'window-closed',
      `${what} was used after its call, ${this.#callId}, had ended. Finish with it before run() returns.`,
    );
  }

  /** Starts async work that the call waits for, whether or not its `run` does. */
  async<T>(what: string, start: () => Promise<T>): Promise<T> {
    try {
      this.assertOpen(what);
    } catch (error) {
      return Promise.reject(error);
    }
    return this.track(start());
  }

  track<T>(work: PromiseLike<T>): Promise<T> {
    const promise = new WatchedPromise<T>((resolve, reject) => void work.then(resolve, reject));
    const exited: Promise<unknown> = promise.then(
      () => this.#running.delete(exited),
      error => {
        this.#running.delete(exited);
        this.#failures.push({ promise, error });
      },
    );
    promise.awaited = false;
    this.#running.add(exited);
    return promise;
  }

  /** Waits for everything that was started, and closes. A failure that nobody looked at is thrown, never lost. */
  async drain(): Promise<void> {
    const ended = this.#ending && new CancelledError(`The call ${this.#callId} has ended.`);
    this.#runSignal.removeEventListener('abort', this.#forwardAbort);
    this.#ending?.abort(ended);
    while (this.#running.size > 0) {
      await Promise.all(this.#running);
      // What just ended may have a continuation that starts more.
      await setImmediate();
    }
    this.#open = false;
    for (const { promise, error } of this.#failures) {
      const endedByUs = ended && (error === ended || (error as Error | undefined)?.cause === ended);
      if (!promise.awaited && !endedByUs) throw error;
    }
  }
}
