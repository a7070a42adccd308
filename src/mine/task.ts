import type { FileSources } from '../common/options.ts';
import { withoutParents } from '../common/paths.ts';
import type { Repository } from '../workspace/git.ts';
import { seenFrom } from '../workspace/paths.ts';
import type { Commit } from './commits.ts';
import type { Packages } from './packages.ts';
import { hiddenGlobs } from './test-files.ts';

/** How the project's tests run. */
export interface TestPlan {
  test: string;
  junit: string;
  setup: string[];
  packages: Packages;
}

/** A commit as work for an agent. */
export interface Task {
  commit: Commit;
  /** Globs of the tests and their configuration, which come from the commit. */
  hidden: string[];
}

export const INSTRUCTION_GLOBS: string[] = [
  '**/{AGENTS,AGENTS.override,CLAUDE,GEMINI,QWEN}.md',
  '**/.mcp.json',
  '**/.{claude,codex,agents}/**',
];

export async function toTask(repository: Repository, commit: Commit): Promise<Task> {
  const present = (await repository.filesAt(commit.id)).map(({ path }) => path);
  const gone = commit.files.flatMap(({ from }) => from ?? []);
  return {
    commit,
    hidden: hiddenGlobs([...present, ...gone].map(path => withoutParents(seenFrom(repository.subfolder, path)))),
  };
}

export function hiddenOf({ commit, hidden }: Task): FileSources {
  return Object.fromEntries(hidden.map(glob => [glob, { git: commit.id }]));
}

/** What turns the parent's files into the commit's. */
export function realChange({ id, files }: Commit, subfolder: string): FileSources {
  const removed = files.flatMap(({ path, from, isDeleted }) =>
    from !== undefined && (isDeleted || from !== path) ? from : [],
  );
  return Object.fromEntries([
    ...removed.map(path => [seenFrom(subfolder, path), null]),
    ...files.filter(file => !file.isDeleted).map(({ path }) => [seenFrom(subfolder, path), { git: id }]),
  ]) as FileSources;
}
