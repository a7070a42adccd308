import { type Distribution, tails } from './exact.ts';
import { mean, sum } from './numbers.ts';

/** One flow's values of a score or a cost. Neither list is empty. */
export type Samples = readonly [before: readonly number[], now: readonly number[]];

/** Values are rounded to this many steps of their range. That treats both sides alike, so the test stays exact. */
const STEPS = 20;

/** By the number of values on the smaller sides: up to where counting is cheap, and up to where it is done at all. */
const CHEAP = 8;
const COUNTABLE = 400;

/**
 * The permutation test of the mean, with a stratum per pair: the one-sided p-value for "the values are lower now". It
 * assumes nothing about how they are distributed. Where it is not exact it errs upwards, so its level always holds.
 */
export function permutationTest(pairs: readonly Samples[]): number {
  const strata = pairs.map(toSteps);
  const size = sum(pairs.map(([before, now]) => Math.min(before.length, now.length)));
  const shortfall = sum(strata.map(({ expected, observed }) => expected - observed));
  const variance = sum(strata.map(stratum => stratum.variance));
  // A large sum that is within 1.5 standard deviations of its mean is no finding.
  if (shortfall <= 0 || (size > CHEAP && shortfall < 1.5 * Math.sqrt(variance))) return 1;
  if (size > COUNTABLE) return chernoffBound(strata, shortfall, variance);
  const sums = strata.map(stratum => sumsByChance(stratum.pooled, stratum.size));
  return tails(sums, sum(strata.map(stratum => stratum.observed))).lower;
}

interface Stratum {
  pooled: number[];
  /** How many of the values are new, with their sum, and that sum's mean and variance if the sides don't differ. */
  size: number;
  observed: number;
  expected: number;
  variance: number;
}

function toSteps([before, now]: Samples): Stratum {
  const values = [...before, ...now];
  const low = Math.min(...values);
  const step = (Math.max(...values) - low) / STEPS || 1;
  const pooled = values.map(value => Math.round((value - low) / step));
  const centre = mean(pooled);
  const spread = mean(pooled.map(value => (value - centre) ** 2));
  return {
    pooled,
    size: now.length,
    observed: sum(pooled.slice(before.length)),
    expected: centre * now.length,
    variance: (spread * now.length * before.length) / (pooled.length - 1),
  };
}

/** The distribution of the sum of `size` of the `values`, drawn at random. */
function sumsByChance(values: readonly number[], size: number): Distribution {
  if (size > values.length / 2) {
    const { chances } = sumsByChance(values, values.length - size);
    return { min: sum(values) - chances.length + 1, chances: chances.reverse() };
  }
  // `ways[count][total]` is how many sets of `count` of the values so far add up to `total`.
  const ways = Array.from({ length: size + 1 }, (_, count) => new Float64Array(count * STEPS + 1));
  ways[0]![0] = 1;
  // In ascending order, the totals that can have a way are few.
  for (const [index, value] of values.toSorted((a, b) => a - b).entries()) {
    const fewest = Math.max(1, size - (values.length - 1 - index));
    for (let count = Math.min(size, index + 1); count >= fewest; count--) {
      const fewer = ways[count - 1]!;
      const these = ways[count]!;
      for (let total = (count - 1) * value; total >= 0; total--) these[total + value]! += fewer[total]!;
    }
  }
  const counts = [...ways[size]!];
  const all = sum(counts);
  return { min: 0, chances: counts.map(count => count / all) };
}

/** Markov's inequality on the exact moment-generating function, in a time that grows only as fast as the suite. */
function chernoffBound(strata: readonly Stratum[], shortfall: number, variance: number): number {
  // Any tilt gives a true bound. This is the best for a normal sum, capped so that nothing overflows.
  const tilt = Math.min(shortfall / variance, 0.5);
  const logMoments = strata.map(({ pooled, size, expected }) => {
    // What the new side falls short by, the baseline's is above by.
    const drawn = Math.min(size, pooled.length - size);
    const exponent = drawn === size ? -tilt : tilt;
    // `moments[count]` is the mean product of the weights of `count` of the values so far.
    const moments = new Float64Array(drawn + 1).fill(1, 0, 1);
    for (const [index, value] of pooled.entries()) {
      const weight = Math.exp(exponent * (value - expected / size));
      for (let count = Math.min(drawn, index + 1); count > 0; count--) {
        moments[count]! += ((weight * moments[count - 1]! - moments[count]!) * count) / (index + 1);
      }
    }
    return Math.log(moments[drawn]!);
  });
  return Math.min(1, Math.exp(sum(logMoments) - tilt * shortfall));
}
