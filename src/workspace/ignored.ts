import { lstatSync, readFileSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { unlessGone } from '../common/files.ts';
import type { PathTest } from '../common/globs.ts';

const MAX_RULES_BYTES = 1024 * 1024;
const INSTALLED = /(?:^|\/)(?:node_modules|site-packages)(?:\/|$)/;

/** Whether a package manager put a path there. */
export function isInstalled(path: string): boolean {
  return INSTALLED.test(path);
}

/** Tells whether the `.gitignore` files below `root` name a path. It needs no repository, which a fixture may lack. */
export function ignoredFinder(root: string): PathTest {
  const known = new Map<string, Ignore | undefined>();
  function rulesOf(folder: string): Ignore | undefined {
    if (!known.has(folder)) {
      const file = `${root}/${folder}.gitignore`;
      const stats = unlessGone(() => lstatSync(file, { throwIfNoEntry: false }));
      const isReadable = stats?.isFile() && stats.size <= MAX_RULES_BYTES && stats.mode & 0o400;
      known.set(folder, isReadable ? ignore({ allowRelativePaths: true }).add(readFileSync(file, 'utf8')) : undefined);
    }
    return known.get(folder);
  }
  return path => {
    let isIgnored = false;
    for (let at = 0; ; at = path.indexOf('/', at) + 1) {
      const result = rulesOf(path.slice(0, at))?.test(path.slice(at));
      if (result?.ignored || result?.unignored) isIgnored = result.ignored;
      if (!path.includes('/', at)) return isIgnored;
    }
  };
}
