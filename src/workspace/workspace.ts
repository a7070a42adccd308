import { dirname, join } from 'node:path';
import type { FileSources } from '../common/options.ts';
import type { Change } from '../common/steps.ts';
import type { Copies, Copy } from './copies.ts';
import type { GitContext } from './git.ts';
import type { Laid, Layer } from './lay-over.ts';
import { readLayers } from './layers.ts';
import type { Folders } from './entry.ts';
import { EMPTY_SNAPSHOT, type Snapshot } from './listing.ts';
import type { PatchEntry } from './patch.ts';
import type { Pool } from './pool.ts';
import type { Tree } from './tree.ts';

export interface WorkspaceParts {
  pool: Pool;
  copies: Copies;
  folders: Folders;
  /** Where the agent works, below the root. */
  subfolder: string;
  /** Absent for a workspace that an earlier process made. */
  copy?: Copy;
  /** The user's folder that the root is a copy of. */
  source?: string;
  /** Where `{ git }` finds its repository. */
  project: GitContext;
  ignoreChanges?: readonly string[];
  hashSource: () => Promise<Record<string, string>>;
}

/** A copy of a workspace that the agent knows nothing of. */
export interface PrivateCopy {
  root: string;
  /** What `Workspace.dir` is in the workspace. */
  dir: string;
  remove(): Promise<void>;
}

/** A private folder whose changes are read from its files, whatever the agent says or does to git. */
export class Workspace {
  readonly root: string;
  /** Where the agent works. For a `{ git }` source opened from a subfolder, that subfolder of the copy. */
  readonly dir: string;
  readonly #parts: WorkspaceParts;
  readonly #pool: Pool;
  readonly #start: Snapshot;
  #latest: Snapshot;
  #overlaid: Laid | undefined;
  #hasBeenWorkedIn = false;
  #holdsHidden = false;
  #beforeWork: { snapshot: Snapshot; time: number } | undefined;
  #removal: Promise<void> | undefined;

  constructor(parts: WorkspaceParts) {
    this.root = parts.folders.root;
    this.dir = join(this.root, parts.subfolder);
    this.#parts = parts;
    this.#pool = parts.pool;
    this.#start = this.#latest = parts.copy?.start ?? EMPTY_SNAPSHOT;
  }

  /** A hash per file of the starting content, with the overlay and without what `setup` made. Call it before any step. */
  async fingerprint(): Promise<Record<string, string>> {
    const hashes = await this.#parts.hashSource();
    if (!this.#overlaid) return hashes;
    const { written, removed } = this.#overlaid;
    const left = Object.entries(hashes).filter(([path]) => !removed.some(gone => `${path}/`.startsWith(`${gone}/`)));
    return { ...Object.fromEntries(left), ...(await this.#pool.run('hashTree', { root: this.root, only: written })) };
  }

  /** The present state, to compare with later. Any number of marks can be open at once. */
  async mark(): Promise<Snapshot> {
    const latest = this.#latest;
    const suspects = await this.#pool.findSuspects(this.root, latest);
    if (suspects?.length === 0) return latest;
    return (this.#latest = await this.#pool.run('mark', this.#parts.folders, latest, suspects));
  }

  /** Without tools' caches and what `ignoreChanges` names. */
  async changesSince(mark: Snapshot): Promise<{ changes: Change[]; diff: string }> {
    const { folders, subfolder, ignoreChanges = [] } = this.#parts;
    this.#hasBeenWorkedIn = true;
    const options = { subfolder, ignoreChanges, suspects: await this.#pool.findSuspects(this.root, mark) };
    const { snapshot, ...found } = await this.#pool.run('changesSince', folders, mark, options);
    this.#latest = snapshot;
    return found;
  }

  /** Notes the present state, for `holdsWork` to compare with. */
  async watchForWork(): Promise<void> {
    this.#beforeWork = {
      snapshot: await this.mark(),
      time: await this.#pool.run('fileSystemTime', this.#parts.folders.store),
    };
  }

  /** Whether anything has changed since `watchForWork`. True where that is unknown, as after a restart. */
  async holdsWork(): Promise<boolean> {
    if (!this.#beforeWork) return true;
    const { snapshot, time } = this.#beforeWork;
    return this.#pool.run('holdsWork', this.#parts.folders, snapshot, time).catch(() => true);
  }

  /** What `applyPatch` needs to make the same changes in another workspace. */
  patchSince(mark: Snapshot): Promise<PatchEntry[]> {
    return this.#pool.run('patchSince', this.#parts.folders, mark);
  }

  /** Rejects with a `ReplayError` for a patch that reaches out of the workspace. */
  applyPatch(patch: readonly PatchEntry[]): Promise<void> {
    return this.#pool.run('applyPatch', this.root, patch);
  }

  async overlay(sources: FileSources, signal?: AbortSignal): Promise<void> {
    const layers = await readLayers(sources, 'overlay', { ...this.#parts.project, signal });
    this.#overlaid = await this.#layOver(this.root, 'overlay', layers, false);
  }

  /** Lays the file `from`, or the content of that folder, at `to`, which is relative to `dir`. */
  async copy(from: string, to = '.'): Promise<void> {
    this.#holdsHidden = true;
    // Before the agent's first step, a file is laid in to be seen.
    await this.#layOver(this.root, 'step.copy', [{ target: to, from }], this.#hasBeenWorkedIn);
  }

  /**
   * The workspace as it is now, without tools' caches and with `hidden` laid over it. With `isMountedInPlace`,
   * programs will see the copy at the workspace's path, so files that hold that path stay as they are.
   */
  async privateCopy(
    hidden: FileSources,
    { isMountedInPlace = false, signal }: { isMountedInPlace?: boolean; signal?: AbortSignal } = {},
  ): Promise<PrivateCopy> {
    const { copies, project, subfolder, copy: own } = this.#parts;
    const layers = await readLayers(hidden, 'hidden', { ...project, signal });
    const tree: Tree = {
      root: this.root,
      outwardLinks: 'keep',
      holdsOwnPath: !isMountedInPlace,
      filledWith: own?.contents,
      withoutCachesSince: this.#start,
    };
    const key = `copy ${isMountedInPlace} ${own?.key ?? this.root}`;
    const copy = await copies.make(tree, key, 'temporary', dirname(this.root));
    const remove = (): Promise<void> => copies.release(copy, true);
    try {
      await this.#layOver(copy.root, 'hidden', layers, true);
    } catch (error) {
      await remove();
      throw error;
    }
    return { root: copy.root, dir: join(copy.root, subfolder), remove };
  }

  /** Says that `remove` will have been called by the time that `closed` settles, so that the next trial can wait for it. */
  expectRemoval(closed: Promise<unknown>): void {
    if (this.#parts.copy) this.#parts.copies.expect(this.#parts.copy, closed);
  }

  remove(): Promise<void> {
    return (this.#removal ??= this.#remove());
  }

  async #remove(): Promise<void> {
    const { copies, copy, folders } = this.#parts;
    await (copy ? copies.release(copy, this.#holdsHidden) : this.#pool.run('removeTree', this.root));
    await this.#pool.run('removeTree', folders.store);
  }

  #layOver(root: string, option: string, layers: Layer[], areHidden: boolean): Promise<Laid> {
    const { source, subfolder, copy } = this.#parts;
    const seen = areHidden && copy ? { source, start: this.#start } : undefined;
    return this.#pool.run('layOver', { root, subfolder, option, layers, seen });
  }
}
