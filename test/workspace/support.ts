import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { Workspaces } from '../../src/workspace/index.ts';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';

const IDENTITY = {
  GIT_AUTHOR_NAME: 'A',
  GIT_AUTHOR_EMAIL: 'a@example.invalid',
  GIT_COMMITTER_NAME: 'A',
  GIT_COMMITTER_EMAIL: 'a@example.invalid',
};

// From git 2.47, a commit leaves maintenance running in the background, whose lock would come and go in `.git`.
const NO_MAINTENANCE = { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'maintenance.auto', GIT_CONFIG_VALUE_0: 'false' };

export function sh(cwd, script) {
  const env = cleanEnv({ ...IDENTITY, ...NO_MAINTENANCE });
  return execFileSync('sh', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** A new folder with `files`, after `script` has run in it. */
export function folder(files = {}, script = '') {
  const dir = tempDir('fixture é-');
  writeFiles(dir, files);
  if (script) sh(dir, script);
  return dir;
}

export const COMMIT = 'git add -A && git commit -qm commit';
export const INIT = `git init -q -b main && ${COMMIT}`;

/** Every path below `dir` with its mode and content. */
export function stateOf(dir, prefix = '') {
  const state = {};
  for (const name of readdirSync(join(dir, prefix))) {
    const path = join(prefix, name);
    const stats = lstatSync(join(dir, path));
    if (stats.isDirectory()) Object.assign(state, stateOf(dir, path));
    else if (stats.isSymbolicLink()) state[path] = `-> ${readlinkSync(join(dir, path))}`;
    else state[path] = `${stats.mode.toString(8)} ${hash('sha1', readFileSync(join(dir, path)))}`;
  }
  return state;
}

/** Gives a function that makes workspaces, which are removed when their test ends. */
export function useWorkspaces(workspaces = new Workspaces()) {
  afterAll(() => workspaces.dispose());
  return async (source, more = {}) => {
    const cwd = more.cwd ?? tempDir();
    const workspace = await workspaces.create({
      source,
      cwd,
      stateDir: join(cwd, '.state'),
      inheritedEnv: cleanEnv(),
      ...more,
    });
    onTestFinished(() => workspace.remove());
    return workspace;
  };
}

/** What `script` changed, with each change also as a line of text. */
export async function changesOf(workspace, script) {
  const mark = await workspace.mark();
  sh(workspace.dir, script);
  const found = await workspace.changesSince(mark);
  return {
    ...found,
    mark,
    lines: found.changes.map(({ kind, from, path }) => [kind, from, path].filter(Boolean).join(' ')),
  };
}
