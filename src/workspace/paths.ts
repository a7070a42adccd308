import { posix } from 'node:path';
import { WorkspaceError } from '../common/errors.ts';
import { destinationOf } from '../common/files.ts';

/** A path as seen from the agent's folder, which is `subfolder` of the workspace's root. */
export function seenFrom(subfolder: string, path: string): string {
  return (subfolder ? posix.relative(`/${subfolder}`, `/${path}`) : path).toWellFormed();
}

/** Joins two parts of a relative path, either of which may be empty. */
export function joinRelative(parent: string, name: string): string {
  return parent && name ? `${parent}/${name}` : parent || name;
}

/** Relative paths, and every folder above them but the root. */
export function withFolders(paths: string[]): Set<string> {
  const all = new Set<string>();
  for (let path of paths) for (; path !== '.' && !all.has(path); path = posix.dirname(path)) all.add(path);
  return all;
}

export function requireRoot(root: string): void {
  if (destinationOf(root) !== root) throw new WorkspaceError(`The workspace ${root} has been removed or replaced.`);
}
