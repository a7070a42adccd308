// The runner that Vitest makes for each flow file. It hands each of Vitest's hooks to that file.
import {
  expect,
  type RunnerTask,
  type RunnerTestCase,
  type RunnerTestFile,
  type RunnerTestSuite,
  TestRunner,
  vi,
} from 'vitest';
import { setRuntime } from '../../src/flow/active-runtime.ts';
import { matchers } from '../matchers.ts';
import { resetMocks } from '../vitest-internals/mocks.ts';
import type { FlowFile } from './flow-file.ts';
import { rememberGlobals } from './globals.ts';
import { thread } from './thread.ts';
import { TrialFile } from './trial-file.ts';
import { VisibleFile } from './visible-file.ts';

expect.extend(matchers);

export default class FlowRunner extends TestRunner {
  #file!: FlowFile;
  #restoreGlobals!: () => void;

  onBeforeCollect([filepath]: string[]): void {
    // Threads are reused, so what the last file imported and mocked is still there.
    vi.resetModules();
    this.#restoreGlobals = rememberGlobals();
    this.#file = new (thread().trial === undefined ? VisibleFile : TrialFile)(filepath!, this.config);
    setRuntime(this.#file);
    thread().mask = text => this.#file.masker.text(text);
  }

  async onCollected([file]: RunnerTestFile[]): Promise<void> {
    await this.#file.declared(file!);
  }

  onBeforeRunFiles([file]: RunnerTestFile[]): void {
    this.#file.collected(file!);
    // A worker that was waiting for a thread has missed Vitest's own message.
    if (thread().isCancelled()) this.cancel('keyboard-input');
  }

  override onBeforeRunSuite(suite: RunnerTestSuite): Promise<void> {
    this.#file.replay.suite = suite;
    return super.onBeforeRunSuite(suite);
  }

  override onBeforeTryTask(test: RunnerTask, options: { retry: number; repeats: number }): void {
    super.onBeforeTryTask(test, options);
    this.#file.beginAttempt(test as RunnerTestCase, options.retry + options.repeats);
  }

  async runTask(test: RunnerTestCase): Promise<void> {
    await this.#file.runTest(test, TestRunner.getTestFn(test));
  }

  override onAfterTryTask(test: RunnerTestCase): void {
    // This is where Vitest counts a test's assertions, which each trial has done for itself.
    if (this.#file.ranElsewhere(test)) return;
    const { expect: rules } = this.config;
    // `step.assert` is enough for this rule, but to count it would upset `expect.assertions(n)`.
    if (this.#file.hasAsserted(test)) this.config.expect = { ...rules, requireAssertions: false };
    try {
      super.onAfterTryTask(test);
    } finally {
      this.config.expect = rules;
    }
  }

  onTaskFinished(test: RunnerTestCase): void {
    this.#file.bodyEnded(test);
  }

  override async onAfterRetryTask(test: RunnerTestCase, options: { retry: number; repeats: number }): Promise<void> {
    // Vitest 4 has no such method of its own.
    await super.onAfterRetryTask?.(test, options);
    await this.#file.endAttempt(test);
  }

  // oxlint-disable-next-line typescript/no-misused-promises -- Vitest awaits this hook, though its type says void.
  override async onAfterRunTask(test: RunnerTask): Promise<void> {
    // An `aroundEach` hook that throws skips the hook above.
    await this.#file.endAttempt(test as RunnerTestCase);
    this.#file.testEnded(test as RunnerTestCase);
    super.onAfterRunTask(test);
  }

  override async onAfterRunSuite(suite: RunnerTestSuite): Promise<void> {
    this.#file.maskErrors(suite);
    this.#file.replay.suite = suite.suite;
    // This is where Vitest saves a file's snapshots.
    if (!('filepath' in suite) || (await this.#file.savesSnapshots(suite as RunnerTestFile)))
      await super.onAfterRunSuite(suite);
  }

  override onAfterRunFiles(files: RunnerTestFile[]): void {
    this.#file.end();
    this.#restoreGlobals();
    resetMocks(this);
    super.onAfterRunFiles(files);
  }
}
