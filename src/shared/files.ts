import { type Stats, statSync } from 'node:fs';
import { orUndefined } from './error-data.ts';

/** Follows links. `undefined` for a path that leads nowhere, that this user may not follow, or that is no path at all. */
export function statsOf(path: string): Stats | undefined {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false }));
}

export function isFile(path: string): boolean {
  return statsOf(path)?.isFile() ?? false;
}

export function isFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() ?? false;
}
