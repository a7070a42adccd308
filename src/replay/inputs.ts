// Which of a project's files a recording depends on.
import { lstatSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { destinationOf, isFolder, unlessGone } from '../common/files.ts';
import { inputGlobs, type PathTest } from '../common/globs.ts';
import { ancestorsOf, relativePath, withoutParents } from '../common/paths.ts';
import { RECORDINGS_FOLDER, type RecordingSpec } from '../common/replay.ts';
import { DEFAULT_STATE_DIR } from '../store/folders.ts';

/** What tests write. */
const OUTPUTS = [
  RECORDINGS_FOLDER,
  '__snapshots__',
  DEFAULT_STATE_DIR,
  '.vitest',
  '.vitest-reports',
  'node_modules/.vite*',
].map(folder => `**/${folder}/**`);
/** What a walk through a folder leaves out. */
export const NOT_CONTENT: string[] = [...OUTPUTS, '**/node_modules/**', '**/.git/**'];
export const TEST_FILES: string[] = ['**/*.flow.{ts,mts,js,mjs}', '**/*.snap', '**/flows.baseline.json'];
/** Installed packages are left out, since the lock file changes with them. */
export const INSTALLED: RegExp = /(?:^|\/)node_modules(?:\/|$)/;
/** Its group is the folder for which the file holds. */
const INSTRUCTION =
  /^(.*?)\/(?:(?:AGENTS|CLAUDE|GEMINI|QWEN)(?:\.\w+)?\.md|\.mcp\.json|\.(?:claude|codex|agents)\/.*)$/s;
/** In the CLIs' folders, as opposed to the locks, logins and worktrees that they keep there. */
const CONFIGURATION =
  /\/\.(?:claude|codex|agents)\/(?:$|[^/]*\.md$|settings|config|hooks|rules|skills|agents|commands|output-styles)/;

const isOutput = picomatch(OUTPUTS, { dot: true });
const isTestFile = picomatch([...OUTPUTS, ...TEST_FILES], { dot: true });

export class Inputs {
  /** Equal for inputs that choose the same files. */
  readonly key: string;
  /** By the folder that they start in: the agent's and the flow file's, since either could be meant. Absent for all files. */
  readonly globs: ReadonlyMap<string, string[]> | undefined;
  readonly #root: string;
  readonly #cwd: string;
  readonly #left: readonly string[];
  readonly #isTestCode: PathTest;
  readonly #given: readonly string[];
  readonly #isNamed: PathTest;

  constructor({ root, file, inputs, testCode }: RecordingSpec, cwd: string, stateDir: string) {
    this.#given = inputs ?? [];
    this.globs = inputs && new Map([cwd, dirname(file)].map(base => [base, inputGlobs(inputs, base)]));
    this.key = JSON.stringify([root, cwd, stateDir, testCode, this.globs && [...this.globs]]);
    this.#root = root;
    this.#cwd = cwd;
    this.#left = [...testCode.files, stateDir];
    this.#isTestCode = lazyMatcher(testCode.globs);
    this.#isNamed = this.#matcherOf(this.#given);
  }

  #matcherOf(inputs: readonly string[]): PathTest {
    const matchers = Array.from(this.globs?.keys() ?? [], (base): PathTest => {
      const matches = lazyMatcher(inputGlobs(inputs, base));
      return path => matches(relativePath(base, path));
    });
    return path => matchers.some(matches => matches(path));
  }

  /** Those of `globs` that name none of `paths`. */
  unmatched(paths: readonly string[], globs: readonly string[] = this.#given): string[] {
    return globs.filter(glob => !glob.startsWith('!') && !paths.some(this.#matcherOf([glob])));
  }

  /** Flows, their configuration and what they write. Editing an assertion must not outdate a recording. */
  isOfTests(path: string): boolean {
    const fromRoot = relativePath(this.#root, path);
    return isTestFile(withoutParents(fromRoot)) || this.#isTestCode(fromRoot) || this.#isLeft(path);
  }

  /** Whether no file in this folder can count, whatever its name. */
  holdsOnlyOutput(folder: string): boolean {
    return this.#isLeft(folder) || isOutput(withoutParents(relativePath(this.#root, join(folder, 'any'))));
  }

  #isLeft(path: string): boolean {
    return this.#left.some(left => path === left || path.startsWith(left + sep));
  }

  /** The files of `paths` that count. For a workspace, `readCopy` gives an instruction file's text as it was copied. */
  choose(paths: readonly string[], readCopy?: (path: string) => string): string[] {
    const candidates = paths.filter(path => !this.isOfTests(path));
    if (!this.globs) return candidates;
    const known = new Set(candidates);
    const named = candidates.filter(this.#isNamed);
    // A CLI loads the instructions of its own folder and those above, and those above a file that it reads.
    const folders = new Set<string>();
    for (let folder of [this.#cwd, ...named.map(dirname)]) {
      for (; !folders.has(folder); folder = dirname(folder)) folders.add(folder);
    }
    const instructions = new Set(
      candidates.filter(path => {
        const folder = INSTRUCTION.exec(`./${relativePath(this.#cwd, path)}`)?.[1];
        return folder !== undefined && folders.has(resolve(this.#cwd, folder));
      }),
    );
    for (const path of instructions) {
      for (const imported of importsOf(path, readCopy)) if (known.has(imported)) instructions.add(imported);
    }
    const chosen = new Set([...named, ...instructions]);
    // A workspace's hash of a link is that of its text. Without a workspace, a link to a file is read through.
    let below: Map<string, string[]> | undefined;
    for (const link of chosen) {
      const target = isLink(link) && (readCopy || isFolder(link)) && destinationOf(link);
      if (!target) continue;
      for (const path of (below ??= byAncestor(candidates)).get(target) ?? []) chosen.add(path);
    }
    return [...chosen];
  }
}

/** Whether an agent loads what is at this relative path by itself. A folder's path ends in a slash. */
export function isInstructionFile(path: string): boolean {
  const folder = INSTRUCTION.exec(`./${path}`)?.[1];
  const rest = folder && `./${path}`.slice(folder.length);
  return rest !== undefined && !INSTALLED.test(path) && (CONFIGURATION.test(rest) || rest.lastIndexOf('/') === 0);
}

/** The files that an instruction file's text imports with `@path`. */
export function importsOf(path: string, read = readText): string[] {
  const names = path.endsWith('.md') ? read(path).matchAll(/(?<!\S)@(\S*\w)/g) : [];
  return Array.from(names, ([, name]) => resolve(dirname(path), name!));
}

/** For each of `paths` and each folder above one, the paths at or below it. */
function byAncestor(paths: readonly string[]): Map<string, string[]> {
  const below = new Map<string, string[]>();
  for (const path of paths) {
    for (const ancestor of ancestorsOf(path)) if (!below.get(ancestor)?.push(path)) below.set(ancestor, [path]);
  }
  return below;
}

function isLink(path: string): boolean {
  return unlessGone(() => lstatSync(path).isSymbolicLink()) ?? false;
}

function readText(path: string): string {
  return unlessGone(() => (statSync(path).isFile() ? readFileSync(path, 'utf8') : '')) ?? '';
}

/** Compiles the globs on first use, since most conversations never match a path. */
function lazyMatcher(globs: readonly string[]): PathTest {
  let matches: PathTest | undefined;
  const wanted = globs.filter(glob => !glob.startsWith('!'));
  const ignore = globs.filter(glob => glob.startsWith('!')).map(glob => glob.slice(1));
  if (wanted.length === 0 && ignore.length > 0) wanted.push('**');
  return path => (matches ??= picomatch(wanted, { dot: true, ignore }))(path);
}
