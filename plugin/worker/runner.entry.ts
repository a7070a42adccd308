// The runner that Vitest makes for each flow file. It hands each of Vitest's hooks to that file's suite.
import {
  expect,
  type RunnerTask,
  type RunnerTestCase,
  type RunnerTestFile,
  type RunnerTestSuite,
  TestRunner,
  vi,
} from 'vitest';
import { setRuntime } from '../../src/flow/script-runtime.ts';
import { matchers } from '../matchers.ts';
import { FileSuite } from './file-suite.ts';
import { rememberGlobals } from './globals.ts';
import { thread } from './thread.ts';

expect.extend(matchers);

export default class FlowRunner extends TestRunner {
  #suite!: FileSuite;
  #restoreGlobals!: () => void;

  onBeforeCollect([filepath]: string[]): void {
    // Threads are reused, so what the last file imported and mocked is still there.
    vi.resetModules();
    this.#restoreGlobals = rememberGlobals();
    this.#suite = new FileSuite(filepath!, this.config);
    setRuntime(this.#suite);
  }

  onBeforeRunFiles([file]: RunnerTestFile[]): void {
    this.#suite.collected(file!);
    // A lease that was waiting for a thread has missed Vitest's own message.
    if (thread().isCancelled()) this.cancel('keyboard-input');
  }

  override onBeforeRunSuite(suite: RunnerTestSuite): Promise<void> {
    this.#suite.replay.suite = suite;
    return super.onBeforeRunSuite(suite);
  }

  override onBeforeTryTask(test: RunnerTask, options: { retry: number; repeats: number }): void {
    super.onBeforeTryTask(test, options);
    this.#suite.beginAttempt(test as RunnerTestCase, options.retry + options.repeats);
  }

  async runTask(test: RunnerTestCase): Promise<void> {
    await this.#suite.runTest(test, TestRunner.getTestFn(test));
  }

  onTaskFinished(test: RunnerTestCase): void {
    this.#suite.endTest(test);
  }

  override async onAfterRetryTask(test: RunnerTestCase, options: { retry: number; repeats: number }): Promise<void> {
    // Vitest 4 has no such method of its own.
    await super.onAfterRetryTask?.(test, options);
    this.#suite.endAttempt(test);
  }

  override onAfterRunTask(test: RunnerTask): void {
    // An `aroundEach` hook that throws skips the hook above.
    this.#suite.endAttempt(test as RunnerTestCase);
    super.onAfterRunTask(test);
  }

  override async onAfterRunSuite(suite: RunnerTestSuite): Promise<void> {
    this.#suite.maskErrors(suite);
    this.#suite.replay.suite = suite.suite;
    // This is where Vitest saves a file's snapshots, which neither a trial nor a run whose results are dropped may do.
    if (
      !('filepath' in suite) ||
      (thread().trial === undefined && (await this.#suite.replay.end(suite as RunnerTestFile)))
    )
      await super.onAfterRunSuite(suite);
  }

  override onAfterRunFiles(files: RunnerTestFile[]): void {
    this.#suite.end();
    this.#restoreGlobals();
    (this as unknown as { moduleRunner: { mocker?: { reset(): void } } }).moduleRunner.mocker?.reset();
    super.onAfterRunFiles(files);
  }
}
