import type { RunnerTestFile } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { fromErrorData } from '../../src/common/error-data.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import type { SeenTests } from '../protocol.ts';
import { interceptSnapshots } from '../vitest-internals/snapshot-state.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import { marksOf } from './declared-tests.ts';
import { FlowFile, testsOf } from './flow-file.ts';
import { runFlowHere } from './flow-test.ts';
import { arrange } from './order.ts';
import { matchInTrial } from './snapshots.ts';
import { thread } from './thread.ts';
import { TrialTests } from './trial-tests.ts';

/** A flow file that is evaluated for one trial of one flow, unseen by Vitest. It reports in its test's `meta.trial`. */
export class TrialFile extends FlowFile {
  protected readonly labels: string[] = [`trial ${thread().trial}`];
  readonly #tests = new TrialTests(thread().trialTests!);
  #seen: SeenTests = { ran: {}, count: 0 };

  protected override standInForNext(): boolean {
    return this.#tests.standInForNext();
  }

  override async declared(file: RunnerTestFile): Promise<void> {
    this.#tests.select(file);
  }

  override collected(file: RunnerTestFile): void {
    const tests = testsOf(file);
    // Retries are for the flow as a whole, which its visible test stands for.
    for (const test of tests) Object.assign(test, { retry: 0, repeats: 0 });
    for (const task of file.tasks) arrange(task, () => 'here');
    const ran = tests.filter(({ mode }) => mode === 'run').map(test => [test.id, marksOf(test, this.flowOf)] as const);
    this.#seen = { ran: Object.fromEntries(ran), count: this.#tests.countOf(tests) };
    super.collected(file);
  }

  async savesSnapshots(): Promise<boolean> {
    return false;
  }

  protected *runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void> {
    const halt = yield* wait(attempt.untimed(() => thread().host.async('findHalt', { loginKey: plan.loginKey })));
    if (halt) throw fromErrorData(halt);
    // With more tests, the earlier ones rebuild the conversation that the last one continues.
    plan.hasOwnAgent = Object.keys(this.#seen.ran).length === 1;
    yield* runFlowHere(flow, attempt, this, this.agents);
  }

  protected watchSnapshots(): void {
    interceptSnapshots(snapshot => matchInTrial(snapshot, this.currentTest()));
  }

  protected report(attempt: Attempt, record: TrialRecord | undefined): void {
    if (record) Object.assign(attempt.task.meta, { trial: { ...attempt.resultWith(record), seen: this.#seen } });
  }
}
