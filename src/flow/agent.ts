import { ConfigError } from '../common/errors.ts';
import { findNonJson } from '../common/json.ts';
import type { Output } from '../common/schema.ts';
import type { AgentOptions, StepOptions } from '../common/options.ts';
import type { Awaitable, Json } from '../common/steps.ts';
import { ask } from './ask.ts';
import { callerDir, CallSite } from './call-site.ts';
import { Connection } from './connection.ts';
import type { AgentHandle } from './handles.ts';
import { openOwnAgent, useOwnAgent } from './own-agent.ts';
import { assertPrompt, schemaFormat } from './questions.ts';
import { readOptions, toSettings } from '../options/settings.ts';
import { activeRuntime } from './active-runtime.ts';
import { andFinally, call, type Task, wait } from './task.ts';
import type { Result, Schema } from './types.ts';
import { type Rules, signal, text, validate, validateValue } from '../options/rules.ts';
import { STEP_RULES } from '../options/table.ts';

export interface RunOptions extends StepOptions {
  /** Asks for a value that fits it, in place of text. */
  schema?: Schema;
  /** Cancels the step of an asynchronous agent. */
  signal?: AbortSignal;
}

/** The constructors' internal argument. It is a class so that a user's options can't be mistaken for it. */
class Opened {
  readonly connection: Connection;
  readonly handle: AgentHandle;

  constructor(connection: Connection, handle: AgentHandle) {
    this.connection = connection;
    this.handle = handle;
  }
}

const RUN_RULES: Rules<RunOptions> = {
  ...STEP_RULES,
  signal,
  schema: { expected: 'a Zod schema', accepts: () => true },
};

/** Lets `withAgent` say that its function failed, which keeps the workspace. The public `close` has no such argument. */
let closeAgent: (agent: BaseAgent<boolean>, failed: boolean) => Task<void>;

abstract class BaseAgent<Async extends boolean> {
  readonly #connection: Connection;
  readonly #handle: AgentHandle;
  #closed = false;

  static {
    closeAgent = (agent, failed) => agent.#close(failed);
  }

  constructor({ connection, handle }: Opened) {
    this.#connection = connection;
    this.#handle = handle;
  }

  /** The CLI's process. It never changes, and is absent where no process runs. */
  get pid(): number | undefined {
    return this.#handle.state.pid;
  }

  /** The CLI's own id for the conversation, known after the first step at the latest. */
  get sessionId(): string | undefined {
    return this.#handle.state.sessionId;
  }

  get runId(): string {
    return this.#handle.run.runId;
  }

  /** Where the agent works: the workspace, if there is one. */
  get cwd(): string {
    return this.#handle.run.cwd;
  }

  /** Sends a prompt, and gives the answer's text or, with `schema`, its value. */
  run<S extends Schema>(prompt: string, options: RunOptions & { schema: S }): Result<Output<S>, Async>;
  run(prompt: string, options?: RunOptions & { schema?: undefined }): Result<string, Async>;
  run(prompt: string, options: RunOptions = {}): unknown {
    return this.#perform(site => this.#ask(site, prompt, options));
  }

  /** Gives what was saved under `key` with the same `inputs`, or `undefined` when nothing was. */
  loadCheckpoint<T = unknown>(key: string, inputs: unknown = null): Result<T | undefined, Async> {
    return this.#perform(() => wait(this.#connection.call('loadCheckpoint', this.#checkpoint(key, inputs)))) as never;
  }

  /** Saves a JSON value. Once this has returned, the value survives a crash. */
  saveCheckpoint(key: string, value: unknown, inputs: unknown = null): Result<void, Async> {
    const request = () => ({ ...this.#checkpoint(key, inputs), value: asJson(key, 'value', value) });
    return this.#perform(() => wait(this.#connection.call('saveCheckpoint', request()))) as never;
  }

  /** Ends the agent's process and frees the run's lock. Safe to repeat. */
  close(): Result<void, Async> {
    return this.#perform(() => this.#close(false)) as never;
  }

  #perform<T>(task: (site: CallSite) => Task<T>): Awaitable<T> {
    const site = new CallSite();
    const run = (): Awaitable<T> => site.run(lazily(() => task(site)));
    return this.#connection.blocking ? run() : new Promise(resolve => resolve(run()));
  }

  *#ask(site: CallSite, prompt: string, options: RunOptions): Task<unknown> {
    assertPrompt(prompt);
    validate<RunOptions>(options, RUN_RULES);
    const { schema, ...step } = options;
    const format = schema === undefined ? undefined : schemaFormat(schema, this.#connection.blocking);
    return (yield* ask(this.#connection, this.#handle, {
      ...step,
      site,
      kind: format ? 'data' : 'text',
      prompt,
      format,
    })).value;
  }

  #checkpoint(key: string, inputs: unknown): { run: number; key: string; inputs: Json } {
    validateValue("A checkpoint's key", key, text);
    return { run: this.#handle.run.handle, key, inputs: asJson(key, 'inputs', inputs) };
  }

  *#close(failed: boolean): Task<void> {
    if (this.#closed) return;
    yield* this.#connection.closeRun(this.#handle.run, failed);
    this.#closed = true;
  }
}

/** One conversation with one agent. Its calls block until the agent has answered. */
export class Agent extends BaseAgent<false> implements Disposable {
  constructor(options: AgentOptions = {}) {
    super(options instanceof Opened ? options : (new CallSite().run(open(options)) as Opened));
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

/** The same agent with promises. `withAsyncAgent` makes one. */
export class AsyncAgent extends BaseAgent<true> {}

/** Opens an agent, runs `fn`, and closes the agent however `fn` ends. */
export function withAgent<T>(options: AgentOptions, fn: (agent: Agent) => T): T {
  assertFunction(fn);
  return new CallSite().run(use(options, true, opened => new Agent(opened as AgentOptions), fn)) as T;
}

/** The same as `withAgent`, with an agent whose calls return promises. */
export async function withAsyncAgent<T>(options: AgentOptions, fn: (agent: AsyncAgent) => Awaitable<T>): Promise<T> {
  assertFunction(fn);
  return new CallSite().run(use(options, false, opened => new AsyncAgent(opened), fn));
}

function connect(options: AgentOptions, blocking: boolean): Connection {
  const runtime = activeRuntime();
  const settings = toSettings(readOptions(options, runtime.pathBases(callerDir)), runtime.defaults);
  return new Connection(runtime, settings, blocking);
}

function* open(options: AgentOptions): Task<Opened> {
  const connection = connect(options, true);
  return new Opened(connection, yield* openOwnAgent(connection, { start: true }));
}

function* use<A extends BaseAgent<boolean>, T>(
  options: AgentOptions,
  blocking: boolean,
  wrap: (opened: Opened) => A,
  fn: (agent: A) => Awaitable<T>,
): Task<T> {
  const connection = connect(options, blocking);
  return yield* useOwnAgent(connection, { start: true }, handle => {
    const agent = wrap(new Opened(connection, handle));
    return andFinally(
      call(() => fn(agent)),
      failed => closeAgent(agent, failed),
    );
  });
}

function* lazily<T>(task: () => Task<T>): Task<T> {
  return yield* task();
}

function asJson(key: string, part: string, value: unknown): Json {
  const problem = findNonJson(value)?.replace(/^value/, part);
  if (problem) throw new ConfigError(`Checkpoint "${key}" would be changed by JSON: ${problem}. Convert it first.`);
  return value as Json;
}

function assertFunction(fn: unknown): void {
  if (typeof fn !== 'function')
    throw new ConfigError('Pass the options first, and then a function that takes the agent.');
}
