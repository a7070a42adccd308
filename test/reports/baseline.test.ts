import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ConfigError } from '../../src/shared/errors.ts';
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
    const entries = [entry(HOSTILE, 0, 1), entry('naïve', 3, 5)];
    const text = formatBaseline(new Baseline(entries.toReversed()));
    expect(readBaseline(fileOf(text)).entries).toEqual(entries);
    expect(readBaseline(fileOf(`\ufeff${text.replaceAll('\n', '\r\n')}`)).entries).toEqual(entries);
  });

  test.each([
    ['', /is damaged/],
    ['<<<<<<< HEAD\n{}', /is damaged/],
    ['[]', /no "format" number/],
    ['{"format":2,"flows":[]}', /its format is 2/],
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
    const { baseline, removed } = updateBaseline(earlier, report([flow('a', 'PPF'), flow('c', 'PPI')]));
    expect(baseline.entries).toEqual([entry('a', 2, 3), entry('c', 2, 2)]);
    expect(removed).toEqual([entry('b', 19, 20)]);
  });

  test('keeps the entries of flows that were filtered out or skipped', () => {
    const filtered = report([flow('a', 'PPF')], { scope: { matrix: ['default'], unfiltered: [] } });
    const skipped = report([flow('a', 'PPF'), flow('b', '', { outcome: 'skipped' })]);
    for (const run of [filtered, skipped]) {
      expect(updateBaseline(earlier, run).baseline.entries).toEqual([entry('a', 2, 3), entry('b', 19, 20)]);
    }
  });

  test.each([
    ['replayed', flow('a', 'PPP', { each: { source: 'replayed' } })],
    ['scripted', flow('a', 'PPP', { each: { source: 'scripted' } })],
    ['no trial counted', flow('a', 'III')],
    ['inconclusive trials', flow('a', 'PII')],
    ['stopped before', flow('a', 'PF', { planned: 20, stopEarly: true })],
    ['fault of the suite', flow('a', 'FF', { each: { fatal: true, error: { name: 'ConfigError', message: 'no' } } })],
  ])('keeps the earlier entry where the new counts would mislead: %s', (reason, unfit) => {
    const { baseline, refused } = updateBaseline(earlier, report([unfit, flow('b', 'P')]));
    expect(baseline.get(unfit)).toEqual(entry('a', 18, 20));
    expect(refused).toMatchObject([{ name: 'a', reason: expect.stringContaining(reason) }]);
  });
});
