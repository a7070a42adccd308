import { type Distribution, tails } from './exact.ts';
import { mean, sum } from './numbers.ts';

/** One flow's values of a score or a cost. Neither list is empty. */
export type Samples = readonly [before: readonly number[], now: readonly number[]];

/** Values are rounded to this many steps of their range. That treats both sides alike, so the test stays exact. */
const STEPS = 20;

/**
 * The exact permutation test of the mean, with a stratum per pair: the one-sided p-value for "the values are lower
 * now". It assumes nothing about how they are distributed.
 */
export function permutationTest(pairs: readonly Samples[]): number {
  const strata = pairs.map(toSteps);
  // Counting every arrangement is the costly part. A sum within a standard deviation of its mean is no finding anyway.
  const shortfall = sum(strata.map(({ expected, observed }) => expected - observed));
  if (shortfall <= 0 || (pairs.length > 1 && shortfall ** 2 < sum(strata.map(stratum => stratum.variance)))) return 1;
  const sums = strata.map(({ pooled, size }) => sumsByChance(pooled, size));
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
  const ways = Array.from({ length: size + 1 }, (_, count) =>
    Array<number>(count * STEPS + 1).fill(count === 0 ? 1 : 0),
  );
  for (const value of values) {
    for (let count = size; count > 0; count--) {
      const [fewer, these] = [ways[count - 1]!, ways[count]!];
      for (let total = 0; total < fewer.length; total++) these[total + value]! += fewer[total]!;
    }
  }
  const all = sum(ways[size]!);
  return { min: 0, chances: ways[size]!.map(count => count / all) };
}
