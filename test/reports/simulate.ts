// Plays the gate against made-up agents whose true pass rates are known.
import { testFlow, testSuite } from '../../src/results/gate/regression.ts';

/** A linear congruential generator, of which only the high bits matter here. */
function seeded(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/**
 * The share of runs that the gate fails, each against a baseline of its own.
 * The first `dropped` of `flows` pass at the rate `after`, and the others still at `before`.
 */
export function shareFailed({ flows, dropped = 0, before, after, trials, baselineTrials = 20, runs }) {
  const random = seeded(2024);
  const measure = (rate, counted) => {
    let passed = 0;
    for (let trial = 0; trial < counted; trial++) if (random() < rate) passed++;
    return { passed, counted };
  };

  let failed = 0;
  for (let run = 0; run < runs; run++) {
    const samples = Array.from({ length: flows }, (_, index) => ({
      before: measure(before, baselineTrials),
      now: measure(index < dropped ? after : before, trials),
      unknown: 0,
    }));
    const findings = [testSuite(samples), ...samples.map(sample => testFlow(sample, flows))];
    if (findings.some(({ outcome }) => outcome === 'failed')) failed++;
  }
  return failed / runs;
}
