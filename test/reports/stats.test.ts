import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { exactTest, holm } from '../../src/results/stats/exact.ts';
import { passAtK, passHatK, wilsonInterval } from '../../src/results/stats/rate.ts';

const of = (passed, counted) => ({ passed, counted });
const counts = max => fc.integer({ min: 1, max }).chain(counted => fc.nat(counted).map(passed => of(passed, counted)));

/** Every way to pick `k` of `items`. */
function subsets(items, k) {
  if (k === 0) return [[]];
  return items.flatMap((item, index) => subsets(items.slice(index + 1), k - 1).map(rest => [item, ...rest]));
}

const trialsOf = ({ passed, counted }) => Array.from({ length: counted }, (_, index) => index < passed);
const shareOf = (items, holds) => items.filter(holds).length / items.length;

// Newcombe (1998), "Two-sided confidence intervals for the single proportion", method 3.
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [29, 29, 0.883, 1],
])('the Wilson interval of %i/%i is the published one', (passed, counted, low, high) => {
  expect(wilsonInterval(of(passed, counted))).toEqual({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test('pass@k and pass^k are the shares of all k-subsets of the trials in which any, or all, passed', async () => {
  const property = fc.property(counts(8), measured => {
    const draws = trialsOf(measured).map((_, index, trials) => subsets(trials, index + 1));
    const expected = holds => draws.map(sets => expect.closeTo(shareOf(sets, holds), 12));
    expect(passAtK(measured)).toEqual(expected(set => set.some(Boolean)));
    expect(passHatK(measured)).toEqual(expected(set => set.every(Boolean)));
  });
  await fc.assert(property, { seed: 1 });
});

describe('the exact test', () => {
  test("gives Fisher's p-values for the lady tasting tea", () => {
    expect(exactTest([[of(4, 4), of(0, 4)]]).lower).toBeCloseTo(1 / 70, 12);
    expect(exactTest([[of(3, 4), of(1, 4)]]).lower).toBeCloseTo(17 / 70, 12);
  });

  // The example of R's mantelhaen.test(exact = TRUE), from Agresti (1990).
  test('gives the published p-values for penicillin in rabbits', () => {
    const { lower, twoSided } = exactTest([
      [of(0, 6), of(0, 5)],
      [of(3, 6), of(0, 6)],
      [of(6, 6), of(2, 6)],
      [of(5, 6), of(6, 6)],
      [of(2, 2), of(5, 5)],
    ]);
    expect(lower).toBeCloseTo(0.02, 3);
    expect(twoSided).toBeCloseTo(0.03994, 5);
  });

  test("is McNemar's exact test for single trials, in which ties say nothing", () => {
    const times = (count, first, second) => Array(count).fill([of(first, 1), of(second, 1)]);
    const pairs = [...times(12, 1, 0), ...times(4, 0, 1), ...times(30, 1, 1), ...times(7, 0, 0)];
    // R: binom.test(12, 16)
    expect(exactTest(pairs).twoSided).toBeCloseTo(0.07681, 5);
  });

  test('equals a count over every way to deal each flow’s trials to the two sides', async () => {
    const pairs = fc.array(fc.tuple(counts(3), counts(3)), { minLength: 1, maxLength: 3 });
    const property = fc.property(pairs, strata => {
      let totals = [0];
      for (const [first, second] of strata) {
        const deals = subsets([...trialsOf(first), ...trialsOf(second)], second.counted);
        totals = totals.flatMap(total => deals.map(deal => total + deal.filter(Boolean).length));
      }
      const observed = strata.reduce((sum, [, second]) => sum + second.passed, 0);
      const lower = shareOf(totals, total => total <= observed);
      const higher = shareOf(totals, total => total >= observed);
      expect(exactTest(strata)).toMatchObject({ lower: expect.closeTo(lower, 12), higher: expect.closeTo(higher, 12) });
    });
    await fc.assert(property, { seed: 1 });
  });

  test('holds for thousands of trials and of flows', () => {
    // SciPy: hypergeom.cdf(4400, 10000, 8900, 5000)
    expect(exactTest([[of(4500, 5000), of(4400, 5000)]]).lower).toBeCloseTo(0.000773357709, 9);
    expect(exactTest(Array(3000).fill([of(16, 20), of(4, 5)])).lower).toBeCloseTo(0.5, 1);
    expect(exactTest(Array(3000).fill([of(20, 20), of(0, 5)])).lower).toBeLessThan(1e-20);
  });
});

test("Holm's adjustment matches R's p.adjust", () => {
  expect(holm([0.01, 0.04, 0.03])).toEqual([0.03, 0.06, 0.06]);
  expect(holm([0.9, 0.6])).toEqual([1, 1]);
});
