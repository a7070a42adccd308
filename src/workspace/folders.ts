import { existsSync } from 'node:fs';
import { mkdtemp, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { StateError } from '../shared/errors.ts';
import { destinationOf, pathWithin } from './paths.ts';

// The prefixes have the same length, so that one folder's name can replace another's inside a binary file.
const PREFIXES = { workspace: 'atf-workspace-', temporary: 'atf-temporary-' };

export type FolderKind = keyof typeof PREFIXES;

/** Outside the project, even where TMPDIR points into it, or the agent would find the project's files above it. */
export async function parentFolder({ cwd: project }: { cwd: string }): Promise<string> {
  const parent = await realpath(tmpdir());
  const inProject = process.platform !== 'win32' && pathWithin(destinationOf(project) ?? project, parent) !== undefined;
  return inProject ? realpath('/tmp') : parent;
}

export function makeFolder(kind: FolderKind, parent: string): Promise<string> {
  return mkdtemp(join(parent, PREFIXES[kind]));
}

/** `dir` comes from a file on disk. Only a folder that we made may be worked in, and later removed. */
export function rootOf(dir: string): string {
  let root = dir;
  while (root !== dirname(root) && !basename(root).startsWith(PREFIXES.workspace)) root = dirname(root);
  if (root !== dirname(root) && existsSync(dir)) return root;
  throw new StateError(`This run's workspace is no longer at ${dir}, so the run can't continue. Use a new runId.`);
}
