import { hash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, readFileSync, rmdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { isAbsolute, join, posix, resolve, sep } from 'node:path';
import { ReplayError, WorkspaceError } from '../common/errors.ts';
import { nativePath, readNames, removeTree, unlessGone } from '../common/files.ts';
import { pathWithin } from '../common/paths.ts';
import { ROOT, type Folders, contentOf, isFolder, isLink, isTracked } from './entry.ts';
import { Listing, type Snapshot } from './listing.ts';
import { requireRoot, withFolders } from './paths.ts';
import { scan } from './scan.ts';
import { type Tree, staysWithin, walkTree } from './tree.ts';

/** What became of one path, which is relative to the workspace's root. A rename is a deletion and a file. */
export type PatchEntry = { path: string } & (
  | { type: 'file'; /** Permission bits. Absent when the file kept its own. */ mode?: number; content: Uint8Array }
  | { type: 'link'; target: string }
  | { /** An empty one. Others come with their files. */ type: 'folder' }
  | { type: 'deleted' }
);

export function patchSince(folders: Folders, earlier: Snapshot): PatchEntry[] {
  const { snapshot, differences } = scan(folders, earlier);
  if (snapshot === earlier) return [];
  const patch = differences.map(({ path, before, after }): PatchEntry => {
    if (!after) return { path, type: 'deleted' };
    if (isLink(after)) return { path, type: 'link', target: relativeTarget(folders.root, path, after.saved) };
    const content = contentOf(folders, path, after);
    if (!content) throw new WorkspaceError(`${path} is too large to record, or unreadable.`);
    const mode = before?.mode === after.mode ? {} : { mode: after.mode & 0o777 };
    // A copy, because a small Buffer is a view of a larger one, all of which would cross threads.
    return { path, type: 'file', ...mode, content: new Uint8Array(content) };
  });
  return [...patch, ...compareEmptyFolders(new Listing(earlier), new Listing(snapshot))].sort((a, b) =>
    a.path < b.path ? -1 : 1,
  );
}

function compareEmptyFolders(before: Listing, after: Listing): PatchEntry[] {
  const [was, is] = [emptyFoldersOf(before), emptyFoldersOf(after)];
  const gone = [...was].filter(path => !after.has(path));
  // Deleting a folder's last entry removes the folder, so one that stays has to be named.
  return [
    ...gone.map((path): PatchEntry => ({ path, type: 'deleted' })),
    ...[...is].filter(path => !was.has(path)).map((path): PatchEntry => ({ path, type: 'folder' })),
  ];
}

function emptyFoldersOf(listing: Listing): Set<string> {
  const folders = [...listing.entries()].filter(([path, entry]) => path !== ROOT && isFolder(entry));
  return new Set(folders.map(([path]) => path).filter(path => listing.childrenOf(path).length === 0));
}

function relativeTarget(root: string, path: string, target: string): string {
  const inside = isAbsolute(target) ? pathWithin(root, target) : undefined;
  return inside === undefined ? target : posix.relative(posix.dirname(`/${path}`), `/${inside}`) || '.';
}

/** Why a patch can't be applied to any workspace, if so. */
export function patchProblem(patch: readonly PatchEntry[]): string | undefined {
  const root = resolve('/workspace-root');
  for (const entry of patch) {
    const shown = JSON.stringify(entry.path);
    if (!entry.path.split('/').every(isPlainName)) return `${shown} is no path inside the workspace`;
    if (entry.type !== 'link') continue;
    if (!/^[^\0]+$/.test(entry.target) || !staysWithin(root, join(root, entry.path), entry.target)) {
      return `the link ${shown} leads out of the workspace`;
    }
  }
  return undefined;
}

function isPlainName(name: string): boolean {
  return !/^(?:\.{0,2}|\.git)$|\0/i.test(name) && !(sep === '\\' && /[\\:]|^git~|[. ]$/i.test(name));
}

/** A patch comes from a recording, and so from anyone. It never writes through a link, nor makes one that leads out. */
export function applyPatch(root: string, patch: readonly PatchEntry[]): void {
  const problem = patchProblem(patch);
  if (problem) throw new ReplayError(problem);
  requireRoot(root);
  const deleted = patch.filter(({ type, path }) => type === 'deleted' && reachFolderOf(root, path, false));
  const paths = deleted.map(({ path }) => path);
  for (const path of paths) removeTree(join(root, path));
  removeEmptiedFolders(root, paths);
  for (const entry of patch) {
    if (entry.type === 'deleted') continue;
    const file = join(root, entry.path);
    reachFolderOf(root, entry.path, true);
    const present = lstatSync(nativePath(file), { throwIfNoEntry: false });
    if (entry.type === 'folder' && present?.isDirectory()) continue;
    removeTree(file);
    if (entry.type === 'folder') {
      mkdirSync(nativePath(file));
    } else if (entry.type === 'link') {
      symlinkSync(entry.target, nativePath(file));
    } else {
      writeFileSync(nativePath(file), entry.content, { flag: 'wx' });
      chmodSync(nativePath(file), (entry.mode ?? (present?.isFile() ? present.mode : 0o644)) & 0o777);
    }
  }
}

function reachFolderOf(root: string, path: string, create: boolean): boolean {
  let folder = root;
  for (const name of path.split('/').slice(0, -1)) {
    folder = join(folder, name);
    const stats = lstatSync(nativePath(folder), { throwIfNoEntry: false });
    if (stats && !stats.isDirectory()) {
      throw new ReplayError(`${JSON.stringify(path)} lies behind a link or a file`);
    }
    if (!stats && !create) return false;
    if (!stats) mkdirSync(nativePath(folder));
  }
  return true;
}

/** Reads each folder above the `deleted` files once, the innermost first. */
function removeEmptiedFolders(root: string, deleted: readonly string[]): void {
  for (const path of [...withFolders(deleted.map(each => posix.dirname(each)))].sort().reverse()) {
    const folder = join(root, path);
    if (unlessGone(() => readNames(folder))?.length === 0) rmdirSync(nativePath(folder));
  }
}

/** A hash per file, of what git would keep of it: its content, and whether it is executable or a link. */
export function hashTree(tree: Tree): Record<string, string> {
  const hashes: [string, string][] = [];
  walkTree(tree, item => {
    if (item.type === 'folder' || !isTracked(item.path)) return;
    if (item.type === 'link') return void hashes.push([item.path, `link:${hash('sha256', item.target)}`]);
    const digest = hash('sha256', readFileSync(nativePath(item.source)));
    hashes.push([item.path, item.stats.mode & 0o100 ? `executable:${digest}` : digest]);
  });
  return Object.fromEntries(hashes.sort(([a], [b]) => (a < b ? -1 : 1)));
}
