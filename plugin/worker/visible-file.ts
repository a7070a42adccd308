import type { RunnerTestFile } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { fromErrorData } from '../../src/shared/error-data.ts';
import type { FlowRecord, Outcome, TrialRecord } from '../../src/shared/report.ts';
import { createMasker } from '../../src/shared/secrets/index.ts';
import { passTest } from '../vitest-internals/results.ts';
import { dropSnapshotsOf, interceptSnapshots, keepSnapshotsOf } from '../vitest-internals/snapshot-state.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import { cleanError } from './failure.ts';
import { FlowFile } from './flow-file.ts';
import { runFlowHere } from './flow-test.ts';
import { runsIn } from './pinning.ts';
import { matchInCell } from './snapshots.ts';
import { thread } from './thread.ts';
import { concludeTrials } from './trial-verdict.ts';

/** A flow file as Vitest sees it. A flow with trials doesn't run here: its test gives their verdict. */
export class VisibleFile extends FlowFile {
  protected readonly labels: string[] = [];

  savesSnapshots(file: RunnerTestFile): Promise<boolean> {
    return this.replay.end(file);
  }

  protected *runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void> {
    const { host } = thread();
    const { planned, pass, loginKey, settings } = plan;
    const { id: testId, file } = attempt.task;
    const { filepath } = file;
    const watch = [settings.script, settings.workspace].filter(path => typeof path === 'string');
    // A test that only waits for its trials takes no slot, or it could starve them.
    const request = { cell: this.cell, file: file.name, name: attempt.name, filepath, loginKey, watch };
    const { halt, gated } = yield* wait(host.async('beginFlow', { ...request, needsSlot: planned === 1 }));
    attempt.signal.throwIfAborted();
    const required = (plan.required = pass ?? (gated ? 0 : planned));
    // With nothing required, the verdict would be settled after one trial, and nothing measured.
    const stopEarly = (plan.stopEarly = settings.stopEarly === true && required > 0 && planned > 1);
    if (halt) throw fromErrorData(halt);
    if (planned === 1) return yield* runFlowHere(flow, attempt, this, this.agents);

    const replay = this.replay.planTrials(attempt, settings, { planned, stopEarly });
    const trials = { filepath, testId, planned, required, stopEarly, replay };
    const results = yield* wait(host.async('runTrials', trials, { signal: attempt.signal }));
    concludeTrials(attempt, trials, results);
  }

  protected watchSnapshots(): void {
    const selected = thread().suite.cells.filter(cell => cell.selected);
    if (selected.length < 2) return;
    // The first cell in which any of the file's flows runs is the one that writes the snapshots that all cells share.
    const writer = selected.find(cell => this.flows.length === 0 || this.flows.some(flow => runsIn(flow, cell)));
    interceptSnapshots(snapshot =>
      matchInCell(snapshot, this.currentTest(), (writer?.name ?? this.cell) === this.cell, note =>
        this.replay.dryRun.ifItCounts(() => thread().host.notify('noteSnapshot', note)),
      ),
    );
  }

  protected report(attempt: Attempt, record: TrialRecord | undefined): void {
    const { trials, plan, task } = attempt;
    if (trials) {
      // What a trial's thread reported by itself, such as an unhandled rejection, is not masked yet.
      for (const { error } of trials.trials) {
        if (error) cleanError(error, createMasker(process.env, ...attempt.secretEnvs));
      }
      const hookFailed = trials.outcome === 'passed' && attempt.errors.length > 0;
      return publish(attempt, hookFailed ? 'failed' : trials.outcome, trials.trials);
    }
    if (!record) return;
    // A hook is the user's code, and no bad luck of the agent's.
    if (attempt.hasLateErrors) record.fatal = true;
    if (record.outcome !== 'failed' || plan?.required !== 0 || record.fatal) {
      return publish(attempt, record.outcome, [record]);
    }
    // A flow that only measures, or that the baseline gates, passes as a test whatever its one trial did.
    passTest(task);
    dropSnapshotsOf(task.id);
    keepSnapshotsOf(attempt.name);
    publish(attempt, 'passed', [record]);
  }
}

function publish({ task, cell, plan, earlierTries }: Attempt, outcome: Outcome, trials: TrialRecord[]): void {
  const meta = task.meta as { flow?: FlowRecord };
  // One failed repeat fails the test, so a later one that passes must not take its place.
  if (task.result!.repeatCount && !task.retry && meta.flow && meta.flow.outcome !== 'passed') return;
  // A plain test has no trials to give, so a baseline can't gate it.
  const { planned, pass, stopEarly } = plan ?? { planned: 1, pass: 1, stopEarly: false };
  meta.flow = { cell, planned, pass, outcome, trials };
  if (stopEarly) meta.flow.stopEarly = true;
  if (earlierTries > 0) meta.flow.retries = earlierTries;
}
