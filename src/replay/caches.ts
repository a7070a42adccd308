import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';

const KNOWN_CACHE =
  /(?:^|\/)(?:(?:node_modules\/\.(?:vite[^/]*|cache)|__pycache__|\.(?:vitest|turbo|gradle|nyc_output|(?:pytest|mypy|ruff)_cache))\/|\.(?:eslintcache|DS_Store)$)/;

/**
 * Tells whether a path below `root` is what a tool keeps for itself. That holds times and differs after every run, so
 * no flow that runs its tests between two turns could be replayed if it counted.
 */
export function cacheFinder(root: string): (path: string) => boolean {
  const tagged = new Map([['.', false]]);
  // The mark by which Cargo and others tell backup programs to skip a folder.
  function isTagged(folder: string): boolean {
    if (!tagged.has(folder)) {
      tagged.set(folder, isTagged(posix.dirname(folder)) || existsSync(join(root, folder, 'CACHEDIR.TAG')));
    }
    return tagged.get(folder)!;
  }
  return path => KNOWN_CACHE.test(path) || isTagged(posix.dirname(path));
}
