import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigError } from '../shared/errors.ts';
import type { Environment, WorkspaceSource } from '../shared/options.ts';
import { makeFolder } from './folders.ts';
import { checkOut } from './git.ts';
import type { Pool } from './pool.ts';
import { runSetup } from './setup.ts';
import { SharedJobs } from './shared-jobs.ts';
import type { Tree } from './tree.ts';

export interface WorkspaceRequest {
  /** With absolute paths. */
  source: WorkspaceSource;
  setup?: readonly string[];
  /** Where `{ git }` finds its repository. */
  cwd: string;
  inheritedEnv: Environment;
  /** Never copied. */
  stateDir: string;
  /** The workspace that a continued run had before. */
  dir?: string;
  signal?: AbortSignal;
}

/** What workspaces are copied from. */
interface Template {
  tree: Tree;
  subfolder: string;
  /** The files that hold the tree's own path. */
  toRelocate?: string[];
}

/** Prepares each source once, and owns the temporary folders. It is used until it is cleared. */
export class Sources {
  readonly #pool: Pool;
  readonly #templates = new SharedJobs<Template>();
  readonly #fingerprints = new SharedJobs<Record<string, string>>();
  readonly #temporary: string[] = [];

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  template(request: WorkspaceRequest): Promise<Template> {
    const { setup = [], inheritedEnv } = request;
    if (setup.length === 0) return this.#original(request);
    return this.#templates.join(JSON.stringify([sourceKey(request), setup]), request.signal, async signal => {
      const { tree: original, subfolder } = await this.#original({ ...request, signal });
      const root = await this.temporaryFolder(request);
      await this.#pool.run('copyTree', original, root);
      const startedAt = await this.#pool.run('fileSystemTime', root);
      await runSetup(setup, { cwd: join(root, subfolder), inheritedEnv, signal });
      const tree = await this.#finishedTree(root, 'keep');
      return { tree, subfolder, toRelocate: await this.#pool.run('findOwnPath', tree, startedAt) };
    });
  }

  fingerprint(request: WorkspaceRequest): Promise<Record<string, string>> {
    const { source, setup = [], signal } = request;
    const hash = async (signal?: AbortSignal): Promise<Record<string, string>> =>
      this.#pool.run('hashTree', (await this.#original({ ...request, signal })).tree);
    // Such a fixture is copied afresh each time, and may have changed.
    if (typeof source === 'string' && setup.length === 0) return hash(signal);
    return this.#fingerprints.join(JSON.stringify([sourceKey(request), setup]), signal, hash);
  }

  async temporaryFolder({ cwd }: WorkspaceRequest): Promise<string> {
    const folder = await makeFolder('temporary', cwd);
    this.#temporary.push(folder);
    return folder;
  }

  async clear(): Promise<void> {
    await Promise.all([this.#templates.clear(), this.#fingerprints.clear()]);
    for (const folder of this.#temporary) if (existsSync(folder)) await this.#pool.run('removeTree', folder);
  }

  /** The source as a folder, before `setup`. */
  async #original(request: WorkspaceRequest): Promise<Template> {
    const { source, stateDir } = request;
    if (typeof source === 'string') {
      await requireFixture(source);
      return { tree: { root: source, without: [stateDir] }, subfolder: '' };
    }
    return this.#templates.join(sourceKey(request), request.signal, async signal => {
      const root = await this.temporaryFolder(request);
      let subfolder = '';
      if ('git' in source) subfolder = await checkOut(source.git, root, { ...request, signal }, this.#pool);
      else await this.#pool.run('writeFiles', root, source.files);
      return { tree: await this.#finishedTree(root, 'drop'), subfolder };
    });
  }

  async #finishedTree(root: string, outwardLinks: Tree['outwardLinks']): Promise<Tree> {
    return { root, outwardLinks, finishedAt: await this.#pool.run('fileSystemTime', root) };
  }
}

function sourceKey({ source, cwd }: WorkspaceRequest): string {
  return JSON.stringify(typeof source === 'object' && 'git' in source ? { ...source, cwd } : source);
}

async function requireFixture(path: string): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  if (stats?.isDirectory()) return;
  throw new ConfigError(
    `workspace: ${path} ${stats ? 'is not a folder' : 'does not exist'}. ` +
      'Name a fixture folder, relative to the file that names it.',
  );
}
