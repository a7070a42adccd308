import { describe, expect, test } from 'vitest';
import { simulate } from './simulate.ts';

const MEASURED = { score: 0.7, tokens: 1000 };
// With no rise allowed, the test of costs has no margin to hide a false alarm in.
const NO_RISE = { tokens: 0 };

describe('with nothing changed, at most 5% of runs are not green', { timeout: 120_000 }, () => {
  const suites = [1, 20, 200].flatMap(flows => [0.6, 0.8, 0.95].map(rate => ({ flows, rate })));

  test.each(suites)("$flows flows at $rate, with 'auto', scores and costs", ({ flows, rate }) => {
    const runs = { 1: 1500, 20: 200, 200: 40 }[flows];
    const { notGreen } = simulate({ flows, before: { rate, ...MEASURED }, maxIncrease: NO_RISE, runs });
    expect(notGreen).toBeLessThanOrEqual(0.05);
  });

  test.each(suites)('$flows flows at $rate, from one trial each against a baseline of 20', ({ flows, rate }) => {
    const runs = { 1: 3000, 20: 400, 200: 100 }[flows];
    expect(simulate({ flows, before: { rate }, trials: 1, baselineTrials: 20, runs }).notGreen).toBeLessThanOrEqual(
      0.05,
    );
  });
});

describe("20 flows with 'auto' and a baseline of 40 trials", { timeout: 120_000 }, () => {
  const suite = { flows: 20, before: { rate: 0.95 }, runs: 500 };
  const halved = { ...suite, changed: 1, after: { rate: 0.5 } };

  test('take at most 6 trials a flow when nothing changed', () => {
    expect(simulate(suite).trialsPerFlow).toBeLessThanOrEqual(6);
  });

  test("catch one flow's fall from 0.95 to 0.5 in 85% of runs, more often than 4 times as many fixed trials", () => {
    const fixed = Math.ceil(4 * simulate(suite).trialsPerFlow);
    const { failed } = simulate(halved);
    expect(failed).toBeGreaterThanOrEqual(0.85);
    expect(simulate({ ...halved, trials: fixed, maxTrials: fixed }).failed).toBeLessThan(failed);
  });

  test.each([
    ['one flow from 0.8 to 0', 0.99, { changed: 1, before: { rate: 0.8 }, after: { rate: 0 } }],
    ['all flows from 0.9 to 0.6', 0.95, { changed: 20, before: { rate: 0.9 }, after: { rate: 0.6 } }],
  ])('catch a fall of %s in %d of runs', (_, share, fall) => {
    expect(simulate({ flows: 20, runs: 200, ...fall }).failed).toBeGreaterThanOrEqual(share);
  });

  test.each([
    ["one flow's score from 0.7 to 0.5", { changed: 1, after: { score: 0.5 } }],
    ['every score from 0.7 to 0.65', { changed: 20, after: { score: 0.65 } }],
    ["one flow's tokens to ten times as many", { changed: 1, after: { tokens: 10_000 } }],
  ])('catch a change of %s in 0.85 of runs', (_, change) => {
    const measured = { flows: 20, before: { rate: 0.95, ...MEASURED }, maxIncrease: { tokens: 0.2 }, runs: 60 };
    expect(simulate({ ...measured, ...change }).failed).toBeGreaterThanOrEqual(0.85);
  });
});
