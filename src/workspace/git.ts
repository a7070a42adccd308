import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { errorCode } from '../shared/error-data.ts';
import { ConfigError, WorkspaceError } from '../shared/errors.ts';
import type { Environment } from '../shared/options.ts';
import { childEnv } from '../process/index.ts';
import type { Pool } from './pool.ts';

interface CheckOutRequest {
  cwd: string;
  stateDir: string;
  inheritedEnv: Environment;
  signal: AbortSignal;
}

type Git = (cwd: string, args: string[], env?: Environment) => Promise<string>;

/** The user's filters and line-ending rules would make one revision differ from machine to machine. */
const NO_USER_SETTINGS = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };

/**
 * Makes `root` a new repository with one revision and its ancestors, and no remote. The user's own is only read.
 * Gives the subfolder that matches `cwd`.
 */
export async function checkOut(revision: string, root: string, request: CheckOutRequest, pool: Pool): Promise<string> {
  const git = gitWith(request);
  const { top, subfolder, objectFormat } = await findRepository(git, request.cwd);
  const isWorkingTree = revision === 'working-tree';
  const commit = await findCommit(git, top, isWorkingTree ? 'HEAD' : revision);
  if (!commit && !isWorkingTree) {
    throw new ConfigError(
      `workspace: the repository at ${top} has no commit "${revision}". A shallow clone, as in CI, may have to fetch it.`,
    );
  }

  const inCopy = (...args: string[]): Promise<string> => git(root, args, NO_USER_SETTINGS);
  await inCopy('init', '--quiet', '--template=', '--initial-branch=main', `--object-format=${objectFormat}`);
  // An agent can commit where the user has no identity, and git starts no clean-up behind a copy's back.
  const settings = { 'user.name': 'Agent', 'user.email': 'agent@example.invalid', 'maintenance.auto': 'false' };
  for (const [key, value] of Object.entries(settings)) await inCopy('config', key, value);
  if (commit) {
    // With the user's settings, which may say that their repository is safe to read.
    const quietly = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules'];
    const overrides = ['protocol.version=2', 'protocol.file.allow=always', 'fetch.unpackLimit=1'];
    await git(root, [...overrides.flatMap(item => ['-c', item]), 'fetch', ...quietly, '--update-shallow', top, commit]);
    await inCopy('update-ref', 'HEAD', commit);
    await inCopy('read-tree', ...(isWorkingTree ? [] : ['--reset', '-u']), commit);
  }
  if (isWorkingTree) {
    const only = await listFiles(git, top);
    await pool.run('copyTree', { root: top, only, without: [request.stateDir], outwardLinks: 'drop' }, root);
  }
  if (!existsSync(join(root, subfolder))) {
    throw new ConfigError(
      `workspace: { git: '${revision}' } has no files in ${subfolder}, where the agent would work. Set cwd to ${top}.`,
    );
  }
  return subfolder;
}

async function findRepository(
  git: Git,
  cwd: string,
): Promise<{ top: string; subfolder: string; objectFormat: string }> {
  if (!existsSync(cwd)) throw new ConfigError(`cwd: ${cwd} does not exist.`);
  const found = await git(cwd, ['rev-parse', '--show-object-format', '--show-toplevel', '--show-prefix']).catch(
    (error: unknown) => {
      if (!(error instanceof WorkspaceError)) throw error;
      throw new ConfigError(
        `workspace: { git } copies a git repository, and ${cwd} is not in one. That copy is also the default ` +
          `where approvals could allow an edit. Run "git init", or set workspace to a folder.\n${error.message}`,
      );
    },
  );
  const [objectFormat = '', top = '', prefix = ''] = found.split('\n');
  return { top, subfolder: prefix.replace(/\/$/, ''), objectFormat };
}

async function findCommit(git: Git, top: string, revision: string): Promise<string | undefined> {
  const verify = async (name: string): Promise<string> =>
    (await git(top, ['rev-parse', '--verify', '--end-of-options', name])).trim();
  try {
    return await verify(`${await verify(revision)}^{commit}`);
  } catch (error) {
    if (error instanceof WorkspaceError) return undefined;
    throw error;
  }
}

/** Every file that git doesn't ignore, those of submodules and nested repositories too. */
async function listFiles(git: Git, top: string): Promise<string[]> {
  const list = async (...args: string[]): Promise<string[]> =>
    (await git(top, ['ls-files', '-z', ...args])).split('\0').slice(0, -1);
  const [staged, others] = await Promise.all([list('--stage'), list('--others', '--exclude-standard')]);
  const pathOf = (line: string): string => line.slice(line.indexOf('\t') + 1);
  const nested = [
    ...staged.filter(line => line.startsWith('160000')).map(pathOf),
    ...others.filter(path => path.endsWith('/')).map(path => path.slice(0, -1)),
  ];
  const files = [staged.map(pathOf), others];
  for (const folder of nested.filter(path => existsSync(join(top, path, '.git')))) {
    files.push((await listFiles(git, join(top, folder))).map(path => `${folder}/${path}`));
  }
  return files.flat();
}

function gitWith({ inheritedEnv, signal }: CheckOutRequest): Git {
  return async (cwd, args, extra) => {
    const env = childEnv(inheritedEnv, { GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', ...extra });
    const noHooks = ['-c', `core.hooksPath=${devNull}`, '-c', 'core.fsmonitor=', '-c', 'core.logAllRefUpdates=false'];
    try {
      return (await promisify(execFile)('git', [...noHooks, ...args], { cwd, env, signal, maxBuffer: Infinity }))
        .stdout;
    } catch (error) {
      signal.throwIfAborted();
      if (errorCode(error) === 'ENOENT') throw new ConfigError('workspace: { git } needs git, which is not on PATH.');
      const { stderr, message } = error as Error & { stderr?: string };
      throw new WorkspaceError(`git failed: ${stderr?.trim() || message}`);
    }
  };
}
