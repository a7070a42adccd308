import { lstatSync } from 'node:fs';
import { readNames } from '../common/files.ts';

/** Whether a commit, branch, tag, hook or setting was made or removed in the repository at `root` after `since`. */
export function hasGitChanged(root: string, since: number): boolean {
  function hasChanged(path: string, depth: number): boolean {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return false;
    if (stats.ctimeMs > since) return true;
    return depth > 0 && stats.isDirectory() && readNames(path).some(name => hasChanged(`${path}/${name}`, depth - 1));
  }
  // The index is left out, since `git status` rewrites it. A new object shows in the time of its folder.
  const parts = ['HEAD', 'config', 'packed-refs', 'refs', 'hooks', 'info'];
  return hasChanged(`${root}/.git/objects`, 1) || parts.some(part => hasChanged(`${root}/.git/${part}`, Infinity));
}
