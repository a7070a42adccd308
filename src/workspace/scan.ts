import { randomUUID } from 'node:crypto';
import { type Stats, accessSync, constants, copyFileSync, lstatSync, readlinkSync, statSync } from 'node:fs';
import { nativePath, readNames, unlessGone } from '../common/files.ts';
import {
  type Entry,
  type Folders,
  type Snapshot,
  IN_ORIGIN,
  ROOT,
  contentOf,
  countOf,
  entriesOf,
  fileSystemTime,
  isFolder,
  isTracked,
  pack,
  toEntry,
  unpack,
} from './listing.ts';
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
  suspects?: number[],
): { snapshot: Snapshot; differences: Difference[] } {
  const startedAt = fileSystemTime(folders.store);
  const touched = findTouched(folders.root, earlier, suspects);
  if (touched.size === 0) return { snapshot: earlier, differences: [] };
  const listing = unpack(earlier);
  const differences: Difference[] = [];

  function update(path: string, stats: Stats | undefined): void {
    const known = listing.get(path);
    const before = known && !isFolder(known) ? known : undefined;
    const folder = stats?.isDirectory() && isTracked(`${path}/`) ? toEntry(stats, '') : undefined;
    // Another agent, or a program left running, may remove a file at any moment.
    const after = stats && path !== ROOT ? unlessGone(() => saveContent(folders, path, stats)) : undefined;
    if (before && after ? !isSame(folders, path, before, after) : before || after)
      differences.push({ path, before, after });
    if (folder || after) listing.set(path, (folder ?? after)!);
    else listing.delete(path);

    for (const name of (folder && unlessGone(() => readNames(locate(folders.root, path)))) ?? []) {
      const child = joinRelative(path, name);
      if (!listing.has(child) && !touched.has(child)) update(child, lstatIn(folders.root, child));
    }
  }

  for (const [path, stats] of touched) update(path, stats);
  // If the store was removed, saving a file failed with ENOENT, which was taken for a deleted file.
  accessSync(folders.store);
  return { snapshot: pack(listing, startedAt), differences };
}

/** One of `parts` equal shares of the look at every inode. Gives the positions of the entries that need a closer one. */
export function findSuspects(root: string, snapshot: Snapshot, part: number, parts: number): number[] {
  const [from, to] = [part, part + 1].map(edge => Math.floor((countOf(snapshot) * edge) / parts)) as [number, number];
  const suspects: number[] = [];
  let index = from;
  for (const [path, entry] of entriesOf(snapshot, from, to)) {
    const stats = lstatIn(root, path);
    if (!stats || !isUntouched(entry, stats)) suspects.push(index);
    index++;
  }
  return suspects;
}

/** The known paths whose inode changed, with what is there now. Adding or removing a name changes its folder's inode. */
export function findTouched(root: string, snapshot: Snapshot, suspects?: number[]): Map<string, Stats | undefined> {
  const toCheck = suspects && new Set(suspects);
  let index = -1;
  const touched = new Map<string, Stats | undefined>();
  // What its folder no longer lists is removed, even if the path still leads somewhere: through a link in the folder's
  // place, or to a name in other capitals on a disk that ignores case.
  const namesNow = new Map<string, Set<string>>();
  for (const [path, entry] of entriesOf(snapshot)) {
    const slash = path.lastIndexOf('/');
    const isLost = namesNow.get(path.slice(0, Math.max(0, slash)))?.has(path.slice(slash + 1)) === false;
    index++;
    if (!isLost && toCheck && !toCheck.has(index)) continue;
    const stats = isLost ? undefined : lstatIn(root, path);
    if (stats && isUntouched(entry, stats)) continue;
    touched.set(path, stats);
    if (isFolder(entry))
      namesNow.set(path, new Set(stats?.isDirectory() ? unlessGone(() => readNames(locate(root, path))) : []));
  }
  if (snapshot.numbers.length === 0) touched.set(ROOT, lstatIn(root, ROOT));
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
