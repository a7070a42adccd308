import { makeFolder, rootOf } from './folders.ts';
import { EMPTY_SNAPSHOT } from './listing.ts';
import { pathWithin } from './paths.ts';
import { Pool } from './pool.ts';
import { Sources, type WorkspaceRequest } from './sources.ts';
import { Workspace } from './workspace.ts';

export type { Snapshot } from './listing.ts';
export type { PatchEntry } from './patch.ts';
export type { Workspace, WorkspaceRequest };

/** Makes workspaces. A host has one, so that `setup` runs once per source. */
export class Workspaces {
  readonly #pool = new Pool();
  #sources = new Sources(this.#pool);

  async create(request: WorkspaceRequest): Promise<Workspace> {
    const pool = this.#pool;
    const fingerprint = (): Promise<Record<string, string>> => this.fingerprint({ ...request, signal: undefined });
    if (request.dir !== undefined) {
      const root = rootOf(request.dir);
      const folders = { root, origin: root, store: await this.#sources.temporaryFolder(request) };
      const subfolder = pathWithin(root, request.dir)!;
      return new Workspace({ pool, folders, subfolder, snapshot: EMPTY_SNAPSHOT, fingerprint });
    }

    const { tree, subfolder, toRelocate } = await this.#sources.template(request);
    const store = await this.#sources.temporaryFolder(request);
    const folders = { root: await makeFolder('workspace', request.cwd), origin: tree.root, store };
    try {
      const snapshot = await pool.run('fillWorkspace', tree, folders);
      const workspace = new Workspace({ pool, folders, subfolder, snapshot, fingerprint });
      if (toRelocate?.length) await pool.run('relocate', toRelocate, tree.root, folders.root);
      request.signal?.throwIfAborted();
      return workspace;
    } catch (error) {
      await pool.run('removeTree', folders.root);
      throw error;
    }
  }

  /** A hash per file of a source. It makes no workspace and runs no `setup`. */
  fingerprint(request: WorkspaceRequest): Promise<Record<string, string>> {
    return this.#sources.fingerprint(request);
  }

  /** Forgets what was prepared and ends the threads. Workspaces that were not removed stay on disk, untracked. */
  async dispose(): Promise<void> {
    const sources = this.#sources;
    this.#sources = new Sources(this.#pool);
    await sources.clear().finally(() => this.#pool.close());
  }
}
