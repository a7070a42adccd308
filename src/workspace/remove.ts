import { chmodSync, lstatSync, rmSync } from 'node:fs';
import { namesIn, nativePath } from './paths.ts';

/** Never follows a link. */
export function removeTree(path: string): void {
  try {
    rmSync(nativePath(path), { recursive: true, force: true, maxRetries: 2 });
  } catch {
    // Some tools, such as Go's, leave read-only folders.
    unlock(path);
    rmSync(nativePath(path), { recursive: true, force: true });
  }
}

function unlock(path: string): void {
  if (!lstatSync(nativePath(path), { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(nativePath(path), 0o700);
  for (const name of namesIn(path)) unlock(`${path}/${name}`);
}
