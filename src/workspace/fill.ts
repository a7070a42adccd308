// Fills a folder from a tree. Where the folder was filled before, only what differs is copied again.
import { type Stats, chmodSync, lstatSync } from 'node:fs';
import { basename, posix } from 'node:path';
import { crc32 } from 'node:zlib';
import { nativePath, readNames, removeTree } from '../common/files.ts';
import { type Rename, createItem } from './copy.ts';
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
import { joinRelative, requireRoot } from './paths.ts';
import { findTouched, isUntouched } from './scan.ts';
import { type Tree, type TreeItem, walkTree } from './tree.ts';

export interface Filled {
  /** Everything that was copied, `.git` too. A file's `saved` and `savedAt` are its original's inode and change time. */
  contents: Snapshot;
  /** What changes are counted from. */
  start: Snapshot;
}

/** What is in the folder already. */
export type Earlier =
  /** An earlier fill, which anything may have changed since. */
  | { contents: Snapshot; suspects?: number[] }
  /** What `fillShare` has just made. */
  | { shares: Snapshot[] };

export function fill(tree: Tree, root: string, earlier: Earlier = { shares: [] }): Filled {
  const copier = new Copier(tree, root);
  const { listing, removed } =
    'shares' in earlier
      ? {
          removed: undefined,
          listing: new Map([
            [ROOT, toEntry(lstatSync(root), '')],
            ...earlier.shares.flatMap(share => [...unpack(share)]),
          ]),
        }
      : prune(root, earlier.contents, earlier.suspects);
  // A finished tree hasn't changed, so only what was just removed needs a look.
  const only = tree.finishedAt === undefined ? undefined : removed;
  const unseen = new Set(only ? [] : listing.keys());
  const lstatOf = (path: string): Stats => lstatSync(nativePath(`${root}/${path}`));

  function remove(path: string): void {
    const entry = listing.get(path);
    if (!entry) return;
    removeTree(`${root}/${path}`);
    listing.delete(path);
    if (isFolder(entry)) for (const inner of listing.keys()) if (inner.startsWith(`${path}/`)) listing.delete(inner);
  }

  unseen.delete(ROOT);
  walkTree({ ...tree, only: only ?? tree.only, without: [...(tree.without ?? []), root] }, item => {
    const known = listing.get(item.path);
    unseen.delete(item.path);
    if (known && copier.isCopy(item, known)) return;
    remove(item.path);
    listing.set(item.path, copier.copy(item));
  });
  for (const path of unseen) remove(path);

  const now = fileSystemTime(root);
  const tracked: Listing = new Map();
  for (const [path, entry] of listing) {
    // Filling a folder has changed its times.
    if (isFolder(entry)) listing.set(path, toEntry(lstatOf(path), entry.saved));
    if (!isTracked(isFolder(entry) ? `${path}/` : path)) continue;
    tracked.set(path, isLink(entry) ? entry : { ...listing.get(path)!, saved: IN_ORIGIN });
  }
  return { contents: pack(listing, now), start: pack(tracked, now) };
}

/**
 * One of `parts` shares of a first fill, which run side by side. Each makes every folder, and the files of some.
 * Links are left to `fill`, so that no share can write through another's.
 */
export function fillShare(tree: Tree, root: string, part: number, parts: number): Snapshot {
  const copier = new Copier(tree, root);
  const listing: Listing = new Map();
  walkTree(tree, item => {
    const isOwn = item.type === 'file' && crc32(posix.dirname(item.path)) % parts === part;
    if (isOwn || item.type === 'folder') listing.set(item.path, copier.copy(item));
  });
  return pack(listing, fileSystemTime(root));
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
      for (const name of readNames(file)) if (!listing.has(joinRelative(path, name))) removeTree(`${file}/${name}`);
    } else {
      if (stats) removeTree(file);
      listing.delete(path);
      removed.push(path);
    }
  }
  return { listing, removed };
}

/** Copies a tree's items, and notes in each entry which original it is a copy of. */
class Copier {
  readonly #root: string;
  readonly #startedAt: number;
  readonly #rename: Rename | undefined;
  readonly #filledWith: Listing | undefined;

  constructor(tree: Tree, root: string) {
    this.#root = root;
    this.#startedAt = fileSystemTime(root);
    this.#rename = tree.holdsOwnPath ? { from: basename(tree.root), to: basename(root) } : undefined;
    this.#filledWith = tree.filledWith && unpack(tree.filledWith);
  }

  copy(item: TreeItem): Entry {
    const to = nativePath(`${this.#root}/${item.path}`);
    const { stats = lstatSync(to), isRewritten } = createItem(item, to, this.#rename);
    const { saved, savedAt } = this.#originalOf(item);
    const entry = toEntry(stats, saved, savedAt);
    return isRewritten || savedAt >= this.#startedAt ? { ...entry, changedAt: UNSURE } : entry;
  }

  isCopy(item: TreeItem, entry: Entry): boolean {
    const { saved, savedAt } = this.#originalOf(item);
    const type = isFolder(entry) ? 'folder' : isLink(entry) ? 'link' : 'file';
    return type === item.type && entry.saved === saved && entry.savedAt === savedAt;
  }

  /** Where the tree is itself a copy, an untouched file stands for its own original, so any such tree can mend the folder. */
  #originalOf(item: TreeItem): Pick<Entry, 'saved' | 'savedAt'> {
    if (item.type === 'link') return { saved: item.target, savedAt: UNSURE };
    if (item.type === 'folder') return { saved: String(item.stats.mode), savedAt: UNSURE };
    const entry = this.#filledWith?.get(item.path);
    if (entry && isUntouched(entry, item.stats)) return entry;
    return { saved: String(item.stats.ino), savedAt: item.stats.ctimeMs };
  }
}
