import {
  type Stats,
  closeSync,
  constants,
  copyFileSync,
  fchmodSync,
  fstatSync,
  futimesSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { errorCode } from '../shared/error-data.ts';
import { ConfigError } from '../shared/errors.ts';
import {
  type Entry,
  type Folders,
  type Snapshot,
  IN_ORIGIN,
  ROOT,
  fileSystemTime,
  isTracked,
  pack,
  toEntry,
} from './listing.ts';
import { nativePath, pathWithin } from './paths.ts';
import { type Tree, type TreeItem, walkTree } from './tree.ts';

const smallFile = Buffer.allocUnsafeSlow(64 * 1024);

/** Copies a tree into an empty folder. `copied` gets the stats of each new file. */
export function copyTree(tree: Tree, to: string, copied?: (item: TreeItem, stats?: Stats) => void): void {
  walkTree({ ...tree, without: [...(tree.without ?? []), to] }, item => {
    const stats = createItem(item, nativePath(`${to}/${item.path}`));
    copied?.(item, stats);
  });
}

/** Fills a new workspace, and gives its first snapshot. */
export function fillWorkspace(tree: Tree, folders: Folders): Snapshot {
  const statsOf = (path: string): Stats => lstatSync(nativePath(`${folders.root}/${path}`));
  const subfolders = [ROOT];
  const files: [string, Entry][] = [];
  copyTree(tree, folders.root, (item, stats) => {
    const { path } = item;
    if (!isTracked(item.type === 'folder' ? `${path}/` : path)) return;
    if (item.type === 'folder') subfolders.push(path);
    else if (item.type === 'link') files.push([path, toEntry(statsOf(path), item.target)]);
    else files.push([path, toEntry(stats!, IN_ORIGIN, item.stats.ctimeMs)]);
  });
  const filled = subfolders.map((path): [string, Entry] => [path, toEntry(statsOf(path), '')]);
  return pack(new Map(filled.concat(files)), fileSystemTime(folders.store));
}

/** Makes one item at `to`, where nothing may be yet. */
export function createItem(item: TreeItem, to: string | Buffer): Stats | undefined {
  if (item.type === 'file') return copyFile(item.source, to, item.stats);
  if (item.type === 'link') symlinkSync(item.target, to);
  else mkdirSync(to, item.stats.mode | 0o700);
  return undefined;
}

/** Keeps the file's mode and times, since build tools compare them. */
function copyFile(source: string, to: string | Buffer, { mode, size, atimeMs, mtimeMs }: Stats): Stats {
  const times = [new Date(atimeMs), new Date(mtimeMs)] as const;
  const content = source.endsWith('/.git/config')
    ? detachedConfig(source)
    : size < smallFile.length && readSmall(source);
  if (!content) {
    copyFileSync(nativePath(source), to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    utimesSync(to, ...times);
    return lstatSync(to);
  }
  // For small files, which most are, this takes fewer system calls than `copyFile`.
  const file = openSync(to, 'wx', mode);
  try {
    writeFileSync(file, content);
    futimesSync(file, ...times);
    const stats = fstatSync(file);
    if (stats.mode === mode) return stats;
    fchmodSync(file, mode);
    return fstatSync(file);
  } finally {
    closeSync(file);
  }
}

/** Valid until the next call. `undefined` for a file that has outgrown the buffer since it was measured. */
function readSmall(path: string): Buffer | undefined {
  const file = openSync(nativePath(path), 'r');
  try {
    const length = readSync(file, smallFile);
    return length < smallFile.length ? smallFile.subarray(0, length) : undefined;
  } finally {
    closeSync(file);
  }
}

/** A repository's settings without `core.worktree`, which would send git's writes to the original. */
function detachedConfig(path: string): Buffer {
  return Buffer.from(readFileSync(nativePath(path), 'utf8').replace(/^[ \t]*worktree[ \t]*=.*$/gim, ''));
}

export function writeFiles(root: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    const file = resolve(root, path);
    if (!pathWithin(root, file)) {
      throw new ConfigError(`workspace.files: "${path}" is no path inside the workspace. Use one such as "src/a.js".`);
    }
    try {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    } catch (error) {
      if (!['EEXIST', 'EISDIR', 'ENOTDIR'].includes(errorCode(error) ?? '')) throw error;
      throw new ConfigError(`workspace.files: "${path}" and another path use one name for a file and a folder.`);
    }
  }
}
