import { ConfigError, WorkspaceError } from '../common/errors.ts';
import type { Repository } from '../workspace/git.ts';
import { isSource, isTest } from './test-files.ts';

const DEFAULT_COMMITS = 100;
const SUBMODULE = '160000';

export interface Commit {
  id: string;
  parents: string[];
  message: string;
  /** Against the first parent. */
  files: ChangedFile[];
}

export interface ChangedFile {
  /** From the repository's top. */
  path: string;
  /** The path in the parent, unless the file is new. */
  from?: string;
  isDeleted: boolean;
  /** It was moved, and is otherwise the same. */
  isOnlyMoved: boolean;
}

/** Newest first. Without a range, the last 100 commits. */
export async function readCommits(repository: Repository, range: string | undefined): Promise<Commit[]> {
  const which = range === undefined ? [`--max-count=${DEFAULT_COMMITS}`, 'HEAD'] : ['--end-of-options', range];
  const format = ['-z', '--raw', '--find-renames', '--diff-merges=first-parent', '--format=%x00%H %P%x00%B'];
  // These would otherwise follow the user's settings.
  const plainly = ['--no-show-signature', '--no-notes', '--no-color', '--no-relative', '--root', '--encoding=UTF-8'];
  const fields = await repository.list(['log', ...format, ...plainly, ...which, '--']).catch((error: unknown) => {
    if (!(error instanceof WorkspaceError)) throw error;
    const cause = error.message.split('\n', 1)[0];
    throw new ConfigError(`Git finds no commits for "${range ?? 'HEAD'}". Give a range such as v1.0..HEAD.\n${cause}`);
  });
  const commits: Commit[] = [];
  for (let at = 0; at < fields.length;) {
    const field = fields[at++]!;
    if (field === '') {
      const [id = '', ...parents] = fields[at++]!.trim().split(' ');
      commits.push({ id, parents, message: fields[at++]!, files: [] });
      continue;
    }
    const [oldMode, newMode, , , status = ''] = field.trim().slice(1).split(' ');
    const from = fields[at++]!;
    const path = status.startsWith('R') ? fields[at++]! : from;
    if (oldMode === SUBMODULE || newMode === SUBMODULE) continue;
    const file = { path, isDeleted: status === 'D', isOnlyMoved: status === 'R100' };
    commits.at(-1)!.files.push(status === 'A' ? file : { ...file, from });
  }
  return commits;
}

/** Whether a commit changes both source and tests of the project in `subfolder`. A first commit changes nothing. */
export function isCandidate({ parents, files }: Commit, subfolder: string): boolean {
  const paths = files.map(({ path }) => path);
  const own = paths.filter(path => !subfolder || path.startsWith(`${subfolder}/`));
  return parents.length > 0 && paths.some(isSource) && own.some(isTest);
}

/** Why a candidate can't be a task, where that shows without running its tests. */
export function obstacleTo({ parents, files }: Commit): string | undefined {
  if (parents.length > 1) return 'it is a merge, whose commits are tried one by one';
  const sources = files.filter(({ path }) => isSource(path));
  return sources.every(file => file.isOnlyMoved) ? 'it only renames source files' : undefined;
}

/** The lines that a commit adds to `files`. */
export async function addedLines(repository: Repository, commit: Commit, files: ChangedFile[]): Promise<string[]> {
  const lines = (await diffOf(repository, commit, files, 0)).split('\n');
  return lines.filter(line => /^\+(?!\+\+ (?:"?b\/|\/dev\/null))/.test(line)).map(line => line.slice(1));
}

export async function diffOf(
  repository: Repository,
  commit: Commit,
  files: ChangedFile[],
  context: number,
): Promise<string> {
  if (files.length === 0) return '';
  const paths = files.flatMap(({ path, from }) => (from === undefined ? [path] : [from, path]));
  const options = ['-p', '--find-renames', '--text', `--unified=${context}`];
  return repository.text([
    '--literal-pathspecs',
    'diff-tree',
    ...options,
    commit.parents[0]!,
    commit.id,
    '--',
    ...paths,
  ]);
}
