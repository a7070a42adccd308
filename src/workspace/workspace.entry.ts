// The heavy work on workspaces, which a pool's threads do so that the host's own stays free for the agents.
import { removeTree } from '../common/files.ts';
import { globMatcher } from '../common/globs.ts';
import type { Change } from '../common/steps.ts';
import { cacheFinder } from './caches.ts';
import { findRenames, toChange } from './changes.ts';
import { copyTree, writeFiles } from './copy.ts';
import { renderDiff } from './diff.ts';
import { fill, fillShare, prune } from './fill.ts';
import { hasGitChanged } from './git-work.ts';
import { layOver } from './lay-over.ts';
import { type Folders, fileSystemTime } from './entry.ts';
import { type Snapshot, pathsOf } from './listing.ts';
import { applyPatch, hashTree, patchSince } from './patch.ts';
import { seenFrom } from './paths.ts';
import { findSuspects, scan } from './scan.ts';

const tasks = {
  applyPatch,
  copyTree,
  fileSystemTime,
  fill,
  fillShare,
  findSuspects,
  hashTree,
  layOver,
  patchSince,
  removeTree,
  writeFiles,
  prune: (root: string, contents: Snapshot, suspects?: string[]): void => void prune(root, contents, suspects),
  mark: (folders: Folders, latest: Snapshot, suspects?: string[]): Snapshot => scan(folders, latest, suspects).snapshot,
  /** Anything but tools' caches counts, and so does work in git that leaves the files as they were. */
  holdsWork(folders: Folders, earlier: Snapshot, since: number): boolean {
    if (hasGitChanged(folders.root, since)) return true;
    const isCache = cacheFinder(folders.root, pathsOf(earlier));
    return scan(folders, earlier).differences.some(({ path }) => !isCache(path));
  },
  changesSince(
    folders: Folders,
    earlier: Snapshot,
    {
      subfolder,
      ignoreChanges,
      suspects,
    }: { subfolder: string; ignoreChanges: readonly string[]; suspects?: string[] },
  ): { snapshot: Snapshot; changes: Change[]; diff: string } {
    const { snapshot, differences } = scan(folders, earlier, suspects);
    const [isCache, isIgnored] = [cacheFinder(folders.root, pathsOf(earlier)), globMatcher(ignoreChanges)];
    const counted = differences.filter(({ path }) => !isCache(path) && !isIgnored(seenFrom(subfolder, path)));
    const edits = findRenames(folders, counted);
    return {
      snapshot,
      changes: edits.map(edit => toChange(edit, subfolder)),
      diff: renderDiff(folders, edits, subfolder),
    };
  },
};

export type Tasks = typeof tasks;

/** An error loses its class between threads, so it travels by name. */
export type Outcome = { value: unknown } | { error: string; message: string };

export default function perform({ name, args }: { name: keyof Tasks; args: unknown[] }): Outcome {
  try {
    return { value: Reflect.apply(tasks[name], undefined, args) };
  } catch (error) {
    const { name: kind, message } = error as Error;
    return { error: kind, message };
  }
}
