import type { RunnerTestFile } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { fromErrorData } from '../../src/shared/error-data.ts';
import type { TrialRecord } from '../../src/shared/report.ts';
import type { TrialResult } from '../protocol.ts';
import { interceptSnapshots } from '../vitest-internals/snapshot-state.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import { FlowFile, testsOf } from './flow-file.ts';
import { runFlowHere } from './flow-test.ts';
import { matchInTrial } from './snapshots.ts';
import { thread } from './thread.ts';

/** A flow file that is evaluated for one trial of one flow, unseen by Vitest. It reports in its test's `meta.trial`. */
export class TrialFile extends FlowFile {
  protected readonly labels: string[] = [`trial ${thread().trial}`];

  override collected(file: RunnerTestFile): void {
    // Retries are for the flow as a whole, which its visible test stands for.
    for (const test of testsOf(file)) Object.assign(test, { retry: 0, repeats: 0 });
    super.collected(file);
  }

  async savesSnapshots(): Promise<boolean> {
    return false;
  }

  protected *runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void> {
    const halt = yield* wait(thread().host.async('findHalt', { loginKey: plan.loginKey }));
    if (halt) throw fromErrorData(halt);
    plan.hasOwnAgent = true;
    yield* runFlowHere(flow, attempt, this, this.agents);
  }

  protected watchSnapshots(): void {
    interceptSnapshots(snapshot => matchInTrial(snapshot, this.currentTest()));
  }

  protected report({ task, snapshots }: Attempt, record: TrialRecord | undefined): void {
    if (record) Object.assign(task.meta, { trial: { record, snapshots } satisfies Omit<TrialResult, 'errors'> });
  }
}
