import { constants } from 'node:os';
import type { Vitest } from 'vitest/node';

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;
/** `npx` passes on a signal that its whole process group got, so one Ctrl+C can arrive twice. */
const ECHO_MS = 1000;
/** After this, the threads of flows that haven't stopped are ended. */
const FORCE_AFTER_MS = 3000;
const EXIT_AFTER_MS = 20_000;

/**
 * Vitest exits at once on Ctrl+C or SIGTERM, with no report. Until the returned function is called, such a signal
 * cancels the run instead, and reaches its usual listeners once the reports are written. A second one doesn't wait.
 */
export function reportOnSignals(vitest: Vitest): () => void {
  const listeners = SIGNALS.map(signal => [signal, process.rawListeners(signal)] as const);
  let stoppedAt: number | undefined;

  function restore(): void {
    for (const [signal, usual] of listeners.splice(0)) {
      for (const listener of usual) process.on(signal, listener as () => void);
      process.off(signal, stop);
    }
  }

  function stop(signal: (typeof SIGNALS)[number]): void {
    const number = constants.signals[signal];
    const exit = (): void => {
      restore();
      process.exitCode = 128 + number;
      if (!(process as NodeJS.EventEmitter).emit(signal, signal, number)) process.exit();
    };
    if (stoppedAt !== undefined) return Date.now() - stoppedAt > ECHO_MS ? exit() : undefined;
    stoppedAt = Date.now();
    vitest.logger.error('\n Stopping, and writing a report of what has finished.');
    const cancel = (): void => void vitest.cancelCurrentRun('keyboard-input').then(exit, exit);
    cancel();
    // Vitest takes a second request as the order to use force.
    setTimeout(cancel, FORCE_AFTER_MS).unref();
    setTimeout(exit, EXIT_AFTER_MS).unref();
  }

  for (const [signal, usual] of listeners) {
    process.on(signal, stop);
    for (const listener of usual) process.off(signal, listener as () => void);
  }
  return () => stoppedAt === undefined && restore();
}
