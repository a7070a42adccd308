// Finds the files of a working tree, and every folder in which another could appear.
import { readdir, readdirSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { orUndefined } from '../common/error-data.ts';
import { unlessGone } from '../common/files.ts';
import type { Environment } from '../common/options.ts';
import { pathWithin, relativePath } from '../common/paths.ts';
import { gitOutput } from '../process/git.ts';
import { importsOf, type Inputs, INSTALLED, isInstructionFile, NOT_CONTENT } from './inputs.ts';

export interface FileList {
  listed: string[];
  /** Instruction files that git ignores. An agent loads them like any other, such as a `CLAUDE.local.md` and what it imports. */
  ignored: Set<string>;
  /** While no name comes or goes in any of these, the lists stay the same. Some may be empty, or not exist. */
  folders: Set<string>;
}

export async function listFiles(root: string, cwd: string, inputs: Inputs, env: Environment): Promise<FileList> {
  const searched = new Set<string>();
  const noteAndRead = (...args: Parameters<typeof readdir>): void => {
    searched.add(resolve(String(args[0])));
    readdir(...args);
  };

  function search(folder: string, globs: readonly string[] = ['**'], ignore = NOT_CONTENT): Promise<string[]> {
    return glob(globs, {
      cwd: folder,
      dot: true,
      absolute: true,
      ignore,
      fs: { readdir: noteAndRead as typeof readdir },
    });
  }

  /** What git doesn't ignore. `undefined` where git fails, or knows nothing of `folder`. */
  async function listRepository(folder: string, scope: string): Promise<string[] | undefined> {
    const [all, untracked = []] = await Promise.all([
      gitFiles(['--cached', scope], folder, env),
      gitFiles(['--directory', scope], folder, env),
    ]);
    const names = all?.filter(name => name !== './' && !INSTALLED.test(name));
    if (!names || (folder === cwd && names.every(name => name.startsWith('../')))) return undefined;
    await noteEmptyFolders(folder, scope, untracked);
    searched.add(folder);

    const files: string[][] = [];
    for (const path of names.map(name => resolve(folder, name))) {
      const isNested = path !== folder && isRepository(path);
      files.push(isNested ? ((await listRepository(path, '.')) ?? (await search(path))) : [path]);
    }
    return files.flat();
  }

  /** Git names no folder below an untracked one, and such a folder may hold no file yet. */
  async function noteEmptyFolders(repository: string, scope: string, untracked: string[]): Promise<void> {
    const counts = (path: string): boolean =>
      !INSTALLED.test(relativePath(cwd, path)) && !inputs.holdsOnlyOutput(path) && !isRepository(path);
    const tops = untracked.flatMap(name => (name.endsWith('/') ? resolve(repository, name) : [])).filter(counts);
    if (tops.length === 0) return;
    const names = (await gitFiles(['--ignored', '--directory', scope], repository, env)) ?? [];
    const ignored = new Set(names.map(name => resolve(repository, name)));
    // Git also names a folder that merely holds ignored files, but then it names those too.
    for (const folder of foldersBetween(repository, [...ignored])) ignored.delete(folder);
    const note = (folder: string): void => {
      searched.add(folder);
      for (const entry of orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
        const path = resolve(folder, entry.name);
        if (entry.isDirectory() && !ignored.has(path) && counts(path)) note(path);
      }
    };
    tops.forEach(note);
  }

  async function ignoredInstructions(): Promise<string[]> {
    const names = ((await gitFiles(['--ignored', '--directory', ':/'], cwd, env)) ?? []).filter(isInstructionFile);
    const found = names.map(async name => (name.endsWith('/') ? search(resolve(cwd, name)) : [resolve(cwd, name)]));
    return (await Promise.all(found)).flat();
  }

  const top = pathWithin(root, cwd) === undefined ? cwd : root;
  const [instructions, ...lists] = await Promise.all([
    ignoredInstructions(),
    listRepository(cwd, ':/').then(files => files ?? search(top)),
    // What `inputs` names counts even where git ignores it.
    ...Array.from(inputs.globs ?? [], ([base, globs]) => search(base, globs, ['**/.git/**'])),
  ]);
  const listed = [...new Set(lists.flat().map(path => resolve(path)))];

  const ignored = new Set([...listed, ...instructions].filter(path => isInstructionFile(relativePath(cwd, path))));
  for (const path of ignored) {
    for (const imported of importsOf(path)) if (pathWithin(root, imported)) ignored.add(imported);
  }
  for (const path of listed) ignored.delete(path);
  return { listed, ignored, folders: new Set([...searched, ...foldersBetween(cwd, [...listed, ...ignored])]) };
}

/** Those of `paths`, which lead from `cwd`, that git ignores. */
export async function ignoredAmong(paths: readonly string[], cwd: string, env: Environment): Promise<string[]> {
  if (paths.length === 0) return [];
  return (await gitFiles(['--ignored', '--', ...paths.map(path => `:(literal)${path}`)], cwd, env)) ?? [];
}

/** What `git ls-files` lists. `undefined` without git, outside a repository, and in one that git refuses. */
async function gitFiles(args: string[], cwd: string, env: Environment): Promise<string[] | undefined> {
  try {
    return await gitOutput(cwd, ['ls-files', '-z', '--others', '--exclude-standard', ...args], env);
  } catch (error) {
    const { code } = error as { code?: unknown };
    // A git that was killed, or that a busy machine couldn't start, says nothing about the files.
    if (code === 'ENOENT' || typeof code === 'number') return undefined;
    throw error;
  }
}

function isRepository(path: string): boolean {
  return unlessGone(() => statSync(resolve(path, '.git'), { throwIfNoEntry: false })) !== undefined;
}

/** The folders on the way from `cwd` to each file. */
function foldersBetween(cwd: string, files: readonly string[]): Set<string> {
  const folders = new Set([cwd]);
  let top = cwd;
  for (const file of files) {
    if (folders.has(dirname(file))) continue;
    while (pathWithin(top, file) === undefined && top !== dirname(top)) folders.add((top = dirname(top)));
    for (let folder = dirname(file); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
  }
  return folders;
}
