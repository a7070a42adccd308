import { logChoose } from './numbers.ts';

/** How many trials passed, of those that count. */
export interface Counts {
  passed: number;
  counted: number;
}

/** The 97.5th percentile of the standard normal distribution. */
const Z_95 = 1.959963984540054;

export function sumCounts(all: readonly Counts[]): Counts {
  return {
    passed: all.reduce((sum, counts) => sum + counts.passed, 0),
    counted: all.reduce((sum, counts) => sum + counts.counted, 0),
  };
}

/** The 95% Wilson score interval, without continuity correction. It needs at least one counted trial. */
export function wilsonInterval({ passed, counted }: Counts): { low: number; high: number } {
  const zSquared = Z_95 ** 2;
  const centre = (passed + zSquared / 2) / (counted + zSquared);
  const margin = (Z_95 * Math.sqrt((passed * (counted - passed)) / counted + zSquared / 4)) / (counted + zSquared);
  return { low: passed === 0 ? 0 : centre - margin, high: passed === counted ? 1 : centre + margin };
}

/**
 * Robbins' 95% confidence sequence, with a uniform mixture. It covers the true rate after every trial at once, so it
 * holds however the results decided when to stop.
 */
export function anytimeInterval({ passed, counted }: Counts): { low: number; high: number } {
  const threshold = Math.log(0.05 / (counted + 1)) - logChoose(counted, passed);
  const lowerEnd = (successes: number): number => {
    let [outside, inside] = [0, successes / counted];
    while (inside - outside > 1e-9) {
      const rate = (outside + inside) / 2;
      if (successes * Math.log(rate) + (counted - successes) * Math.log1p(-rate) < threshold) outside = rate;
      else inside = rate;
    }
    return outside;
  };
  return { low: lowerEnd(passed), high: 1 - lowerEnd(counted - passed) };
}

/** pass^k for k = 1 to `counted`: the unbiased estimate of the chance that all of k trials pass. */
export function passHatK({ passed, counted }: Counts): number[] {
  let chance = 1;
  return Array.from({ length: counted }, (_, drawn) => (chance *= Math.max(0, passed - drawn) / (counted - drawn)));
}

/** pass@k for k = 1 to `counted`: the unbiased estimate of the chance that at least one of k trials passes. */
export function passAtK({ passed, counted }: Counts): number[] {
  return passHatK({ passed: counted - passed, counted }).map(allFail => 1 - allFail);
}
