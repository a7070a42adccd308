import { statSync } from 'node:fs';
import { fromErrorData } from '../common/error-data.ts';
import { CancelledError, ConfigError, WorkspaceError } from '../common/errors.ts';
import type { StepEvent } from '../common/events.ts';
import type {
  AskRequest,
  Caller,
  FlowRef,
  KeptWorkspaces,
  WorkspaceFate,
  RunSpec,
  StepResult,
  RecordingSession,
} from '../common/host.ts';
import type { Environment } from '../common/options.ts';
import type { Source } from '../common/steps.ts';
import { openRunStore, type RunStore } from '../store/store.ts';
import { createMasker, type Masker, rememberSecrets } from '../common/secrets/index.ts';
import type { Workspace, Workspaces } from '../workspace/index.ts';
import { dotenvSecrets } from '../common/secrets/dotenv.ts';
import type { Box } from '../isolation/box.ts';
import type { RunBoxes } from '../isolation/run-boxes.ts';
import { BudgetTracker } from './budget.ts';
import { agentClosedError } from './closed.ts';
import { printableError } from './printable-error.ts';
import { RunWorkspaces } from './run-workspaces.ts';
import { Step, type StepPlan } from './step.ts';

/** What the runs of one host share. */
export interface Services {
  /** Gives the default export of one of the user's modules. */
  load(path: string): Promise<unknown>;
  workspaces(): Promise<Workspaces>;
  /** The budget of all runs together. */
  budget?: BudgetTracker;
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
  readonly workspaces: RunWorkspaces;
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
  #boxes: Promise<RunBoxes> | undefined;
  #masker: Masker;
  #workspace: Workspace | undefined;
  #hasTakenTurn = false;
  #source: Source | undefined;
  #closing: Promise<KeptWorkspaces> | undefined;

  static async open(spec: RunSpec, services: Services, caller: Caller = {}): Promise<Run> {
    // Checked first, since making the default state folder would make this one too.
    if (!statSync(spec.cwd, { throwIfNoEntry: false })?.isDirectory()) {
      throw new ConfigError(`The working folder ${spec.cwd} does not exist. Make it, or correct the option "cwd".`);
    }
    const run = new Run(spec, await openRunStore(spec), services);
    try {
      run.workspaces.assertPresent();
      run.#workspace = await run.workspaces.open('', { ...spec, env: spec.agentEnvs[0] }, caller);
    } catch (error) {
      await run.store.close();
      throw run.printable(error);
    }
    return run;
  }

  private constructor(spec: RunSpec, store: RunStore, services: Services) {
    this.spec = spec;
    this.store = store;
    this.workspaces = new RunWorkspaces(this);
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
    const shared = this.recording?.replays ? undefined : this.services.budget;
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
      runId: this.store.runId,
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
          // A workspace that breaks after the agent's first turn counts against the agent.
          if (error instanceof WorkspaceError && this.#hasTakenTurn) error.blame = 'agent';
          throw error;
        }),
    );
    this.#steps.set(step, result);
    return result.finally(() => {
      this.#steps.delete(step);
      if (step.isExcused) this.recording?.giveUp?.('a step failed while this process was suspended');
    });
  }

  /** Those of one flow, or all. */
  async stopServers(flowId?: string): Promise<void> {
    const servers = [...this.servers].filter(([, id]) => flowId === undefined || id === flowId);
    await Promise.all(servers.map(([stop]) => stop()));
  }

  close(fate?: WorkspaceFate): Promise<KeptWorkspaces> {
    if (this.#closing) return this.#closing;
    this.#closing = this.#close(fate);
    if (fate !== 'keep') this.workspaces.expectRemoval(this.#closing);
    return this.#closing;
  }

  async #close(fate: WorkspaceFate | undefined): Promise<KeptWorkspaces> {
    for (const step of this.#steps.keys()) step.stop(new CancelledError('The run ended while a step was running.'));
    try {
      (await this.#boxes)?.leaveNetwork();
      await Promise.all([...[...this.#agents].map(agent => agent.close()), ...this.#steps.values()]);
      await this.stopServers();
      await (await this.#boxes)?.close();
      return await this.workspaces.close(fate);
    } finally {
      await this.store.close();
    }
  }

  #assertOpen(): void {
    if (this.#closing) throw agentClosedError();
  }
}
