import type { Outcome } from '../../shared/report.ts';
import { exactTest, type Pair } from '../stats/exact.ts';
import type { Counts } from '../stats/rate.ts';

/** The share of runs that may fail by chance when nothing has changed. */
const FALSE_ALARM_RATE = 0.05;

// A p-value such as 1/20 can equal its level, and must not land on either side of it by rounding.
const ROUNDING = 1 + 1e-9;

/** One flow in the baseline and in this run. */
export interface Sample {
  before: Counts;
  now: Counts;
  /** Planned trials that were inconclusive or never ran. */
  unknown: number;
}

export interface Finding {
  /** Failed means worse than chance explains. Inconclusive means that the unknown trials would have decided it. */
  outcome: Outcome;
  /** Of the counted trials. */
  pValue: number;
}

/** Tests one of `flows` flows for a drop in its pass rate. */
export function testFlow(sample: Sample, flows: number): Finding {
  return test([sample], levelsFor(flows).flow);
}

/** Tests all flows together for a drop. */
export function testSuite(samples: readonly Sample[]): Finding {
  return test(samples, levelsFor(samples.length).suite);
}

/** The fewest trials that show one of `flows` going from always passing, in `baselineTrials` trials, to never. */
export function trialsToNotice(baselineTrials: number, flows: number): number {
  const level = levelsFor(flows).flow * ROUNDING;
  let trials = 0;
  // Fisher's p-value for this table is 1 / C(baselineTrials + trials, trials).
  for (let pValue = 1; pValue > level; pValue *= trials / (baselineTrials + trials)) trials++;
  return trials;
}

/** The same, where the baseline is saved anew with as many trials as each run has. */
export function trialsToNoticeAfresh(flows: number): number {
  let trials = 1;
  while (trialsToNotice(trials, flows) > trials) trials++;
  return trials;
}

/**
 * By Bonferroni's inequality, the chance of any false alarm is at most the sum of the tests' levels: half of
 * `FALSE_ALARM_RATE` for the suite, and half for the flows.
 */
function levelsFor(flows: number): { flow: number; suite: number } {
  // With one flow the two tests are the same test.
  const suite = flows === 1 ? FALSE_ALARM_RATE : FALSE_ALARM_RATE / 2;
  return { flow: suite / flows, suite };
}

function test(samples: readonly Sample[], level: number): Finding {
  const pValue = exactTest(samples.map(({ before, now }) => [before, now])).lower;
  const isComplete = samples.every(sample => sample.unknown === 0);
  const isWorseIf = (unknownTrials: 'pass' | 'fail'): boolean =>
    (isComplete ? pValue : exactTest(samples.map(sample => assume(sample, unknownTrials))).lower) <= level * ROUNDING;

  if (isWorseIf('pass')) return { outcome: 'failed', pValue };
  return { outcome: isWorseIf('fail') ? 'inconclusive' : 'passed', pValue };
}

function assume({ before, now, unknown }: Sample, unknownTrials: 'pass' | 'fail'): Pair {
  return [before, { passed: now.passed + (unknownTrials === 'pass' ? unknown : 0), counted: now.counted + unknown }];
}
