import { existsSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { nestedRepositories, toIndexEntry } from '../process/git.ts';
import { type Exclusion, excludedBy } from './exclusion.ts';
import type { Repository } from './git.ts';
import { removeFromHistory } from './history.ts';

/** The user's filters and line-ending rules would make one revision differ from machine to machine. */
const NO_USER_SETTINGS = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
/** An agent can commit where the user has no identity, and git starts no clean-up in the background. */
const SETTINGS = { 'user.name': 'Agent', 'user.email': 'agent@example.invalid', 'maintenance.auto': 'false' };

/** Makes `root` a new repository with one commit and its ancestors, and no remote. The user's own is only read. */
export async function copyHistory(
  repository: Repository,
  commit: string | undefined,
  root: string,
  { exclusion, checksOut }: { exclusion: Exclusion; checksOut: boolean },
): Promise<void> {
  const inCopy = (args: string[], input?: Buffer): Promise<Buffer> =>
    repository.run(args, { cwd: root, env: NO_USER_SETTINGS, input });
  const format = `--object-format=${repository.objectFormat}`;
  await inCopy(['init', '--quiet', '--template=', '--initial-branch=main', format]);
  for (const [key, value] of Object.entries(SETTINGS)) await inCopy(['config', key, value]);
  if (!commit) return;

  // With the user's settings, which may say that their repository is safe to read.
  const quietly = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--update-shallow'];
  const overrides = ['protocol.version=2', 'protocol.file.allow=always', 'fetch.unpackLimit=1'];
  const fetch = [...overrides.flatMap(item => ['-c', item]), 'fetch', ...quietly, repository.top, commit];
  await repository.run(fetch, { cwd: root });
  await inCopy(['update-ref', 'HEAD', commit]);
  await removeFromHistory(inCopy, excludedBy(exclusion));
  await inCopy(['read-tree', ...(checksOut ? ['--reset', '-u'] : []), 'HEAD']);
}

/** Every file that git doesn't ignore, those of submodules and nested repositories too. */
export async function listWorkingTree(repository: Repository, cwd: string = repository.top): Promise<string[]> {
  const list = (...args: string[]): Promise<string[]> => repository.list(['ls-files', '-z', ...args], { cwd });
  const [staged, others] = await Promise.all([list('--stage'), list('--others', '--exclude-standard')]);
  const index = staged.map(toIndexEntry);
  const files = [index.map(({ path }) => path), others];
  for (const folder of nestedRepositories(index, others).filter(path => existsSync(join(cwd, path, '.git')))) {
    files.push((await listWorkingTree(repository, join(cwd, folder))).map(path => `${folder}/${path}`));
  }
  return files.flat();
}
