// The checkout's installed packages, which stand in for a `setup`.
import { existsSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { destinationOf } from '../common/files.ts';
import { readIfPresent } from '../store/files.ts';

/** An `overlay`. A `null` leaves out a release of the project itself, which would show the agent later fixes. */
export type Packages = Record<string, { link: string } | null>;

/** Every node_modules from `cwd` up to the repository's top, since a monorepo keeps most packages there. */
export function findPackages(cwd: string, subfolder: string): Packages {
  const name = /"name"\s*:\s*"([\w@/.-]+)"/.exec(readIfPresent(join(cwd, 'package.json')) ?? '')?.[1];
  const packages: Packages = {};
  for (let up = subfolder ? subfolder.split('/').length : 0; up >= 0; up--) {
    const target = `${'../'.repeat(up)}node_modules`;
    const link = resolve(cwd, target);
    if (!existsSync(link)) continue;
    packages[target] = { link };
    // A monorepo's link to the package's source is no release.
    if (name && destinationOf(join(link, name))?.endsWith(join(sep, 'node_modules', name))) {
      packages[`${target}/${name}`] = null;
    }
  }
  return packages;
}
