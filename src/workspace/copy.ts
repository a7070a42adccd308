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
import { errorCode } from '../common/error-data.ts';
import { ConfigError } from '../common/errors.ts';
import { nativePath } from '../common/files.ts';
import { pathWithin } from '../common/paths.ts';
import { MAX_SAVED_BYTES } from './scan.ts';
import { type Tree, type TreeItem, walkTree } from './tree.ts';

const smallFile = Buffer.allocUnsafeSlow(64 * 1024);

/** A folder's name to replace in each file. Both names have one length, so binary files stay valid. */
export interface Rename {
  from: string;
  to: string;
}

interface Created {
  /** For a file. */
  stats?: Stats;
  /** It differs from its original. */
  isRewritten?: boolean;
}

/** Copies a tree into a folder that has none of its paths. */
export function copyTree(tree: Tree, to: string): void {
  walkTree({ ...tree, without: [...(tree.without ?? []), to] }, item =>
    createItem(item, nativePath(`${to}/${item.path}`)),
  );
}

/** Makes one item at `to`, where nothing may be yet. */
export function createItem(item: TreeItem, to: string | Buffer, rename?: Rename): Created {
  if (item.type === 'file') return copyFile(item.source, to, item.stats, rename);
  if (item.type === 'link') symlinkSync(item.target, to);
  // Another share of the same copy may have made it.
  else mkdirSync(to, { mode: item.stats.mode | 0o700, recursive: true });
  return {};
}

/** Keeps the file's mode and times, since build tools compare them. */
function copyFile(
  source: string,
  to: string | Buffer,
  { mode, size, atimeMs, mtimeMs }: Stats,
  rename?: Rename,
): Created {
  const times = [new Date(atimeMs), new Date(mtimeMs)] as const;
  let content = source.endsWith('/.git/config') ? detachedConfig(source) : size < smallFile.length && readSmall(source);
  if (!content && rename && size <= MAX_SAVED_BYTES) content = readFileSync(nativePath(source));
  if (!content) {
    copyFileSync(nativePath(source), to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    utimesSync(to, ...times);
    return { stats: lstatSync(to) };
  }
  const isRewritten = rename && replaceIn(content, rename);
  // For small files, which most are, this takes fewer system calls than `copyFile`.
  const file = openSync(to, 'wx', mode);
  try {
    writeFileSync(file, content);
    futimesSync(file, ...times);
    const stats = fstatSync(file);
    if (stats.mode === mode) return { stats, isRewritten };
    fchmodSync(file, mode);
    return { stats: fstatSync(file), isRewritten };
  } finally {
    closeSync(file);
  }
}

function replaceIn(content: Buffer, { from, to }: Rename): boolean {
  const first = content.indexOf(from);
  for (let at = first; at >= 0; at = content.indexOf(from, at + from.length)) content.write(to, at);
  return first >= 0;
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
