import type { WorkerGlobalState } from 'vitest';

type Listener = () => unknown;

/**
 * Vitest keeps a thread's cleanup listeners for good, and with them every file that the thread has run, and all its
 * results. Our threads run thousands of trials, so each listener is let go once it has been called.
 */
export function forgetCleanupsOnceRun(state: WorkerGlobalState): void {
  const { onCleanup } = state;
  state.onCleanup = listener => onCleanup(once(listener));
}

function once(listener: Listener | undefined): Listener {
  return () => {
    const call = listener;
    listener = undefined;
    return call?.();
  };
}
