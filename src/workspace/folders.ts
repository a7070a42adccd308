import { accessSync, constants, existsSync, lstatSync, mkdirSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { StateError, WorkspaceError } from '../common/errors.ts';
import { destinationOf } from '../common/files.ts';
import type { Environment } from '../common/options.ts';
import { pathWithin } from '../common/paths.ts';
import { PRIVATE_FOLDER } from '../store/files.ts';
import { durableParents, folderPrefix } from '../store/temp-folders.ts';

/** The names have the same length, so that one folder's name can replace another's inside a binary file. */
export type FolderKind = 'workspace' | 'temporary';

interface ParentRequest {
  cwd: string;
  inheritedEnv: Environment;
  isDurable?: boolean;
}

/** Outside the project, even where TMPDIR or HOME is in it, or the agent would find the project's files above it. */
export async function parentFolder({ cwd, inheritedEnv, isDurable }: ParentRequest): Promise<string> {
  const project = destinationOf(cwd) ?? cwd;
  const isOutside = (folder: string): boolean => pathWithin(project, destinationOf(folder) ?? folder) === undefined;
  if (!isDurable) return realpath(process.platform === 'win32' || isOutside(tmpdir()) ? tmpdir() : '/tmp');
  const parents = durableParents(inheritedEnv);
  const parent = [...parents.filter(isOutside), ...parents].find(makeOwnFolder);
  if (parent) return realpath(parent);
  throw new WorkspaceError(
    `Workspaces can't be kept in ${parents.join(' or ')}. Set XDG_STATE_HOME to a folder of yours.`,
  );
}

export function makeFolder(kind: FolderKind, parent: string, stateDir?: string): Promise<string> {
  return mkdtemp(join(parent, folderPrefix(kind, stateDir)));
}

/** Anybody can make folders in /var/tmp, so one that is there already may be another user's. */
function makeOwnFolder(folder: string): boolean {
  try {
    mkdirSync(folder, { recursive: true, ...PRIVATE_FOLDER });
    accessSync(folder, constants.W_OK);
    return [dirname(folder), folder].every(path => !process.getuid || lstatSync(path).uid === process.getuid());
  } catch {
    return false;
  }
}

/** `dir` comes from a file on disk. Only a folder that we made may be worked in, and later removed. */
export function findRoot(dir: string): string | undefined {
  let root = resolve(dir);
  while (root !== dirname(root) && !basename(root).startsWith('atf-workspace-')) root = dirname(root);
  return root !== dirname(root) && existsSync(dir) ? root : undefined;
}

export function rootOf(dir: string): string {
  const root = findRoot(dir);
  if (root) return root;
  throw new StateError(`This run's workspace is no longer at ${dir}, so the run can't continue. Use a new runId.`);
}
