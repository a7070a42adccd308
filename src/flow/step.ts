import { AsyncLocalStorage } from 'node:async_hooks';
import { type AnswerFormat, checkFormat, chooseFormat } from '../answers/index.ts';
import { CheckError, ConfigError, StateError } from '../common/errors.ts';
import type { StepOptions } from '../common/options.ts';
import type { AgentStepKind, StepEvidence, StepRecord } from '../common/steps.ts';
import { ask, type AskCall } from './ask.ts';
import { callerDir, CallSite } from './call-site.ts';
import type { Connection } from './connection.ts';
import type { AgentHandle } from './handles.ts';
import { toEvidence } from './evidence.ts';
import { failureIn } from './flow-result.ts';
import { judge } from './judge.ts';
import { PendingSteps } from './pending-steps.ts';
import { type CommandArguments, copy, exec, serve, verify } from './program-steps.ts';
import { assertPrompt, failureIfNo, schemaFormat } from './questions.ts';
import { fromFile, readOptions } from '../options/settings.ts';
import type { StepCall, StepPlace } from './send-step.ts';
import { call, type Task, wait } from './task.ts';
import type { JudgeOptions, Schema } from './types.ts';
import { STEP_RULES } from '../options/table.ts';
import { flag, object, text, validate, validateValue } from '../options/rules.ts';

/** An agent that one flow, or several in turn, talk to. */
export interface FlowAgent {
  handle: AgentHandle;
  /** Every step that it has taken, for a judge. */
  transcript: StepRecord[];
}

const JUDGE_RULES = { ...STEP_RULES, agent: object, reject: flag };
const SCORE_RULE = {
  expected: 'a number from 0 to 1',
  accepts: (value: unknown) => typeof value === 'number' && value >= 0 && value <= 1,
};
const groups = new AsyncLocalStorage<string[]>();

/** Runs a flow's function with its `step`, which works only until that function has ended. */
export function* runBody(
  connection: Connection,
  agent: FlowAgent,
  body: (step: never) => unknown,
  isResultUnused: () => boolean,
): Task<unknown> {
  const steps = new Steps(connection, agent);
  let result: unknown;
  try {
    result = yield* call(() => body(steps.toFunction() as never));
  } catch (error) {
    yield* steps.end();
    throw error;
  }
  const forgotten = yield* steps.end();
  if (forgotten) throw forgotten;
  const failure = failureIn(result, steps.lastFailedCheck);
  if (failure && isResultUnused()) throw failure;
  return result;
}

class Steps {
  /** What the latest check would have thrown as an assertion. */
  lastFailedCheck: Error | undefined;
  readonly #connection: Connection;
  readonly #agent: FlowAgent;
  readonly #records: StepRecord[] = [];
  readonly #history: StepEvidence[] = [];
  readonly #pending: PendingSteps | undefined;
  #ended = false;
  #hasServed = false;

  constructor(connection: Connection, agent: FlowAgent) {
    this.#connection = connection;
    this.#agent = agent;
    if (!connection.blocking) this.#pending = new PendingSteps();
  }

  /* oxlint-disable typescript/unbound-method -- `#method` binds them. */
  toFunction(): object {
    const step = this.#method(this.#text);
    Object.assign(step, {
      check: this.#method(this.#check),
      assert: this.#method(this.#assert),
      choose: this.#method(this.#choose),
      data: this.#method(this.#data),
      exec: this.#method(this.#exec),
      verify: this.#method(this.#verify),
      serve: this.#method(this.#serve),
      copy: this.#method(this.#copy),
      judge: this.#method(this.#judge),
      score: (name: string, value: number) => this.#score(name, value),
      group,
      cwd: this.#agent.handle.run.cwd,
      cell: this.#connection.runtime.cell,
    });
    return Object.defineProperties(step, {
      history: { get: () => [...this.#evidence()] },
      last: { get: () => this.#evidence().at(-1) ?? noStepYet() },
    });
  }
  /* oxlint-enable typescript/unbound-method */

  /** Gives the error for a step that nothing awaited. */
  *end(): Task<Error | undefined> {
    this.#ended = true;
    const forgotten = yield* wait(this.#pending?.end());
    if (this.#hasServed) {
      const { flowId, call } = this.#connection;
      yield* wait(call('stopServers', { run: this.#agent.handle.run.handle, flowId }));
    }
    return forgotten;
  }

  #method<Args extends unknown[]>(task: (this: Steps, step: StepCall, ...args: Args) => Task<unknown>): object {
    return (...args: Args): unknown => {
      const site = new CallSite();
      const start = (): unknown => {
        this.#assertOpen(site);
        return site.run(task.call(this, { site, groups: groups.getStore(), signal: this.#pending?.signal }, ...args));
      };
      return this.#pending ? this.#pending.watch(site, start) : start();
    };
  }

  #assertOpen(site: CallSite): void {
    if (this.#ended) throw site.blame(new StateError('This flow has ended, so its step can no longer be used.'));
  }

  #score(name: string, value: number): void {
    this.#assertOpen(new CallSite());
    validateValue('The name of step.score', name, text);
    validateValue(`The score "${name}"`, value, SCORE_RULE);
    this.#connection.runtime.currentTest()?.scored(name, value);
  }

  #evidence(): StepEvidence[] {
    this.#history.push(...this.#records.splice(0).map(toEvidence));
    return this.#history;
  }

  *#ask<T = string>(
    step: StepCall,
    kind: AgentStepKind,
    prompt: unknown,
    options: unknown = {},
    format?: AnswerFormat<T>,
    failureOf?: AskCall<T>['failureOf'],
  ): Task<T> {
    assertPrompt(prompt);
    validate<StepOptions>(options, STEP_RULES);
    const onRecord = (record: StepRecord): void => {
      this.#records.push(record);
      this.#agent.transcript.push(record);
    };
    const asked = { ...step, ...options, kind, prompt, format, failureOf, onRecord };
    return (yield* ask(this.#connection, this.#agent.handle, asked)).value;
  }

  #text(step: StepCall, prompt: string, options?: StepOptions): Task<string> {
    return this.#ask(step, 'text', prompt, options);
  }

  #check(step: StepCall, question: string, options?: StepOptions): Task<boolean> {
    return this.#ask(step, 'check', question, options, checkFormat(), reading => {
      const failure = failureIfNo(question, reading);
      this.lastFailedCheck = failure === undefined ? undefined : step.site.blame(new CheckError(failure));
      return failure && this.#connection.runtime.isUnused(step.site) ? failure : undefined;
    });
  }

  *#assert(step: StepCall, question: string, options?: StepOptions): Task<void> {
    yield* this.#ask(step, 'assert', question, options, checkFormat(), reading => failureIfNo(question, reading));
  }

  *#choose(step: StepCall, question: string, choices: readonly string[], options?: StepOptions): Task<string> {
    return yield* this.#ask(step, 'choose', question, options, chooseFormat(choices));
  }

  *#data(step: StepCall, prompt: string, schema: Schema, options?: StepOptions): Task<unknown> {
    return yield* this.#ask(step, 'data', prompt, options, schemaFormat(schema, this.#connection.blocking));
  }

  #exec(step: StepCall, ...given: CommandArguments): Task<unknown> {
    return exec(this.#place(step), ...given);
  }

  #verify(step: StepCall, ...given: CommandArguments): Task<unknown> {
    return verify(this.#place(step), ...given);
  }

  #serve(step: StepCall, ...given: CommandArguments): Task<unknown> {
    this.#hasServed = true;
    return serve({ ...this.#place(step), step }, ...given);
  }

  #copy(step: StepCall, from: string, to?: string): Task<void> {
    return copy({ ...this.#place(step), step }, from, to);
  }

  /** Such a step is part of what a judge reads. */
  #place(step: StepCall): StepPlace {
    const { handle, transcript } = this.#agent;
    return {
      connection: this.#connection,
      run: handle.run,
      step: { ...step, onRecord: record => void transcript.push(record) },
    };
  }

  *#judge(step: StepCall, rubric: string, options: unknown = {}): Task<unknown> {
    assertPrompt(rubric);
    validate<JudgeOptions>(options, JUDGE_RULES);
    const agent = readOptions(options.agent ?? {}, fromFile(callerDir), 'agent');
    const { handle, transcript } = this.#agent;
    return yield* judge(this.#connection, handle.run, transcript, { ...step, ...options, agent, rubric });
  }
}

function group<T>(name: string, fn: () => T): T {
  if (typeof name !== 'string' || typeof fn !== 'function')
    throw new ConfigError('step.group takes a name and a function.');
  return groups.run([...(groups.getStore() ?? []), name], fn);
}

function noStepYet(): never {
  throw new CallSite().blame(new StateError('There is no step.last before the agent has taken a step in this flow.'));
}
