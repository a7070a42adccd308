// One run that several agents share, as scenes need it.
import { ReplayError } from '../common/errors.ts';
import type { AgentOptions, Budget, Environment, WorkspaceSource } from '../common/options.ts';
import { createMasker } from '../common/secrets/index.ts';
import type { Spent } from '../common/usage.ts';
import type { KeptWorkspaces, SceneBudget } from '../common/host.ts';
import { type Answer, ask, type AskCall } from './ask.ts';
import { CallSite } from './call-site.ts';
import { Connection } from './connection.ts';
import type { AgentHandle, RunHandle } from './handles.ts';
import { assertPrompt, failureIfNo } from './questions.ts';
import { readOptions, type Settings, toSettings, workspaceOptions } from '../options/settings.ts';
import { needsPrivateCopy, planAgent, planRun } from './plan.ts';
import type { Runtime } from './runtime.ts';
import type { StepCall, StepPlace } from './send-step.ts';
import { drive, type Task } from './task.ts';

export interface SharedRunOptions {
  runId?: string;
  stateDir?: string;
  workspace?: WorkspaceSource;
  /** The checked options of every agent that works in the run's folder or workspace. */
  agents: AgentOptions[];
  /** Of all agents together. */
  budget?: Budget;
  spent?: Spent;
  /** The folder that relative paths start from. */
  base: string;
}

export interface SharedAgentOptions {
  /** Agents of one role share that role's own `budget`. */
  role: string;
  /** Names the agent's own workspace, if it has one. */
  owner: string;
  /** By the role, before this process. */
  spent?: Spent;
  persona?: string;
  /** The run saves the session under this key, and continues it when the key is used again. */
  sessionKey?: string;
  sessionId?: string;
}

export async function openSharedRun(runtime: Runtime, options: SharedRunOptions): Promise<SharedRun> {
  const { runId, stateDir, workspace, base } = options;
  const bases = runtime.pathBases(() => base);
  const own = toSettings(readOptions({ runId, stateDir, workspace }, bases), runtime.defaults);
  const agents = options.agents.map(agent => toSettings(agent, runtime.defaults));
  if ([own, ...agents].some(({ replay }) => replay === 'replay')) {
    throw new ReplayError(
      "Scenes are not replayed, and in 'replay' mode nothing runs live. Run this one with replay 'off'.",
    );
  }
  // One agent that may edit gives all of them the private copy, so that a reviewer sees what the author wrote.
  const mayEdit = agents.some(agent => needsPrivateCopy(agent, runtime));
  const settings: Settings = { ...own, approvals: mayEdit ? 'auto' : 'deny' };
  const connection = new Connection(runtime, settings, false);
  const agentEnvs = [own, ...agents].map(agent => agent.env);
  // A scene that has succeeded can't be continued, so a runId is no reason to keep its files.
  const keeps = runtime.keepsWork ? ('changed' as const) : undefined;
  const plan = { ...planRun(settings, runtime), agentEnvs, keeps };
  const budgets = options.budget ? [{ owner: 'runner', limits: options.budget, spent: options.spent }] : [];
  return new SharedRun(connection, await new CallSite().run(connection.openRun(plan)), budgets);
}

export class SharedRun {
  readonly runId: string;
  readonly dir: string;
  readonly cwd: string;
  /** Fires when the test that opened the run times out or is cancelled. */
  readonly signal: AbortSignal | undefined;
  readonly #connection: Connection;
  readonly #run: RunHandle;
  readonly #budgets: SceneBudget[];

  constructor(connection: Connection, run: RunHandle, budgets: SceneBudget[]) {
    this.#budgets = budgets;
    this.#connection = connection;
    this.#run = run;
    this.signal = connection.runtime.currentTest()?.signal;
    ({ runId: this.runId, dir: this.dir, cwd: this.cwd } = run);
  }

  get secretEnvs(): readonly Environment[] {
    return this.#run.envs;
  }

  mask(text: string): string {
    return createMasker(...this.#run.envs).text(text);
  }

  /** The agent's process starts with its first step. */
  async openAgent(
    own: AgentOptions,
    { role, owner, spent, persona, sessionKey, sessionId }: SharedAgentOptions,
  ): Promise<SharedAgent> {
    const { runtime } = this.#connection;
    const settings = toSettings(own, runtime.defaults);
    const connection = this.#connection.with(own.budget ? { ...settings, budget: undefined } : settings);
    const budgets = [...this.#budgets];
    if (own.budget) budgets.unshift({ owner: `role "${role}"`, limits: settings.budget!, spent });
    const planned = planAgent(settings, runtime);
    const spec = { ...planned, owner, persona, sessionKey, sessionId: sessionId ?? settings.sessionId, persist: true };
    if (own.workspace !== undefined) Object.assign(spec, workspaceOptions(settings));
    else if (own.cwd !== undefined) spec.cwd = own.cwd;
    else if (this.#run.hasWorkspace && spec.access === 'read-only') spec.access = 'default';
    return new SharedAgent(connection, await drive(connection.openAgent(this.#run, spec)), budgets);
  }

  async close({ failed }: { failed: boolean }): Promise<KeptWorkspaces> {
    return drive(this.#connection.closeRun(this.#run, failed));
  }
}

export class SharedAgent {
  readonly #connection: Connection;
  readonly #handle: AgentHandle;
  readonly #budgets: SceneBudget[];

  constructor(connection: Connection, handle: AgentHandle, budgets: SceneBudget[]) {
    this.#budgets = budgets;
    this.#connection = connection;
    this.#handle = handle;
  }

  get sessionId(): string | undefined {
    return this.#handle.state.sessionId;
  }

  get cwd(): string {
    return this.#handle.cwd;
  }

  get nativeTools(): boolean {
    return this.#handle.capabilities.nativeTools;
  }

  /** `site` is where errors point. Take it before the first `await` of the user's call. */
  async ask<T = string>(step: Omit<AskCall<T>, 'site' | 'failureOf'> & { site?: CallSite }): Promise<Answer<T>> {
    const { site = new CallSite(), kind, prompt } = step;
    if (step.input === undefined) assertPrompt(prompt);
    // What a scene's `run` returns is a value for its caller, so only a check that is a statement must hold.
    const mustBeYes = (): boolean =>
      kind === 'assert' || (kind === 'check' && this.#connection.runtime.isUnused(site, true));
    const failureOf: AskCall<T>['failureOf'] = reading =>
      !reading.value && mustBeYes() ? failureIfNo(prompt, reading) : undefined;
    return site.run(ask(this.#connection, this.#handle, { ...step, site, failureOf, sceneBudgets: this.#budgets }));
  }

  /** Takes one of a flow's steps that use no model, in this agent's folder. */
  async runStep<T>(step: StepCall, task: (place: StepPlace) => Task<T>): Promise<T> {
    const { run, handle: besideAgent } = this.#handle;
    return step.site.run(task({ connection: this.#connection, run, step: { ...step, besideAgent } }));
  }

  async close(): Promise<void> {
    await this.#connection.call('closeAgent', { agent: this.#handle.handle });
  }
}
