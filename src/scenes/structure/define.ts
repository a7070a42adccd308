import { DEFINITION, type Definition } from '../values/parts.ts';
import type { Callable, Deps, Members, Points, Scene, Spec } from '../values/types.ts';

/** A group that can be the root of a run. */
export function scene<O, I = void, D extends Deps = {}, M extends Members = {}, P extends Points = {}>(
  name: string,
  spec: Spec<I, O, D, M, P>,
): Scene<I, O> {
  return define('scene', name, spec) as Scene<I, O>;
}

/** A piece of work with no members. */
export function node<O, I = void, D extends Deps = {}, P extends Points = {}>(
  name: string,
  spec: Spec<I, O, D, {}, P> & { members?: never },
): Callable<I, O> {
  return define('node', name, spec);
}

export function freeGroup<O, I = void, D extends Deps = {}, M extends Members = {}, P extends Points = {}>(
  name: string,
  spec: Spec<I, O, D, M, P>,
): Callable<I, O> {
  return define('group', name, spec);
}

export function define<I, O, D extends Deps, M extends Members, P extends Points>(
  kind: Definition['kind'],
  name: string,
  spec: Spec<I, O, D, M, P>,
  {
    problems = [],
    ...traits
  }: Partial<Pick<Definition, 'problems' | 'pointPerMember' | 'inheritsCheckpoint' | 'isResult'>> = {},
): Callable<I, O> {
  const { description, input, output, checkpoint } = spec;
  const definition: Definition = {
    kind,
    name,
    input,
    output,
    deps: { ...spec.deps },
    members: { ...spec.members },
    checkpoint: checkpoint && { version: checkpoint.version, points: { ...checkpoint.points } },
    ...traits,
    problems: [...unknownKeys(spec, SPEC_KEYS), ...problems],
    run: spec.run as Definition['run'],
  };
  return Object.freeze({ kind, name, description, input, [DEFINITION]: definition });
}

const SPEC_KEYS = ['description', 'input', 'output', 'deps', 'members', 'checkpoint', 'run'];

// Scripts run with no type check, and a misspelt `checkpoint` would otherwise show only after a crash.
export function unknownKeys(options: object, known: string[]): string[] {
  return Object.keys(options)
    .filter(key => !known.includes(key))
    .map(key => `"${key}" is not one of its options (${known.join(', ')})`);
}
