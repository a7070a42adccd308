// Keeps a run's records within a size, whatever the agents wrote. The logs keep everything.
import type { TrialRecord } from '../../common/report.ts';
import { trialToShow } from './failure.ts';
import type { FlowResult } from './model.ts';

/** For the trials of a whole run, as JSON. */
const RUN_BYTES = 23_000_000;
/** For the trials of one flow, which its thread holds until the file ends. */
const FLOW_BYTES = 3_000_000;

/** The lengths that texts are cut to, tried in turn. A list keeps a tenth as many items. */
const TEXT_LIMITS = [200_000, 64_000, 24_000, 10_000, 4000, 1500, 500];
/** How the room is shared: the trial that a flow opens at, other trials that did not pass, and passes. */
const WEIGHTS = { shown: 100, notPassed: 10, passed: 1 };
const CUT_MARK = /\n\[Cut\. The step's log has all (\d+) characters\.\]$/;
const GAP = '\n[…]\n';

type Trials = Pick<FlowResult, 'trials'>;

/** With `<` escaped, so that it can't end the page's script element. */
export function toJson(value: unknown): string {
  return JSON.stringify(value).replaceAll('<', '\\u003c');
}

function sizeOf(value: unknown): number {
  return Buffer.byteLength(toJson(value));
}

/** Cuts a new trial's texts so that a flow of `planned` such trials can be passed between threads. */
export function fitTrial(trial: TrialRecord, planned: number): void {
  const share = (trial.outcome === 'passed' ? FLOW_BYTES / 3 : RUN_BYTES / 2) / Math.max(2, planned);
  cutTrial(trial, Math.min(share, FLOW_BYTES));
}

/** Cuts the trials of one flow together, once all have ended. */
export function fitFlow(flow: Trials): void {
  fitTexts([flow], FLOW_BYTES);
}

/** The trials of a run that is under way, which Vitest holds until its end. */
export class TrialsInMemory {
  readonly #flows: Trials[] = [];
  #size = 0;
  #limit = 1.5 * RUN_BYTES;

  add(flow: Trials): void {
    this.#flows.push(flow);
    for (const trial of flow.trials) this.#size += sizeOf(trial);
    if (this.#size <= this.#limit) return;
    this.#size = fitTexts(this.#flows, RUN_BYTES);
    // Steps alone may outgrow the room, and cutting again after every flow would then gain nothing.
    this.#limit = 1.5 * Math.max(this.#size, RUN_BYTES);
  }
}

/** Cuts the trials' texts, in place, until all of them fit in `bytes`. Every step stays. Gives the new size. */
function fitTexts(flows: readonly Trials[], bytes: number): number {
  return shareOut(flows, bytes).reduce(
    (total, { trial, size, share }) => total + (size > share ? cutTrial(trial, share) : size),
    0,
  );
}

/** The same for a finished report, whose figures no longer need the steps. Where cutting is not enough, steps go too. */
export function fitReport(flows: readonly FlowResult[], bytes = RUN_BYTES): void {
  for (const flow of flows) flow.errors = cutToFit(flow.errors, bytes / 4 / flows.length);
  if (fitTexts(flows, bytes) <= bytes) return;
  for (const { trial, size, share } of shareOut(flows, bytes)) {
    if (size <= share) continue;
    // A trial's last steps are those that explain its outcome.
    let room = share;
    const kept = trial.steps.slice(trial.steps.findLastIndex(step => (room -= sizeOf(step)) < 0) + 1);
    Object.assign(trial, { cut: true, stepsLeftOut: trial.steps.length - kept.length, steps: kept });
  }
}

/** Shares `bytes` by weight. What a small trial doesn't need goes to the larger ones. */
function shareOut(flows: readonly Trials[], bytes: number): { trial: TrialRecord; size: number; share: number }[] {
  const claims = flows.flatMap(flow => {
    const shown = flow.trials[trialToShow(flow)];
    return flow.trials.map(trial => {
      const weight = WEIGHTS[trial.outcome === 'passed' ? 'passed' : trial === shown ? 'shown' : 'notPassed'];
      return { trial, size: sizeOf(trial), weight };
    });
  });
  let weightLeft = claims.reduce((sum, { weight }) => sum + weight, 0);
  return claims
    .sort((a, b) => a.size / a.weight - b.size / b.weight)
    .map(({ trial, size, weight }) => {
      const share = (bytes * weight) / weightLeft;
      bytes -= Math.min(size, share);
      weightLeft -= weight;
      return { trial, size, share };
    });
}

function cutTrial(trial: TrialRecord, bytes: number): number {
  let size: number | undefined;
  let longest = Infinity;
  for (const limit of TEXT_LIMITS) {
    if (limit >= longest) continue;
    const cutter = new Cutter(limit);
    const parts = { steps: trial.steps.map(step => cutter.cut(step)), error: cutter.cut(trial.error) };
    if (cutter.hasCut) Object.assign(trial, parts, { cut: true });
    longest = cutter.longest;
    // No character takes less than a byte, and counting them is much quicker than writing JSON.
    size = cutter.characters > bytes ? undefined : sizeOf(trial);
    if (size !== undefined && size <= bytes) break;
  }
  // A slice keeps the whole of its string in memory, and a clone does not.
  if (trial.cut) Object.assign(trial, structuredClone({ steps: trial.steps, error: trial.error }));
  return size ?? sizeOf(trial);
}

function cutToFit<Value>(value: Value, bytes: number): Value {
  for (const limit of TEXT_LIMITS) {
    if (sizeOf(value) <= bytes) break;
    value = new Cutter(limit).cut(value);
  }
  return value;
}

/** Copies JSON data with its texts and lists cut. */
class Cutter {
  hasCut = false;
  characters = 0;
  /** A limit of this or more would have cut nothing. */
  longest = 0;
  readonly #limit: number;

  constructor(limit: number) {
    this.#limit = limit;
  }

  cut<Value>(value: Value): Value {
    if (typeof value === 'string') return this.#cutText(value) as Value;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return this.#cutList(value).map((item: unknown) => this.cut(item)) as Value;
    return Object.fromEntries(
      this.#cutList(Object.entries(value)).map(([key, item]) => [key, this.cut(item)]),
    ) as Value;
  }

  #cutList<Item>(items: Item[]): Item[] {
    this.longest = Math.max(this.longest, items.length * 10);
    if (items.length <= this.#limit / 10) return items;
    this.hasCut = true;
    return items.slice(0, this.#limit / 10);
  }

  /** Keeps both ends, since a program's output says most at its end. */
  #cutText(marked: string): string {
    this.characters += Math.min(marked.length, this.#limit);
    this.longest = Math.max(this.longest, marked.length);
    if (marked.length <= this.#limit) return marked;
    const [mark = '', length = marked.length] = CUT_MARK.exec(marked.slice(-80)) ?? [];
    const text = marked.slice(0, marked.length - mark.length);
    if (text.length <= this.#limit) return marked;
    this.hasCut = true;
    const half = this.#limit / 2;
    const ends = text.slice(0, half) + GAP + text.slice(GAP.length - half);
    return `${ends.toWellFormed()}\n[Cut. The step's log has all ${length} characters.]`;
  }
}
