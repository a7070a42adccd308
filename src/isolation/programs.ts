// Programs that lie in a hidden folder go on working: the box shows each one's own files, and nothing around them.
import { readdirSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { orUndefined } from '../common/error-data.ts';
import type { Environment } from '../common/options.ts';
import { hide, kindOf, read, realPath, type Rule, type View } from './view.ts';

const BESIDE_BIN = ['bin', 'lib', 'lib64', 'libexec', 'include', 'versions', 'pyvenv.cfg'];
/** A JDK, Go and a conda environment need their whole folder, which these tell from any other. */
const TOOLCHAIN_MARKS = ['lib/jvm.cfg', 'pkg/tool', 'conda-meta'];
/** Build tools keep compiled copies of the project's files there, its tests included. */
const BUILD_CACHES = ['.cache', '.vite', '.vite-temp', '.vitest-cache', '.experimental-vitest-cache'];

export function packageRules(nodeModules: string): Rule[] {
  return [read(nodeModules), ...BUILD_CACHES.map(name => hide(join(nodeModules, name)))];
}

/** What is needed to run the program at `path`, or those in that folder. */
export function programRules(path: string): Rule[] {
  const real = realPath(path);
  if (real === undefined) return [];
  const nodeModules = /^.*?\/node_modules(?=\/)/.exec(real)?.[0];
  if (nodeModules) return [...packageRules(nodeModules), read(path)];
  const folder = kindOf(real) === 'folder' ? real : dirname(real);
  const prefix = dirname(folder);
  // The `lib` beside a project's own `bin` is its source.
  const isInstalled =
    /^s?bin$|^shims$/.test(basename(folder)) && !['.git', 'package.json'].some(name => kindOf(join(prefix, name)));
  if (!isInstalled) return [read(path)];
  const isToolchain = TOOLCHAIN_MARKS.some(name => kindOf(join(prefix, name)));
  return [read(path), ...(isToolchain ? ['.'] : BESIDE_BIN).map(name => read(join(prefix, name)))];
}

/** Shows the folders of the PATH that `view` hides, and the programs that their links lead to. */
export function searchPathRules(view: View, { PATH = '' }: Environment): Rule[] {
  const folders = PATH.split(delimiter).filter(folder => isAbsolute(folder) && !/^\/(?:usr\/)?s?bin$/.test(folder));
  return [...new Set(folders)].flatMap(folder => {
    if (kindOf(folder) !== 'folder') return [];
    const links = basename(folder) === '.bin' ? [] : linksIn(folder).flatMap(link => realPath(link) ?? []);
    return [folder, ...links].filter(path => view.hides(path) || realPath(path) !== path).flatMap(programRules);
  });
}

function linksIn(folder: string): string[] {
  // A folder on the PATH need not be readable.
  const entries = orUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.filter(entry => entry.isSymbolicLink()).map(entry => join(folder, entry.name));
}
