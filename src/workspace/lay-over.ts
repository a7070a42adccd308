import { mkdirSync, statSync, utimesSync } from 'node:fs';
import { basename, extname, join, posix, resolve } from 'node:path';
import { ConfigError } from '../shared/errors.ts';
import { createItem } from './copy.ts';
import { joinRelative, destinationOf, nativePath, pathWithin, requireRoot } from './paths.ts';
import { removeTree } from './remove.ts';
import { type TreeItem, walkTree } from './tree.ts';

/** `step.copy`: lays a file, or a folder's content, over whatever the agent left there. */
export function layOver(root: string, dir: string, from: string, to = '.'): void {
  const source = destinationOf(from);
  if (source === undefined) throw new ConfigError(`step.copy: ${from} does not exist.`);
  const stats = statSync(source);
  const goesInside = !stats.isDirectory() && namesFolder(dir, to, from);
  const path = pathWithin(root, resolve(dir, to, goesInside ? basename(from) : '.'));
  if (path === undefined) {
    throw new ConfigError(`step.copy: "${to}" is outside the workspace. Give a path relative to step.cwd.`);
  }
  if (pathWithin(source, join(root, path)) !== undefined) {
    throw new ConfigError(`step.copy: ${from} can't be copied onto or into itself.`);
  }
  const lay = (item: TreeItem): void => {
    if (item.type === 'folder') return void ensureFolder(root, item.path);
    const file = `${ensureFolder(root, posix.dirname(item.path))}/${posix.basename(item.path)}`;
    removeTree(file);
    createItem(item, nativePath(file));
    // An older time would let a build tool keep what it made from the file that was there.
    if (item.type === 'file') utimesSync(nativePath(file), new Date(), new Date());
  };
  if (stats.isDirectory()) {
    ensureFolder(root, path);
    return walkTree({ root: source }, item => lay({ ...item, path: joinRelative(path, item.path) }));
  }
  lay({ type: 'file', path, source, stats });
}

/** An agent could make a folder under a hidden test's name, so a folder counts only where `to` reads like one. */
function namesFolder(dir: string, to: string, from: string): boolean {
  if (/(?:^|[/\\])\.{0,2}$/.test(to)) return true;
  if (extname(to) !== '' || basename(to) === basename(from)) return false;
  const existing = destinationOf(resolve(dir, to));
  return existing !== undefined && statSync(existing).isDirectory();
}

/** Gives a real folder inside `root` for `path`. A file, or a link that leads anywhere else, is replaced. */
function ensureFolder(root: string, path: string): string {
  requireRoot(root);
  let folder = root;
  for (const name of path.split('/')) {
    const next = join(folder, name);
    const real = destinationOf(next);
    if (real !== undefined && pathWithin(root, real) !== undefined && statSync(real).isDirectory()) {
      folder = real;
    } else {
      removeTree(next);
      mkdirSync(nativePath((folder = next)));
    }
  }
  return folder;
}
