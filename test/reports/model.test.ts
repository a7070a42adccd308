import { describe, expect, test } from 'vitest';
import { formatCost, formatPercent, notesOn } from '../../src/results/report/phrases.ts';
import { flow, report, step } from './sample.ts';

const only = (...args) => report([flow('a', ...args)]).flows[0];
const usage = (inputTokens, usd) => ({ inputTokens, cachedInputTokens: 0, outputTokens: 0, usd });

describe('a rate', () => {
  test('leaves inconclusive trials out', () => {
    expect(only('PPPPFII')).toMatchObject({
      rate: { passed: 4, counted: 5, low: expect.closeTo(0.3755, 4), high: expect.closeTo(0.9638, 4) },
      inconclusive: 2,
      passAtK: [0.8, 1, 1, 1, 1],
      passHatK: [0.8, 0.6, 0.4, 0.2, 0].map(chance => expect.closeTo(chance, 9)),
    });
  });

  test('has no interval under stopEarly, or with nothing counted', () => {
    expect(only('PPP', { stopEarly: true }).rate).toEqual({ passed: 3, counted: 3 });
    expect(only('PPP', { stopEarly: true }).passAtK).toBeUndefined();
    expect(only('II').rate).toEqual({ passed: 0, counted: 0 });
  });

  test('never rounds to always or never', () => {
    expect([0, 0.001, 0.999, 1].map(formatPercent)).toEqual(['0%', '1%', '99%', '100%']);
  });
});

describe('cost', () => {
  test.each([
    [[usage(1000, 0.25), usage(500, 0.25)], '1.0s · 1.5k tokens · $0.50'],
    [[usage(1000)], '1.0s · 1.0k tokens'],
    [[undefined, undefined], '1.0s · tokens unknown'],
    [[usage(1000, 0.25), undefined], '1.0s · ≥1.0k tokens · ≥$0.25'],
  ])('of steps that used %j reads %s', (usages, text) => {
    const steps = [...usages.map(used => step({ usage: used })), step({ kind: 'exec', usage: undefined })];
    expect(formatCost(only('P', { each: { steps } }).cost)).toBe(text);
  });

  test('of a replay is nothing, and what it saved is said', () => {
    const recording = { model: 'big-1', date: '2026-03-04T05:06:07Z', durationMs: 31_000, tokens: 4000 };
    const result = report([flow('a', 'PP', { each: { source: 'replayed', recording } })]);
    expect(result.flows[0].cost.tokens).toEqual({ value: 0 });
    expect(notesOn(result)).toEqual([
      '2 trials replayed (recorded 2026-03-04 with big-1). Replay saved 1m 0s and 8.0k tokens.',
    ]);
  });
});

describe('cells', () => {
  const matrix = results =>
    Object.entries(results).flatMap(([cell, all]) =>
      all.map((trials, index) => flow(`flow ${index}`, trials, { cell })),
    );

  test('differ by more than noise only with enough evidence', () => {
    const [few] = report(matrix({ a: ['PPP'], b: ['PFF'] })).comparisons;
    const [many] = report(matrix({ a: Array(4).fill('PFF'), b: Array(4).fill('PPP') })).comparisons;
    expect(few.better).toBeUndefined();
    expect(many).toMatchObject({ cells: ['a', 'b'], flows: 4, rates: [1 / 3, 1], better: 'b' });
  });

  test('are paired by flow, so that an outage on the hard flows flatters nobody', () => {
    const results = { a: ['PPPPPPPPPP', 'IIIIIIIIII'], b: ['PPPPPPPPPP', 'FFFFFFFFFF'] };
    expect(report(matrix(results)).comparisons).toMatchObject([{ flows: 1, rates: [1, 1], pValue: 1 }]);
  });

  test('need more evidence where there are more pairs', () => {
    const two = { a: ['PPPP'], b: ['FFFF'] };
    expect(report(matrix(two)).comparisons[0].better).toBe('a');
    expect(report(matrix({ ...two, c: ['PPFF'] })).comparisons.map(pair => pair.better)).toEqual(
      Array(3).fill(undefined),
    );
  });

  test('keep the order of the matrix, in whatever order the files ended', () => {
    const flows = [
      flow('x', 'P', { file: 'b', cell: 'a' }),
      flow('x', 'P', { file: 'a', cell: 'a' }),
      flow('x', 'P', { file: 'a', cell: 'z' }),
    ];
    const result = report(flows, { scope: { matrix: ['z', 'a'], unfiltered: [] } });
    expect(result.cells.map(cell => cell.name)).toEqual(['z', 'a']);
    expect(result.flows.map(({ file, cell }) => file + cell)).toEqual(['az', 'aa', 'ba']);
  });
});
