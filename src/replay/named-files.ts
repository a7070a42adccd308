// Hashes the files that options name, such as a wrapper or a system prompt, so that an edit outdates a recording.
import { readFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { imports } from 'resolve.exports';
import { globSync } from 'tinyglobby';
import { orUndefined } from '../common/error-data.ts';
import { isFile, statsOf } from '../common/files.ts';
import { ancestorsOf, pathWithin, relativePath } from '../common/paths.ts';
import { cacheFinder } from '../workspace/caches.ts';
import { digest, digestAnyLineEndings } from './hashes.ts';
import { INSTALLED, NOT_CONTENT, TEST_FILES } from './inputs.ts';

const MODULE = /\.[cm]?[jt]sx?$/;
const OWN_IMPORT = /\b(from|import|require)\s*\(?\s*['"]((?:\.\.?\/|#)[^'"\n]+)['"]/g;
const NODE_CONDITIONS = ['module-sync', 'node-addons'];
const ENDINGS = ['', '.ts', '.js', '.mts', '.mjs', '/index.ts', '/index.js'];
const QUOTED_VALUE = /[=:[,] ?(?:"([^"\n]+)"|'([^'\n]+)')/g;

/** A hash for each file or folder of the project that one of `words` names, by its path from `root`. */
export function digestNamedFiles(words: readonly string[], root: string, cwd: string): Map<string, string> {
  const hashes = new Map<string, string>();
  for (const name of new Set(words.flatMap(pathsIn))) {
    const path = resolve(cwd, name);
    // A relative path may lead to another package of the repository. An absolute one out there is this machine's.
    if (isAbsolute(name) && pathWithin(root, path) === undefined) continue;
    const way = relativePath(root, path);
    // A folder that holds the agent's own is the working tree, which counts by other rules.
    const hash = INSTALLED.test(way) || pathWithin(path, cwd) !== undefined ? undefined : digestPath(path);
    if (hash) hashes.set(isFile(path) ? way : `${way}/`, hash);
  }
  return hashes;
}

/** The files and folders that shell commands name by a path that begins with one of `folders`. */
export function projectPathsIn(commands: readonly string[], folders: readonly string[]): Set<string> {
  const paths = new Set<string>();
  for (const folder of new Set(folders)) {
    for (const rest of commands.flatMap(command => command.split(folder).slice(1))) {
      // A path may hold spaces and be quoted in parts, so the longest one that exists is meant.
      const text = rest.replace(/["']|\\(?= )/g, '').replace(/[^/\s]*[*?].*/s, '');
      const ends = Array.from(text.matchAll(/[\s:;,&|)]|$/g), ({ index }) => text.slice(0, index));
      const end = ends.findLast(end => statsOf(folder + end));
      if (end !== undefined && !INSTALLED.test(end)) paths.add(resolve(folder + end));
    }
  }
  return paths;
}

/** `undefined` for what is neither a file nor a folder. */
export function digestPath(path: string): string | undefined {
  const stats = statsOf(path);
  return stats?.isFile() ? digestWithImports(path) : stats?.isDirectory() ? digestFolder(path) : undefined;
}

/** What may be a path in an argument: all of it, the value of `--flag=…` or `key=…`, and strings in JSON or TOML. */
function pathsIn(word: string): string[] {
  const quoted = Array.from(word.matchAll(QUOTED_VALUE), ([, double, single]) => (double ?? single)!);
  return [word, word.replace(/^(?:[\w.-]+=)+/, ''), ...quoted].filter(Boolean);
}

function digestFolder(folder: string): string {
  const isCache = cacheFinder(folder);
  const paths = globSync('**', { cwd: folder, dot: true, ignore: [...NOT_CONTENT, ...TEST_FILES] });
  const hashes = paths
    .filter(path => !isCache(path))
    .map(path => `${path} ${digestAnyLineEndings(readFileSync(join(folder, path)))}`);
  return digest(hashes.sort().join('\0'));
}

export function digestWithImports(entry: string): string {
  return digest(
    withImports(entry)
      .map(path => digestAnyLineEndings(readFileSync(path)))
      .join(),
  );
}

/** A file and, if it is a module, the modules and JSON files that it names by a relative path or by `#`. */
export function withImports(entry: string): string[] {
  const paths = new Set(isFile(entry) ? [entry] : []);
  for (const path of paths) {
    for (const [, keyword, specifier] of MODULE.test(path) ? readFileSync(path, 'utf8').matchAll(OWN_IMPORT) : []) {
      const named = specifier!.startsWith('#')
        ? resolveSubpath(specifier!, path, keyword === 'require')
        : resolve(dirname(path), specifier!);
      if (!named) continue;
      const found = [...ENDINGS.map(ending => named + ending), named.replace(/js$/, 'ts')].find(isFile);
      if (found && (MODULE.test(found) || found.endsWith('.json'))) paths.add(found);
    }
  }
  return [...paths];
}

/** Where the `imports` of the nearest package.json lead, unless that is another package. */
function resolveSubpath(specifier: string, importer: string, require: boolean): string | undefined {
  const manifest = ancestorsOf(dirname(importer))
    .map(folder => join(folder, 'package.json'))
    .find(isFile);
  if (!manifest) return undefined;
  const text = new TextDecoder().decode(readFileSync(manifest));
  const target = orUndefined(
    () => imports(JSON.parse(text) as object, specifier, { require, conditions: NODE_CONDITIONS })?.[0],
  );
  return target?.startsWith('./') ? resolve(dirname(manifest), target) : undefined;
}
