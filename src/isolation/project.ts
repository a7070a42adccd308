import { dirname, join, resolve } from 'node:path';
import { ancestorsOf } from '../common/paths.ts';
import { entriesOf, textOf } from './files.ts';
import { isWithin, kindOf, realPath } from './view.ts';

/** The folders that hold a project's files and history: its own, its repository's, and a worktree's main checkout. */
export function foldersOfProject(dir: string): string[] {
  const project = realPath(dir) ?? dir;
  const repository = ancestorsOf(project).find(folder => kindOf(join(folder, '.git')));
  const gitDir = repository && /^gitdir: (.*)/.exec(textOf(join(repository, '.git')))?.[1];
  const main = gitDir && resolve(repository, gitDir).replace(/\/\.git\/.*|\/worktrees\/[^/]+$/, '');
  return [project, repository, main].flatMap(folder => (folder && !isWithin(folder, '/usr/bin') ? folder : []));
}

/** The other checkouts of the repository in `folder`, which may be bare. One of them may hold a task's solution. */
export function worktreesOf(folder: string): string[] {
  return [join(folder, '.git/worktrees'), join(folder, 'worktrees')].flatMap(records =>
    entriesOf(records).flatMap(name => {
      const link = textOf(join(records, name, 'gitdir')).trim();
      return link ? dirname(resolve(records, name, link)) : [];
    }),
  );
}
