// Which flow files `--changed` and `related` should run, besides those that import a changed module.
import type { TestSpecification } from 'vitest/node';
import { withImports } from '../../src/replay/named-files.ts';
import { pathWithin } from '../../src/workspace/paths.ts';
import { isAffected, isInstructionBelow } from './files.ts';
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

function pathsOf(inputs: readonly Input[]): string[] {
  return inputs.flatMap(({ kind, path }) => (kind === 'path' ? path : []));
}
