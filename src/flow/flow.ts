import { ConfigError } from '../common/errors.ts';
import type { AgentOptions } from '../common/options.ts';
import { callerDir, CallSite } from './call-site.ts';
import { Connection } from './connection.ts';
import { useOwnAgent } from './own-agent.ts';
import { type PathBases, readOptions, toSettings } from '../options/settings.ts';
import { runBody } from './step.ts';
import type { FlowDefinition, Runtime } from './runtime.ts';
import { activeRuntime } from './active-runtime.ts';
import { andFinally, type Task } from './task.ts';
import type { Flow } from './types.ts';

type Modifiers = Pick<FlowDefinition, 'async' | 'mode' | 'concurrent'>;
type Body = (step: never, item?: unknown) => unknown;
/** Reads a flow when it is called, since a trial needs only one of what may be thousands of cases. */
type Written = () => Pick<FlowDefinition, 'options' | 'body' | 'each'>;

/** Opens an agent, gives `fn` the `step` that talks to it, and closes the agent however `fn` ends. */
export const flow: Flow = createFlow({ async: false, mode: 'run' }) as Flow;

function createFlow(modifiers: Modifiers): unknown {
  const single = (...args: unknown[]): unknown =>
    begin(
      modifiers,
      bases => readSingle(args, bases),
      ([result]) => result,
    );
  const each =
    (cases: readonly unknown[]) =>
    (...args: unknown[]): unknown =>
      begin(
        modifiers,
        bases => readCases(cases, args, bases),
        results => results,
      );

  return Object.defineProperties(single, {
    each: { value: each },
    async: { get: () => createFlow({ ...modifiers, async: true }) },
    concurrent: { get: () => createFlow({ ...modifiers, concurrent: true }) },
    skip: { get: () => createFlow({ ...modifiers, mode: 'skip' }) },
    only: { get: () => createFlow({ ...modifiers, mode: 'only' }) },
  });
}

function begin(
  modifiers: Modifiers,
  read: (bases: PathBases) => Iterable<Written>,
  pick: (results: unknown[]) => unknown,
): unknown {
  const site = new CallSite();
  const runtime = activeRuntime();
  const readAll = (): Iterable<Written> => read(runtime.pathBases(callerDir));
  const define = (written: Written): FlowDefinition => ({ ...modifiers, ...written(), site });
  if (runtime.declare) {
    // Not as a task: Vitest finds a test's line only among the top few frames of the stack.
    try {
      for (const written of readAll()) runtime.declare(() => define(written));
    } catch (error) {
      throw site.blame(error);
    }
    return undefined;
  }

  function* runAll(): Task<unknown> {
    const results: unknown[] = [];
    for (const definition of Array.from(readAll(), define))
      results.push(definition.mode === 'skip' ? undefined : yield* runNow(runtime, definition));
    return pick(results);
  }
  return modifiers.async ? new Promise(resolve => resolve(site.run(runAll()))) : site.run(runAll());
}

function runNow(runtime: Runtime, { options, async, body, site }: FlowDefinition): Task<unknown> {
  const connection = new Connection(runtime, toSettings(options, runtime.defaults), !async);
  return useOwnAgent(connection, {}, handle =>
    andFinally(
      runBody(connection, { handle, transcript: [] }, body, () => runtime.isUnused(site)),
      failed => connection.closeRun(handle.run, failed),
    ),
  );
}

function readSingle(args: unknown[], bases: PathBases): Written[] {
  const [options, body] = splitArguments(args);
  return [() => ({ options: optionsFrom(options, bases), body })];
}

function* readCases(cases: readonly unknown[], args: unknown[], bases: PathBases): Generator<Written> {
  if (!Array.isArray(cases) || cases.length === 0)
    throw new ConfigError('flow.each needs an array of at least one case.');
  const [options, body] = splitArguments(args);
  const named = typeof options === 'function';
  for (const [index, item] of cases.entries()) {
    // Called for every case, since it may count them.
    const given: unknown = named ? options(item) : options;
    yield () => ({ options: optionsFrom(given, bases), body: step => body(step, item), each: { item, index, named } });
  }
}

function splitArguments(args: unknown[]): [options: unknown, body: Body] {
  const body = args.at(-1);
  if (typeof body !== 'function' || args.length > 2) {
    throw new ConfigError('A flow takes a function, after its options if it has any: flow({ name }, step => …).');
  }
  if (body.constructor.name.endsWith('GeneratorFunction')) {
    throw new ConfigError("A flow's function can't be a generator, whose body would never run. Remove the *.");
  }
  return [args.length === 2 ? (args[0] ?? {}) : {}, body as Body];
}

function optionsFrom(options: unknown, bases: PathBases): AgentOptions {
  return readOptions(typeof options === 'string' ? { command: options } : options, bases);
}
