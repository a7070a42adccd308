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

/** By path, with each folder before its content. */
export type Listing = Map<string, Entry>;

/** A listing in a form that crosses threads at next to no cost. Opaque outside this folder. */
export interface Snapshot {
  readonly texts: string;
  readonly numbers: Float64Array;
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
export const EMPTY_SNAPSHOT: Snapshot = { texts: '', numbers: new Float64Array() };

const NUMBERS = 5;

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

/** A file that changed in the tick `since` or later could change again and keep its time, so it is marked unsure. */
export function pack(listing: Listing, since: number): Snapshot {
  const texts: string[] = [];
  const numbers = new Float64Array(new SharedArrayBuffer(listing.size * NUMBERS * Float64Array.BYTES_PER_ELEMENT));
  let at = 0;
  for (const [path, entry] of listing) {
    texts.push(path, entry.saved);
    numbers[at++] = entry.mode;
    numbers[at++] = entry.size;
    numbers[at++] = entry.inode;
    numbers[at++] = entry.changedAt < since ? entry.changedAt : UNSURE;
    numbers[at++] = entry.savedAt;
  }
  return { texts: texts.join('\0'), numbers };
}

export function unpack(snapshot: Snapshot): Listing {
  return new Map(entriesOf(snapshot));
}

export function countOf({ numbers }: Snapshot): number {
  return numbers.length / NUMBERS;
}

/** Tells whether a snapshot has a path. It is unpacked on first need. */
export function pathsOf(snapshot: Snapshot): (path: string) => boolean {
  let listing: Listing | undefined;
  return path => (listing ??= unpack(snapshot)).has(path);
}

/** Tells whether a snapshot has a link at a path that has this target. */
export function linksOf(snapshot: Snapshot): (path: string, target: string) => boolean {
  let listing: Listing | undefined;
  return (path, target) => {
    const entry = (listing ??= unpack(snapshot)).get(path);
    return entry !== undefined && isLink(entry) && entry.saved === target;
  };
}

export function* entriesOf({ texts, numbers }: Snapshot, from = 0, to = Infinity): Generator<[string, Entry]> {
  const parts = texts.split('\0');
  const end = Math.min(numbers.length, to * NUMBERS);
  for (let at = from * NUMBERS, part = from * 2; at < end;) {
    const path = parts[part++]!;
    const entry = {
      mode: numbers[at++]!,
      size: numbers[at++]!,
      inode: numbers[at++]!,
      changedAt: numbers[at++]!,
      savedAt: numbers[at++]!,
      saved: parts[part++]!,
    };
    yield [path, entry];
  }
}

/** A file's bytes, or a link's target. `undefined` when they weren't saved, or their copy has been touched since. */
export function contentOf(folders: Folders, path: string, entry: Entry): Buffer | undefined {
  if (isLink(entry)) return Buffer.from(entry.saved);
  const file = nativePath(entry.saved === IN_ORIGIN ? `${folders.origin}/${path}` : `${folders.store}/${entry.saved}`);
  return unlessGone(() => (statSync(file).ctimeMs === entry.savedAt ? readFileSync(file) : undefined));
}
