import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment, WorkspaceOptions, WorkspaceSource } from '../common/options.ts';
import { makeFolder, parentFolder } from './folders.ts';
import {
  type Place,
  type Project,
  copyFolderWithHistory,
  copyRevision,
  folderTree,
  needsNewHistory,
} from './originals.ts';
import type { Pool } from './pool.ts';
import { type SetupWatcher, runSetup } from './setup.ts';
import { SharedJobs } from './shared-jobs.ts';
import type { Tree } from './tree.ts';

export interface WorkspaceRequest extends Project, Omit<WorkspaceOptions, 'workspace'> {
  /** With absolute paths. */
  source: WorkspaceSource;
  /** The agent's `env` option, which `setup` gets too. */
  env?: Environment;
  watchSetup?: SetupWatcher;
  /** The workspace that a continued run had before. */
  dir?: string;
  /** It is made where a reboot leaves it. */
  isDurable?: boolean;
}

/** What workspaces are copied from. */
interface Template extends Place {
  tree: Tree;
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

  async template(request: WorkspaceRequest): Promise<Template> {
    const { setup = [], env = {}, inheritedEnv, watchSetup } = request;
    if (setup.length === 0) return this.#original(request);
    const key = JSON.stringify([sourceKey(request), setup, Object.entries(env), request.isDurable]);
    return this.#templates.join(key, request.signal, async signal => {
      const { tree: original, ...place } = await this.#original({ ...request, signal });
      const root = await this.temporaryFolder(request);
      await this.#pool.run('copyTree', original, root);
      await runSetup(setup, { cwd: join(root, place.subfolder), inheritedEnv, env, signal }, watchSetup);
      return { ...place, tree: await this.#finished({ root, outwardLinks: 'keep', holdsOwnPath: true }) };
    });
  }

  /** A hash per file of a source. It makes no workspace and runs no `setup`. */
  async fingerprint(request: WorkspaceRequest): Promise<Record<string, string>> {
    const { setup = [], signal } = request;
    const { tree } = await this.#original(request);
    const hash = (): Promise<Record<string, string>> => this.#pool.run('hashTree', tree);
    // Such a fixture is copied afresh each time, and may have changed.
    if (tree.finishedAt === undefined && setup.length === 0) return hash();
    return this.#fingerprints.join(JSON.stringify([sourceKey(request), setup]), signal, hash);
  }

  async temporaryFolder(request: WorkspaceRequest): Promise<string> {
    const folder = await makeFolder('temporary', await parentFolder(request));
    this.#temporary.push(folder);
    return folder;
  }

  async clear(): Promise<void> {
    await Promise.all([this.#templates.clear(), this.#fingerprints.clear()]);
    await Promise.all(this.#temporary.filter(existsSync).map(folder => this.#pool.run('removeTree', folder)));
  }

  /** The source as a folder, before `setup`. */
  async #original(request: WorkspaceRequest): Promise<Template> {
    const [source, pool] = [objectForm(request.source), this.#pool];
    const once = (make: (root: string, project: Project) => Promise<Place>): Promise<Template> =>
      this.#templates.join(sourceKey(request), request.signal, async signal => {
        const root = await this.temporaryFolder(request);
        const place = await make(root, { ...request, signal });
        return { ...place, tree: await this.#finished({ root, outwardLinks: 'drop' }) };
      });
    if ('git' in source) return once((root, project) => copyRevision(source, root, project, pool));
    if ('files' in source)
      return once(root => pool.run('writeFiles', root, source.files).then(() => ({ subfolder: '' })));
    const tree = folderTree(source, request);
    if (needsNewHistory(tree)) return once((root, project) => copyFolderWithHistory(tree, root, project, pool));
    return { tree, subfolder: '', source: tree.root };
  }

  async #finished(tree: Tree): Promise<Tree> {
    return { ...tree, finishedAt: await this.#pool.run('fileSystemTime', tree.root) };
  }
}

function objectForm(source: WorkspaceSource): Exclude<WorkspaceSource, string> {
  return typeof source === 'string' ? { dir: source } : source;
}

function sourceKey(request: WorkspaceRequest): string {
  const { cwd, flows } = request;
  const source = objectForm(request.source);
  if ('dir' in source) return JSON.stringify([source.dir, folderTree(source, request).exclusion]);
  return JSON.stringify('git' in source ? [source, cwd, flows?.globs.length ? flows.globs : flows?.file] : source);
}
