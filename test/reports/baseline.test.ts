import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ConfigError } from '../../src/common/errors.ts';
import { Baseline, formatBaseline, readBaseline } from '../../src/results/gate/baseline.ts';
import { updateBaseline } from '../../src/results/gate/update.ts';
import { tempDir } from '../support/project.ts';
import { entry, flow, HOSTILE, report } from './sample.ts';

function fileOf(text) {
  const path = join(tempDir(), 'café flows.baseline.json');
  writeFileSync(path, text);
  return path;
}

const withFlows = (...flows) => JSON.stringify({ format: 1, flows });

describe('a baseline file', () => {
  test('reads back as it was saved, in order, also with a BOM and CRLF', () => {
    const entries = [
      entry(HOSTILE, 0, 1),
      entry('naïve', 3, 5, { scores: { [HOSTILE]: [0.5, 1] }, costs: { usd: [0.02] } }),
    ];
    const text = formatBaseline(new Baseline(entries.toReversed()));
    expect(readBaseline(fileOf(text)).entries).toEqual(entries);
    expect(readBaseline(fileOf(`\ufeff${text.replaceAll('\n', '\r\n')}`)).entries).toEqual(entries);
  });

  test.each([
    ['', /is damaged/],
    ['<<<<<<< HEAD\n{}', /is damaged/],
    ['[]', /no "format" number/],
    ['{"format":3,"flows":[]}', /its format is 3/],
    [withFlows(entry('a', 1, 1, { scores: { tidy: [1.5] } })), /flows\[0\]\.scores needs.*numbers from 0 to 1/],
    [withFlows(entry('a', 1, 1, { costs: { tokens: [] } })), /flows\[0\]\.costs needs/],
    [withFlows(entry('a', 1, 1, { model: 4 })), /model is not a string/],
    ['{"format":1}', /"flows" is not a list/],
    [withFlows(null), /flows\[0\] needs "file"/],
    [withFlows(entry('a', 1, 1), entry('b', 6, 5)), /flows\[1\]\.passed is not a whole number from 0 to 5/],
    [withFlows(entry('a', 0, 0)), /counted is not a whole number/],
    [withFlows(entry('a', '1', 1)), /passed is not a whole number/],
    [withFlows(entry('a', 1, 1e15)), /counted is not a whole number/],
    [withFlows(entry('a', 1, 1, { source: 'replayed' })), /source is neither/],
    [withFlows(entry('a', 1, 1), entry('a', 0, 1)), /repeats an earlier entry/],
  ])('%j is refused', (text, reason) => {
    const path = fileOf(text);
    expect(() => readBaseline(path)).toThrow(ConfigError);
    expect(() => readBaseline(path)).toThrow(reason);
    expect(() => readBaseline(path)).toThrow(path);
  });

  test('that is missing says how to make one', () => {
    expect(() => readBaseline(join(tempDir(), 'none.json'))).toThrow(/does not exist.*atf baseline/);
  });
});

describe('saving', () => {
  const earlier = new Baseline([entry('a', 18, 20), entry('b', 19, 20)]);

  test('after an unfiltered run adds, replaces and removes', () => {
    const { baseline, removed } = updateBaseline(earlier, report([flow('a', 'PPF'), flow('c', 'PPI')]), {
      force: true,
    });
    expect(baseline.entries).toMatchObject([entry('a', 2, 3), entry('c', 2, 2)]);
    expect(removed).toEqual([entry('b', 19, 20)]);
  });

  test('keeps the entries of flows that were filtered out or skipped', () => {
    const filtered = report([flow('a', 'PPF')], { scope: { matrix: ['default'], unfiltered: [] } });
    const skipped = report([flow('a', 'PPF'), flow('b', '', { outcome: 'skipped' })]);
    for (const run of [filtered, skipped]) {
      expect(updateBaseline(earlier, run, { force: true }).baseline.entries).toMatchObject([
        entry('a', 2, 3),
        entry('b', 19, 20),
      ]);
    }
  });

  test.each([
    ['replayed', flow('a', 'PPP', { each: { source: 'replayed' } })],
    ['scripted', flow('a', 'PPP', { each: { source: 'scripted' } })],
    ['no trial counted', flow('a', 'III')],
    ['fewer trials', flow('a', 'PII')],
    ['stopped before', flow('a', 'PF', { planned: 20, stopEarly: true })],
    ['fault of the suite', flow('a', 'FF', { each: { fatal: true, error: { name: 'ConfigError', message: 'no' } } })],
  ])('keeps the earlier entry where the new counts would mislead: %s', (reason, unfit) => {
    const { baseline, refused } = updateBaseline(earlier, report([unfit, flow('b', 'P'.repeat(20))]));
    expect(baseline.get(unfit)).toEqual(entry('a', 18, 20));
    expect(refused).toMatchObject([{ name: 'a', reason: expect.stringContaining(reason) }]);
  });
});

describe('replacing an entry', () => {
  const earlier = new Baseline([entry('a', 20, 20)]);

  test.each([
    ['fewer trials than before', 'P'.repeat(19)],
    ['clearly worse than before', 'PF'.repeat(10)],
  ])('with %s needs force', (reason, results) => {
    const run = report([flow('a', results)]);
    expect(updateBaseline(earlier, run)).toMatchObject({ saved: [], refused: [{ reason, needsForce: true }] });
    expect(updateBaseline(earlier, run, { force: true })).toMatchObject({
      saved: [{ counted: results.length }],
      forced: [{ reason }],
    });
  });

  test('with a clearly lower score needs force', () => {
    const scoring = tidy => report([flow('a', 'PPPPPP', { each: { scores: { tidy } } })]);
    const { baseline } = updateBaseline(new Baseline(), scoring(0.9));
    expect(updateBaseline(baseline, scoring(0.2)).refused).toMatchObject([{ reason: 'clearly worse than before' }]);
  });

  test('needs force for the flows that fell, where only the suite as a whole is worse', () => {
    const fallen = ['a', 'b', 'c', 'd', 'e', 'f'];
    const baseline = new Baseline([...fallen, 'steady'].map(name => entry(name, 10, 10)));
    const run = report([...fallen.map(name => flow(name, 'PPPPPPPPFF')), flow('steady', 'PPPPPPPPPP')]);
    expect(updateBaseline(baseline, run).refused.map(({ name }) => name)).toEqual(fallen);
  });
});

describe('adding a run', () => {
  const earlier = new Baseline([entry('a', 18, 20, { model: 'small', scores: { tidy: Array(59).fill(0.5) } })]);
  const add = (baseline, ran, options) => updateBaseline(baseline, report([ran]), { add: true, ...options });

  test('pools its counts, and keeps the latest 60 scores', () => {
    const { saved } = add(earlier, flow('a', 'PPF', { each: { scores: { tidy: 0.75 } } }));
    expect(saved).toMatchObject([{ passed: 20, counted: 23, costs: { tokens: [1000, 1000, 1000] } }]);
    expect(saved[0].scores.tidy).toEqual([...Array(57).fill(0.5), 0.75, 0.75, 0.75]);
  });

  test('leaves out the trials that were added on demand', () => {
    const { saved } = add(earlier, flow('a', 'PFPPPPP', { planned: 2, maxTrials: 60 }));
    expect(saved).toMatchObject([{ passed: 19, counted: 22 }]);
  });

  test('pools a single failed trial, or the baseline would learn only of passes', () => {
    expect(add(earlier, flow('a', 'F')).saved).toMatchObject([{ passed: 18, counted: 21 }]);
  });

  test('twice counts it once', () => {
    const { baseline } = add(earlier, flow('a', 'PPP'));
    expect(add(baseline, flow('a', 'PPP'), { force: true }).refused).toMatchObject([
      { reason: 'this run is in the baseline already' },
    ]);
  });

  test.each([
    ['clearly worse than before', flow('a', 'FFFFFF')],
    ['run with another model', flow('a', 'PPP', { each: { agent: { provider: 'codex', model: 'large' } } })],
  ])('needs force where it is %s', (reason, ran) => {
    expect(add(earlier, ran).refused).toMatchObject([{ reason, needsForce: true }]);
  });

  test('never pools live trials with scripted ones', () => {
    const scripted = new Baseline([entry('a', 2, 2, { source: 'scripted' })]);
    expect(add(scripted, flow('a', 'PPF')).saved).toMatchObject([{ passed: 2, counted: 3, source: 'live' }]);
  });
});
