import type { Awaitable } from '../common/steps.ts';

/** Logic that is written once for synchronous and asynchronous callers: `yield* wait(x)` stands for `await x`. */
export type Task<T> = Generator<unknown, T, unknown>;

export function* wait<T>(value: Awaitable<T>): Task<T> {
  return (yield value) as T;
}

/** Runs a task to its end at once, unless it waits for a promise. From there on, it is one. */
export function drive<T>(task: Task<T>, state: IteratorResult<unknown, T> = task.next()): Awaitable<T> {
  while (!state.done && !isThenable(state.value)) state = task.next(state.value);
  if (state.done) return state.value;
  return Promise.resolve(state.value).then(
    value => drive(task, task.next(value)),
    (error: unknown) => drive(task, task.throw(error)),
  );
}

/** Runs `cleanUp` however `task` ends. When both fail, the task's error is the one that explains it. */
export function* andFinally<T>(task: Task<T>, cleanUp: (failed: boolean) => Task<unknown>): Task<T> {
  let result: T;
  try {
    result = yield* task;
  } catch (error) {
    try {
      yield* cleanUp(true);
    } catch {}
    throw error;
  }
  yield* cleanUp(false);
  return result;
}

export function* call<T>(fn: () => Awaitable<T>): Task<T> {
  return yield* wait(fn());
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';
}
