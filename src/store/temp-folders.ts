// The folders that runs make outside the project. Each name says which process made it, so that `atf clean` can tell
// what a stopped one left behind.
import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { destinationOf } from '../common/files.ts';
import { namesIn } from './files.ts';
import { isGone, thisMachine } from './lock.ts';

const NAME = /^atf-(?<kind>[a-z]+)-(?<pid>[\da-z]{5})(?<machine>[\da-f]{4})(?<project>[\da-f]{6})\w{6}$/;

export interface Leftover {
  path: string;
  isWorkspace: boolean;
}

/** For `mkdtemp`. Its length depends on `kind` alone. */
export function folderPrefix(kind: string, stateDir = ''): string {
  const pid = process.pid.toString(36).padStart(5, '0');
  return `atf-${kind}-${pid}${thisMachine().slice(0, 4)}${projectTag(stateDir)}`;
}

/** Where the workspaces of runs that can be continued go, best first. */
export function durableParents(env: NodeJS.ProcessEnv): string[] {
  const { XDG_STATE_HOME = '', HOME = homedir() } = env;
  const state = isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(HOME, '.local', 'state');
  const shared = process.getuid ? [`/var/tmp/agenttaskflow-${process.getuid()}`] : [];
  return [join(state, 'agenttaskflow'), ...shared].map(folder => join(folder, 'workspaces'));
}

/** Whether a folder is in such a place, whatever the environment was when it was made. */
export function isDurable(folder: string): boolean {
  return /[/\\]agenttaskflow(?:-\d+)?[/\\]workspaces$/.test(dirname(folder));
}

/** The folders of this user's processes that have ended. Of workspaces, only those of `stateDir`'s runs. */
export function findLeftovers(stateDir: string): Leftover[] {
  return [...new Set([tmpdir(), '/tmp', ...durableParents(process.env)])].flatMap(parent =>
    namesIn(parent).flatMap(name => {
      const { kind, pid = '', machine = '' } = NAME.exec(name)?.groups ?? {};
      const isWorkspace = kind === 'workspace';
      if (!kind || !thisMachine().startsWith(machine) || !isGone(Number.parseInt(pid, 36))) return [];
      if (isWorkspace && isOfOtherProject(name, stateDir)) return [];
      const path = join(parent, name);
      const stats = lstatSync(path, { throwIfNoEntry: false });
      const isOwn = stats?.isDirectory() && stats.uid === (process.getuid?.() ?? stats.uid);
      return isOwn ? { path, isWorkspace } : [];
    }),
  );
}

/** A copy of a project has the original's runs, which still name the original's workspaces. */
export function isOfOtherProject(workspace: string, stateDir: string): boolean {
  const project = NAME.exec(basename(workspace))?.groups?.project;
  return project !== undefined && project !== projectTag(stateDir);
}

function projectTag(stateDir: string): string {
  return hash('sha256', (stateDir && destinationOf(stateDir)) || stateDir).slice(0, 6);
}
