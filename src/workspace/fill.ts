// Fills a folder from a tree. Where the folder was filled before, only what differs is copied again.
import { type Stats, chmodSync, lstatSync } from 'node:fs';
import { basename, posix } from 'node:path';
import { crc32 } from 'node:zlib';
import { nativePath, readNames, removeTree } from '../common/files.ts';
import { type Rename, createItem } from './copy.ts';
import { type Entry, IN_ORIGIN, ROOT, UNSURE, fileSystemTime, isFolder, isLink, isTracked, toEntry } from './entry.ts';
import { Listing, type Snapshot, pack } from './listing.ts';
import { joinRelative, requireRoot, withFolders } from './paths.ts';
import { findSuspects, findTouched, isUntouched } from './scan.ts';
import { type Tree, type TreeItem, walkTree } from './tree.ts';

export interface Filled {
  /** Everything that was copied, `.git` too. A file's `saved` and `savedAt` are its original's inode and change time. */
  contents: Snapshot;
  /** What changes are counted from. */
  start: Snapshot;
}

/** What is in the folder already. */
export type Earlier =
  /** An earlier fill, which anything may have changed since. `suspectsInTree` are for a tree with `filledWith`. */
  | { contents: Snapshot; suspects?: string[]; suspectsInTree?: string[] }
  /** What `fillShare` has just made. */
  | { shares: Share[] };

export interface Share {
  made: Snapshot;
  /** The tree's links, which are still to be made. */
  links: string[];
}

interface PartlyFilled {
  listing: Listing;
  /** The paths that the folder is known to lack. Absent when it lacks them all. */
  missing?: string[];
}

export function fill(tree: Tree, root: string, earlier: Earlier = { shares: [] }): Filled {
  const copier = new Copier(tree, root);
  const { listing, missing } =
    'shares' in earlier ? joinShares(root, earlier.shares) : prune(root, earlier.contents, earlier.suspects);
  const stale = missing && findStale(tree, listing, missing, 'shares' in earlier ? undefined : earlier.suspectsInTree);
  const unseen = new Set(stale ?? Array.from(listing.entries(), ([path]) => path));
  const lstatOf = (path: string): Stats => lstatSync(nativePath(`${root}/${path}`));

  function remove(path: string): void {
    if (!listing.has(path)) return;
    removeTree(`${root}/${path}`);
    for (const gone of listing.subtreeOf(path)) listing.set(gone, undefined);
  }

  function visit(item: TreeItem): void {
    const known = listing.get(item.path);
    unseen.delete(item.path);
    if (known && copier.isCopy(item, known)) return;
    remove(item.path);
    listing.set(item.path, copier.copy(item));
  }

  unseen.delete(ROOT);
  const isDone = stale && ((path: string): boolean => listing.has(path) && !stale.has(path));
  walkTree({ ...tree, without: [...(tree.without ?? []), root] }, visit, isDone);
  for (const path of unseen) remove(path);

  const now = fileSystemTime(root);
  const contents = Array.from(listing.entries(), ([path, entry]): [string, Entry] =>
    // Filling a folder has changed its times.
    [path, isFolder(entry) ? toEntry(lstatOf(path), entry.saved) : entry],
  );
  const tracked = contents
    .filter(([path, entry]) => isTracked(isFolder(entry) ? `${path}/` : path))
    .map(([path, entry]): [string, Entry] => [path, isLink(entry) ? entry : { ...entry, saved: IN_ORIGIN }]);
  return { contents: pack(contents, now), start: pack(tracked, now) };
}

/** The paths at which a folder may differ from its tree, with the folders above them. `undefined` where any may. */
function findStale(tree: Tree, listing: Listing, missing: string[], suspects?: string[]): Set<string> | undefined {
  // A finished tree hasn't changed.
  if (tree.finishedAt !== undefined) return withFolders(missing);
  if (!tree.filledWith) return undefined;
  const filledWith = new Listing(tree.filledWith);
  const stale = [...missing, ...(suspects ?? findSuspects(tree.root, tree.filledWith))];
  for (const [path] of filledWith.entries()) if (!listing.has(path)) stale.push(path);
  for (const [path, entry] of listing.entries()) {
    const other = filledWith.get(path);
    // Where a link leads also depends on the links on its way.
    const isSame = other?.saved === entry.saved && other.savedAt === entry.savedAt && !isLink(other) && !isLink(entry);
    if (!isSame) stale.push(path);
  }
  return withFolders(stale);
}

/**
 * One of `parts` shares of a first fill, which run side by side. Each makes every folder, and the files of some.
 * Links are left to `fill`, so that no share can write through another's.
 */
export function fillShare(tree: Tree, root: string, part: number, parts: number): Share {
  const copier = new Copier(tree, root);
  const made: [string, Entry][] = [];
  const links: string[] = [];
  walkTree(tree, item => {
    const isOwn = item.type === 'file' && crc32(posix.dirname(item.path)) % parts === part;
    if (isOwn || item.type === 'folder') made.push([item.path, copier.copy(item)]);
    else if (item.type === 'link') links.push(item.path);
  });
  return { made: pack(made, fileSystemTime(root)), links };
}

function joinShares(root: string, shares: Share[]): PartlyFilled {
  const listing = new Listing();
  listing.set(ROOT, toEntry(lstatSync(root), ''));
  for (const { made } of shares) for (const [path, entry] of new Listing(made).entries()) listing.set(path, entry);
  return { listing, missing: shares[0]?.links };
}

/** Removes all that is new in a filled folder, and all that was written to. Gives what is left. */
export function prune(root: string, contents: Snapshot, suspects?: string[]): PartlyFilled {
  requireRoot(root);
  const listing = new Listing(contents);
  const missing: string[] = [];
  for (const [path, stats] of findTouched(root, listing, suspects ?? findSuspects(root, contents))) {
    const [entry, file] = [listing.get(path)!, `${root}/${path}`];
    if (isFolder(entry) && stats?.isDirectory()) {
      chmodSync(nativePath(file), entry.mode);
      for (const name of readNames(file)) if (!listing.has(joinRelative(path, name))) removeTree(`${file}/${name}`);
    } else {
      if (stats) removeTree(file);
      listing.set(path, undefined);
      missing.push(path);
    }
  }
  return { listing, missing };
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
    this.#filledWith = tree.filledWith && new Listing(tree.filledWith);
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
