// How many trials a flow starts with under a baseline, and whether it needs more.
import { isBroken } from '../report/failure.ts';
import type { FlowId } from '../report/identity.ts';
import { isCounted } from '../report/samples.ts';
import type { FlowTrials } from '../report/summarize.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { compareFlow, isComparable } from './compare.ts';
import { worstState } from './finding.ts';
import type { MaxIncrease } from './levels.ts';
import { trialsToSeeHalving } from './pass-rate.ts';

export const DEFAULT_MAX_TRIALS = 60;

/** After this many inconclusive trials in a row, the next would meet the same outage. */
const OUTAGE_LENGTH = 3;

export interface Demand {
  /** How many trials to add now. They may run side by side. */
  more: number;
  /** The figures that call for them, such as `2/4 against 38/40`. */
  why?: string;
  /** The gate will fail this flow, so the run is red. */
  worse: boolean;
}

/** The number that `trials: 'auto'` stands for. A flow that the baseline lacks runs once. */
export function startingTrials(entry: BaselineEntry | undefined, maxTrials: number): number {
  return entry ? trialsToSeeHalving(entry, maxTrials) : 1;
}

/** Ask only when every trial that has started has ended: quick trials are no fair sample of all. */
export function nextTrials(flow: FlowId & FlowTrials, baseline: Baseline, maxIncrease?: MaxIncrease): Demand {
  const { trials } = flow;
  const entry = baseline.get(flow);
  if (!entry || flow.pass === 0 || !isComparable(trials, entry)) return { more: 0, worse: false };
  if (isBroken(flow)) return { more: 0, worse: true };
  // The gate counts flows of one name together, so none of them can be decided alone.
  if (entry.sharedName) return { more: 0, worse: false };

  const { findings } = compareFlow(flow, entry, baseline, maxIncrease);
  const state = worstState(findings);
  if (state !== 'doubtful' || !trials.slice(-OUTAGE_LENGTH).some(isCounted))
    return { more: 0, worse: state === 'worse' };
  const doubts = findings.filter(finding => finding.state === 'doubtful');
  const why = doubts.map(doubt => doubt.figures).join('; ');
  return { more: Math.min(...doubts.map(doubt => doubt.more!)), why, worse: false };
}
