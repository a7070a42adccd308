// Which flow files `--changed` and `related` should run, besides those that import a changed module.
import { join } from 'node:path';
import type { TestSpecification } from 'vitest/node';
import { gitOutput } from '../../src/process/git.ts';
import { withImports } from '../../src/replay/named-files.ts';
import { pathWithin } from '../../src/common/paths.ts';
import { isAffected, isInstructionBelow, repositoryOf } from './files.ts';
import type { Input } from './inputs.ts';
import { spelledOutIn } from './spelled-out.ts';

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
    const { root } = file.project.config;
    const isHit = (input: Input): boolean =>
      isAffected(input, changed, root) ||
      (input.kind === 'instructions' && ofProject.some(path => isInstructionBelow(input.path, path)));
    if (!inputs || inputs.some(isHit)) return true;
    // What `step.copy`, `step.verify` or a role uses is known only when the flow runs.
    return changed.some(spelledOutIn(withImports(file.moduleId), root, pathsOf(inputs)));
  });
}

/** Vitest lists a renamed file only under its new name, which misses one that left a fixture. `since` is from `--changed`. */
export async function removedFiles(root: string, since: string | true): Promise<string[]> {
  const top = repositoryOf(root);
  if (top === undefined) return [];
  const list = (range: string) =>
    gitOutput(top, ['diff', '-z', '--name-only', '--no-renames', '--diff-filter=D', range]);
  const names = await Promise.all(['--cached', ...(since === true ? [] : [`${since}...HEAD`])].map(list));
  return names.flat().map(name => join(top, name));
}

function pathsOf(inputs: readonly Input[]): string[] {
  return inputs.flatMap(({ kind, path }) => (kind === 'path' ? path : []));
}
