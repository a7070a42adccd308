import { pathWithin } from '../common/paths.ts';
import { Copies } from './copies.ts';
import { parentFolder, rootOf } from './folders.ts';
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
  readonly #copies = new Copies(this.#pool);

  async create(request: WorkspaceRequest): Promise<Workspace> {
    const { cwd, inheritedEnv, ignoreChanges, overlay, dir, signal } = request;
    const [pool, copies] = [this.#pool, this.#copies];
    const hashSource = (): Promise<Record<string, string>> =>
      this.#sources.fingerprint({ ...request, signal: undefined });
    const parts = { pool, copies, project: { cwd, inheritedEnv }, ignoreChanges, hashSource };
    if (dir !== undefined) {
      const root = rootOf(dir);
      const folders = { root, origin: root, store: await this.#sources.temporaryFolder(request) };
      return new Workspace({ ...parts, folders, subfolder: pathWithin(root, dir)! });
    }

    const { tree, subfolder, source } = await this.#sources.template(request);
    const store = await this.#sources.temporaryFolder(request);
    const copy = await copies.make(
      tree,
      JSON.stringify(tree),
      'workspace',
      await parentFolder(request),
      request.stateDir,
    );
    const folders = { root: copy.root, origin: tree.root, store };
    const workspace = new Workspace({ ...parts, folders, subfolder, source, copy });
    try {
      if (overlay) await workspace.overlay(overlay, signal);
      signal?.throwIfAborted();
      return workspace;
    } catch (error) {
      await workspace.remove();
      throw error;
    }
  }

  /** Forgets what was prepared and ends the threads. Workspaces that were not removed stay on disk, untracked. */
  async dispose(): Promise<void> {
    const sources = this.#sources;
    this.#sources = new Sources(this.#pool);
    await Promise.all([sources.clear(), this.#copies.clear()]).finally(() => this.#pool.close());
  }
}
