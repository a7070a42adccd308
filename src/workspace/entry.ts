import { type Stats, constants, fstatSync, closeSync, openSync, readFileSync, statSync, unlinkSync } from 'node:fs';
import { randomUUID } from 'node:crypto';
import { nativePath, unlessGone } from '../common/files.ts';

/** A file, link or folder of a workspace at one moment. */
export interface Entry {
  mode: number;
  size: number;
  inode: number;
  /** The inode's change time, which no program can set. `UNSURE` when the file could change and keep this time. */
  changedAt: number;
  /** A link's target. For a file, where its content is saved: a name in the store, or `IN_ORIGIN`. */
  saved: string;
  /** The change time of the saved copy, to notice when something has written to it. */
  savedAt: number;
}

/** The three folders that are needed to find and show a workspace's changes. */
export interface Folders {
  root: string;
  /** Holds the content of files that changed. */
  store: string;
  /** What the workspace was copied from, which holds the content of all others. */
  origin: string;
}

export const ROOT = '';
export const UNSURE = -1;
export const IN_ORIGIN = '';

export function toEntry(stats: Stats, saved: string, savedAt = UNSURE): Entry {
  return { mode: stats.mode, size: stats.size, inode: stats.ino, changedAt: stats.ctimeMs, saved, savedAt };
}

export function isLink({ mode }: { mode: number }): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

export function isFolder({ mode }: { mode: number }): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFDIR;
}

/** Files in `.git` don't count as changes. */
export function isTracked(path: string): boolean {
  return !path.startsWith('.git/') && !path.includes('/.git/');
}

/** The file system's present time, which ticks more coarsely than the clock. */
export function fileSystemTime(store: string): number {
  const path = `${store}/${randomUUID()}`;
  const probe = openSync(path, 'wx');
  const time = fstatSync(probe).ctimeMs;
  closeSync(probe);
  unlinkSync(path);
  return time;
}

/** A file's bytes, or a link's target. `undefined` when they weren't saved, or their copy has been touched since. */
export function contentOf(folders: Folders, path: string, entry: Entry): Buffer | undefined {
  if (isLink(entry)) return Buffer.from(entry.saved);
  const file = nativePath(entry.saved === IN_ORIGIN ? `${folders.origin}/${path}` : `${folders.store}/${entry.saved}`);
  return unlessGone(() => (statSync(file).ctimeMs === entry.savedAt ? readFileSync(file) : undefined));
}
