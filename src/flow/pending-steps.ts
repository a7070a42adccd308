import { WatchedPromise } from '../common/waiting.ts';
import { StateError } from '../common/errors.ts';
import type { CallSite } from './call-site.ts';

interface PendingStep {
  site: CallSite;
  promise: WatchedPromise<unknown>;
  settled: boolean;
  done: Promise<unknown>;
}

/** The asynchronous steps of one flow. One that nobody awaits could fail unseen, so it fails the flow. */
export class PendingSteps {
  readonly #steps = new Set<PendingStep>();
  readonly #controller = new AbortController();

  /** Fires when the flow has ended. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  watch<T>(site: CallSite, start: () => T | Promise<T>): Promise<T> {
    const promise = new WatchedPromise<T>(resolve => resolve(start()));
    const settle = (): void => {
      step.settled = true;
      if (promise.awaited) this.#steps.delete(step);
    };
    const step: PendingStep = { site, promise, settled: false, done: promise.then(settle, settle) };
    promise.awaited = false;
    this.#steps.add(step);
    return promise;
  }

  /** Cancels what is still running, waits for it, and gives the error for the first step that the flow left behind. */
  async end(): Promise<StateError | undefined> {
    const steps = [...this.#steps];
    const forgotten = steps.find(step => !step.settled || !step.promise.awaited);
    this.#controller.abort();
    await Promise.all(steps.map(step => step.done));
    return forgotten?.site.blame(
      new StateError('This step was not awaited before its flow ended. Put "await" before it.'),
    );
  }
}
