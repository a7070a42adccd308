import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import picomatch from 'picomatch';
import { pathWithin } from '../../src/common/paths.ts';

export const READS_FILES: RegExp = /readFile|readdir|createReadStream|\bglob(?:Sync)?\(/;
const STRING_LITERAL = /'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`/g;
const FROM_MOVING_REVISION = /(?:\b(\w+)|['"]([^'"\n]+)['"])\s*:\s*\{\s*git:(?!\s*['"][\da-f]{7,}['"])/g;
const IN_WORKSPACE = /\b(?:join|resolve)\(\s*\w+\.cwd\s*,[^)]*\)/g;

/**
 * Tells whether a string in one of `modules` reads as the path of a file, or of a folder above it. In a template, `${…}`
 * stands for any name, unless that is how one of the `known` paths came about.
 */
export function spelledOutIn(
  modules: readonly string[],
  root: string,
  known: readonly string[] = [],
): (file: string) => boolean {
  const globs = modules.flatMap(module => {
    const folder = dirname(module);
    const source = readFileSync(module, 'utf8');
    const mayBeRead = new Set(READS_FILES.test(source) ? literalsIn(source.replace(IN_WORKSPACE, '')) : []);
    return literalsIn(source).flatMap(literal => {
      const name = literal.replace(/^\$\{[^}]*dirname\}/, '.').replace(/\$\{[^}]*\}/g, '\0');
      const path = resolve(folder, name);
      if (name.startsWith('\0') || pathWithin(path, folder) !== undefined || name.startsWith('/')) return [];
      const glob = toGlob(path);
      if (known.some(other => picomatch.isMatch(other, glob, { dot: true }))) return [];
      // The paths of `readFileSync` start where Vitest runs.
      const fromRoot = resolve(root, name);
      const isReadFrom = mayBeRead.has(literal) && pathWithin(fromRoot, folder) === undefined;
      return [glob, `${glob}/**`, toGlob(fromRoot), ...(isReadFrom ? [`${toGlob(fromRoot)}/**`] : [])];
    });
  });
  const matches = picomatch(globs, { dot: true });
  return file => matches(file.replaceAll('\\', '/'));
}

/** The targets in `modules` that are written as `hidden` takes them from git, as in `test: { git: 'main' }`. */
export function hiddenFromGit(modules: readonly string[]): string[] {
  const matches = modules.flatMap(module => [...readFileSync(module, 'utf8').matchAll(FROM_MOVING_REVISION)]);
  return matches.flatMap(([, name, quoted]) => (name === 'workspace' ? [] : (name ?? quoted!)));
}

function literalsIn(source: string): string[] {
  return Array.from(source.matchAll(STRING_LITERAL), match => match[0].slice(1, -1));
}

function toGlob(path: string): string {
  return path
    .replaceAll('\\', '/')
    .replace(/[*?[\]{}()!+@|]/g, '\\$&')
    .replaceAll('\0', '*');
}
