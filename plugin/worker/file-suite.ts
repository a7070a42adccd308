import { AsyncLocalStorage } from 'node:async_hooks';
import {
  type RunnerTestCase,
  type RunnerTestFile,
  type RunnerTestSuite,
  type SerializedConfig,
  test,
  TestRunner,
} from 'vitest';
import type { HostApi } from '../../src/shared/host.ts';
import type { AgentOptions, Environment } from '../../src/shared/options.ts';
import type { CallSite } from '../../src/flow/call-site.ts';
import type { FlowDefinition, Suite } from '../../src/flow/suite.ts';
import type { Taping } from '../../src/flow/taping.ts';
import type { Link } from '../../src/host/client.ts';
import { createMasker } from '../../src/shared/secrets/index.ts';
import type { CellSetup } from '../protocol.ts';
import { Attempt } from './attempt.ts';
import { cleanError } from './failure.ts';
import { FileReplay } from './file-replay.ts';
import { FlowAgents } from './flow-agents.ts';
import { runFlow } from './flow-test.ts';
import { Gates } from './gates.ts';
import { FlowNames } from './names.ts';
import { runsIn } from './pinning.ts';
import { watchSnapshots } from './snapshots.ts';
import { thread } from './thread.ts';

const running = new AsyncLocalStorage<Attempt>();

/** One flow file in one cell: it turns flows into tests, and tells steps which test they belong to. */
export class FileSuite implements Suite {
  readonly cell: string;
  readonly root: string;
  readonly share: boolean = thread().suite.share;
  readonly hasMatrix: boolean = thread().suite.hasMatrix;
  readonly defaults: AgentOptions;
  readonly replay: FileReplay;
  readonly #setup: CellSetup;
  readonly #names: FlowNames;
  readonly #gates: Gates;
  readonly #agents = new FlowAgents();
  readonly #attempts = new Map<RunnerTestCase, Attempt>();
  readonly #flows: FlowDefinition[] = [];
  readonly #secretEnvs = new Set<Environment>();
  #collecting = true;

  constructor(filepath: string, { name, root }: SerializedConfig) {
    this.#setup = thread().suite.cells.find(({ project }) => project === name)!;
    this.cell = this.#setup.name;
    this.root = root;
    this.defaults = { ...this.#setup.defaults };
    for (const option of this.#setup.remote) {
      const request = (argument: unknown) => ({ cell: this.cell, option, argument });
      this.defaults[option] = (argument: unknown) => thread().host.blocking('callOption', request(argument)) as never;
    }
    this.#names = new FlowNames(filepath);
    this.#gates = new Gates(filepath);
    this.replay = new FileReplay({ file: filepath, cell: this.cell, root }, () => this.currentTest());
  }

  link(blocking: boolean): Link<HostApi> {
    return (blocking ? thread().host.blocking : thread().host.async) as Link<HostApi>;
  }

  isCollecting(): boolean {
    return this.#collecting;
  }

  currentTest(): Attempt | undefined {
    // Hooks run outside `runTest`, and concurrent tests share what Vitest takes for the current one.
    return running.getStore() ?? this.#attempts.get(TestRunner.getCurrentTest() as RunnerTestCase);
  }

  isGate(site: CallSite, onlyAsStatement?: boolean): boolean {
    return this.#gates.isGate(site, onlyAsStatement);
  }

  tape(options: AgentOptions): Taping {
    return this.replay.tape(options);
  }

  beforeLiveAgent(): void {
    this.replay.auto.beforeLiveAgent();
  }

  declare(flow: FlowDefinition): void {
    const declare = { run: test, skip: test.skip, only: test.only }[flow.mode];
    const name = this.#names.next(flow, TestRunner.getCurrentSuite());
    this.#flows.push(flow);
    const file = { agents: this.#agents, cell: this.#setup, replay: this.replay };
    declare(name, { concurrent: false }, () => runFlow(flow, this.currentTest()!, file));
  }

  collected(file: RunnerTestFile): void {
    this.#collecting = false;
    if (file.tasks.length === 0 && !file.result?.errors?.length) {
      const message = `${file.name} has no flow and no test. Call flow() at its top level, or rename the file.`;
      file.result = { state: 'fail', errors: [{ name: 'ConfigError', message }] };
    }
    // Retries are for the flow as a whole, which its visible test stands for.
    if (thread().trial !== undefined) for (const task of testsOf(file)) Object.assign(task, { retry: 0, repeats: 0 });
    this.maskErrors(file);
    this.replay.collected(file, this.#flows, this.defaults);
  }

  beginAttempt(task: RunnerTestCase, earlierTries: number): void {
    const attempt = new Attempt(task, this.cell, earlierTries);
    this.#attempts.set(task, attempt);
    // The first cell in which any of the file's flows runs is the one that writes its shared snapshots.
    const { cells } = thread().suite;
    const isInRun = (cell: CellSetup): boolean =>
      cell.selected && (this.#flows.length === 0 || this.#flows.some(flow => runsIn(flow, cell)));
    watchSnapshots(
      () => this.currentTest(),
      this.cell,
      cells.filter(isInRun),
      snapshot => this.replay.auto.ifItCounts(() => thread().host.notify('noteSnapshot', snapshot)),
    );
  }

  runTest(task: RunnerTestCase, body: () => unknown): unknown {
    const attempt = this.#attempts.get(task)!;
    attempt.bodyStarted();
    return running.run(attempt, body);
  }

  endTest(task: RunnerTestCase): void {
    this.#attempts.get(task)?.bodyEnded();
  }

  endAttempt(task: RunnerTestCase): void {
    const attempt = this.#attempts.get(task);
    this.#attempts.delete(task);
    if (attempt) this.replay.endAttempt(attempt);
    for (const env of attempt?.secretEnvs ?? []) this.#secretEnvs.add(env);
  }

  /** For errors outside any test, such as those of `beforeAll`. */
  maskErrors(suite: RunnerTestSuite): void {
    for (const error of suite.result?.errors ?? []) {
      cleanError(error, createMasker(process.env, this.defaults.env ?? {}, ...this.#secretEnvs));
    }
  }

  end(): void {
    this.#agents.releaseShared();
    thread().host.notify('endFile', {});
  }
}

function testsOf({ tasks }: RunnerTestSuite): RunnerTestCase[] {
  return tasks.flatMap(task => (task.type === 'suite' ? testsOf(task) : task));
}
