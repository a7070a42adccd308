import { describe, expect, test } from 'vitest';
import { testFlow, trialsToNotice } from '../../src/results/gate/regression.ts';
import { entry, flow, report } from './sample.ts';

const names = count => Array.from({ length: count }, (_, index) => `flow ${index}`);
const said = ({ gate }) => gate.messages.join('\n');
const outcomes = ({ flows }) => flows.map(({ outcome }) => outcome);

describe('against a baseline', () => {
  test('a dip that chance explains passes', () => {
    const result = report([flow('a', 'PPPFF')], { entries: [entry('a', 16, 20)] });
    expect(result).toMatchObject({ outcome: 'passed', flows: [{ baseline: { passed: 16, counted: 20 } }] });
  });

  test('one collapsed flow fails, however well the others do', () => {
    const flows = [flow('a', 'FFFFF'), ...names(30).map(name => flow(name, 'PPPPP'))];
    const entries = [entry('a', 20, 20), ...names(30).map(name => entry(name, 12, 20))];
    const result = report(flows, { entries });
    expect(result.outcome).toBe('failed');
    expect(result.flows.filter(({ outcome }) => outcome === 'failed')).toMatchObject([
      {
        name: 'a',
        note: expect.stringContaining('0/5 against 20/20'),
        errors: [{ message: 'CheckError: The agent said no' }],
      },
    ]);
  });

  test('small drops everywhere fail the suite, though no single flow', () => {
    const entries = names(10).map(name => entry(name, 19, 20));
    const result = report(
      names(10).map(name => flow(name, 'PPPPF')),
      { entries },
    );
    expect(outcomes(result)).not.toContain('failed');
    expect(result.outcome).toBe('failed');
    expect(said(result)).toContain('The suite as a whole is worse than the baseline: 40/50 against 190/200');
  });

  test('a flow with its own pass mark is left to it', () => {
    const result = report([flow('a', 'FFFFF', { pass: 0 })], { entries: [entry('a', 20, 20)] });
    expect(result.outcome).toBe('passed');
    expect(said(result)).toBe('No flow was compared with the baseline.');
  });

  test('a failure outside the trials stays a failure', () => {
    const failedHook = flow('a', 'PPPPP', { outcome: 'failed', errors: [{ message: 'afterEach' }] });
    expect(outcomes(report([failedHook], { entries: [entry('a', 20, 20)] }))).toEqual(['failed']);
  });

  test.each(['ConfigError', 'ReplayError'])('a %s is not put down to chance', name => {
    const broken = flow('a', 'FFFFF', { each: { fatal: true, error: { name, message: 'no' } } });
    expect(outcomes(report([broken], { entries: [entry('a', 2, 20)] }))).toEqual(['failed']);
  });

  test('nor is any other fault of the suite', () => {
    const broken = flow('a', 'FFFFF', { each: { fatal: true } });
    expect(outcomes(report([broken], { entries: [entry('a', 2, 20)] }))).toEqual(['failed']);
  });

  test('two flows of one name are counted together', () => {
    const result = report([flow('a', 'PPPPP'), flow('a', 'FFFFF')], { entries: [entry('a', 40, 40)] });
    expect(result).toMatchObject({ outcome: 'failed', gate: { suite: { flows: 1, now: { passed: 5, counted: 10 } } } });
  });

  test('a shard leaves the verdict to the merge', () => {
    const run = { entries: [entry('a', 20, 20)], shard: { index: 1, count: 2 }, awaitsMerge: true };
    expect(report([flow('a', 'PPPPF')], run).gate.outcome).toBe('deferred');
    expect(report([flow('a', 'PPIII')], run)).toMatchObject({ outcome: 'passed', gate: { outcome: 'deferred' } });
  });

  test('a shard is red only for what its merge would fail too', () => {
    const shard = (results, others) => {
      const entries = ['a', ...names(others)].map(name => entry(name, 20, 20));
      return report([flow('a', results)], { entries, shard: { index: 1, count: 2 }, awaitsMerge: true });
    };
    expect(shard('FFFFF', 199)).toMatchObject({ outcome: 'failed', flows: [{ outcome: 'failed' }] });
    // p = 0.0043: too low for one flow alone, and no surprise among 200.
    expect([shard('PPFFF', 0).outcome, shard('PPFFF', 199).outcome]).toEqual(['failed', 'passed']);
  });

  test('a flow that passes no trial and yet is no worse than chance explains is named', () => {
    const entries = [entry('a', 0, 20), entry('b', 3, 20), entry('c', 20, 20)];
    const result = report([flow('a', 'FFFFF'), flow('b', 'FFFFF'), flow('c', 'PPPPP')], { entries });
    expect(result.outcome).toBe('passed');
    expect(said(result)).toMatch(/Passed no trial.*: a\.flow\.ts > a, a\.flow\.ts > b\.$/m);
  });

  test('entries that were skipped, or whose cell did not run, are named', () => {
    const entries = [entry('a', 20, 20), entry('b', 20, 20), entry('b', 20, 20, { cell: 'other' })];
    const scope = { matrix: ['default', 'other'], unfiltered: ['default'] };
    const result = report([flow('a', '', { outcome: 'skipped' }), flow('b', 'PPP')], { entries, scope });
    expect(said(result)).toContain('not part of this run: a.flow.ts > a, a.flow.ts > b [other].');
  });
});

describe('inconclusive trials', () => {
  test.each([
    ['IIIII', 'inconclusive'],
    ['PIIII', 'inconclusive'],
    ['FIIII', 'inconclusive'],
    ['PPPPI', 'passed'],
    ['FFFFI', 'failed'],
  ])('%s against 20/20 is %s', (results, outcome) => {
    const result = report([flow('a', results)], { entries: [entry('a', 20, 20)] });
    expect([result.outcome, ...outcomes(result)]).toEqual([outcome, outcome]);
  });

  test('can leave only the suite undecided', () => {
    const entries = names(10).map(name => entry(name, 19, 20));
    const result = report(
      names(10).map(name => flow(name, 'PPPPI')),
      { entries },
    );
    expect(new Set(outcomes(result))).toEqual(new Set(['passed']));
    expect(result.outcome).toBe('inconclusive');
  });

  test('include those that never ran', () => {
    expect(report([flow('a', 'P', { planned: 5 })], { entries: [entry('a', 20, 20)] }).outcome).toBe('inconclusive');
  });
});

describe('the gate is never blind', () => {
  test.each([1, 2, 20, 200])('the trials that it asks of %i flows are just enough', flows => {
    for (const counted of [1, 3, 5, 19, 20, 100]) {
      const collapseIn = trials => {
        const sample = { before: { passed: counted, counted }, now: { passed: 0, counted: trials }, unknown: 0 };
        return testFlow(sample, flows).outcome;
      };
      const needed = trialsToNotice(counted, flows);
      expect([collapseIn(needed - 1), collapseIn(needed)]).toEqual(['passed', 'failed']);
    }
  });

  test('a run with too few is red although every trial passed, and says how many it needs', () => {
    const run = results =>
      report(
        names(20).map(name => flow(name, results)),
        { entries: names(20).map(name => entry(name, 20, 20)) },
      );
    expect(run('PP').outcome).toBe('failed');
    expect(said(run('PP'))).toContain('The gate needs 3 trials');
    expect(run('PPP').outcome).toBe('passed');
  });

  test('a thin baseline is named as the cheaper thing to mend', () => {
    expect(said(report([flow('a', 'P')], { entries: [entry('a', 1, 1)] }))).toMatch(
      /needs 19 trials .*or 3 once the baseline/,
    );
  });
});

describe('sources', () => {
  test.each([
    ['scripted', 'live'],
    ['live', 'scripted'],
  ])('a %s run is not compared with a %s baseline, and must pass every trial', (source, saved) => {
    const run = results =>
      report([flow('a', results, { each: { source } })], { entries: [entry('a', 10, 20, { source: saved })] });
    expect(['PPP', 'PPF', 'PPI'].map(results => run(results).outcome)).toEqual(['passed', 'failed', 'inconclusive']);
    expect(run('PPP').gate.suite).toBeUndefined();
  });

  test('a replayed run is compared like the one that was recorded', () => {
    const run = results =>
      report([flow('a', results, { each: { source: 'replayed' } })], { entries: [entry('a', 18, 20)] });
    expect([run('PPPPF').outcome, run('FFFFF').outcome]).toEqual(['passed', 'failed']);
  });
});

describe('an entry without a flow', () => {
  const entries = ['codex', 'claude', 'retired'].map(cell => entry('old', 20, 20, { cell }));
  const goneAfter = unfiltered =>
    report([flow('new', 'P', { cell: 'codex' })], { entries, scope: { matrix: ['codex', 'claude'], unfiltered } });

  test.each([
    [[], []],
    [['codex'], ['codex']],
    [
      ['codex', 'claude'],
      ['codex', 'claude', 'retired'],
    ],
  ])('with the cells %j unfiltered is gone from %j', (unfiltered, cells) => {
    const { gate, outcome } = goneAfter(unfiltered);
    expect(gate.gone.map(({ cell }) => cell)).toEqual(cells);
    expect(gate.added).toEqual([{ file: 'a.flow.ts', name: 'new', cell: 'codex' }]);
    expect(outcome).toBe(cells.length > 0 ? 'failed' : 'passed');
  });

  test('is not one whose flow was skipped', () => {
    const flows = [flow('a', '', { outcome: 'skipped' }), flow('b', 'P')];
    expect(report(flows, { entries: [entry('a', 20, 20)] }).outcome).toBe('passed');
  });
});
