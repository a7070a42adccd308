import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { pathWithin } from '../../src/common/paths.ts';
import picomatch from 'picomatch';

const STRING_LITERAL = /'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`/g;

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
    const literals = Array.from(readFileSync(module, 'utf8').matchAll(STRING_LITERAL), match => match[0].slice(1, -1));
    return literals.flatMap(literal => {
      const name = literal.replace(/^\$\{[^}]*dirname\}/, '.').replace(/\$\{[^}]*\}/g, '\0');
      const path = resolve(folder, name);
      if (name.startsWith('\0') || pathWithin(path, folder) !== undefined || name.startsWith('/')) return [];
      const glob = toGlob(path);
      if (known.some(other => picomatch.isMatch(other, glob, { dot: true }))) return [];
      // The last is for `readFileSync`, whose paths start where Vitest runs.
      return [glob, `${glob}/**`, toGlob(resolve(root, name))];
    });
  });
  const matches = picomatch(globs, { dot: true });
  return file => matches(file.replaceAll('\\', '/'));
}

function toGlob(path: string): string {
  return path
    .replaceAll('\\', '/')
    .replace(/[*?[\]{}()!+@|]/g, '\\$&')
    .replaceAll('\0', '*');
}
