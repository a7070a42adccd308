// Which flow files `--changed` and `related` should run, besides those that import a changed module.
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { TestSpecification } from 'vitest/node';
import { withImports } from '../../src/replay/named-files.ts';
import { pathWithin } from '../../src/workspace/paths.ts';
import { isAffected, isInstructionBelow } from './files.ts';
import type { Input } from './inputs.ts';

const STRING_LITERAL = /'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`/g;

/** `inputsOf` gives what the options of a file's flows name, or `undefined` for a file that didn't load. */
export function affectedFiles(
  candidates: readonly TestSpecification[],
  inputsOf: (file: TestSpecification) => readonly Input[] | undefined,
  changed: readonly string[],
): TestSpecification[] {
  const fixtures = candidates.flatMap(file => pathsOf(inputsOf(file) ?? []));
  const ofProject = changed.filter(file => !fixtures.some(fixture => pathWithin(fixture, file)));
  return candidates.filter(file => {
    const inputs = inputsOf(file);
    const isHit = (input: Input): boolean =>
      isAffected(input, changed, file.project.config.root) ||
      (input.kind === 'instructions' && ofProject.some(path => isInstructionBelow(input.path, path)));
    return !inputs || inputs.some(isHit) || changed.some(namedInSource(file.moduleId, pathsOf(inputs)));
  });
}

function pathsOf(inputs: readonly Input[]): string[] {
  return inputs.flatMap(({ kind, path }) => (kind === 'path' ? path : []));
}

/**
 * What `step.copy`, `step.verify` or a role uses is known only when the flow runs, so any string in its code that reads
 * as a path counts. In a template, `${…}` stands for any name, unless that is how one of the `known` paths came about.
 */
function namedInSource(filepath: string, known: readonly string[]): (file: string) => boolean {
  const globs = withImports(filepath).flatMap(module => {
    const folder = dirname(module);
    const literals = Array.from(readFileSync(module, 'utf8').matchAll(STRING_LITERAL), match => match[0].slice(1, -1));
    return literals.flatMap(literal => {
      const name = literal.replace(/^\$\{[^}]*dirname\}/, '.').replace(/\$\{[^}]*\}/g, '\0');
      const path = resolve(folder, name);
      if (name.startsWith('\0') || pathWithin(path, folder) !== undefined || name.startsWith('/')) return [];
      const glob = path
        .replaceAll('\\', '/')
        .replace(/[*?[\]{}()!+@|]/g, '\\$&')
        .replaceAll('\0', '*');
      return known.some(other => picomatch.isMatch(other, glob, { dot: true })) ? [] : [glob, `${glob}/**`];
    });
  });
  const matches = picomatch(globs, { dot: true });
  return file => matches(file.replaceAll('\\', '/'));
}
