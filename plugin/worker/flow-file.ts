import { AsyncLocalStorage } from 'node:async_hooks';
import { dirname } from 'node:path';
import {
  type RunnerTask,
  type RunnerTestCase,
  type RunnerTestFile,
  type RunnerTestSuite,
  type SerializedConfig,
  test,
  TestRunner,
} from 'vitest';
import type { RunHandle } from '../../src/flow/handles.ts';
import type { HostApi, KeptWorkspaces } from '../../src/common/host.ts';
import type { AgentOptions, Environment, FlowFiles } from '../../src/common/options.ts';
import type { CallSite } from '../../src/flow/call-site.ts';
import type { FlowDefinition, Runtime } from '../../src/flow/runtime.ts';
import type { RecordedConversation } from '../../src/replay/policy.ts';
import type { Task } from '../../src/flow/task.ts';
import { fromFile, mergeOptions } from '../../src/options/settings.ts';
import { ConfigError } from '../../src/common/errors.ts';
import type { Source, StepKind } from '../../src/common/steps.ts';
import type { Link } from '../../src/host/client.ts';
import { createMasker, type Masker } from '../../src/common/secrets/index.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import { inputsOf } from '../inputs/inputs.ts';
import type { CellSetup } from '../protocol.ts';
import { failFile } from '../vitest-internals/results.ts';
import { Attempt, type FlowPlan } from './attempt.ts';
import { conclude } from './conclude.ts';
import { cleanError } from './failure.ts';
import { FileReplay } from './file-replay.ts';
import { FlowAgents } from './flow-agents.ts';
import { planFlow } from './flow-test.ts';
import { UnusedResults } from '../../src/flow/unused-results.ts';
import { FlowNames } from './names.ts';
import { reasonToSkip } from './pinning.ts';
import { thread } from './thread.ts';
import { noteInputs, watchCalls } from './watch-calls.ts';

const TEST_DEFAULTS: AgentOptions = { timeoutMs: 600_000, maxCorrections: 2, display: false };

const ASSERTING_STEPS = new Set<StepKind | undefined>(['assert', 'verify', 'judge']);

const running = new AsyncLocalStorage<Attempt>();

/** One flow file in one cell: it turns flows into tests, and tells steps which test they belong to. */
export abstract class FlowFile implements Runtime {
  readonly cell: string;
  readonly root: string;
  readonly flowFiles: FlowFiles;
  readonly share: boolean = thread().suite.share;
  readonly keepsWork = false;
  readonly protectsCheckout = true;
  readonly savesConversations = false;
  readonly hasRemoteHost = true;
  readonly defaults: AgentOptions;
  readonly replay: FileReplay;
  declare: Runtime['declare'] = this.#declare.bind(this);
  protected readonly agents: FlowAgents = new FlowAgents();
  protected readonly flows: FlowDefinition[] = [];
  /** What the live display adds to a test's name, after its cell. */
  protected abstract readonly labels: string[];
  protected readonly flowOf: Map<RunnerTask, FlowDefinition> = new Map();
  protected readonly setup: CellSetup;
  readonly #names: FlowNames;
  readonly #unused: UnusedResults;
  readonly #attempts = new Map<RunnerTestCase, Attempt>();
  readonly #secretEnvs = new Set<Environment>();

  constructor(filepath: string, { name, root }: SerializedConfig) {
    this.setup = thread().suite.cells.find(({ project }) => project === name)!;
    this.cell = this.setup.name;
    this.root = root;
    this.flowFiles = { root, globs: thread().suite.testCode.globs, file: filepath };
    this.defaults = mergeOptions(TEST_DEFAULTS, this.setup.defaults);
    for (const [option, source] of this.setup.functions) {
      // A placeholder, since the main thread calls the real one. Its source tells a resumed run whether it has changed.
      this.defaults[option] = Object.assign(() => undefined as never, { toString: () => source });
    }
    this.#names = new FlowNames(filepath, this.defaults.env);
    // Where the source is unclear, a false check counts as ignored and fails the test.
    this.#unused = new UnusedResults(filepath, true);
    this.replay = new FileReplay({ file: filepath, cell: this.cell, root }, () => this.currentTest());
  }

  /** Called when the file's tests have ended. */
  abstract savesSnapshots(file: RunnerTestFile): Promise<boolean>;
  protected abstract runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void>;
  protected abstract watchSnapshots(): void;
  /** `record` is absent for a test that ran no agent or flow on this thread. */
  protected abstract report(attempt: Attempt, record: TrialRecord | undefined): void | Promise<void>;

  link(blocking: boolean): Link<HostApi> {
    const { host } = thread();
    return watchCalls((blocking ? host.blocking : host.async) as Link<HostApi>, this.root, () => this.currentTest());
  }

  readonly pathBases = fromFile;

  /** Cells run at once, and a run has one lock and one configuration. So in a matrix, an id gets its cell's name. */
  runIdOf(runId: string): string {
    const suffix = thread().suite.hasMatrix ? `-${this.cell.replace(/[^\w.-]/g, '_')}` : '';
    return runId.endsWith(suffix) ? runId : runId + suffix;
  }

  currentTest(): Attempt | undefined {
    // Hooks run outside `runTest`, and concurrent tests share what Vitest takes for the current one.
    return running.getStore() ?? this.#attempts.get(TestRunner.getCurrentTest() as RunnerTestCase);
  }

  isUnused(site: CallSite, onlyAsStatement?: boolean): boolean {
    return this.#unused.isUnused(site, onlyAsStatement);
  }

  beginRecorded(options: AgentOptions): RecordedConversation {
    return this.replay.begin(options);
  }

  /** Under `auto` it is the whole file that starts over. */
  runRecorded<T>(_settings: unknown, _call: unknown, run: () => Task<T>): Task<T> {
    return run();
  }

  agentOpened(source: Source): void {
    if (source !== 'replayed') this.replay.dryRun.beforeLiveAgent();
    if (process.env.ATF_AGENT && source === 'live') {
      throw new ConfigError(
        'Live flows are refused here: a flow started this process, and would recurse. Use a script.',
      );
    }
  }

  /** Prints nothing, since the failed test's message gives the path. */
  workspacesKept(_: KeptWorkspaces, { dir }: RunHandle): void {
    thread().host.notify('keepWorkspace', { flow: this.currentTest()?.flow ?? {}, runDir: dir, isKept: true });
  }

  #declare(define: () => FlowDefinition): void {
    if (this.standInForNext()) return;
    const flow = define();
    const name = this.#names.next(flow, TestRunner.getCurrentSuite());
    this.flows.push(flow);
    const declare = { run: test, skip: test.skip, only: test.only }[flow.mode];
    declare(name, () => flow.site.run(this.#flowTask(this.currentTest()!)));
    const task = TestRunner.getCurrentSuite().tasks.at(-1) as RunnerTestCase;
    this.flowOf.set(task, task.concurrent && !flow.concurrent ? { ...flow, concurrent: 'inherited' } : flow);
  }

  /** Lets a skipped test take the place of the flow that is being declared, where it won't run. Says whether it did. */
  protected standInForNext(): boolean {
    return false;
  }

  /** `undefined` for a plain test, and for a flow whose options are wrong, which fails when its turn comes. */
  protected planAhead(task: RunnerTestCase): FlowPlan | undefined {
    try {
      return this.flowOf.has(task) ? planFlow(this.flowOf.get(task)!, this) : undefined;
    } catch {
      return undefined;
    }
  }

  *#flowTask(attempt: Attempt): Task<void> {
    const flow = this.flowOf.get(attempt.task)!;
    const skipped = reasonToSkip(flow, this.setup);
    if (skipped) attempt.task.context.skip(skipped);
    const plan = (attempt.plan = planFlow(flow, this));
    attempt.secretEnvs.add(plan.settings.env);
    noteInputs(attempt, inputsOf(plan.settings, dirname(attempt.task.file.filepath), this.root));
    yield* this.runFlow(flow, attempt, plan);
  }

  /** The file has declared its tests. Vitest may only be listing them. */
  async declared(_file: RunnerTestFile): Promise<void> {}

  /** After a test's last try. */
  testEnded(_task: RunnerTestCase): void {}

  /** The tests are about to run. */
  collected(file: RunnerTestFile): void {
    this.declare = undefined;
    if (file.tasks.length === 0 && !file.result?.errors?.length) {
      const message = `${file.name} has no flow and no test. Call flow() at its top level, or name the file in the plugin's "exclude".`;
      failFile(file, { name: 'ConfigError', message });
    }
    this.maskErrors(file);
    this.replay.collected(file, this.flows, this.defaults);
  }

  beginAttempt(task: RunnerTestCase, earlierTries: number): void {
    const labels = [...(thread().suite.hasMatrix ? [this.cell] : []), ...this.labels];
    this.#attempts.set(task, new Attempt(task, this.cell, labels.join(', '), earlierTries));
    this.watchSnapshots();
  }

  runTest(task: RunnerTestCase, body: () => unknown): unknown {
    const attempt = this.#attempts.get(task)!;
    attempt.bodyStarted();
    return running.run(attempt, body);
  }

  /** Its trials ran on other threads or in an earlier run, and the test only gives their verdict. */
  ranElsewhere(task: RunnerTestCase): boolean {
    return this.#attempts.get(task)?.trialsEnded !== undefined;
  }

  /** Whether it took a step that is an assertion in itself. */
  hasAsserted(task: RunnerTestCase): boolean {
    return this.#attempts.get(task)?.steps.some(({ record }) => ASSERTING_STEPS.has(record?.kind)) ?? false;
  }

  bodyEnded(task: RunnerTestCase): void {
    this.#attempts.get(task)?.bodyEnded();
  }

  async endAttempt(task: RunnerTestCase): Promise<void> {
    const attempt = this.#attempts.get(task);
    if (!attempt) return;
    this.#attempts.delete(task);
    await attempt.trialsEnded?.catch(() => {});
    await running.run(attempt, () =>
      this.replay.endAttempt(attempt, isDropped => this.report(attempt, conclude(attempt, this.root, isDropped))),
    );
    for (const env of attempt.secretEnvs) this.#secretEnvs.add(env);
  }

  get masker(): Masker {
    const ofRunning = [...this.#attempts.values()].flatMap(({ secretEnvs }) => [...secretEnvs]);
    return createMasker(process.env, this.defaults.env ?? {}, ...this.#secretEnvs, ...ofRunning);
  }

  /** For errors outside any test, such as those of `beforeAll`. */
  maskErrors(suite: RunnerTestSuite): void {
    for (const error of suite.result?.errors ?? []) {
      cleanError(error, this.masker);
    }
  }

  end(): void {
    this.agents.releaseShared();
    thread().host.notify('endFile', {});
  }
}

export function testsOf({ tasks }: RunnerTestSuite): RunnerTestCase[] {
  return tasks.flatMap(task => (task.type === 'suite' ? testsOf(task) : task));
}
