import { createHash, hash } from 'node:crypto';
import { createReadStream, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import type { TestProject } from 'vitest/node';
import { gitOutput, type IndexEntry, nestedRepositories, toIndexEntry } from '../../src/process/git.ts';
import { NOT_CONTENT } from '../../src/replay/inputs.ts';
import { projectPathsIn } from '../../src/replay/named-files.ts';
import { isFolder, unlessGone } from '../../src/common/files.ts';
import { inputGlobs, type PathTest } from '../../src/common/globs.ts';
import { instructionPaths, isOfTests, modulesOf, repositoryOf, withModules } from './files.ts';
import type { Input } from './inputs.ts';
import { READS_FILES, spelledOutIn } from './spelled-out.ts';

/** A stream costs more than reading this much at once. */
const SMALL_BYTES = 1 << 20;
/** A snapshot in a fixture or among hidden tests counts, unlike a flow's own. */
const NOT_INPUT = [
  ...NOT_CONTENT.filter(glob => !glob.includes('__snapshots__')),
  '**/__snapshots__/*.flow.*',
  '**/__pycache__/**',
  'worktrees/**',
];

type Checkout = [index: IndexEntry[], edited: string[]];

/** Hashes each input once in a run, as it is when it is first asked for. */
export class InputDigests {
  readonly #known = new Map<string, Promise<string>>();
  readonly #nested = new Map<string, Promise<Checkout>>();
  readonly #testFiles: readonly string[];
  readonly #runStartedAt: number;

  /** `testFiles` are tracked files that are no agent's input, such as the configuration. */
  constructor(testFiles: readonly string[], runStartedAt: number) {
    this.#runStartedAt = runStartedAt;
    this.#testFiles = testFiles;
  }

  /** An input that can't be read gets a digest that equals no other. */
  of(inputs: readonly Input[], project: TestProject): Promise<string> {
    const digests = inputs.map(input => {
      const key = JSON.stringify([input, input.kind === 'modules' && project.name]);
      if (!this.#known.has(key))
        this.#known.set(
          key,
          this.#digest(input, project).catch(() => crypto.randomUUID()),
        );
      return this.#known.get(key)!;
    });
    return Promise.all(digests).then(all => hash('sha256', all.join()));
  }

  async #digest(input: Input, project: TestProject): Promise<string> {
    const { path } = input;
    switch (input.kind) {
      case 'path':
        return digestFiles(await filesAt(path));
      case 'modules':
        return this.#digestCode(path, project);
      case 'setup':
        return digestFiles((await Promise.all([...projectPathsIn(input.commands, [path])].map(filesAt))).flat());
      case 'instructions':
        return digestFiles((await Promise.all(instructionPaths(path, project.config.root).map(filesAt))).flat());
      case 'globs': {
        const globs = inputGlobs(input.globs, path);
        if (globs[0] && globs.every(each => each.startsWith('!'))) globs.push('**');
        return digestFiles(await glob(globs, { cwd: path, dot: true, absolute: true, ignore: NOT_INPUT }));
      }
      case 'tracked':
        return this.#digestCheckout(path, []);
      case 'revision':
        return input.revision === 'working-tree'
          ? this.#digestCheckout(path, ['--others', '--exclude-standard'])
          : (await gitOutput(path, ['rev-parse', input.revision])).join();
    }
  }

  /** Code that reads files depends on those that it spells out. Untracked ones don't count, as it may write them too. */
  async #digestCode(filepath: string, project: TestProject): Promise<string> {
    const modules = modulesOf(filepath, project);
    const code = modules.map(module => readFileSync(module, 'utf8')).join('\n');
    const digest = (await digestFiles(modules)) + settingsOf(project, code);
    // Vite may have read it before the edit, so the trial may not have run what is on disk.
    if (modules.some(module => statSync(module).ctimeMs > this.#runStartedAt)) return crypto.randomUUID();
    if (!READS_FILES.test(code)) return digest;
    const isRead = spelledOutIn(modules, project.config.root);
    return digest + (await this.#digestCheckout(dirname(filepath), [], isRead));
  }

  /** The index has the hashes of most files, so only those that differ from it are read. */
  async #digestCheckout(
    cwd: string,
    untracked: string[],
    isWanted: PathTest = () => true,
    isNested = false,
  ): Promise<string> {
    const top = repositoryOf(cwd);
    if (top === undefined) return '';
    const counts = (name: string): boolean =>
      isWanted(join(top, name)) && !isOfTests(name) && !this.#testFiles.includes(join(top, name));
    const [index, edited] = await (isNested ? this.#listNested(top, untracked) : listCheckout(top, untracked));
    const nested = nestedRepositories(index, edited)
      .map(name => resolve(top, name))
      .filter(folder => repositoryOf(folder) === folder);
    const digests = await Promise.all([
      digestFiles(edited.filter(counts).map(name => join(top, name))),
      ...nested.map(folder =>
        this.#digestCheckout(folder, untracked, isWanted, true)
          // Git refuses a repository of another user.
          .catch(async () => digestFiles((await filesAt(folder)).filter(isWanted))),
      ),
    ]);
    return hash('sha256', [...index.flatMap(({ path, row }) => (counts(path) ? row : [])), ...digests].join('\0'));
  }

  /** A project may have dozens, and each flow file asks. */
  #listNested(top: string, untracked: string[]): Promise<Checkout> {
    const key = [top, ...untracked].join('\0');
    if (!this.#nested.has(key)) this.#nested.set(key, listCheckout(top, untracked));
    return this.#nested.get(key)!;
  }
}

function listCheckout(top: string, untracked: string[]): Promise<Checkout> {
  const list = (...args: string[]): Promise<string[]> => gitOutput(top, ['ls-files', '-z', ...args]);
  return Promise.all([list('--stage').then(rows => rows.map(toIndexEntry)), list('--modified', ...untracked)]);
}

/** What the configuration gives to `code`. */
function settingsOf({ config, vite }: TestProject, code: string): string {
  // Some configs pass on the whole environment, or define the time of the build. Both differ from run to run.
  const env = { ...config.env };
  const own = Object.entries(env).filter(([name, value]) => !('PATH' in env) || value !== process.env[name]);
  const defined = Object.entries({ ...vite.config.define, ...config.defines }).filter(([name]) => code.includes(name));
  return JSON.stringify([own, vite.config.env, defined]);
}

async function filesAt(path: string): Promise<string[]> {
  return isFolder(path) ? glob('**', { cwd: path, dot: true, absolute: true, ignore: NOT_INPUT }) : withModules(path);
}

async function digestFiles(paths: readonly string[]): Promise<string> {
  const digest = createHash('sha256');
  for (const [index, path] of paths.toSorted().entries()) {
    const stats = unlessGone(() => statSync(path, { throwIfNoEntry: false }));
    digest.update(`\0${path}\0${stats?.mode}\0`);
    if (!stats?.isFile()) continue;
    // Now and then a stream, which lets the agents that share this thread go on.
    if (stats.size <= SMALL_BYTES && index % 100 < 99) digest.update(readFileSync(path));
    else for await (const chunk of createReadStream(path)) digest.update(chunk as Buffer);
  }
  return digest.digest('hex');
}
