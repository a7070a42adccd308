import { utimes } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { entryPath } from '../common/entries.ts';

const INTERVAL_MS = 5000;

let thread: Worker | undefined;

/** Touches `token` until the returned function is called. */
export function beat(token: string): () => void {
  // A failure means that the token is gone, which the run's next write finds out.
  const timer = setInterval(() => utimes(token, new Date(), new Date(), () => {}), INTERVAL_MS).unref();
  return () => clearInterval(timer);
}

/** The same from a thread of its own, which goes on while the flow blocks this one, as with `execSync`. */
export function beatInThread(token: string): () => void {
  if (!thread) {
    // If the thread can't run, the beat of this one still does.
    thread = new Worker(entryPath('heartbeat'), { execArgv: [], env: {} }).on('error', () => {});
    thread.unref();
  }
  const stop = beat(token);
  thread.postMessage({ token, alive: true });
  return () => {
    stop();
    thread?.postMessage({ token, alive: false });
  };
}
