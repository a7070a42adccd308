// Fisher's exact test, repeated after every trial, with Pocock's constant boundary. What the repetition adds to the chance
// of a false alarm is computed exactly, over every order in which the trials can turn out.
import { logChoose } from './numbers.ts';
import type { Counts } from './rate.ts';

/** The test may be taken after any number of trials from `first` to `last`. */
export interface Looks {
  first: number;
  last: number;
}

/** A p-value such as 1/20 can equal its level, and must not land on either side of it by rounding. */
export const ROUNDING = 1 + 1e-9;

/** Past this many steps, about 0.1 s, Bonferroni's bound stands in for the exact figure. */
const MAX_STEPS = 3e7;

const adjusted = new Map<string, number>();

/** Fisher's one-sided p-value for "`now` passes less often than `before`". */
export function fisher(before: Counts, now: Counts): number {
  const passes = before.passed + now.passed;
  let pValue = 0;
  for (let passed = Math.max(0, passes - before.counted); passed <= now.passed; passed++) {
    pValue += chanceOfSplit(before.counted, passes - passed, now.counted, passed);
  }
  return Math.min(1, pValue);
}

/**
 * The p-value of a drop, which may be held against `level` whatever rule chose the number of trials from among `looks`.
 * One that is above the level anyway is left as Fisher's.
 */
export function sequentialPValue(before: Counts, now: Counts, looks: Looks, level: number): number {
  const pValue = fisher(before, now);
  if (pValue > level * ROUNDING) return pValue;
  const { first, last } = looks;
  const bonferroni = Math.min(1, pValue * (last - first + 1));
  if (bonferroni <= level * ROUNDING || before.counted * last ** 2 > MAX_STEPS) return bonferroni;

  const key = [before.counted, first, last, pValue].join();
  if (!adjusted.has(key)) adjusted.set(key, Math.max(pValue, chanceOfCrossing(before.counted, looks, pValue)));
  return adjusted.get(key)!;
}

/**
 * The chance that Fisher's p-value is at most `boundary` at some look, when nothing has changed. Given how many of all
 * trials pass, the baseline's and `last` new ones, every order is equally likely. This is the highest chance for any
 * such total, so it holds for every true pass rate.
 */
export function chanceOfCrossing(baselineTrials: number, { first, last }: Looks, boundary: number): number {
  const byTotal = new Float64Array(baselineTrials + last + 1);
  for (let before = 1; before <= baselineTrials; before++) {
    // Both are indexed by the passes so far. The running sum of `urn`, Pólya's, is Fisher's p-value.
    const urn = new Float64Array(last + 1).fill(1, 0, 1);
    const crossed = new Float64Array(last + 1);
    for (let trials = 1; trials <= last; trials++) {
      const size = baselineTrials + trials;
      for (let passed = trials; passed > 0; passed--) {
        urn[passed] = (urn[passed]! * (size - before - passed) + urn[passed - 1]! * (before + passed - 1)) / size;
        crossed[passed] = (crossed[passed]! * (trials - passed) + crossed[passed - 1]! * passed) / trials;
      }
      urn[0]! *= (size - before) / size;
      if (trials < first) continue;
      for (let passed = 0, pValue = urn[0]!; pValue <= boundary * ROUNDING; pValue += urn[++passed]!)
        crossed[passed] = 1;
    }
    for (let passed = 0; passed <= last && crossed[passed]! > 0; passed++) {
      byTotal[before + passed]! += crossed[passed]! * chanceOfSplit(baselineTrials, before, last, passed);
    }
  }
  return byTotal.reduce((highest, chance) => Math.max(highest, chance));
}

/** The hypergeometric chance that the passes of two like samples fall to them in just this way. */
function chanceOfSplit(trials: number, passed: number, otherTrials: number, otherPassed: number): number {
  const ways = logChoose(trials, passed) + logChoose(otherTrials, otherPassed);
  return Math.exp(ways - logChoose(trials + otherTrials, passed + otherPassed));
}
