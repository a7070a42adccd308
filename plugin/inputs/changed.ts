// Which flow files `--changed` and `related` should run, besides those that import a changed module.
import type { TestSpecification } from 'vitest/node';
import { ancestorsOf } from '../../src/common/paths.ts';
import { Changes, isAffected, isInstructionBelow, modulesOf } from './files.ts';
import type { Input } from './inputs.ts';
import { hiddenFromGit, spelledOutIn } from './spelled-out.ts';

/** `inputsOf` gives what the options of a file's flows name, or `undefined` for a file that didn't load. */
export function affectedFiles(
  candidates: readonly TestSpecification[],
  inputsOf: (file: TestSpecification) => readonly Input[] | undefined,
  changed: readonly string[],
): TestSpecification[] {
  const changes = new Changes(changed);
  const fixtures = new Set(candidates.flatMap(file => pathsOf(inputsOf(file) ?? [])));
  const ofProject = changed.filter(file => !ancestorsOf(file).some(path => fixtures.has(path)));
  return candidates.filter(file => {
    const inputs = inputsOf(file);
    const { root } = file.project.config;
    const isHit = (input: Input): boolean =>
      isAffected(input, changes, root) ||
      (input.kind === 'instructions' && ofProject.some(path => isInstructionBelow(input.path, path)));
    if (!inputs || inputs.some(isHit)) return true;
    // What `step.copy`, `step.verify` or a role uses is known only when the flow runs.
    const modules = modulesOf(file.moduleId, file.project);
    return (
      isHit({ kind: 'globs', path: root, globs: hiddenFromGit(modules) }) ||
      changed.some(spelledOutIn(modules, root, pathsOf(inputs)))
    );
  });
}

function pathsOf(inputs: readonly Input[]): string[] {
  return inputs.flatMap(({ kind, path }) => (kind === 'path' ? path : []));
}
