import { sum } from './numbers.ts';
import type { Counts } from './rate.ts';

/** One flow, measured twice: before and after, or in two cells. */
export type Pair = readonly [first: Counts, second: Counts];

/** The chance of each whole number from `min` upwards. */
export interface Distribution {
  min: number;
  chances: number[];
}

// Dropping tails this thin keeps a distribution's width near the square root of the number of trials.
const NEGLIGIBLE = 1e-30;

/**
 * The exact conditional test of stratified 2 x 2 tables, which is the exact form of the Cochran-Mantel-Haenszel test.
 * For one pair it is Fisher's exact test, and for pairs of single trials McNemar's exact test.
 *
 * `lower` is the one-sided p-value for "the second passes less often than the first", and `higher` for the opposite.
 */
export function exactTest(pairs: readonly Pair[]): { lower: number; higher: number; twoSided: number } {
  const { lower, higher } = tails(pairs.map(passesByChance), sum(pairs.map(([, second]) => second.passed)));
  return { lower, higher, twoSided: Math.min(1, 2 * lower, 2 * higher) };
}

/** The chances that the sum of independent counts is at most, and at least, `observed`. */
export function tails(counts: readonly Distribution[], observed: number): { lower: number; higher: number } {
  const { min, chances } = counts.reduce(convolve, { min: 0, chances: [1] });
  return {
    lower: Math.min(1, sum(chances.filter((_, index) => min + index <= observed))),
    higher: Math.min(1, sum(chances.filter((_, index) => min + index >= observed))),
  };
}

/** Holm's adjustment, after which the chance of any false finding among the p-values is at most the level used. */
export function holm(pValues: readonly number[]): number[] {
  const adjusted = [...pValues];
  let floor = 0;
  const ascending = [...pValues.entries()].sort(([, a], [, b]) => a - b);
  for (const [rank, [index, pValue]] of ascending.entries()) {
    floor = Math.max(floor, Math.min(1, pValue * (pValues.length - rank)));
    adjusted[index] = floor;
  }
  return adjusted;
}

/** The hypergeometric distribution: how many of a pair's passes fall to the second side if the sides don't differ. */
function passesByChance([first, second]: Pair): Distribution {
  const passes = first.passed + second.passed;
  const min = Math.max(0, passes - first.counted);
  const max = Math.min(passes, second.counted);

  // Binomial coefficients overflow past a thousand trials, and their logarithms don't.
  const logWeights = [0];
  let logWeight = 0;
  let peak = 0;
  for (let k = min; k < max; k++) {
    logWeight += Math.log(((passes - k) * (second.counted - k)) / ((k + 1) * (first.counted - passes + k + 1)));
    logWeights.push(logWeight);
    peak = Math.max(peak, logWeight);
  }
  const weights = logWeights.map(log => Math.exp(log - peak));
  const total = sum(weights);
  return { min, chances: weights.map(weight => weight / total) };
}

/** The distribution of the sum of two independent counts. */
function convolve(a: Distribution, b: Distribution): Distribution {
  const chances = Array<number>(a.chances.length + b.chances.length - 1).fill(0);
  for (let i = 0; i < b.chances.length; i++) {
    for (let j = 0; j < a.chances.length; j++) chances[i + j]! += b.chances[i]! * a.chances[j]!;
  }
  const start = chances.findIndex(chance => chance > NEGLIGIBLE);
  const end = chances.findLastIndex(chance => chance > NEGLIGIBLE);
  return { min: a.min + b.min + start, chances: chances.slice(start, end + 1) };
}
