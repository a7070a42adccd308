import { threadId } from 'node:worker_threads';
import { Console } from '../console/console.ts';
import { ConfigError } from '../common/errors.ts';
import type { Display } from '../common/events.ts';
import type { AgentSpec, Caller, FlowRef, HostApi, KeptWorkspaces, RunSpec, StepHeader } from '../common/host.ts';
import { type Environment, modelName } from '../common/options.ts';
import type { Link } from '../host/client.ts';
import { offerDriver } from '../host/remote-driver.ts';
import { truncate } from '../common/text/format.ts';
import { Callbacks } from './callbacks.ts';
import type { Settings } from '../options/settings.ts';
import { rememberSecrets } from '../common/secrets/index.ts';
import type { AgentHandle, RunHandle } from './handles.ts';
import type { RunPlan } from './plan.ts';
import type { Runtime } from './runtime.ts';
import type { RecordedConversation } from '../replay/policy.ts';
import { type Task, wait } from './task.ts';
import { LONGEST_TIMEOUT_MS } from '../options/rules.ts';

let defaultConsole: Console | undefined;
let lastFlowId = 0;

/** One flow's, agent's or role's calls to the host, with its settings. */
export class Connection {
  readonly runtime: Runtime;
  readonly settings: Settings;
  readonly blocking: boolean;
  readonly flowId: string;
  readonly #link: Link<HostApi>;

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
    this.flowId = flowId;
    this.#link = runtime.link(blocking);
  }

  get display(): Display | false {
    return this.settings.display ?? (defaultConsole ??= new Console());
  }

  /** A second connection within the same flow, as for its judge. */
  with(settings: Settings): Connection {
    return new Connection(this.runtime, settings, this.blocking, this.flowId);
  }

  readonly call: Link<HostApi> = (method, request, caller) => {
    Callbacks.assertOutside(this);
    const result = this.#link(method, request, caller);
    if (result instanceof Promise) this.runtime.currentTest()?.awaits(result);
    return result;
  };

  *openRun(plan: RunPlan, recording?: RecordedConversation): Task<RunHandle> {
    const inheritedEnv = { ...process.env };
    const caller: Caller = { signal: this.signal() };
    const spec: RunSpec = { ...plan, inheritedEnv };
    if (plan.setup) {
      const { display } = this;
      const { flow, progressIntervalMs } = this.header({}, '');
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

  header({ name, timeoutMs, groups, role, callId }: Partial<StepHeader>, prompt: string): StepHeader {
    const test = this.runtime.currentTest();
    const { progressIntervalMs } = this.settings;
    const flow: FlowRef = { ...test?.flow, id: this.flowId };
    return {
      name: name ?? truncate(/\S[^\r\n]*/.exec(prompt)?.[0].trimEnd() ?? '(empty prompt)', 2000),
      timeoutMs: Math.min(timeoutMs ?? this.settings.timeoutMs, test?.remainingMs() ?? Infinity, LONGEST_TIMEOUT_MS),
      progressIntervalMs: progressIntervalMs && Math.min(progressIntervalMs, LONGEST_TIMEOUT_MS),
      groups,
      role,
      callId,
      flow,
    };
  }

  /** Fires when the call's own signal does, or the flow's, or the test's. */
  signal(own?: AbortSignal): AbortSignal | undefined {
    const signals = [own, this.settings.signal, this.runtime.currentTest()?.signal].filter(
      signal => signal !== undefined,
    );
    return signals.length > 1 ? AbortSignal.any(signals) : signals[0];
  }
}

export function addEnv(run: RunHandle, env: Environment | undefined): void {
  if (env && Object.keys(env).length > 0 && !run.envs.includes(env)) run.envs.push(env);
}
