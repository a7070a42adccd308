import { type Stats, lstatSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { dirname, posix, resolve } from 'node:path';
import { errorCode } from '../common/error-data.ts';
import { ConfigError, WorkspaceError } from '../common/errors.ts';
import { destinationOf, nativePath, readNames } from '../common/files.ts';
import type { PathTest } from '../common/globs.ts';
import { pathWithin } from '../common/paths.ts';
import { cacheFinder } from './caches.ts';
import { type Exclusion, excludedBy } from './exclusion.ts';
import { type Snapshot, pathsOf } from './listing.ts';
import { joinRelative, withFolders } from './paths.ts';

/** A folder that workspaces are copied from. */
export interface Tree {
  root: string;
  /** Only these paths and their folders. Everything by default. */
  only?: string[];
  /** Absolute paths to leave out. */
  without?: string[];
  exclusion?: Exclusion;
  /** For a tree that we copied from another: what it got. */
  filledWith?: Snapshot;
  /** Leaves out tools' caches. The snapshot is from before the agent's work. */
  withoutCachesSince?: Snapshot;
  /**
   * Files may hold the tree's own path, as after `pip install -e .` or CMake. In a copy beside the tree they get the
   * copy's path, or its tests would run the tree's code.
   */
  holdsOwnPath?: boolean;
  /**
   * What becomes of a link that leads out. By default, what it points at is copied.
   * - `'drop'`: a commit may be a stranger's, and must not bring the user's private files in.
   * - `'keep'`: the user's own `setup` made it, as a virtual environment's link to Python.
   */
  outwardLinks?: 'drop' | 'keep';
  /** When we finished making this tree. A file that was written later, as by an agent, makes the walk fail. */
  finishedAt?: number;
}

export type TreeItem = { path: string } & (
  | { type: 'folder'; stats: Stats }
  | { type: 'file'; stats: Stats; source: string }
  | { type: 'link'; target: string }
);

/** A real folder and its path in the copy. */
interface Placed {
  real: string;
  path: string;
}

/** A link target with `..` only at its start. After a name, which may itself be a link, `..` could lead anywhere. */
const PLAIN_TARGET = /^((?:\.\.?(?:\/|$))*)(?![/\\]|\w:)(?!(?:.*[/\\])?\.\.(?:[/\\]|$))/s;

/**
 * Visits what a separate copy of a tree holds, each folder before its content. No write to that copy can reach the
 * original: a link that leads out gives way to what it points at, and git's pointers to other folders are left out.
 * It passes over the paths that `isDone` accepts, and over what is below them.
 */
export function walkTree(tree: Tree, visit: (item: TreeItem) => void, isDone?: PathTest): void {
  const root: Placed = { real: realpathSync.native(tree.root), path: '' };
  const placed = [root];
  const without = new Set(tree.without?.map(destinationOf));
  const only = tree.only && withFolders(tree.only.map(comparableName));
  const isExcluded = excludedBy(tree.exclusion);
  const isCache = tree.withoutCachesSince && cacheFinder(root.real, pathsOf(tree.withoutCachesSince));

  function walk(folder: Placed, top: Placed): void {
    for (const name of readNames(folder.real)) {
      const source = `${folder.real}/${name}`;
      const path = joinRelative(folder.path, name);
      if (name === '.agenttaskflow' || without.has(source) || (only && top === root && !only.has(comparableName(path))))
        continue;
      if (isDone?.(path)) continue;
      const stats = lstatSync(nativePath(source), { throwIfNoEntry: false });
      if (!stats || pointsAtOtherRepository(source, name, stats, top)) continue;
      if (isExcluded(path) || isCache?.(stats.isDirectory() ? `${path}/` : path)) continue;
      // Both times, because a package store's new hard link moves the first, and an archive may set the second.
      if (Math.min(stats.ctimeMs, stats.mtimeMs) > (tree.finishedAt ?? Infinity)) {
        throw new WorkspaceError(
          `Something wrote to ${source}, so no clean workspace can be copied from it. Run again.`,
        );
      }
      try {
        if (stats.isSymbolicLink()) visitLink(source, path, top);
        else visitContent(source, path, stats, top);
      } catch (error) {
        // A server that the flow left running, or the user's editor, may remove anything meanwhile.
        if (errorCode(error) !== 'ENOENT' || lstatSync(nativePath(source), { throwIfNoEntry: false })) throw error;
      }
    }
  }

  function visitContent(source: string, path: string, stats: Stats, top: Placed): void {
    if (stats.isFile()) visit({ type: 'file', path, source, stats });
    if (!stats.isDirectory()) return;
    visit({ type: 'folder', path, stats });
    walk({ real: source, path }, top);
  }

  function visitLink(source: string, path: string, top: Placed): void {
    const target = readlinkSync(nativePath(source));
    if (staysWithin(top.real, source, target)) return visit({ type: 'link', path, target });

    const destination = destinationOf(source);
    for (const folder of placed) {
      const inside = pathWithin(folder.real, destination ?? resolve(dirname(source), target));
      if (inside === undefined) continue;
      const way = posix.relative(posix.dirname(`/${path}`), `/${joinRelative(folder.path, inside)}`);
      return visit({ type: 'link', path, target: way || '.' });
    }
    if (tree.outwardLinks === 'keep') return visit({ type: 'link', path, target });
    // A dangling link has nothing to copy, and a write through it would make a file outside.
    if (tree.outwardLinks === 'drop' || destination === undefined) return;
    if (pathWithin(destination, root.real) !== undefined) {
      throw new ConfigError(
        `The link ${path} leads to ${destination}, a folder above its own, so no separate copy can be made. ` +
          'Remove the link, or make it in `setup`.',
      );
    }
    const stats = statSync(destination);
    if (stats.isCharacterDevice()) return visit({ type: 'link', path, target: destination });
    const outside = { real: destination, path };
    if (stats.isDirectory()) placed.push(outside);
    visitContent(destination, path, stats, outside);
  }

  walk(root, root);
}

/** Whether a link's text alone shows that it stays inside `root`, as long as all other links there do. */
export function staysWithin(root: string, link: string, target: string): boolean {
  const climb = PLAIN_TARGET.exec(target)?.[1];
  return climb !== undefined && pathWithin(root, resolve(dirname(link), climb)) !== undefined;
}

/** The `.git` file of a worktree or a submodule, or a repository's list of its other worktrees. */
function pointsAtOtherRepository(source: string, name: string, stats: Stats, top: Placed): boolean {
  if (name === 'worktrees') return source.endsWith('/.git/worktrees');
  if (name !== '.git' || stats.isDirectory()) return false;
  const target = stats.isFile() && /^gitdir: (.*)/.exec(readFileSync(nativePath(source), 'utf8'))?.[1];
  return !target || !staysWithin(top.real, source, target);
}

/** Git may spell a name otherwise than the disk: with composed accents or, where the disk ignores it, in another case. */
function comparableName(path: string): string {
  const composed = path.toWellFormed().normalize();
  return process.platform === 'linux' ? composed : composed.toLowerCase();
}
