import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import type { PathTest } from '../common/globs.ts';

const CACHE_FOLDER =
  /(?:^|\/)(?:node_modules\/\.(?:vite[^/]*|cache)|__pycache__|\.next\/cache|\.(?:vitest|turbo|gradle|nyc_output|hypothesis|parcel-cache|(?:pytest|mypy|ruff)_cache))\//;
const CACHE_FILE = /(?:^|\/)\.(?:eslintcache|stylelintcache|coverage|DS_Store)$|\.tsbuildinfo$/;
/** The mark by which Cargo and others tell backup programs to skip a folder. */
const TAG = 'CACHEDIR.TAG';

/**
 * Tells whether a path below `root` is something that a tool keeps for itself. A folder's path ends in a slash.
 * `wasThere` knows the paths from before the agent's work, so that tagging an existing folder doesn't hide it.
 */
export function cacheFinder(root: string, wasThere: PathTest = () => false): PathTest {
  const known = new Map([['.', false]]);
  const has = (folder: string, name: string): boolean => existsSync(`${root}/${folder}/${name}`);
  // Virtual environments are tagged too, but tests can't run without them.
  const isTagged = (folder: string): boolean =>
    has(folder, TAG) && !has(folder, 'pyvenv.cfg') && (!wasThere(folder) || wasThere(`${folder}/${TAG}`));
  function isInCache(folder: string): boolean {
    if (!known.has(folder)) {
      known.set(folder, isInCache(posix.dirname(folder)) || CACHE_FOLDER.test(`${folder}/`) || isTagged(folder));
    }
    return known.get(folder)!;
  }
  return path => CACHE_FILE.test(path) || isInCache(path.slice(0, Math.max(0, path.lastIndexOf('/'))) || '.');
}
