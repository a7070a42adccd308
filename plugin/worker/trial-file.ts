import { type RunnerTask, type RunnerTestFile, test, TestRunner } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { fromErrorData } from '../../src/common/error-data.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import { interceptSnapshots } from '../vitest-internals/snapshot-state.ts';
import { renumber } from '../vitest-internals/test-ids.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import { FlowFile, testsOf } from './flow-file.ts';
import { runFlowHere } from './flow-test.ts';
import { arrange } from './order.ts';
import { matchInTrial } from './snapshots.ts';
import { thread } from './thread.ts';

/** A flow file that is evaluated for one trial of one flow, unseen by Vitest. It reports in its test's `meta.trial`. */
export class TrialFile extends FlowFile {
  protected readonly labels: string[] = [`trial ${thread().trial}`];
  readonly #names = new Set(thread().trialTests!.map(({ name }) => name));
  /** Skipped tests, each with the number of flows that it stands for. */
  readonly #standIns = new Map<unknown, number>();
  #hasOneTest = true;

  /** A test for every case of a large `flow.each`, in each trial, would take time with the square of their number. */
  protected override leavesOut(name: string): boolean {
    if (this.#names.has(name)) return false;
    const { tasks } = TestRunner.getCurrentSuite();
    if (!this.#standIns.has(tasks.at(-1))) test.skip(name, () => {});
    this.#standIns.set(tasks.at(-1), (this.#standIns.get(tasks.at(-1)) ?? 0) + 1);
    return true;
  }

  override async declared(file: RunnerTestFile): Promise<void> {
    renumber(file, task => this.#standIns.get(task) ?? 1);
    const ids = new Set(thread().trialTests!.map(({ id }) => id));
    for (const task of file.tasks) skipAllBut(ids, task);
  }

  override collected(file: RunnerTestFile): void {
    // Retries are for the flow as a whole, which its visible test stands for.
    for (const task of testsOf(file)) Object.assign(task, { retry: 0, repeats: 0 });
    for (const task of file.tasks) arrange(task, () => 'here');
    this.#hasOneTest = testsOf(file).filter(({ mode }) => mode === 'run').length === 1;
    super.collected(file);
  }

  async savesSnapshots(): Promise<boolean> {
    return false;
  }

  protected *runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void> {
    const halt = yield* wait(attempt.untimed(() => thread().host.async('findHalt', { loginKey: plan.loginKey })));
    if (halt) throw fromErrorData(halt);
    // With more tests, the earlier ones rebuild the conversation that the last one continues.
    plan.hasOwnAgent = this.#hasOneTest;
    yield* runFlowHere(flow, attempt, this, this.agents);
  }

  protected watchSnapshots(): void {
    interceptSnapshots(snapshot => matchInTrial(snapshot, this.currentTest()));
  }

  protected report(attempt: Attempt, record: TrialRecord | undefined): void {
    if (record) Object.assign(attempt.task.meta, { trial: attempt.resultWith(record) });
  }
}

/** A `describe` block without such a test is skipped too, or its hooks would run. Gives whether `task` will run. */
function skipAllBut(ids: ReadonlySet<string>, task: RunnerTask): boolean {
  const isWanted =
    task.type === 'suite' ? task.tasks.filter(child => skipAllBut(ids, child)).length > 0 : ids.has(task.id);
  if (!isWanted) task.mode = 'skip';
  return task.mode === 'run';
}
