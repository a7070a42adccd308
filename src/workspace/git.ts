import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { promisify } from 'node:util';
import { childEnv } from '../process/index.ts';
import { errorCode } from '../common/error-data.ts';
import { ConfigError, WorkspaceError } from '../common/errors.ts';
import type { Environment } from '../common/options.ts';

export const WORKING_TREE = 'working-tree';
const NO_HOOKS = ['-c', `core.hooksPath=${devNull}`, '-c', 'core.fsmonitor=', '-c', 'core.logAllRefUpdates=false'];

export interface GitContext {
  cwd: string;
  inheritedEnv: Environment;
  signal?: AbortSignal;
}

interface GitOptions {
  /** The repository's top folder by default. */
  cwd?: string;
  env?: Environment;
  input?: Buffer | string;
}

/** A file or link of a commit. */
export interface GitFile {
  path: string;
  mode: string;
  id: string;
}

/** The user's git repository. No hook of it runs. */
export class Repository {
  top = '';
  /** The way from `top` to the folder that it was opened from. */
  subfolder = '';
  objectFormat = '';
  readonly #context: GitContext;

  /** `problem` words the error for a `cwd` that is in no repository. */
  static async open(context: GitContext, problem: string): Promise<Repository> {
    const { cwd } = context;
    if (!existsSync(cwd)) throw new ConfigError(`cwd: ${cwd} does not exist.`);
    const repository = new Repository(context);
    const found = await repository
      .text(['rev-parse', '--show-object-format', '--show-toplevel', '--show-prefix'], { cwd })
      .catch((error: unknown) => {
        throw error instanceof WorkspaceError ? new ConfigError(`${problem}\n${error.message}`) : error;
      });
    const [objectFormat, top, prefix = ''] = found.split('\n');
    return Object.assign(repository, { objectFormat, top, subfolder: prefix.replace(/\/$/, '') });
  }

  private constructor(context: GitContext) {
    this.#context = context;
  }

  async run(args: string[], { cwd = this.top, env: extra, input }: GitOptions = {}): Promise<Buffer> {
    const { inheritedEnv, signal } = this.#context;
    const env = childEnv(inheritedEnv, { GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', ...extra });
    try {
      const options = { cwd, env, signal, maxBuffer: Infinity, encoding: 'buffer' } as const;
      const running = promisify(execFile)('git', [...NO_HOOKS, ...args], options);
      // If git stops reading, its exit code says why.
      running.child.stdin?.on('error', () => {}).end(input);
      return (await running).stdout;
    } catch (error) {
      signal?.throwIfAborted();
      if (errorCode(error) === 'ENOENT') throw new ConfigError('workspace: { git } needs git, which is not on PATH.');
      const { stderr, message } = error as Error & { stderr?: Buffer };
      throw new WorkspaceError(`git failed: ${stderr?.toString().trim() || message}`);
    }
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).toString();
  }

  /** For a command with `-z`. */
  async list(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.text(args, options)).split('\0').slice(0, -1);
  }

  async findCommit(revision: string): Promise<string | undefined> {
    const verify = async (name: string): Promise<string> =>
      (await this.text(['rev-parse', '--verify', '--end-of-options', name])).trim();
    try {
      return await verify(`${await verify(revision)}^{commit}`);
    } catch (error) {
      if (error instanceof WorkspaceError) return undefined;
      throw error;
    }
  }

  async requireCommit(revision: string, option: string): Promise<string> {
    const commit = await this.findCommit(revision);
    if (commit) return commit;
    throw new ConfigError(
      `${option}: the repository at ${this.top} has no commit "${revision}". ` +
        'A shallow clone, as in CI, may have to fetch it.',
    );
  }

  /** Without submodules. */
  async filesAt(commit: string): Promise<GitFile[]> {
    return (await this.list(['ls-tree', '-r', '-z', commit])).flatMap(line => {
      const [, mode = '', id = '', path] = /^(\d+) blob (\w+)\t(.*)$/s.exec(line) ?? [];
      return path === undefined ? [] : { path, mode, id };
    });
  }

  /** The content of each file, in one call to git. */
  async read(files: readonly GitFile[]): Promise<Buffer[]> {
    if (files.length === 0) return [];
    const all = await this.run(['cat-file', '--batch'], { input: files.map(({ id }) => `${id}\n`).join('') });
    let at = 0;
    return files.map(({ path }) => {
      const start = all.indexOf('\n', at) + 1;
      const size = Number(all.toString('latin1', at, start).split(' ')[2]);
      if (Number.isNaN(size)) throw new WorkspaceError(`The repository at ${this.top} lacks the content of ${path}.`);
      at = start + size + 1;
      return all.subarray(start, start + size);
    });
  }
}
