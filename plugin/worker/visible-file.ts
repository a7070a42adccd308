import { dirname } from 'node:path';
import type { RunnerTestCase, RunnerTestFile } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { fromErrorData } from '../../src/common/error-data.ts';
import type { FlowRecord, TrialRecord } from '../../src/common/report.ts';
import { inputsOf } from '../inputs/inputs.ts';
import { passTest } from '../vitest-internals/results.ts';
import { interceptSnapshots } from '../vitest-internals/snapshot-state.ts';
import { isRepeat } from '../vitest-internals/tasks.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import { DeclaredTests } from './declared-tests.ts';
import { failedBeforeAnyStep } from './faults.ts';
import { FlowFile, testsOf } from './flow-file.ts';
import { runFlowHere } from './flow-test.ts';
import { TrialClient } from './trial-client.ts';
import { arrange } from './order.ts';
import { runsIn } from './pinning.ts';
import { matchInVisibleTest, settleSnapshots } from './snapshots.ts';
import { thread } from './thread.ts';

/** A flow file as Vitest sees it. A flow with trials, or a concurrent one, doesn't run here: its test gives their verdict. */
export class VisibleFile extends FlowFile {
  protected readonly labels: string[] = [];
  readonly #trials = new TrialClient(this.replay, this.defaults);

  override async declared(file: RunnerTestFile): Promise<void> {
    const plans = new Map(testsOf(file).map(test => [test, this.planAhead(test)]));
    if (thread().suite.tracksInputs) {
      const inputs = [...plans.values()].flatMap(plan =>
        inputsOf(plan?.settings ?? this.defaults, dirname(file.filepath), this.root),
      );
      await thread().host.async('declareInputs', { cell: this.cell, filepath: file.filepath, inputs });
    }
    const isSkipped = (test: RunnerTestCase): boolean =>
      this.flowOf.has(test) && !runsIn(this.flowOf.get(test)!, this.setup);
    for (const task of file.tasks) {
      arrange(task, test => {
        if (!this.flowOf.has(test)) return 'plain test';
        return isSkipped(test) ? 'skipped' : plans.get(test)?.runsElsewhere ? 'elsewhere' : 'here';
      });
    }
    const running = [...plans].filter(([test]) => test.mode === 'run' && !isSkipped(test));
    this.#trials.declared(
      new DeclaredTests([...plans.keys()], this.flowOf),
      running.map(([test, plan]) => ({ test, cell: this.cell, plan })),
    );
  }

  override runTest(test: RunnerTestCase, body: () => unknown): unknown {
    if (!thread().suite.resumes || this.flowOf.has(test) || test.fails) return super.runTest(test, body);
    return super.runTest(test, async () => {
      const attempt = this.currentTest()!;
      await this.#trials.loadKept(attempt);
      return attempt.kept[0] ? this.#trials.run(attempt) : body();
    });
  }

  override testEnded({ result, meta }: RunnerTestCase): void {
    if (result?.state !== 'fail' || (meta as { flow?: FlowRecord }).flow?.outcome === 'inconclusive') return;
    this.replay.dryRun.ifItCounts(() => thread().host.notify('noteFailure', {}));
  }

  savesSnapshots(file: RunnerTestFile): Promise<boolean> {
    return this.replay.end(file);
  }

  protected *runFlow(flow: FlowDefinition, attempt: Attempt, plan: FlowPlan): Task<void> {
    const { host, suite } = thread();
    const { loginKey, settings, pass } = plan;
    if (suite.resumes) yield* wait(this.#trials.loadKept(attempt));
    const runsHere = !plan.runsElsewhere && !attempt.kept[0];
    const id = { cell: this.cell, file: attempt.task.file.name, name: attempt.name };
    // A test that only waits for its trials takes no slot, or it could starve them.
    const request = { ...id, loginKey, needsSlot: runsHere, auto: plan.auto, maxTrials: settings.maxTrials };
    const {
      halt,
      gated,
      planned = plan.planned,
      maxTrials,
    } = yield* wait(attempt.untimed(() => host.async('beginFlow', request)));
    attempt.signal.throwIfAborted();
    const required = pass ?? (gated ? 0 : planned);
    // With nothing required, the verdict would be settled after one trial, and nothing measured.
    Object.assign(plan, { planned, required, stopEarly: settings.stopEarly === true && required > 0 && planned > 1 });
    // A conversation that is continued by its id can't be had a second time.
    if (gated && settings.runId === undefined && settings.sessionId === undefined)
      plan.maxTrials = Math.max(maxTrials, planned);
    if (halt && attempt.kept.length === 0) throw fromErrorData(halt);
    yield* runsHere ? runFlowHere(flow, attempt, this, this.agents) : wait(this.#trials.run(attempt));
  }

  protected watchSnapshots(): void {
    interceptSnapshots(snapshot => {
      const selected = thread().suite.cells.filter(cell => cell.selected);
      // The first cell in which any of the file's flows runs is the one that writes the snapshots that all cells share.
      const writer = selected.find(cell => this.flows.length === 0 || this.flows.some(flow => runsIn(flow, cell)));
      return matchInVisibleTest(snapshot, this.currentTest(), {
        isShared: selected.length > 1,
        isWriter: (writer?.name ?? this.cell) === this.cell,
        note: note => this.replay.dryRun.ifItCounts(() => thread().host.notify('noteSnapshot', note)),
      });
    });
  }

  protected async report(attempt: Attempt, record: TrialRecord | undefined): Promise<void> {
    if (record) await this.#endFirstTrial(attempt, record);
    settleSnapshots(attempt);
    publish(attempt);
  }

  async #endFirstTrial(attempt: Attempt, record: TrialRecord): Promise<void> {
    const { plan, task } = attempt;
    if (failedBeforeAnyStep(record)) record.fatal = true;
    const result = { ...attempt.resultWith(record), errors: attempt.errors };
    this.#trials.save(attempt, result);
    // A flow that only measures, or that the baseline gates, passes as a test whatever its one trial did.
    const isForgiven = record.outcome === 'failed' && plan?.required === 0 && !record.fatal;
    attempt.trials = { outcome: isForgiven ? 'passed' : record.outcome, trials: [record] };
    attempt.keepsSnapshots = isForgiven;
    if (isForgiven) passTest(task);
    if (plan?.maxTrials && task.result!.state === 'pass') await this.#trials.addOnDemand(attempt, result);
  }
}

function publish({ task, cell, plan, earlierTries, trials, errors }: Attempt): void {
  const meta = task.meta as { flow?: FlowRecord };
  // One failed repeat fails the test, so a later one that passes must not take its place.
  if (!trials || (isRepeat(task) && meta.flow && meta.flow.outcome !== 'passed')) return;
  // A plain test has no trials to give, so a baseline can't gate it.
  const { planned = 1, pass, stopEarly, maxTrials, auto } = plan ?? ({ pass: 1 } as Partial<FlowPlan>);
  // After its trials have passed, a hook or a snapshot may still fail the test.
  const outcome = trials.outcome === 'passed' && errors.length > 0 ? 'failed' : trials.outcome;
  meta.flow = { cell, planned, pass, outcome, trials: trials.trials };
  if (stopEarly) meta.flow.stopEarly = true;
  if (maxTrials) meta.flow.maxTrials = maxTrials;
  if (auto) meta.flow.auto = true;
  if (earlierTries > 0) meta.flow.retries = earlierTries;
}
