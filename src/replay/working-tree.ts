import { createHash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { gitOutput } from '../process/git.ts';
import { unlessGone } from '../common/files.ts';
import type { Environment } from '../common/options.ts';
import { pathWithin, relativePath } from '../common/paths.ts';
import type { Hashes } from './format.ts';
import { digestAnyLineEndings, sorted } from './hashes.ts';
import { importsOf, type Inputs, INSTALLED, isInstructionFile, NOT_CONTENT } from './inputs.ts';

const MAX_FILES = 200_000;
const MAX_TEXT_BYTES = 16 * 1024 * 1024;
/** A file's times tick more coarsely than the clock, so one this young could change again and keep them. */
const UNSURE_MS = 20;
const UNSURE = 'unsure';

/** Begins the hash of an instruction file that git ignores. */
export const IGNORED = 'ignored ';

/**
 * The files that an agent without a workspace could read. A hook or the flow may write one at any time, so they are
 * looked at before each turn, and read only when their times have changed.
 */
export class WorkingTree {
  readonly #root: string;
  readonly #cwd: string;
  readonly #inputs: Inputs;
  readonly #env: Environment;
  readonly #digests = new Map<string, { stamp: string; digest: string }>();
  #stamps: [path: string, stamp: string][] | undefined;
  #hashes: Promise<Hashes> | undefined;

  constructor(root: string, cwd: string, inputs: Inputs, env: Environment) {
    this.#root = root;
    this.#cwd = cwd;
    this.#inputs = inputs;
    this.#env = env;
  }

  /** By path from the agent's folder. It is the same object for as long as nothing changes. */
  async hashes(): Promise<Hashes> {
    const known = this.#hashes;
    await known?.catch(() => {});
    // A scan that another caller began while we waited is recent enough.
    if (this.#hashes !== known || this.#stamps?.every(([path, stamp]) => stampOf(path) === stamp)) return this.#hashes!;
    this.#stamps = undefined;
    return (this.#hashes = this.#look());
  }

  async #look(): Promise<Hashes> {
    const sureBefore = Date.now() - UNSURE_MS;
    const listed = await this.#list();
    const ignored = await this.#ignoredInstructions(listed);
    const files = this.#inputs.choose([...listed, ...ignored]);
    if (files.length > MAX_FILES) throw new Error(`the working tree has over ${MAX_FILES} files. Set "inputs"`);

    // Otherwise each recording that is saved would have all files listed again.
    const folders = [...foldersOf([...listed, ...ignored], this.#cwd)].filter(
      folder => !this.#inputs.holdsOnlyOutput(folder),
    );
    const stamps = folders.map((path): [string, string] => [path, stampOf(path, sureBefore)]);
    const hashes: [string, string][] = [];
    for (const path of files) {
      const stamp = stampOf(path, sureBefore);
      const known = this.#digests.get(path);
      const digest = stamp !== UNSURE && known?.stamp === stamp ? known.digest : await digestOf(path);
      stamps.push([path, stamp]);
      if (digest === undefined) continue;
      this.#digests.set(path, { stamp, digest });
      hashes.push([relativePath(this.#cwd, path), (ignored.has(path) ? IGNORED : '') + digest]);
    }
    this.#stamps = stamps;
    return sorted(hashes);
  }

  async #list(): Promise<string[]> {
    const top = pathWithin(this.#root, this.#cwd) === undefined ? this.#cwd : this.#root;
    const { globs, bases } = this.#inputs;
    // What `inputs` names counts even where git ignores it.
    const named = bases.map(cwd => glob(globs!, { cwd, dot: true, absolute: true, ignore: ['**/.git/**'] }));
    const lists = await Promise.all([this.#listRepository(this.#cwd).then(files => files ?? walk(top)), ...named]);
    return [...new Set(lists.flat().map(path => resolve(path)))];
  }

  /** An agent loads these like any other, such as a `CLAUDE.local.md` and what it imports. */
  async #ignoredInstructions(listed: readonly string[]): Promise<Set<string>> {
    const cwd = this.#cwd;
    const names = await gitFiles(['--ignored', '--directory', ':/'], cwd, this.#env);
    const found = await Promise.all(
      names
        .filter(isInstructionFile)
        .map(async name => (name.endsWith('/') ? walk(resolve(cwd, name)) : [resolve(cwd, name)])),
    );
    const all = new Set([...listed, ...found.flat()].filter(path => isInstructionFile(relativePath(cwd, path))));
    for (const path of all) {
      for (const imported of importsOf(path)) if (pathWithin(this.#root, imported)) all.add(imported);
    }
    for (const path of listed) all.delete(path);
    return all;
  }

  /** What git doesn't ignore. `undefined` where git knows nothing of `cwd`. */
  async #listRepository(cwd: string, scope = ':/'): Promise<string[] | undefined> {
    const listed = await gitFiles(['--cached', scope], cwd, this.#env);
    const names = listed.filter(name => name !== './' && !INSTALLED.test(name));
    if (names.every(name => name.startsWith('../'))) return undefined;

    const files: string[][] = [];
    for (const path of names.map(name => resolve(cwd, name))) {
      const isNested = unlessGone(() => statSync(resolve(path, '.git'), { throwIfNoEntry: false })) !== undefined;
      files.push(isNested && path !== cwd ? ((await this.#listRepository(path, '.')) ?? []) : [path]);
    }
    return files.flat();
  }
}

/** Those of `paths`, which lead from `cwd`, that git ignores. */
export async function ignoredAmong(paths: readonly string[], cwd: string, env: Environment): Promise<string[]> {
  return paths.length > 0 ? gitFiles(['--ignored', '--', ...paths.map(path => `:(literal)${path}`)], cwd, env) : [];
}

/** What `git ls-files` lists, which is nothing outside a repository. */
function gitFiles(args: string[], cwd: string, env: Environment): Promise<string[]> {
  return gitOutput(cwd, ['ls-files', '-z', '--others', '--exclude-standard', ...args], env).catch(() => []);
}

function walk(cwd: string): Promise<string[]> {
  return glob('**', { cwd, dot: true, absolute: true, ignore: NOT_CONTENT });
}

/** A folder's times change when a name in it comes or goes. */
function foldersOf(files: readonly string[], cwd: string): Set<string> {
  const folders = new Set([cwd]);
  for (const file of files) {
    for (let folder = dirname(file); !folders.has(folder); folder = dirname(folder)) {
      const isAbove = pathWithin(folder, cwd) !== undefined;
      if (!isAbove || folder === dirname(file)) folders.add(folder);
      if (isAbove) break;
    }
  }
  return folders;
}

function stampOf(path: string, sureBefore = Infinity): string {
  const stats = unlessGone(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats) return 'gone';
  return stats.ctimeMs < sureBefore ? `${stats.ctimeMs} ${stats.size} ${stats.ino}` : UNSURE;
}

async function digestOf(path: string): Promise<string | undefined> {
  const stats = unlessGone(() => statSync(path));
  if (!stats?.isFile()) return undefined;
  if (stats.size <= MAX_TEXT_BYTES) return digestAnyLineEndings(await readFile(path));
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest('hex').slice(0, 16);
}
