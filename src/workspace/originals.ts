// Each kind of `workspace` as a folder, before `setup`.
import { existsSync, mkdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigError } from '../common/errors.ts';
import { destinationOf } from '../common/files.ts';
import type { FlowFiles } from '../common/options.ts';
import { pathWithin } from '../common/paths.ts';
import { copyHistory, listWorkingTree } from './check-out.ts';
import { type Exclusion, FLOW_OR_RECORDING } from './exclusion.ts';
import { type GitContext, Repository, WORKING_TREE } from './git.ts';
import type { Pool } from './pool.ts';
import type { Tree } from './tree.ts';

export interface Project extends GitContext {
  /** Never copied. */
  stateDir: string;
  flows?: FlowFiles;
}

/** Where in a copy the agent works, and which of the user's folders it is a copy of. */
export interface Place {
  subfolder: string;
  source?: string;
}

/** A fixture, or the project's own folder. */
export function folderTree({ dir, exclude }: { dir: string; exclude?: readonly string[] }, project: Project): Tree {
  const stats = statSync(dir, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) {
    throw new ConfigError(
      `workspace: ${dir} ${stats ? 'is not a folder' : 'does not exist'}. ` +
        'Name a fixture folder, relative to the file that names it.',
    );
  }
  const root = realpathSync.native(dir);
  const { cwd, flows, stateDir } = project;
  // In a fixture that is no part of the tests' own code, a flow file is something for the agent to work on.
  const holdsFlows = [cwd, flows?.file].some(path => realPathWithin(root, path) !== undefined);
  const exclusion = { ...namedExclusion('', exclude), ...(holdsFlows && flowExclusion(root, project)) };
  return { root, without: [stateDir], exclusion };
}

/** Such a folder's own history would give away what its copy leaves out. */
export function needsNewHistory({ root, exclusion = {} }: Tree): boolean {
  return Object.keys(exclusion).length > 0 && existsSync(join(root, '.git/HEAD'));
}

export async function copyFolderWithHistory(tree: Tree, root: string, project: Project, pool: Pool): Promise<Place> {
  // Where git is missing or can't read the repository, the agent couldn't have used it either.
  const repository = await Repository.open({ ...project, cwd: tree.root }, '').catch((error: unknown) => {
    if (!(error instanceof ConfigError)) throw error;
  });
  if (repository?.top === tree.root) {
    await copyHistory(repository, await repository.findCommit('HEAD'), root, {
      exclusion: tree.exclusion!,
      checksOut: false,
    });
  }
  await pool.run('copyTree', { ...tree, without: [...tree.without!, join(tree.root, '.git')] }, root);
  return { subfolder: '', source: tree.root };
}

export async function copyRevision(
  { git: revision, exclude }: { git: string; exclude?: readonly string[] },
  root: string,
  project: Project,
  pool: Pool,
): Promise<Place> {
  const repository = await Repository.open(
    project,
    `workspace: { git } copies a git repository, and ${project.cwd} is not in one. That copy is also the default ` +
      'where approvals could allow an edit. Run "git init", or set workspace to a folder.',
  );
  const { top, subfolder } = repository;
  const exclusion = { ...namedExclusion(subfolder, exclude), ...flowExclusion(top, project) };
  if (revision === WORKING_TREE) {
    await copyHistory(repository, await repository.findCommit('HEAD'), root, { exclusion, checksOut: false });
    const only = await listWorkingTree(repository);
    await pool.run('copyTree', { root: top, only, without: [project.stateDir], outwardLinks: 'drop', exclusion }, root);
  } else {
    const commit = await repository.requireCommit(revision, 'workspace');
    await copyHistory(repository, commit, root, { exclusion, checksOut: true });
  }
  if (!existsSync(join(root, subfolder))) {
    // A package of a monorepo may hold nothing but flows.
    if (revision !== WORKING_TREE) {
      throw new ConfigError(
        `workspace: { git: '${revision}' } has no files in ${subfolder}, where the agent would work. Set cwd to ${top}.`,
      );
    }
    mkdirSync(join(root, subfolder), { recursive: true });
  }
  return { subfolder, source: top };
}

function namedExclusion(from: string, globs: readonly string[] = []): Exclusion {
  return globs.length > 0 ? { named: { from, globs } } : {};
}

function flowExclusion(root: string, { flows }: Project): Exclusion {
  const from = realPathWithin(root, flows?.root);
  const file = realPathWithin(root, flows?.file);
  if (from !== undefined && flows!.globs.length > 0) return { flows: { from, globs: flows!.globs } };
  return { flows: { from: '', globs: file && !FLOW_OR_RECORDING.test(file) ? [file] : [] } };
}

function realPathWithin(root: string, path: string | undefined): string | undefined {
  return path && pathWithin(root, destinationOf(path) ?? path);
}
