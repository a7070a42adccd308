// Fills a folder from a tree. Where the folder was filled before, only what differs is copied again.
import { type Stats, chmodSync, lstatSync } from 'node:fs';
import { basename } from 'node:path';
import { createItem } from './copy.ts';
import {
  type Entry,
  type Listing,
  type Snapshot,
  IN_ORIGIN,
  ROOT,
  UNSURE,
  fileSystemTime,
  isFolder,
  isLink,
  isTracked,
  pack,
  toEntry,
  unpack,
} from './listing.ts';
import { joinRelative, namesIn, nativePath, requireRoot } from './paths.ts';
import { removeTree } from './remove.ts';
import { findTouched, isUntouched } from './scan.ts';
import { type Tree, type TreeItem, walkTree } from './tree.ts';

export interface Filled {
  /** Everything that was copied, `.git` too. A file's `saved` and `savedAt` are its original's inode and change time. */
  contents: Snapshot;
  /** What changes are counted from. */
  start: Snapshot;
}

/** `earlier` is what an earlier fill left in `root`, which anything may have changed since. */
export function fill(tree: Tree, root: string, earlier?: Snapshot, suspects?: number[]): Filled {
  const startedAt = fileSystemTime(root);
  const { listing, removed } = earlier
    ? prune(root, earlier, suspects)
    : { listing: new Map() as Listing, removed: undefined };
  const rename = tree.holdsOwnPath ? { from: basename(tree.root), to: basename(root) } : undefined;
  // A finished tree hasn't changed, so only what was just removed needs a look.
  const only = tree.finishedAt === undefined ? undefined : removed;
  const unseen = new Set(only ? [] : listing.keys());
  const copied = tree.filledWith && unpack(tree.filledWith);
  const statsOf = (path: string): Stats => lstatSync(nativePath(`${root}/${path}`));

  function remove(path: string): void {
    const entry = listing.get(path);
    if (!entry) return;
    removeTree(`${root}/${path}`);
    listing.delete(path);
    if (isFolder(entry)) for (const inner of listing.keys()) if (inner.startsWith(`${path}/`)) listing.delete(inner);
  }

  listing.set(ROOT, toEntry(statsOf(ROOT), ''));
  unseen.delete(ROOT);
  walkTree({ ...tree, only: only ?? tree.only, without: [...(tree.without ?? []), root] }, item => {
    const { path } = item;
    const known = listing.get(path);
    unseen.delete(path);
    const original = originalOf(item, copied);
    if (known && isCopyOf(item.type, original, known)) return;
    remove(path);
    const { stats = statsOf(path), isRewritten } = createItem(item, nativePath(`${root}/${path}`), rename);
    const entry = toEntry(stats, original.saved, original.savedAt);
    if (isRewritten || entry.savedAt >= startedAt) entry.changedAt = UNSURE;
    listing.set(path, entry);
  });
  for (const path of unseen) remove(path);

  const now = fileSystemTime(root);
  const tracked: Listing = new Map();
  for (const [path, entry] of listing) {
    // Filling a folder has changed its times.
    if (isFolder(entry)) listing.set(path, toEntry(statsOf(path), entry.saved));
    if (!isTracked(isFolder(entry) ? `${path}/` : path)) continue;
    tracked.set(path, isLink(entry) ? entry : { ...listing.get(path)!, saved: IN_ORIGIN });
  }
  return { contents: pack(listing, now), start: pack(tracked, now) };
}

/** Removes all that is new in a filled folder, and all that was written to. Gives what is left. */
export function prune(root: string, contents: Snapshot, suspects?: number[]): { listing: Listing; removed: string[] } {
  requireRoot(root);
  const listing = unpack(contents);
  const removed: string[] = [];
  for (const [path, stats] of findTouched(root, contents, suspects)) {
    const [entry, file] = [listing.get(path)!, `${root}/${path}`];
    if (isFolder(entry) && stats?.isDirectory()) {
      chmodSync(nativePath(file), entry.mode);
      for (const name of namesIn(file)) if (!listing.has(joinRelative(path, name))) removeTree(`${file}/${name}`);
    } else {
      if (stats) removeTree(file);
      listing.delete(path);
      removed.push(path);
    }
  }
  return { listing, removed };
}

type Original = Pick<Entry, 'saved' | 'savedAt'>;

/** Where the tree is itself a copy, an untouched file stands for its own original. So any such tree can mend a copy of another. */
function originalOf(item: TreeItem, copied: Listing | undefined): Original {
  if (item.type === 'link') return { saved: item.target, savedAt: UNSURE };
  if (item.type === 'folder') return { saved: String(item.stats.mode), savedAt: UNSURE };
  const entry = copied?.get(item.path);
  return entry && isUntouched(entry, item.stats)
    ? entry
    : { saved: String(item.stats.ino), savedAt: item.stats.ctimeMs };
}

function isCopyOf(type: TreeItem['type'], original: Original, entry: Entry): boolean {
  const knownType = isFolder(entry) ? 'folder' : isLink(entry) ? 'link' : 'file';
  return knownType === type && entry.saved === original.saved && entry.savedAt === original.savedAt;
}
