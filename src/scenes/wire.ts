import { isSchema } from '../common/schema.ts';
import { bulletList, SceneError } from './values/errors.ts';
import { definitionOf, supplierOf } from './values/parts.ts';
import type { Binding, Definition, Placed, Supplier, Wiring } from './values/parts.ts';

/** Checks a tree against its resources and fixes both, or throws one error that lists every problem. */
export function wire(root: unknown, resources: readonly unknown[], otherProblems: readonly string[]): Wiring {
  const problems = [...otherProblems];
  const suppliers = register(resources, problems);
  const paths = new Map<Definition, string>();

  function place(structure: unknown, path: string, parent?: Definition): Placed | undefined {
    const report = (problem: string): undefined => void problems.push(`${path}: ${problem}`);
    const given = definitionOf(structure);
    if (!given) return report('it is not a node, a group or a scene');
    if (paths.has(given))
      return report(`"${given.name}" is already placed at ${paths.get(given)}; create a second one`);
    paths.set(given, path);
    for (const problem of findProblems(given, parent)) report(problem);
    const inherits = given.inheritsCheckpoint && parent?.checkpoint && !given.checkpoint;
    const definition = inherits ? { ...given, checkpoint: { points: {} } } : given;

    const deps = new Map<string, Binding>();
    for (const [key, request] of Object.entries(definition.deps)) {
      const supplier = suppliers.get(request?.name);
      if (supplier) deps.set(key, { supplier, operations: request.operations });
      else if (typeof request?.name !== 'string') report(`deps.${key} is not a resource`);
      else report(`it needs "${request.name}", which is not in the runner's resources`);
    }
    const members = new Map<string, Placed>();
    for (const [key, member] of Object.entries(definition.members)) {
      const placed = place(member, `${path}/${key}`, definition);
      if (placed) members.set(key, placed);
    }
    return { ...definition, path, deps, members };
  }

  const placed = place(root, definitionOf(root)?.name ?? 'the root');
  if (placed && problems.length === 0) return { root: placed, suppliers: [...suppliers.values()] };
  throw new SceneError('wiring', `The scene is not wired correctly:${bulletList(problems)}`);
}

function register(resources: readonly unknown[], problems: string[]): Map<string, Supplier> {
  const suppliers = new Map<string, Supplier>();
  for (const [index, resource] of resources.entries()) {
    const report = (problem: string): unknown => problems.push(`resources[${index}]: ${problem}`);
    const supplier = supplierOf(resource);
    if (!supplier) report('it is not a resource');
    else if (!isName(supplier.name)) report('its name must be a non-empty string');
    else if (suppliers.has(supplier.name)) report(`another resource is already named "${supplier.name}"`);
    else suppliers.set(supplier.name, supplier);
    for (const problem of supplier?.problems ?? []) report(problem);
  }
  return suppliers;
}

function* findProblems(definition: Definition, parent: Definition | undefined): Iterable<string> {
  const { kind, name, run, members, checkpoint, input, output } = definition;
  if (!parent && kind !== 'scene') yield 'the root must be a scene';
  if (!isName(name)) yield 'its name must be a non-empty string';
  if (typeof run !== 'function') yield 'it needs a run function';
  if (kind === 'node' && Object.keys(members).length > 0) yield 'a node has no members; make it a group';
  if (checkpoint && !Number.isFinite(checkpoint.version)) yield 'checkpoint.version must be a number';
  if (checkpoint && parent && !parent.checkpoint) {
    yield `it has a checkpoint, so its parent "${parent.name}" needs one too`;
  }
  for (const [key, schema] of [...Object.entries({ input, output }), ...Object.entries(checkpoint?.points ?? {})]) {
    if (schema !== undefined && !isSchema(schema)) yield `"${key}" must be a Zod schema`;
  }
  yield* definition.problems;
}

function isName(name: unknown): boolean {
  return typeof name === 'string' && name !== '';
}
