// Whether a flow passes less often than in the baseline, and how many trials it takes to tell.
import { formatCounts } from '../report/phrases.ts';
import { logChoose } from '../stats/numbers.ts';
import type { Counts } from '../stats/rate.ts';
import { fisher, type Looks, ROUNDING, sequentialPValue } from '../stats/sequential.ts';
import type { Finding } from './finding.ts';

/** One flow in the baseline and in this run. */
export interface RateSample {
  before: Counts;
  now: Counts;
  /** Trials that were inconclusive, or planned and never run. */
  unknown: number;
}

/** `'auto'` starts no flow of the baseline with fewer trials. */
export const MIN_AUTO_TRIALS = 4;

/** How often a halved pass rate may slip through the starting trials, and again through the added ones. */
const MISS_RATE = 0.07;

/** A p-value that is worth more trials, whatever the size of the drop. */
const SUSPICIOUS = 0.05;

export function testRate(sample: RateSample, looks: Looks, level: number): Finding {
  const { before, now, unknown } = sample;
  const isWorse = (counts: Counts): boolean => sequentialPValue(before, counts, looks, level) <= level * ROUNDING;
  const result = {
    figures: `${formatCounts(now)} against ${formatCounts(before)}${unknown > 0 ? `, and ${unknown} not counted` : ''}`,
    pValue: sequentialPValue(before, now, looks, level),
  };
  if (isWorse(assume(sample, 'pass'))) return { ...result, state: 'worse' };

  const room = looks.last - now.counted - unknown;
  const collapsed = hasCollapsed(sample);
  const atWorst = assume(sample, 'fail');
  const needsMore = (counts: Counts): boolean =>
    room > 0 && pointsToDrop(before, counts) && fisher(before, extend(atWorst, room, 'fail')) <= level * ROUNDING;
  const doubt = (counts: Counts): Finding => ({
    ...result,
    state: 'doubtful',
    more: batchSize(before, counts, room, level),
  });

  if ((collapsed && room > 0) || needsMore(now)) return doubt(now);
  if (collapsed) return { ...result, state: unknown > 0 ? 'unknown' : 'worse' };
  if (unknown > 0 && isWorse(atWorst)) return { ...result, state: 'unknown' };
  // Failures in place of the inconclusive trials would have called for more trials, so these call for them too.
  if (unknown > 0 && now.counted > 0 && needsMore(atWorst)) return doubt(atWorst);
  return { ...result, state: isLower(before, now) ? 'lower' : 'clear' };
}

/** It passed at least half of the baseline's trials, and passes none now. That is never green. */
export function hasCollapsed({ before, now }: Pick<RateSample, 'before' | 'now'>): boolean {
  return now.passed === 0 && now.counted > 0 && 2 * before.passed >= before.counted;
}

/** The fewest trials in which a halved pass rate seldom looks as good as the baseline. */
export function trialsToSeeHalving(before: Counts, maxTrials: number): number {
  const halved = usualRate(before) / 2;
  const fewest = Math.min(MIN_AUTO_TRIALS, maxTrials);
  // Where the baseline is too low or too thin to tell from its half, more trials would buy nothing.
  if (fisher(before, { passed: Math.floor(halved * maxTrials), counted: maxTrials }) > SUSPICIOUS) return fewest;
  let counted = fewest;
  for (; counted < maxTrials; counted++) {
    let missed = 0;
    for (let passed = counted; !isLower(before, { passed, counted }); passed--) {
      missed += Math.exp(logChoose(counted, passed)) * halved ** passed * (1 - halved) ** (counted - passed);
    }
    if (missed <= MISS_RATE) break;
  }
  return counted;
}

/** The run's counts, had its unknown trials all passed or all failed. */
export function assume({ now, unknown }: RateSample, result: 'pass' | 'fail'): Counts {
  return extend(now, unknown, result);
}

export function isLower(before: Counts, now: Counts): boolean {
  return now.passed * before.counted < before.passed * now.counted;
}

/**
 * Wald's sequential probability ratio test of the usual rate against half of it. It only ever stops the trials, and
 * stopping can't raise a false alarm.
 */
function pointsToDrop(before: Counts, now: Counts): boolean {
  if (!isLower(before, now)) return false;
  const usual = usualRate(before);
  const forHalved = (now.counted - now.passed) * Math.log((1 - usual / 2) / (1 - usual)) - now.passed * Math.LN2;
  return forHalved > Math.log(MISS_RATE) || fisher(before, now) <= SUSPICIOUS;
}

/** About the fewest trials that could decide it either way, but enough that a long doubt takes few rounds. */
function batchSize(before: Counts, now: Counts, room: number, level: number): number {
  let more = Math.ceil(now.counted / 4);
  while (
    more < room &&
    pointsToDrop(before, extend(now, more, 'pass')) &&
    fisher(before, extend(now, more, 'fail')) > level / 3
  ) {
    more++;
  }
  return Math.min(more, room);
}

/** Laplace's estimate, which is never 0 or 1. */
function usualRate({ passed, counted }: Counts): number {
  return (passed + 1) / (counted + 2);
}

function extend({ passed, counted }: Counts, trials: number, result: 'pass' | 'fail'): Counts {
  return { passed: passed + (result === 'pass' ? trials : 0), counted: counted + trials };
}
