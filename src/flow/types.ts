import type { AgentOptions, ExecOptions, ServeOptions, StepOptions, VerifyOptions } from '../common/options.ts';
import type { Output, Schema } from '../common/schema.ts';
import type { ExecResult, Judgement, Server, StepEvidence, VerifyResult } from '../common/steps.ts';

export type { Judgement, Schema };

export interface JudgeOptions extends StepOptions {
  /** The judge's own options. What they leave out comes from the flow. */
  agent?: AgentOptions;
  /** `false` returns a verdict that doesn't pass instead of throwing. */
  reject?: boolean;
}

export type Result<T, Async> = Async extends true ? Promise<T> : T;

/** Takes a command line, or a program and its arguments. No shell runs it. */
export interface ProgramStep<Options, Value> {
  (this: void, command: string, options?: Options): Value;
  (this: void, command: string, args: readonly string[] | undefined, options?: Options): Value;
}

/** Talks to the flow's agent. */
export interface Step<Async extends boolean = false> {
  /** Sends a prompt, and gives the answer's text. */
  (prompt: string, options?: StepOptions): Result<string, Async>;
  /** Asks for yes or no. A `false` that nothing looks at fails the flow. */
  check(this: void, question: string, options?: StepOptions): Result<boolean, Async>;
  /** Asks for yes or no, and throws a `CheckError` with the agent's reason on no. */
  assert(this: void, question: string, options?: StepOptions): Result<void, Async>;
  /** Asks for one of `choices`. */
  choose<const T extends string>(
    this: void,
    question: string,
    choices: readonly T[],
    options?: StepOptions,
  ): Result<T, Async>;
  /** Asks for a value that fits `schema`. */
  data<S extends Schema>(this: void, prompt: string, schema: S, options?: StepOptions): Result<Output<S>, Async>;
  /** Runs a program in `cwd`, with no shell. A non-zero exit throws unless `reject` is `false`. */
  exec: ProgramStep<ExecOptions, Result<ExecResult, Async>>;
  /** Runs tests in a private copy of the workspace, with `hidden` laid over it. It throws unless `reject` is `false`. */
  verify: ProgramStep<VerifyOptions, Result<VerifyResult, Async>>;
  /** Starts a server in `cwd`, and waits until it listens. It ends with the flow. */
  serve: ProgramStep<ServeOptions, Result<Server, Async>>;
  /** Lays a file or folder, named relative to this file, into the workspace. */
  copy(this: void, from: string, to?: string): Result<void, Async>;
  /** Has a second, read-only agent grade the conversation so far. Throws when it doesn't pass. */
  judge(this: void, rubric: string, options?: JudgeOptions): Result<Judgement, Async>;
  /** Records a number from 0 to 1 for the reports. Under a baseline, one that fell fails the gate. */
  score(this: void, name: string, value: number): void;
  /** Nests the steps of `fn` under `name` in the reports. */
  group<T>(this: void, name: string, fn: () => T): T;
  /** Where the agent works: the workspace, if there is one. */
  readonly cwd: string;
  /** The matrix cell. `'default'` without a matrix, and in a script. */
  readonly cell: string;
  /** What the agent did in its latest step. */
  readonly last: StepEvidence;
  /** The same for each agent step of this flow. */
  readonly history: readonly StepEvidence[];
}

export type AsyncStep = Step<true>;

type Outcome<T, Async> = Async extends true ? Promise<Awaited<T>> : T;

/** Under Vitest a flow declares a test, and returns nothing. In a script it runs at once, and returns what `fn` does. */
export interface Flow<Async extends boolean = false> {
  <T>(fn: (step: Step<Async>) => T): Outcome<T, Async>;
  /** A string is the agent's command. A title goes in `{ name }`. */
  <T>(options: AgentOptions | string, fn: (step: Step<Async>) => T): Outcome<T, Async>;
  /** The same steps, returning promises. */
  readonly async: Flow<true>;
  /** Under Vitest it runs beside its concurrent neighbours, on a thread and an agent of its own. */
  readonly concurrent: Flow<Async>;
  readonly skip: Flow<Async>;
  readonly only: Flow<Async>;
  /** One flow per case, each with an agent of its own. A name may hold `%s`, `%#` and `$property`. */
  each<Item>(cases: readonly Item[]): EachFlow<Item, Async>;
}

export interface EachFlow<Item, Async extends boolean> {
  <T>(fn: (step: Step<Async>, item: Item) => T): EachOutcome<T, Async>;
  <T>(
    options: AgentOptions | string | ((item: Item) => AgentOptions),
    fn: (step: Step<Async>, item: Item) => T,
  ): EachOutcome<T, Async>;
}

type EachOutcome<T, Async> = Async extends true
  ? Promise<Awaited<T>[]>
  : T extends PromiseLike<infer R>
    ? Promise<R[]>
    : T[];
