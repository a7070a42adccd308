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

/** pass^k for k = 1 to `counted`: the unbiased estimate of the chance that all of k trials pass. */
export function passHatK({ passed, counted }: Counts): number[] {
  let chance = 1;
  return Array.from({ length: counted }, (_, drawn) => (chance *= Math.max(0, passed - drawn) / (counted - drawn)));
}

/** pass@k for k = 1 to `counted`: the unbiased estimate of the chance that at least one of k trials passes. */
export function passAtK({ passed, counted }: Counts): number[] {
  return passHatK({ passed: counted - passed, counted }).map(allFail => 1 - allFail);
}
