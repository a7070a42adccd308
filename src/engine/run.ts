import { statSync } from 'node:fs';
import { fromErrorData } from '../shared/error-data.ts';
import { CancelledError, ConfigError, WorkspaceError } from '../shared/errors.ts';
import type { StepEvent } from '../shared/events.ts';
import type { AgentSpec, AskRequest, Caller, FlowRef, RunSpec, StepResult, RecordingSession } from '../shared/host.ts';
import type { Environment, WorkspaceOptions } from '../shared/options.ts';
import type { Source } from '../shared/steps.ts';
import { openRunStore, type RunStore } from '../store/store.ts';
import { createMasker, type Masker, rememberSecrets } from '../shared/secrets/index.ts';
import { formatDuration } from '../shared/text/format.ts';
import type { Workspace, WorkspaceRequest, Workspaces } from '../workspace/index.ts';
import { type Launcher, usesContainer } from '../shared/launcher.ts';
import { dotenvSecrets } from '../shared/secrets/dotenv.ts';
import type { SetupWatcher } from '../workspace/setup.ts';
import type { Box } from '../isolation/box.ts';
import type { RunBoxes } from '../isolation/run-boxes.ts';
import { BudgetTracker } from './budget.ts';
import { agentClosedError } from './closed.ts';
import { printableError } from './printable-error.ts';
import { showSetup } from './setup-progress.ts';
import { Step, type StepPlan } from './step.ts';

/** The key under which a run saves the path of its own workspace, beside its sessions. */
const WORKSPACE_KEY = 'workspace:';

/** What the runs of one host share. */
export interface Services {
  /** Gives the default export of one of the user's modules. */
  load(path: string): Promise<unknown>;
  workspaces(): Promise<Workspaces>;
  /** The budget of all runs together. */
  ledger?: BudgetTracker;
  observe?(event: StepEvent, flow: FlowRef): void;
}

/** An agent, as its run sees it. */
interface RunAgent {
  readonly source: Source;
  close(): Promise<void>;
}

/** A run folder, its workspace, and the agents and steps that use them. */
export class Run {
  readonly store: RunStore;
  readonly services: Services;
  readonly inheritedEnv: Environment;
  readonly spec: RunSpec;
  /** Set before the first agent is added, if the run is recorded or replayed. */
  recording: RecordingSession | undefined;
  /** What ends each program of `step.serve`, with the id of its flow. */
  readonly servers: Map<() => Promise<void>, string> = new Map();
  readonly #secretEnvs: Environment[];
  readonly #agents = new Set<RunAgent>();
  readonly #budgets = new Map<string, BudgetTracker>();
  readonly #steps = new Map<Step, Promise<unknown>>();
  /** The run's own and those of its agents, with the keys under which their paths are saved. */
  readonly #workspaces = new Map<Workspace, string | undefined>();
  readonly #copies: Workspace[] = [];
  #boxes: Promise<RunBoxes> | undefined;
  #masker: Masker;
  #workspace: Workspace | undefined;
  #hasTakenTurn = false;
  #source: Source | undefined;
  #closing: Promise<void> | undefined;

  static async open(spec: RunSpec, services: Services, caller: Caller = {}): Promise<Run> {
    // Checked first, since making the default state folder would make this one too.
    if (!statSync(spec.cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw new ConfigError(`The working folder ${spec.cwd} does not exist. Make it, or correct the option "cwd".`);
    }
    const run = new Run(spec, await openRunStore(spec), services);
    try {
      run.#workspace = await run.openWorkspace(spec, undefined, caller);
    } catch (error) {
      await run.store.close();
      throw run.printable(error);
    }
    return run;
  }

  private constructor(spec: RunSpec, store: RunStore, services: Services) {
    this.spec = spec;
    this.store = store;
    this.services = services;
    this.inheritedEnv = spec.inheritedEnv;
    this.#secretEnvs = [spec.inheritedEnv, ...spec.agentEnvs];
    rememberSecrets(dotenvSecrets(spec.projectRoot ?? spec.cwd));
    this.#masker = createMasker(...this.#secretEnvs);
  }

  get workspace(): Workspace | undefined {
    return this.#workspace;
  }

  get masker(): Masker {
    return this.#masker;
  }

  get cwd(): string {
    return this.#workspace?.dir ?? this.spec.cwd;
  }

  /** Where the answers of the run's first agent come from, which its other steps are marked with too. */
  get source(): Source {
    return this.#source ?? 'live';
  }

  boxes(): Promise<RunBoxes> {
    return (this.#boxes ??= import('../isolation/run-boxes.ts').then(({ RunBoxes }) => new RunBoxes(this.spec)));
  }

  /** Where checks and servers run: in the box of `workspace`, or in that of the run's own folder. */
  async box(workspace = this.#workspace): Promise<Box> {
    const boxes = await this.boxes();
    return workspace ? boxes.of(workspace.root) : boxes.ofCwd();
  }

  /** A copy of an error that is fit to leave the run. */
  printable(error: unknown): Error {
    return fromErrorData(printableError(error, this.#masker));
  }

  /** Masks the secrets of one more environment from now on. */
  hide(env: Environment | undefined): void {
    if (!env || Object.keys(env).length === 0) return;
    const text = JSON.stringify(env);
    if (this.#secretEnvs.some((known, index) => index > 0 && JSON.stringify(known) === text)) return;
    this.#secretEnvs.push(env);
    this.#masker = createMasker(...this.#secretEnvs);
  }

  /** The agent is closed with the run at the latest. */
  addAgent(agent: RunAgent): void {
    this.#assertOpen();
    this.#agents.add(agent);
    this.#source ??= agent.source;
  }

  async closeAgent(agent: RunAgent): Promise<void> {
    await agent.close();
    this.#agents.delete(agent);
  }

  savedSession(key: string): string | undefined {
    return this.store.session(key) || undefined;
  }

  async saveSession(key: string, id: string): Promise<void> {
    if (this.store.session(key) !== id) await this.store.saveSession(key, id);
  }

  budgetsOf({ flow, budget, sceneBudgets = [] }: AskRequest): BudgetTracker[] {
    const ofScene = sceneBudgets.map(({ owner, limits, spent }) => {
      if (!this.#budgets.has(owner)) this.#budgets.set(owner, new BudgetTracker(limits, owner, spent));
      return this.#budgets.get(owner);
    });
    if (budget && !this.#budgets.has(flow.id)) this.#budgets.set(flow.id, new BudgetTracker(budget, 'flow'));
    // A replay spends nothing. The flow's own budget still holds, so that the flow ends as it would live.
    const shared = this.recording?.replays ? undefined : this.services.ledger;
    return [...ofScene, this.#budgets.get(flow.id), shared].filter(budget => budget !== undefined);
  }

  /** Logs `work` as a step. It rejects only when the step can't begin. */
  async step<T>(
    plan: StepPlan,
    caller: Caller,
    source: Source,
    work: (step: Step) => Promise<T>,
  ): Promise<StepResult<T>> {
    this.#assertOpen();
    this.store.assertWritable();
    const step = new Step(plan, {
      id: this.store.nextStepId(),
      source,
      runDir: this.store.dir,
      masker: this.#masker,
      caller,
      publish: event => {
        this.store.log(event);
        this.services.observe?.(event, plan.flow);
      },
    });
    const result = step.perform(() =>
      work(step)
        .finally(() => (this.#hasTakenTurn ||= step.record.attempts.length > 0))
        .catch((error: unknown) => {
          // The workspace was sound until the agent began to work in it.
          if (error instanceof WorkspaceError && this.#hasTakenTurn) error.blame = 'agent';
          throw error;
        }),
    );
    this.#steps.set(step, result);
    return result.finally(() => this.#steps.delete(step));
  }

  /** Opens the run's own workspace or an agent's, and reopens the one that an earlier attempt at this run kept. */
  async openWorkspace(
    { workspace: source, setup, overlay, ignoreChanges }: WorkspaceOptions,
    agent: AgentSpec | undefined,
    caller: Caller = {},
  ): Promise<Workspace | undefined> {
    if (source === undefined) return undefined;
    const key = agent ? agent.sessionKey && WORKSPACE_KEY + agent.sessionKey : WORKSPACE_KEY;
    const dir = key === undefined ? undefined : this.savedSession(key);
    const env = agent ? agent.env : this.spec.agentEnvs[0];
    const { isolation = true } = agent ?? this.spec;
    // What `setup` installs in a container is in that container alone, so each workspace runs it anew.
    const [outside, inside] = usesContainer(isolation) ? [undefined, setup] : [setup, undefined];
    const workspace = await this.#createWorkspace({ source, setup: outside, overlay, ignoreChanges, env, dir }, caller);
    this.#workspaces.set(workspace, key);
    const setUp = async (launcher: Launcher): Promise<void> => {
      const { runSetup } = await import('../workspace/setup.ts');
      const spec = { launcher, cwd: workspace.dir, inheritedEnv: this.inheritedEnv, env };
      await this.#prepare(caller, (signal, watch) => runSetup(inside!, { ...spec, signal }, watch));
    };
    const isNew = dir === undefined;
    (await this.boxes()).addWorkspace(workspace.root, {
      isolation,
      isNew,
      setUp: isNew && inside?.length ? setUp : undefined,
    });
    if (key !== undefined) await this.saveSession(key, workspace.dir);
    return workspace;
  }

  /** A copy of the run's folder that nobody looks at, and that goes with the run. */
  async copyCheckout(): Promise<Workspace> {
    const copy = await this.#createWorkspace({ source: { git: 'working-tree' } }).catch((error: unknown) => {
      if (!(error instanceof ConfigError)) throw error;
      return this.#createWorkspace({ source: this.spec.cwd });
    });
    this.#copies.push(copy);
    return copy;
  }

  /** Those of one flow, or all. */
  async stopServers(flowId?: string): Promise<void> {
    const servers = [...this.servers].filter(([, id]) => flowId === undefined || id === flowId);
    await Promise.all(servers.map(([stop]) => stop()));
  }

  close(keepWorkspace = false): Promise<void> {
    return (this.#closing ??= this.#close(keepWorkspace));
  }

  async #close(keepWorkspace: boolean): Promise<void> {
    for (const step of this.#steps.keys()) step.stop(new CancelledError('The run ended while a step was running.'));
    try {
      (await this.#boxes)?.leaveNetwork();
      await Promise.all([...[...this.#agents].map(agent => agent.close()), ...this.#steps.values()]);
      await this.stopServers();
      await (await this.#boxes)?.close();
      for (const [workspace, key] of keepWorkspace ? [] : this.#workspaces) {
        if (key !== undefined) await this.store.saveSession(key, '');
        await workspace.remove();
      }
      await Promise.all(this.#copies.map(copy => copy.remove()));
    } finally {
      await this.store.close();
    }
  }

  async #createWorkspace(
    options: Omit<WorkspaceRequest, 'cwd' | 'inheritedEnv' | 'stateDir'>,
    caller: Caller = {},
  ): Promise<Workspace> {
    const { cwd, inheritedEnv, stateDir, flows } = this.spec;
    const workspaces = await this.services.workspaces();
    return this.#prepare(caller, (signal, watchSetup) =>
      workspaces.create({ ...options, cwd, inheritedEnv, stateDir, flows, watchSetup, signal }),
    );
  }

  /** Does a part of the work on a new workspace, within the time that the run allows for it. */
  #prepare<T>(
    { signal: cancelled, ...caller }: Caller,
    work: (signal: AbortSignal, watch?: SetupWatcher) => Promise<T>,
  ): Promise<T> {
    const { shownAs, timeoutMs } = this.spec;
    const deadline = AbortSignal.timeout(timeoutMs);
    const signal = cancelled ? AbortSignal.any([cancelled, deadline]) : deadline;
    const publish = (event: StepEvent): void => this.services.observe?.(event, shownAs!.flow);
    const watchSetup = shownAs && showSetup(shownAs, { runDir: this.store.dir, masker: this.#masker, caller, publish });
    return work(signal, watchSetup).catch(error => {
      if (cancelled?.aborted) throw new CancelledError('The run was cancelled while its workspace was being prepared.');
      if (!deadline.aborted) throw error;
      throw new WorkspaceError(`The workspace was not ready in ${formatDuration(timeoutMs)}. Raise timeoutMs.`);
    });
  }

  #assertOpen(): void {
    if (this.#closing) throw agentClosedError();
  }
}
