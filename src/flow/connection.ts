import { threadId } from 'node:worker_threads';
import type { AnswerFormat } from '../answers/index.ts';
import { Console } from '../console/console.ts';
import type { ToolCall, ToolResult, ToolSpec } from '../shared/driver.ts';
import { fromErrorData } from '../shared/error-data.ts';
import { AgentTaskFlowError, ConfigError } from '../shared/errors.ts';
import type { StepEvent } from '../shared/events.ts';
import type {
  AgentSpec,
  AgentState,
  AskRequest,
  Caller,
  FlowRef,
  HostApi,
  KeptWorkspaces,
  ProgramRequest,
  RunSpec,
  StepHeader,
  StepResult,
  CheckedAnswer,
} from '../shared/host.ts';
import {
  type Environment,
  type ServeOptions,
  type VerifyOptions,
  modelName,
  type StepOptions,
} from '../shared/options.ts';
import type { Reading, StepInfo, StepRecord } from '../shared/steps.ts';
import type { Link } from '../host/client.ts';
import { offerDriver } from '../host/remote-driver.ts';
import { truncate } from '../shared/text/format.ts';
import type { CallSite } from './call-site.ts';
import { Callbacks } from './callbacks.ts';
import type { Settings } from '../options/settings.ts';
import { rememberSecrets } from '../shared/secrets/index.ts';
import type { AgentHandle, RunHandle } from './handles.ts';
import type { RunPlan } from './plan.ts';
import type { Runtime } from './runtime.ts';
import type { RecordedConversation } from '../replay/policy.ts';
import { type Task, wait } from './task.ts';
import { LONGEST_TIMEOUT_MS, oneOf, validateValue } from '../options/rules.ts';

/** What every kind of step takes. */
export interface StepCall
  extends Pick<StepOptions, 'name' | 'timeoutMs'>, Pick<StepInfo, 'groups' | 'role' | 'callId'> {
  site: CallSite;
  /** A program runs in the folder of the agent with this handle, in place of the run's. */
  besideAgent?: number;
  signal?: AbortSignal;
  onEvent?: (event: StepEvent) => void;
  /** Receives the record, also of a step that fails. */
  onRecord?: (record: StepRecord) => void;
}

export interface AskCall<T> extends StepCall, Pick<StepOptions, 'maxCorrections'> {
  kind: AskRequest['kind'];
  prompt: string;
  /** Sent in place of the prompt. */
  input?: string | readonly ToolResult[];
  tools?: readonly ToolSpec[];
  format?: AnswerFormat<T>;
  sceneBudgets?: AskRequest['sceneBudgets'];
  /** Says why a well-formed answer fails the step, if it does. */
  failureOf?: (reading: Reading<T> & { ok: true }) => string | undefined;
}

type ProgramCall = VerifyOptions & ServeOptions & { command: string; args?: readonly string[] };

export interface Answer<T> {
  value: T;
  record: StepRecord;
  calls?: ToolCall[];
}

const DECISION = oneOf(['allow', 'deny']);
const REPLY = { expected: 'a string', accepts: (value: unknown): boolean => typeof value === 'string' };

let defaultConsole: Console | undefined;
let lastFlowId = 0;

/** One flow's, agent's or role's calls to the host, with its settings. */
export class Connection {
  readonly runtime: Runtime;
  readonly settings: Settings;
  readonly blocking: boolean;
  readonly #link: Link<HostApi>;
  readonly #flowId: string;

  /** Connections with the same `flowId` share a budget. */
  constructor(runtime: Runtime, settings: Settings, blocking: boolean, flowId: string = `${threadId}-${++lastFlowId}`) {
    if (blocking && typeof settings.model === 'object') {
      throw new ConfigError(
        "A model object can't cross threads. Use flow.async, or the path of a module that exports it.",
      );
    }
    this.runtime = runtime;
    this.settings = settings;
    this.blocking = blocking;
    this.#flowId = flowId;
    this.#link = runtime.link(blocking);
  }

  /** A second connection within the same flow, as for its judge. */
  with(settings: Settings): Connection {
    return new Connection(this.runtime, settings, this.blocking, this.#flowId);
  }

  readonly call: Link<HostApi> = (method, request, caller) => {
    Callbacks.assertOutside(this);
    const result = this.#link(method, request, caller);
    if (result instanceof Promise) this.runtime.currentTest()?.awaits(result);
    return result;
  };

  *openRun(plan: RunPlan, recording?: RecordedConversation): Task<RunHandle> {
    const inheritedEnv = { ...process.env };
    const caller: Caller = { signal: this.#signal() };
    const spec: RunSpec = { ...plan, inheritedEnv };
    if (plan.setup) {
      const { display = (defaultConsole ??= new Console()) } = this.settings;
      const { flow, progressIntervalMs } = this.#header({}, '');
      spec.shownAs = { flow, progressIntervalMs };
      if (display) caller.event = event => display.handle(event);
    }
    const info = yield* wait(this.call('openRun', spec, caller));
    rememberSecrets(info.secrets);
    const envs = [inheritedEnv, ...plan.agentEnvs];
    const run = {
      ...info,
      hasWorkspace: plan.workspace !== undefined,
      envs,
      releases: new Set<() => void>(),
      recording,
    };
    this.runtime.currentTest()?.use(run);
    return run;
  }

  *closeRun(run: RunHandle, failed: boolean): Task<KeptWorkspaces> {
    const { recording } = run;
    if (recording) recording.isOver = true;
    const restarts = run.hasWorkspace && recording?.willRestart && (yield* recording.willRestart(!failed));
    const workspaces = restarts ? 'remove' : failed ? 'keep' : undefined;
    const kept = yield* wait(this.call('closeRun', { run: run.handle, workspaces }));
    for (const release of run.releases) release();
    run.releases.clear();
    if (Object.keys(kept).length > 0) this.runtime.workspacesKept(kept, run);
    return kept;
  }

  *openAgent(run: RunHandle, spec: AgentSpec): Task<AgentHandle> {
    const { provider, model } = spec;
    if (typeof model === 'object') {
      if (provider !== 'model')
        throw new ConfigError(`A model object needs provider: 'model'. Give "${provider}" a name.`);
      if (this.runtime.hasRemoteHost) {
        const { channel, close } = offerDriver(provider, model);
        run.releases.add(close);
        spec = { ...spec, model: modelName(model), driverChannel: channel };
      }
    }
    const { source, ...opened } = yield* wait(
      this.call('openAgent', { run: run.handle, agent: spec, recording: run.recording?.spec }),
    );
    this.runtime.agentOpened(source);
    addEnv(run, spec.env);
    return { ...opened, run, provider, state: {} };
  }

  *ask<T = string>(agent: AgentHandle, step: AskCall<T>): Task<Answer<T>> {
    const { kind, prompt, format, tools } = step;
    const { approvals, answers, idleTimeoutMs, budget, prices } = this.settings;
    const text = step.input ?? prompt;
    const request: AskRequest & { agent: number } = {
      ...this.#header(step, prompt),
      agent: agent.handle,
      kind,
      prompt,
      input: format && typeof text === 'string' ? `${text}\n\n${format.instructions}` : text,
      schema: format?.schema,
      format: format?.instructions,
      tools,
      idleTimeoutMs: idleTimeoutMs && Math.min(idleTimeoutMs, LONGEST_TIMEOUT_MS),
      maxCorrections: step.maxCorrections ?? this.settings.maxCorrections,
      approvals: typeof approvals === 'function' ? 'ask' : approvals,
      budget,
      sceneBudgets: step.sceneBudgets,
      prices,
      testName: agent.run.recording?.testName?.(),
    };

    let value: T | undefined;
    const toVerdict = (reading: Reading<T>): CheckedAnswer => {
      if (!reading.ok) return reading;
      value = reading.value;
      return { ok: true, json: reading.json, reason: reading.reason, failure: step.failureOf?.(reading) };
    };
    const { record, result } = yield* this.#step<ToolCall[] | undefined>(
      agent.run,
      step,
      agent,
      (caller, callbacks) => {
        if (format) {
          const read = (answer: string) => (this.blocking ? format.read(answer) : format.readAsync(answer));
          caller.read = answer => callbacks.consult('The schema', () => read(answer), toVerdict);
        }
        if (typeof approvals === 'function') {
          caller.approve = action =>
            callbacks.consult('approvals', () => approvals(action), checked('approvals', DECISION));
        }
        if (answers)
          caller.answer = question => callbacks.consult('answers', () => answers(question), checked('answers', REPLY));
        return this.call('ask', request, caller);
      },
    );
    return { value: (format ? value : record.text) as T, record, calls: result };
  }

  *runProgram<T>(kind: ProgramRequest['kind'], run: RunHandle, step: StepCall, call: ProgramCall): Task<T> {
    const header = this.#header({ ...step, ...call }, [call.command, ...(call.args ?? [])].join(' '));
    const request = {
      ...call,
      ...header,
      kind,
      run: run.handle,
      agent: step.besideAgent,
      env: call.env && { ...call.env },
    };
    addEnv(run, request.env);
    const send = (caller: Caller) => this.call('runProgram', request, caller);
    return (yield* this.#step<unknown>(run, step, undefined, send)).result as T;
  }

  *stopServers(run: RunHandle): Task<void> {
    yield* wait(this.call('stopServers', { run: run.handle, flowId: this.#flowId }));
  }

  *copy(run: RunHandle, step: StepCall & { name: string; from: string; to?: string }): Task<void> {
    const request = {
      ...this.#header(step, step.name),
      run: run.handle,
      agent: step.besideAgent,
      from: step.from,
      to: step.to,
    };
    yield* this.#step<void>(run, step, undefined, caller => this.call('copy', request, caller));
  }

  *#step<T>(
    run: RunHandle,
    step: StepCall,
    agent: AgentHandle | undefined,
    send: (caller: Caller, callbacks: Callbacks) => (StepResult<T> & AgentState) | Promise<StepResult<T> & AgentState>,
  ): Task<{ record: StepRecord; result: T }> {
    const test = this.runtime.currentTest();
    const callbacks = new Callbacks(this, this.blocking);
    test?.use(run);
    let outcome: StepResult<T> & AgentState;
    try {
      outcome = yield* wait(
        send({ ...this.#listeners(step, callbacks), signal: this.#signal(step.signal) }, callbacks),
      );
    } catch (error) {
      if (error instanceof AgentTaskFlowError) error.runDir ??= run.dir;
      throw error;
    }

    const { record, source, result, pid, sessionId, info, isolation } = outcome;
    if (agent) {
      agent.state = { pid: pid ?? agent.state.pid, sessionId, info, isolation: isolation ?? agent.state.isolation };
      record.text = record.attempts.findLast(({ output }) => output !== undefined)?.output;
    }
    const failure = callbacks.end() ?? (outcome.error && { error: fromErrorData(outcome.error) });
    if (failure?.error instanceof AgentTaskFlowError) {
      failure.error.step ??= record.name;
      failure.error.runDir ??= run.dir;
    }
    test?.took({ record, source, agent, site: step.site, ...failure });
    step.onRecord?.(record);
    if (failure) throw failure.error;
    return { record, result: result as T };
  }

  #header({ name, timeoutMs, groups, role, callId }: Partial<StepCall>, prompt: string): StepHeader {
    const test = this.runtime.currentTest();
    const { progressIntervalMs } = this.settings;
    const flow: FlowRef = { ...test?.flow, id: this.#flowId };
    return {
      name: name ?? firstLine(prompt),
      timeoutMs: Math.min(timeoutMs ?? this.settings.timeoutMs, test?.remainingMs() ?? Infinity, LONGEST_TIMEOUT_MS),
      progressIntervalMs: progressIntervalMs && Math.min(progressIntervalMs, LONGEST_TIMEOUT_MS),
      groups,
      role,
      callId,
      flow,
    };
  }

  #listeners(step: StepCall, callbacks: Callbacks): Pick<Caller, 'event' | 'raw'> {
    const { display = (defaultConsole ??= new Console()) } = this.settings;
    const listeners = [this.settings.onEvent, step.onEvent].filter(listener => listener !== undefined);
    const raw = (event: StepEvent): void => {
      for (const listener of listeners) callbacks.notify(() => listener(event));
    };
    const event = (received: StepEvent): void => {
      if (display) callbacks.notify(() => display.handle(received));
      raw(received);
    };
    return listeners.length > 0 ? { event, raw } : display ? { event } : {};
  }

  #signal(own?: AbortSignal): AbortSignal | undefined {
    const signals = [own, this.settings.signal, this.runtime.currentTest()?.signal].filter(
      signal => signal !== undefined,
    );
    return signals.length > 1 ? AbortSignal.any(signals) : signals[0];
  }
}

function addEnv(run: RunHandle, env: Environment | undefined): void {
  if (env && Object.keys(env).length > 0 && !run.envs.includes(env)) run.envs.push(env);
}

function checked<T>(name: string, rule: typeof REPLY): (result: T) => T {
  return result => {
    validateValue(`What ${name} returns`, result, rule);
    return result;
  };
}

function firstLine(prompt: string): string {
  return truncate(/\S[^\r\n]*/.exec(prompt)?.[0].trimEnd() ?? '(empty prompt)', 2000);
}
