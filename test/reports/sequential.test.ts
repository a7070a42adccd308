// The statistics of early stopping, against sums over every way in which the trials can turn out.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Baseline } from '../../src/results/gate/baseline.ts';
import { nextTrials } from '../../src/results/gate/demand.ts';
import { summarizeFlow } from '../../src/results/report/summarize.ts';
import { exactTest } from '../../src/results/stats/exact.ts';
import { permutationTest } from '../../src/results/stats/permutation.ts';
import { anytimeInterval } from '../../src/results/stats/rate.ts';
import { chanceOfCrossing, fisher, sequentialPValue } from '../../src/results/stats/sequential.ts';
import { entry, flow } from './sample.ts';

const SEEDED = { seed: 7, numRuns: 100 };
const sum = values => values.reduce((total, value) => total + value, 0);
const countsOf = bits => ({ passed: sum(bits), counted: bits.length });
const everyOutcome = length =>
  Array.from({ length: 2 ** length }, (_, code) => Array.from({ length }, (_, bit) => (code >> bit) & 1));

/** The chance that a walk of up to `last` trials at `rate` ever reaches counts for which `stops` holds. */
function chanceOfStopping(rate, last, stops) {
  let [open, stopped] = [[1], 0];
  for (let counted = 1; counted <= last; counted++) {
    open = [...open, 0].map((chance, passed) => chance * (1 - rate) + (open[passed - 1] ?? 0) * rate);
    for (const [passed, chance] of open.entries()) {
      if (!stops({ passed, counted })) continue;
      stopped += chance;
      open[passed] = 0;
    }
  }
  return stopped;
}

describe('the sequential test', () => {
  test("with one look is Fisher's", () => {
    const counts = fc.array(fc.integer({ min: 0, max: 1 }), { minLength: 1, maxLength: 40 }).map(countsOf);
    const agrees = (before, now) => {
      const looks = { first: now.counted, last: now.counted };
      expect(sequentialPValue(before, now, looks, 0.05)).toBeCloseTo(exactTest([[before, now]]).lower, 10);
    };
    fc.assert(fc.property(counts, counts, agrees), SEEDED);
  });

  test('counts the highest share of orders that cross the boundary at some look', () => {
    const [baselineTrials, looks] = [7, { first: 2, last: 7 }];
    const boundary = 0.05;
    const crosses = bits =>
      [2, 3, 4, 5, 6, 7].some(size => {
        const sides = [bits.slice(0, baselineTrials), bits.slice(baselineTrials, baselineTrials + size)];
        return fisher(...sides.map(countsOf)) <= boundary;
      });
    const byTotal = Map.groupBy(everyOutcome(baselineTrials + looks.last), sum);
    const shares = [...byTotal.values()].map(orders => orders.filter(crosses).length / orders.length);

    expect(chanceOfCrossing(baselineTrials, looks, boundary)).toBeCloseTo(Math.max(...shares), 10);
  });

  test.each([0.3, 0.6, 0.8, 0.95])('holds its level over 30 looks at a true rate of %d', rate => {
    const [level, looks, baselineTrials] = [0.01, { first: 1, last: 30 }, 20];
    const byBaseline = Array.from({ length: baselineTrials + 1 }, (_, passed) => {
      const before = { passed, counted: baselineTrials };
      const chanceOfBaseline = chanceOfStopping(
        rate,
        baselineTrials,
        now => now.passed === passed && now.counted === baselineTrials,
      );
      return (
        chanceOfBaseline *
        chanceOfStopping(rate, looks.last, now => sequentialPValue(before, now, looks, level) <= level)
      );
    });
    expect(sum(byBaseline)).toBeGreaterThan(0);
    expect(sum(byBaseline)).toBeLessThanOrEqual(level);
  });

  test('takes a baseline of a million trials', () => {
    const before = { passed: 950_000, counted: 1_000_000 };
    // Five failures in a row at 95%, times the 60 looks.
    expect(sequentialPValue(before, { passed: 0, counted: 5 }, { first: 1, last: 60 }, 1e-6)).toBeCloseTo(
      60 * 0.05 ** 5,
      7,
    );
  });
});

test('the permutation test gives the share of all splits whose new side is as low', () => {
  const values = fc.array(fc.integer({ min: 0, max: 20 }), { minLength: 1, maxLength: 5 });
  const agrees = (some, now) => {
    // With both ends of the range present, the test's steps are the values themselves.
    const before = [0, 20, ...some];
    fc.pre(sum(now) / now.length < sum(before) / before.length - 1e-9);
    const pooled = [...before, ...now];
    const splits = everyOutcome(pooled.length).filter(bits => sum(bits) === now.length);
    const asLow = splits.filter(bits => sum(pooled.filter((_, index) => bits[index])) <= sum(now));
    expect(permutationTest([[before, now]])).toBeCloseTo(asLow.length / splits.length, 10);
  };
  fc.assert(fc.property(values, values, agrees), SEEDED);
});

test('the permutation test of a large suite is a bound near the exact p-value, and never below it', () => {
  // Scores of 0 and 1 are pass counts, for which the exact test has its own code.
  const bits = (passed, counted) => Array.from({ length: counted }, (_, index) => Number(index < passed));
  const pairs = Array.from({ length: 100 }, (_, index) => [bits(7, 10), bits(index % 2 ? 12 : 13, 20)]);
  const exact = exactTest(pairs.map(pair => pair.map(countsOf))).lower;
  expect(permutationTest(pairs)).toBeGreaterThan(exact);
  expect(permutationTest(pairs)).toBeLessThan(20 * exact);
});

describe('intervals under early stopping', () => {
  const misses = ({ low, high }, rate) => rate < low || rate > high;

  test.each([0.1, 0.5, 0.8, 0.95])('the anytime interval misses a rate of %d at any look in under 5% of runs', rate => {
    const chance = chanceOfStopping(rate, 60, counts => misses(anytimeInterval(counts), rate));
    expect(chance).toBeGreaterThan(0);
    expect(chance).toBeLessThan(0.05);
  });

  test.each([0.5, 0.7, 0.9])("the report's interval covers a rate of %d in 95% of runs with trials on demand", rate => {
    const baseline = new Baseline([entry('a', 38, 40)]);
    const options = { planned: 1, maxTrials: 12 };
    const chanceOfMiss = results => {
      const ran = flow('a', results, options);
      const more = results ? nextTrials(ran, baseline).more : options.planned;
      if (more === 0) return Number(misses(summarizeFlow(ran).rate, rate));
      const batches = everyOutcome(more).map(bits => {
        const chance = rate ** sum(bits) * (1 - rate) ** (more - sum(bits));
        return chance * chanceOfMiss(results + bits.map(bit => 'FP'[bit]).join(''));
      });
      return sum(batches);
    };
    expect(chanceOfMiss('')).toBeLessThanOrEqual(0.05);
  });
});
