import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { entryPath } from '../common/entries.ts';
import type { Root } from './tree.ts';

// Each line lists the children that live. The pipe closes however this thread ends, and only if some are left then
// does Node start, so a watchdog costs no more than a waiting shell.
const WAIT_FOR_OWNER = `trap '' HUP INT TERM
while read -r line; do roots=$line; done
[ "$roots" = '[]' ] || exec "$0" "$1" "$roots"`;

const roots = new Set<Root>();
let pipe: Socket | undefined;

/** Has `root` and what it started ended if this thread dies. Call it again when the root's `pid` is known. */
export function watch(root: Root): void {
  roots.add(root);
  report();
}

export function unwatch(root: Root): void {
  roots.delete(root);
  report();
}

function report(): void {
  // There, Node puts its children in a job that ends with it.
  if (process.platform === 'win32') return;
  pipe ??= startWatchdog();
  pipe?.write(`${JSON.stringify([...roots])}\n`);
}

function startWatchdog(): Socket | undefined {
  const shell = spawn('/bin/sh', ['-c', WAIT_FOR_OWNER, process.execPath, entryPath('watchdog')], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const forget = (): void => (pipe = undefined);
  shell.on('error', forget).on('exit', forget).unref();
  return (shell.stdin as Socket | undefined)?.on('error', () => {}).unref();
}
