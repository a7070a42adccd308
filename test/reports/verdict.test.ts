import { expect, test } from 'vitest';
import { settle } from '../../src/results/verdict.ts';

test.each([
  { planned: 5, required: 4, passed: 4, failed: 0, inconclusive: 0, verdict: 'passed' },
  { planned: 5, required: 4, passed: 0, failed: 2, inconclusive: 0, verdict: 'failed' },
  { planned: 5, required: 4, passed: 3, failed: 1, inconclusive: 0, verdict: undefined },
  { planned: 5, required: 4, passed: 3, failed: 1, inconclusive: 1, verdict: 'inconclusive' },
  { planned: 5, required: 4, passed: 4, failed: 0, inconclusive: 1, verdict: 'passed' },
  { planned: 5, required: 4, passed: 1, failed: 2, inconclusive: 2, verdict: 'failed' },
  { planned: 5, required: 0, passed: 0, failed: 5, inconclusive: 0, verdict: 'passed' },
  { planned: 5, required: 0, passed: 0, failed: 0, inconclusive: 5, verdict: 'inconclusive' },
  { planned: 5, required: 0, passed: 0, failed: 0, inconclusive: 0, verdict: undefined },
])('$passed passed, $failed failed, $inconclusive inconclusive of 5, $required required: $verdict', tally => {
  expect(settle(tally)).toBe(tally.verdict);
});

test('a verdict comes exactly when every way to run the remaining trials ends in it', () => {
  function endings(tally) {
    const isOver = tally.passed + tally.failed + tally.inconclusive === tally.planned;
    const next = isOver ? [] : ['passed', 'failed', 'inconclusive'].map(key => ({ ...tally, [key]: tally[key] + 1 }));
    const verdicts = new Set(isOver ? [settle(tally)] : next.flatMap(endings));
    expect(verdicts).not.toContain(undefined);
    expect(settle(tally), JSON.stringify(tally)).toBe(verdicts.size === 1 ? [...verdicts][0] : undefined);
    return [...verdicts];
  }
  for (let required = 0; required <= 5; required++)
    endings({ planned: 5, required, passed: 0, failed: 0, inconclusive: 0 });
});
