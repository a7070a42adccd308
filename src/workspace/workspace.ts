import { join } from 'node:path';
import type { Change } from '../shared/steps.ts';
import type { Folders, Snapshot } from './listing.ts';
import type { PatchEntry } from './patch.ts';
import type { Pool } from './pool.ts';

export interface WorkspaceParts {
  pool: Pool;
  folders: Folders;
  /** Where the agent works, below the root. */
  subfolder: string;
  snapshot: Snapshot;
  fingerprint: () => Promise<Record<string, string>>;
}

/** A private folder whose changes are read from its files, whatever the agent says or does to git. */
export class Workspace {
  /** Where the agent works. For a `{ git }` source opened from a subfolder, that subfolder of the copy. */
  readonly dir: string;
  /** A hash per file of the starting content, without what `setup` made. */
  readonly fingerprint: () => Promise<Record<string, string>>;
  readonly #pool: Pool;
  readonly #folders: Folders;
  readonly #subfolder: string;
  #latest: Snapshot;

  constructor({ pool, folders, subfolder, snapshot, fingerprint }: WorkspaceParts) {
    this.dir = join(folders.root, subfolder);
    this.fingerprint = fingerprint;
    this.#pool = pool;
    this.#folders = folders;
    this.#subfolder = subfolder;
    this.#latest = snapshot;
  }

  /** The present state, to compare with later. Any number of marks can be open at once. */
  async mark(): Promise<Snapshot> {
    return (this.#latest = await this.#pool.run('mark', this.#folders, this.#latest));
  }

  async changesSince(mark: Snapshot): Promise<{ changes: Change[]; diff: string }> {
    const { snapshot, ...found } = await this.#pool.run('changesSince', this.#folders, mark, this.#subfolder);
    this.#latest = snapshot;
    return found;
  }

  /** What `applyPatch` needs to make the same changes in another workspace. */
  patchSince(mark: Snapshot): Promise<PatchEntry[]> {
    return this.#pool.run('patchSince', this.#folders, mark);
  }

  /** Rejects with a `ReplayError` for a patch that reaches out of the workspace. */
  applyPatch(patch: readonly PatchEntry[]): Promise<void> {
    return this.#pool.run('applyPatch', this.#folders.root, patch);
  }

  /** Lays the file `from`, or the content of that folder, at `to`, which is relative to `dir`. */
  copy(from: string, to?: string): Promise<void> {
    return this.#pool.run('layOver', this.#folders.root, this.dir, from, to);
  }

  async remove(): Promise<void> {
    await this.#pool.run('removeTree', this.#folders.root);
    await this.#pool.run('removeTree', this.#folders.store);
  }
}
