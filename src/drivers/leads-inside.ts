import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { orUndefined } from '../common/error-data.ts';

/** Whether writing to `path`, which need not exist, writes inside `folder`, wherever links lead. */
export function leadsInside(path: string, folder: string): boolean {
  // A broken link could lead anywhere.
  return orUndefined(() => join(destinationOf(path), sep).startsWith(join(destinationOf(folder), sep))) ?? false;
}

function destinationOf(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  return join(destinationOf(dirname(path)), basename(path));
}
