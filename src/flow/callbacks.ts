import { AsyncLocalStorage } from 'node:async_hooks';
import { ConfigError, StateError } from '../common/errors.ts';
import type { Awaitable } from '../common/steps.ts';
import { call, drive, isThenable, type Task } from './task.ts';

const running = new AsyncLocalStorage<Callbacks>();

/** Runs the user's functions during one request, and keeps what they throw until that request has ended. */
export class Callbacks {
  readonly #owner: object;
  readonly #blocking: boolean;
  #ended = false;
  #failure: { error: unknown } | undefined;

  /** An agent that waits for a callback can't serve that callback as well. */
  static assertOutside(owner: object): void {
    const callbacks = running.getStore();
    if (callbacks && callbacks.#owner === owner && !callbacks.#ended) {
      throw new StateError(
        "A callback can't call its own agent, which is waiting for it. Call the agent after the step.",
      );
    }
  }

  constructor(owner: object, blocking: boolean) {
    this.#owner = owner;
    this.#blocking = blocking;
  }

  /** For a listener, whose error doesn't disturb the step. */
  notify(listener: () => void): void {
    try {
      running.run(this, listener);
    } catch (error) {
      this.#failure ??= { error };
    }
  }

  /** For a function whose result the step needs, so that its error ends the step. */
  consult<T, R>(name: string, callback: () => Awaitable<T>, accept: (result: T) => R): Awaitable<R> {
    return drive(this.#consult(name, callback, accept));
  }

  /** Gives the first error, in a box because anything can be thrown. */
  end(): { error: unknown } | undefined {
    this.#ended = true;
    return this.#failure;
  }

  *#consult<T, R>(name: string, callback: () => Awaitable<T>, accept: (result: T) => R): Task<R> {
    try {
      const result = running.run(this, callback);
      if (this.#blocking && isThenable(result)) {
        result.then(undefined, () => {});
        throw new ConfigError(
          `${name} returned a promise, which can't settle during a synchronous step. Use flow.async.`,
        );
      }
      return accept(yield* call(() => result));
    } catch (error) {
      this.#failure ??= { error };
      throw error;
    }
  }
}
