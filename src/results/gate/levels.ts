import type { CostFigure } from '../report/model.ts';
import type { Baseline } from './baseline.ts';

/** By how much of the baseline's mean a cost may rise: 0.2 allows a fifth more. */
export type MaxIncrease = Partial<Record<CostFigure, number>>;

export interface GateOptions {
  maxIncrease?: MaxIncrease;
  /** The run decides a merge, so a script may not stand in for a live model. */
  ci?: boolean;
}

/** The significance level of one flow's test, and of the test of all flows together. */
export interface Level {
  flow: number;
  suite: number;
}

/** The share of runs that may fail by chance when nothing has changed. */
const FALSE_ALARM_RATE = 0.05;

/** Pass rates get this many times what scores or costs get. */
const RATE_WEIGHT = 3;

/**
 * By Bonferroni's inequality, the chance of any false alarm is at most the sum of the levels of all tests. They depend
 * on the baseline and not on the run, so a flow has the same verdict while it runs, in its shard and in the merge.
 */
export function levelsFor(baseline: Baseline, maxIncrease: MaxIncrease = {}): Record<'rate' | 'score' | 'cost', Level> {
  const { size, scoreCount } = baseline;
  const limits = Object.values(maxIncrease).filter(limit => limit !== undefined).length;
  const unit = FALSE_ALARM_RATE / (RATE_WEIGHT + Math.sign(scoreCount) + Math.sign(limits));
  const split = (share: number, tests: number): Level => {
    const suite = size > 1 ? share / 3 : 0;
    return { flow: (share - suite) / tests, suite };
  };
  return {
    rate: split(unit * RATE_WEIGHT, size),
    score: split(unit, scoreCount),
    cost: split(unit / limits, size),
  };
}
