import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { isMainThread } from 'node:worker_threads';
import { sleepSync } from '../common/waiting.ts';

const STDOUT = 1;

export function stdoutHasColor(): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return isatty(STDOUT) && TERM !== 'dumb';
}

/**
 * Node queues what a full pipe won't take, and a blocked thread never gets back to that queue: the flow's own
 * `console.log` would show late and out of order. Terminals and files block already.
 */
export function makeStdoutBlocking(): void {
  if (isMainThread) (process.stdout as { _handle?: { setBlocking?(on: boolean): void } })._handle?.setBlocking?.(true);
}

/** Returns when the text is out, since the event loop may not turn again for an hour. */
export function writeStdout(text: string): void {
  const bytes = Buffer.from(text);
  for (let offset = 0; offset < bytes.length;) {
    try {
      offset += writeSync(STDOUT, bytes, offset);
    } catch (error) {
      // A reader that has gone, as `head` does, is no reason to stop the agent's work.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return;
      sleepSync(5);
    }
  }
}
