import { describe, expect, test } from 'vitest';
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

  test("a fault of the suite doesn't count against the agent in the test of the whole suite", () => {
    const flows = [flow('a', 'FFFFF', { each: { fatal: true } }), flow('b', 'PP')];
    const { gate } = report(flows, { entries: [entry('a', 20, 20), entry('b', 20, 20)] });
    expect(gate.suite).toMatchObject({ flows: 1, now: { passed: 2, counted: 2 } });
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

describe('a flow that passed half of its trials and now passes none', () => {
  const among200 = (results, options) =>
    report([flow('a', results, options)], {
      entries: [entry('a', 3, 6), ...names(199).map(name => entry(name, 6, 6))],
      scope: { matrix: ['default'], unfiltered: [] },
    });

  test('fails once it can have no more trials, although chance could explain it', () => {
    expect(among200('FFF', { maxTrials: 3 })).toMatchObject({ outcome: 'failed', flows: [{ worse: true }] });
  });

  test('is inconclusive where the run added none', () => {
    expect(among200('F', { maxTrials: 60 }).flows).toMatchObject([
      { outcome: 'inconclusive', note: 'In doubt, and the run could add no more trials: 0/1 against 3/6.' },
    ]);
  });

  test('is inconclusive where an outage took the other trials', () => {
    expect(among200('FII').outcome).toBe('inconclusive');
  });
});

describe('a flow with added trials', () => {
  const extended = flow('a', 'FF' + 'P'.repeat(10), { planned: 2, maxTrials: 12 });
  const result = report([extended], { entries: [entry('a', 19, 20)] });

  test('that is lower within chance passes with a mark', () => {
    expect(result.flows).toMatchObject([
      { outcome: 'passed', lower: true, added: 10, rate: { passed: 10, counted: 12 } },
    ]);
  });

  test('has a wider interval than the same counts from a fixed number', () => {
    const [{ rate: fixed }] = report([flow('a', 'FF' + 'P'.repeat(10))]).flows;
    expect(result.flows[0].rate.low).toBeLessThan(fixed.low);
    expect(result.flows[0].rate.high).toBeGreaterThan(fixed.high);
  });

  test('counts for its cell and for the suite with its planned trials alone', () => {
    expect(result.cells[0].rate).toMatchObject({ passed: 0, counted: 2 });
    expect(result.gate.suite.now).toEqual({ passed: 0, counted: 2 });
  });

  test('is compared with another cell on its planned trials alone', () => {
    const other = flow('a', 'P'.repeat(12), { cell: 'other' });
    expect(report([extended, other]).comparisons[0].rates).toEqual([0, 1]);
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

  test.each([
    ['run', { source: 'scripted' }, {}],
    ['run of a flow with its own pass mark', { source: 'scripted' }, { pass: 1 }],
    ['recording', { source: 'replayed', recording: { date: '2026', durationMs: 1, scripted: true } }, {}],
  ])('in CI, a scripted %s does not pass a live baseline', (_, each, options) => {
    const run = ci =>
      report([flow('a', 'PPP', { each, ...options })], { entries: [entry('a', 20, 20)], options: { ci } });
    expect(run(true).flows).toMatchObject([
      { outcome: 'failed', note: expect.stringContaining('in CI a scripted run') },
    ]);
    expect(run(false).outcome).toBe('passed');
    expect(run(false).flows[0].baseline).toBeUndefined();
  });

  test('another model or version of the CLI is named', () => {
    const each = { agent: { provider: 'codex', model: 'new-model', version: '2.0' } };
    const entries = [entry('a', 20, 20, { model: 'old-model', version: '1.0' })];
    const messages = said(report([flow('a', 'P', { each })], { entries }));
    expect(messages).toContain("The model is new-model, and the baseline's was old-model, in 1 flow.");
    expect(messages).toContain("The CLI's version is 2.0, and the baseline's was 1.0, in 1 flow.");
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
