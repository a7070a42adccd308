import { availableParallelism } from 'node:os';
import { setImmediate } from 'node:timers/promises';
import type { MessagePort } from 'node:worker_threads';
import type { PoolOptions, TestProject, TestSpecification } from 'vitest/node';
import { cellOf } from '../reporter/projects.ts';
import { repliesFrom } from '../src/flow/ask.ts';
import { Callbacks } from '../src/flow/callbacks.ts';
import { type ErrorData, messageOf } from '../src/common/error-data.ts';
import type { StepEvent } from '../src/common/events.ts';
import { type FlowRef, type HostApi, REPLY_OPTIONS } from '../src/common/host.ts';
import type { AgentOptions } from '../src/common/options.ts';
import { BudgetTracker } from '../src/engine/budget.ts';
import { loadDriver } from '../src/drivers/index.ts';
import { providerOf } from '../src/options/settings.ts';
import type { Baseline } from '../src/results/gate/baseline.ts';
import { sharedInteger } from '../src/host/client.ts';
import { Host } from '../src/host/host.ts';
import { Server } from '../src/host/server.ts';
import { startWriterThread } from '../src/store/write-behind.ts';
import type { Paths, Plan } from './options.ts';
import { FlowWorker } from './pool/flow-worker.ts';
import { type Thread, Threads } from './pool/threads.ts';
import type { CellSetup, RecordingNotes, SharedSnapshot, SuiteCalls } from './protocol.ts';
import { reviewRecordings, type SuiteEnd } from './recordings.ts';
import { Semaphore } from './semaphore.ts';
import { settleSharedSnapshots } from './shared-snapshots.ts';
import { WorkspaceLimit } from './kept-workspaces.ts';
import { threadCalls, type ThreadCalls } from './thread-calls.ts';
import { SavedTrials } from './trials/saved-trials.ts';
import { TrialScheduler } from './trials/scheduler.ts';
import { fileOfUnhandledError } from './vitest-internals/hidden-test.ts';
import { TransformAhead } from './vitest-internals/transform-ahead.ts';

/** From here on, writing logs costs more than the thread that takes it over. */
const MANY_FILES = 16;
/** From here on, a second thread for flows gains more than its start costs, even if no flow ever waits. */
const VERY_MANY_FILES = 100;

export interface SuiteRunContext {
  plan: Plan;
  paths: Paths;
  configFile: string | undefined;
  specifications: readonly TestSpecification[];
  baseline: Baseline | undefined;
  observe: (event: StepEvent, flow: FlowRef) => void;
  /** By cell. */
  projects: ReadonlyMap<string, TestProject>;
  resumes: boolean;
  /** Present where watch mode or `--changed` wants to know. */
  declareInputs?: SuiteCalls['declareInputs'];
  hasFailed(this: void): boolean;
  say(this: void, message: string): void;
}

/** Everything on Vitest's main thread that lives for one run: the agents, the threads and what they share. */
export class SuiteRun {
  readonly transformAhead: TransformAhead = new TransformAhead();
  readonly #scheduler: TrialScheduler;
  readonly #saved: SavedTrials;
  readonly #context: SuiteRunContext;
  readonly #host: Host;
  readonly #releaseHost: () => Promise<void>;
  readonly #threads: Threads;
  /** Bounds the agents at work, over files and trials together. */
  readonly #slots: Semaphore;
  readonly #budget: BudgetTracker | undefined;
  readonly #cancelled = sharedInteger();
  readonly #servers = new Set<Server>();
  readonly #workspaceLimit = new WorkspaceLimit(removal => this.#inBackground(removal));
  readonly #halts = new Map<string, ErrorData>();
  readonly #snapshots: SharedSnapshot[] = [];
  readonly #recordingNotes: RecordingNotes[] = [];
  readonly #closing = new Set<Promise<unknown>>();
  readonly #problems = new Set<string>();
  /** The flows that are waiting for an agent or a program, each with the time it began, oldest first. */
  readonly #inTurn = new Map<string, number>();
  #isFinished = false;

  constructor(context: SuiteRunContext) {
    const { plan, paths } = context;
    this.#context = context;
    this.#slots = new Semaphore(plan.concurrency);
    this.#budget = plan.budget && new BudgetTracker(plan.budget, 'run');
    this.#host = new Host({
      budget: this.#budget,
      observe: (event, flow) => this.#observe(event, flow),
    });
    const cells = describeCells(context);
    const agents = cells.filter(cell => cell.selected).map(cell => cell.defaults);
    this.#inBackground(this.#getReady(agents));
    this.#releaseHost = this.#host.hold();
    const testCode = {
      globs: plan.include,
      files: [context.configFile, paths.baseline].filter(file => file !== undefined),
    };
    const wantsTwoThreads = context.specifications.length > VERY_MANY_FILES || agents.some(startsProgram);
    this.#threads = new Threads({
      suite: {
        cells,
        hasMatrix: plan.matrix !== undefined,
        share: plan.share ?? false,
        resumes: context.resumes,
        tracksInputs: context.declareInputs !== undefined,
        testCode,
      },
      cancelled: this.#cancelled,
      initialCount: wantsTwoThreads && availableParallelism() > 1 ? 2 : 1,
      longestTurnMs: () => {
        const [began] = this.#inTurn.values();
        return began === undefined ? 0 : Date.now() - began;
      },
      connect: (thread, port, wakeSignal) => this.#connect(thread, port, wakeSignal),
    });
    this.#saved = new SavedTrials(paths.stateDir, context.projects, testCode.files);
    this.#scheduler = new TrialScheduler({
      plan,
      baseline: context.baseline,
      threads: this.#threads,
      slots: this.#slots,
      saved: this.#saved,
      budget: this.#budget,
      hasFailed: context.hasFailed,
      say: context.say,
    });
  }

  createWorker(options: PoolOptions): FlowWorker {
    const worker = new FlowWorker(this.#threads, options);
    worker.on('message', message => {
      const filepath = fileOfUnhandledError(message);
      if (filepath !== undefined) this.discardTrials(filepath, options.project);
    });
    return worker;
  }

  /** Keeps a resumed run from using the trials of a file that has an error outside its tests. */
  discardTrials(filepath: string, project: TestProject): void {
    this.#saved.discard({ filepath, cell: cellOf(project)! });
  }

  /** Ends every running step, which also wakes the threads that are blocked on one. */
  cancel(): void {
    Atomics.store(this.#cancelled, 0, 1);
    for (const server of this.#servers) server.cancel();
  }

  /** Ends the threads and agents, and gives what went wrong outside any test. */
  async finish(): Promise<string[]> {
    this.#isFinished = true;
    await this.#threads.close();
    this.#inBackground(this.#host.closeAll().finally(this.#releaseHost));
    await Promise.all(this.#closing);
    const unsaved = await this.#saved.flush();
    if (unsaved) this.#context.say(unsaved);
    // `test.fails` would turn even this failure into a pass.
    const exceeded = this.#budget?.exceeded;
    if (exceeded && !exceeded.afterAddedTrials) this.#problems.add(exceeded.message);
    const cells = this.#context.plan.cells.map(cell => cell.name);
    return [...this.#problems, ...settleSharedSnapshots(this.#snapshots, cells)];
  }

  /** After `finish`: what to tell the user of the recordings, if there were any. */
  async reviewRecordings(end: SuiteEnd): Promise<string[]> {
    const { recordings } = this.#host;
    const passed = end.passed && !Atomics.load(this.#cancelled, 0);
    return recordings ? reviewRecordings(recordings, this.#recordingNotes, this.#context.plan, { ...end, passed }) : [];
  }

  /** Uses the time in which the first threads start. After each part, their messages go first. */
  async #getReady(agents: readonly AgentOptions[]): Promise<void> {
    const files = this.#context.specifications.filter(({ project }) => cellOf(project) !== undefined);
    const isOver = (): boolean => this.#isFinished || Atomics.load(this.#cancelled, 0) !== 0;
    const parts = [
      () => this.transformAhead.start(files, isOver),
      ...agents.map(agent => () => loadDriver(providerOf(agent))),
      () => agents.some(getsBox) && import('../src/isolation/run-boxes.ts'),
      async () => agents.some(getsBox) && (await import('../src/isolation/index.ts')).findTool(process.env),
      () => this.#saved.loadDigests(),
      () => files.length > MANY_FILES && startWriterThread(),
    ];
    for (const part of parts) {
      await setImmediate();
      if (!isOver()) this.#inBackground(Promise.resolve(part()));
    }
  }

  #observe(event: StepEvent, flow: FlowRef): void {
    if (event.type === 'input') this.#inTurn.set(flow.id, Date.now());
    else if (event.type === 'step_end') this.#inTurn.delete(flow.id);
    this.#context.observe(event, flow);
  }

  #inBackground(work: Promise<unknown>): void {
    const settled = work
      .catch((error: unknown) => void this.#problems.add(messageOf(error)))
      .finally(() => this.#closing.delete(settled));
    this.#closing.add(settled);
  }

  #connect(thread: Thread, port: MessagePort, wakeSignal: Int32Array): () => void {
    const { paths, baseline, declareInputs } = this.#context;
    const own = threadCalls(thread, {
      host: this.#host,
      baseline,
      slots: this.#slots,
      scheduler: this.#scheduler,
      saved: this.#saved,
      halts: this.#halts,
      workspaceLimit: this.#workspaceLimit,
      inBackground: work => this.#inBackground(work),
    });
    const calls: Omit<SuiteCalls, keyof ThreadCalls> & Pick<HostApi, 'ask'> = {
      declareInputs: declareInputs!,
      ask: (request, caller) => {
        const { cell, options } = request.fromConfig ?? {};
        const replies = options && repliesFrom(paths.defaults[cell!]!, options, new Callbacks(this, false));
        return this.#host.ask(request, { ...caller, ...replies });
      },
      noteRecordings: async notes => void this.#recordingNotes.push(notes),
      noteSnapshot: async note => void this.#snapshots.push(note),
    };
    const server = new Server(port, [own, calls, this.#host], wakeSignal);
    this.#servers.add(server);
    if (Atomics.load(this.#cancelled, 0)) server.cancel();
    return () => {
      this.#servers.delete(server);
      server.close();
      void own.endFile({});
    };
  }
}

function replays({ replay }: AgentOptions): boolean {
  return ['replay', 'auto'].includes(process.env.ATF_REPLAY || (replay ?? 'off'));
}

/** Its flows will wait for a program to start, so they gain from a second thread at once. */
function startsProgram(agent: AgentOptions): boolean {
  return providerOf(agent) !== 'scripted' && !replays(agent);
}

function getsBox(agent: AgentOptions): boolean {
  return !replays(agent) && (agent.isolation ?? true) === true;
}

function describeCells({ plan, paths, specifications }: SuiteRunContext): CellSetup[] {
  return plan.cells.map(({ name, project }) => {
    // The main thread itself calls a cell's `onEvent` and `display`.
    const { onEvent: _, display: __, ...defaults } = paths.defaults[name]!;
    const functions = REPLY_OPTIONS.flatMap((option): CellSetup['functions'] =>
      typeof defaults[option] === 'function' ? [[option, String(defaults[option])]] : [],
    );
    for (const [option] of functions) defaults[option] = undefined;
    return { name, project, defaults, functions, selected: specifications.some(file => file.project.name === project) };
  });
}
