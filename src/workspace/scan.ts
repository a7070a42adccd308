import { randomUUID } from 'node:crypto';
import { type Stats, accessSync, constants, copyFileSync, lstatSync, readlinkSync, statSync } from 'node:fs';
import { orUndefined } from '../common/error-data.ts';
import { nativePath, readNames, unlessGone } from '../common/files.ts';
import {
  type Entry,
  type Folders,
  IN_ORIGIN,
  ROOT,
  contentOf,
  fileSystemTime,
  isFolder,
  isTracked,
  toEntry,
} from './entry.ts';
import { Listing, type Snapshot } from './listing.ts';
import { joinRelative } from './paths.ts';

/** The content of a larger or an unreadable file isn't saved, so any write to it counts as a change. */
export const MAX_SAVED_BYTES = 64 * 1024 * 1024;

export interface Difference {
  path: string;
  before?: Entry;
  after?: Entry;
}

/** Compares a workspace with an earlier snapshot, and keeps the content of what is new for the next comparison. */
export function scan(
  folders: Folders,
  earlier: Snapshot,
  suspects?: string[],
): { snapshot: Snapshot; differences: Difference[] } {
  const startedAt = fileSystemTime(folders.store);
  const listing = new Listing(earlier);
  const touched = findTouched(folders.root, listing, suspects ?? findSuspects(folders.root, earlier));
  if (touched.size === 0) return { snapshot: earlier, differences: [] };
  const differences: Difference[] = [];

  function update(path: string, stats: Stats | undefined): void {
    const known = listing.get(path);
    const before = known && !isFolder(known) ? known : undefined;
    const folder = stats?.isDirectory() && isTracked(`${path}/`) ? toEntry(stats, '') : undefined;
    // Another agent, or a program left running, may remove a file at any moment.
    const after = stats && path !== ROOT ? unlessGone(() => saveContent(folders, path, stats)) : undefined;
    if (before && after ? !isSame(folders, path, before, after) : before || after)
      differences.push({ path, before, after });
    listing.set(path, folder ?? after);

    for (const name of (folder && unlessGone(() => readNames(locate(folders.root, path)))) ?? []) {
      const child = joinRelative(path, name);
      if (!listing.has(child) && !touched.has(child)) update(child, lstatIn(folders.root, child));
    }
  }

  for (const [path, stats] of touched) update(path, stats);
  // If the store was removed, saving a file failed with ENOENT, which was taken for a deleted file.
  accessSync(folders.store);
  return { snapshot: listing.toSnapshot(startedAt), differences };
}

/** The look at every inode, or one of `parts` equal shares of it. Gives the paths that need a closer one. */
export function findSuspects(root: string, snapshot: Snapshot, part = 0, parts = 1): string[] {
  const listing = new Listing(snapshot);
  const suspects = part === 0 && !listing.has(ROOT) ? [ROOT] : [];
  for (const [path, entry] of listing.entries(part, parts)) {
    // The path may now lead through a link, to a place that can't be read.
    const stats = orUndefined(() => lstatIn(root, path));
    if (!stats || !isUntouched(entry, stats)) suspects.push(path);
  }
  return suspects;
}

/**
 * The known paths whose inode changed, each folder before its content, with what is there now. Adding or removing a name
 * changes its folder's inode.
 */
export function findTouched(root: string, listing: Listing, suspects: string[]): Map<string, Stats | undefined> {
  const touched = new Map<string, Stats | undefined>();
  for (const path of suspects.toSorted()) {
    if (touched.has(path)) continue;
    const [entry, stats] = [listing.get(path), lstatIn(root, path)];
    if (entry && stats && isUntouched(entry, stats)) continue;
    touched.set(path, stats);
    if (!entry || !isFolder(entry)) continue;
    // What its folder no longer lists is removed, even if the path still leads somewhere: through a link in the folder's
    // place, or to a name in other capitals on a disk that ignores case.
    const names = (stats?.isDirectory() && unlessGone(() => readNames(locate(root, path)))) || [];
    const listed = new Set(names.map(name => joinRelative(path, name)));
    const lost = listing.childrenOf(path).filter(child => !listed.has(child));
    for (const gone of lost.flatMap(child => listing.subtreeOf(child))) touched.set(gone, undefined);
  }
  return touched;
}

export function isUntouched(entry: Entry, stats: Stats): boolean {
  // Windows is late to update a folder's times.
  if (process.platform === 'win32' && isFolder(entry)) return false;
  return (
    entry.changedAt === stats.ctimeMs &&
    entry.inode === stats.ino &&
    entry.size === stats.size &&
    entry.mode === stats.mode
  );
}

function locate(root: string, path: string): string {
  // With a slash at its end, a link in the root's place would be followed.
  return path === ROOT ? root : `${root}/${path}`;
}

function lstatIn(root: string, path: string): Stats | undefined {
  return unlessGone(() => lstatSync(nativePath(locate(root, path)), { throwIfNoEntry: false }));
}

function saveContent(folders: Folders, path: string, stats: Stats): Entry | undefined {
  const file = nativePath(`${folders.root}/${path}`);
  if (stats.isSymbolicLink()) return toEntry(stats, readlinkSync(file));
  if (!stats.isFile()) return undefined;
  if (stats.size > MAX_SAVED_BYTES || !(stats.mode & constants.S_IRUSR)) return toEntry(stats, IN_ORIGIN);
  const name = randomUUID();
  const copy = `${folders.store}/${name}`;
  copyFileSync(file, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  return toEntry(stats, name, statSync(copy).ctimeMs);
}

/** Where the earlier content is unknown, a file that was written to counts as changed. */
function isSame(folders: Folders, path: string, before: Entry, after: Entry): boolean {
  if (before.mode !== after.mode || before.size !== after.size) return false;
  const now = contentOf(folders, path, after);
  return now !== undefined && contentOf(folders, path, before)?.equals(now) === true;
}
