import type { BudgetTracker } from '../../src/engine/budget.ts';
import type { Baseline } from '../../src/results/gate/baseline.ts';
import { type Demand, nextTrials } from '../../src/results/gate/demand.ts';
import { DEFAULT_CELL } from '../../src/results/report/phrases.ts';
import { settle, tallyOf } from '../../src/results/verdict.ts';
import { plural } from '../../src/common/text/format.ts';
import { plainLine } from '../../src/common/text/plain.ts';
import type { Plan } from '../options.ts';
import type { Threads, ThreadUser } from '../pool/threads.ts';
import type { KeptTrials, TrialResult, TrialsOutcome, TrialsRequest } from '../protocol.ts';
import type { Semaphore } from '../semaphore.ts';
import type { SavedTrials } from './saved-trials.ts';

export interface SchedulerServices {
  plan: Plan;
  baseline: Baseline | undefined;
  threads: Threads;
  slots: Semaphore;
  saved: SavedTrials;
  budget: BudgetTracker | undefined;
  /** Something outside the flows has failed the run. */
  hasFailed(): boolean;
  say(message: string): void;
}

/** One flow whose trials are under way. */
interface RunningFlow {
  request: TrialsRequest;
  visible: ThreadUser;
  signal: AbortSignal;
  results: KeptTrials;
}

/** Decides which trials of each flow run: those that it starts with, and those that the gate asks for. */
export class TrialScheduler {
  /** The run has failed, so no further trial could change its verdict. */
  isRed = false;
  readonly #services: SchedulerServices;

  constructor(services: SchedulerServices) {
    this.#services = services;
  }

  /** What the gate makes of a flow's trials so far. */
  demand(flow: TrialsRequest['flow'], results: readonly TrialResult[]): Demand {
    const { baseline, plan } = this.#services;
    if (!baseline || results.some(({ skipped }) => skipped !== undefined)) return { more: 0, worse: false };
    const demand = nextTrials({ ...flow, trials: results.map(({ record }) => record) }, baseline, plan.maxIncrease);
    this.isRed ||= demand.worse && !results.some(({ record }) => record.fatal);
    return demand;
  }

  /** Runs a flow's trials side by side, in batches. `visible` is the worker of the test that waits for them. */
  run(visible: ThreadUser, request: TrialsRequest, signal: AbortSignal): Promise<TrialsOutcome> {
    const flow: RunningFlow = { request, visible, signal, results: [...request.kept] };
    return this.#services.threads.parked(visible, async () => {
      let count = request.flow.planned;
      await this.#runUpTo(flow, count, () => !hasEnough(flow));
      for (;;) {
        const results = endedOf(flow, count);
        // A batch that was cut short is no fair sample for the gate.
        const { maxTrials, pass } = request.flow;
        if (results.length < count) return { results, gate: maxTrials && pass === undefined ? 'undecided' : undefined };
        const { more, why, worse } = this.demand(request.flow, results);
        if (more === 0) return { results, gate: worse ? 'worse' : undefined };
        count += more;
        this.#announce(flow, count, why);
        await this.#runUpTo(flow, count, index => this.#obstacleTo(flow, index) === undefined);
      }
    });
  }

  async #runUpTo(flow: RunningFlow, count: number, mayStart: (index: number) => boolean): Promise<void> {
    const { slots, plan } = this.#services;
    const missing = missingOf(flow, count);
    const hasNext = (): boolean =>
      missing.length > 0 &&
      !flow.signal.aborted &&
      !isHopeless(flow) &&
      mayStart(missing[0]!) &&
      !isPastRecording(flow, missing[0]!);
    const runInTurn = async (): Promise<void> => {
      while (hasNext()) {
        const release = await slots.acquire();
        try {
          if (hasNext()) await this.#runOne(flow, missing.shift()!);
        } finally {
          release();
        }
      }
    };
    await Promise.all(Array.from({ length: Math.min(missing.length, plan.concurrency) }, runInTurn));
  }

  async #runOne({ request, visible, results }: RunningFlow, index: number): Promise<void> {
    const { budget } = this.#services;
    if (budget && index >= request.flow.planned && request.replay.recorded === undefined) budget.hasAddedTrials = true;
    const { runTrial } = await import('./trial.ts');
    const result = await runTrial(this.#services.threads, visible, request, index);
    results[index] = result;
    this.#services.saved.save({ key: request.key, index, result, envs: request.envs });
  }

  /** Why the trial with this index can't be added, if it can't. */
  #obstacleTo(flow: RunningFlow, index: number): string | undefined {
    // Replayed trials cost nothing, and which of them run must not depend on timing.
    if (flow.request.replay.recorded !== undefined) {
      return isPastRecording(flow, index) ? 'its recording holds no more' : undefined;
    }
    if (this.#services.budget?.exceeded) return "the run's budget is spent";
    return this.isRed || this.#services.hasFailed() ? 'the run has already failed' : undefined;
  }

  #announce(flow: RunningFlow, count: number, why: string | undefined): void {
    const missing = missingOf(flow, count);
    if (missing.length === 0 || flow.signal.aborted || flow.request.replay.isDryRun) return;
    const { name, cell, maxTrials } = flow.request.flow;
    const obstacle = this.#obstacleTo(flow, missing[0]!);
    const subject = `"${name}"${cell === DEFAULT_CELL ? '' : ` [${cell}]`} may be worse than its baseline (${why}).`;
    const action = obstacle
      ? `It gets no more trials, since ${obstacle}.`
      : `Adding ${plural(missing.length, 'trial')}, for ${count} of at most ${maxTrials}.`;
    this.#services.say(plainLine(`${subject} ${action}`));
  }
}

function endedOf({ results }: RunningFlow, count: number): TrialResult[] {
  return results.slice(0, count).filter(result => result !== undefined);
}

function missingOf({ results }: RunningFlow, count: number): number[] {
  return [...Array(count).keys()].filter(index => !results[index]);
}

function isHopeless({ results }: RunningFlow): boolean {
  return results.some(result => result && (result.record.fatal || result.skipped !== undefined));
}

function isPastRecording({ request }: RunningFlow, index: number): boolean {
  return index >= (request.replay.recorded ?? Infinity);
}

/** Which trials `stopEarly` lets start is a matter of timing, so a replay runs all that were recorded. */
function hasEnough(flow: RunningFlow): boolean {
  const {
    flow: { planned, stopEarly },
    required,
    replay,
  } = flow.request;
  if (!stopEarly || replay.recorded !== undefined) return false;
  return (
    settle(
      tallyOf(
        endedOf(flow, planned).map(({ record }) => record),
        planned,
        required,
      ),
    ) !== undefined
  );
}
