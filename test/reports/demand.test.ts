import { describe, expect, test } from 'vitest';
import { Baseline } from '../../src/results/gate/baseline.ts';
import { nextTrials, startingTrials } from '../../src/results/gate/demand.ts';
import { entry, flow, report, step, trial } from './sample.ts';

/** Takes trials from `take(index)` for as long as the gate asks for them, and gives the flow as the report has it. */
function play(saved, take, { maxIncrease, ...options } = {}) {
  const ran = flow('a', '', { outcome: 'passed', planned: 1, maxTrials: 60, ...options });
  for (let more = ran.planned; more > 0; more = nextTrials(ran, new Baseline([saved]), maxIncrease).more) {
    ran.trials.push(...Array.from({ length: more }, (_, index) => take(ran.trials.length + index)));
  }
  const { flows, gate } = report([ran], { entries: [saved], options: { maxIncrease } });
  return { ...flows[0], gate };
}

const inTurn = letters => index => flow('a', letters[index % letters.length]).trials[0];
const scoring = tidy => () => trial('passed', { scores: { tidy } });
const using = tokens => () => trial('passed', { steps: [step({ usage: { inputTokens: tokens, outputTokens: 0 } })] });

describe("'auto' starts", () => {
  test('a reliable flow with fewer trials than a shaky one', () => {
    expect(startingTrials(entry('a', 38, 40), 60)).toBe(4);
    expect(startingTrials(entry('a', 20, 40), 60)).toBeGreaterThan(4);
  });

  test('a flow that could not be told from its half with the fewest', () => {
    expect([0, 2].map(passed => startingTrials(entry('a', passed, 40), 60))).toEqual([4, 4]);
  });

  test('no flow above maxTrials, and one that the baseline lacks with one trial', () => {
    expect([startingTrials(entry('a', 20, 40), 2), startingTrials(undefined, 60)]).toEqual([2, 1]);
  });
});

describe('trials on demand', () => {
  const saved = entry('a', 19, 20);
  const ask = (results, options) =>
    nextTrials(flow('a', results, { maxTrials: 60, ...options }), new Baseline([saved]));

  test('are none for a flow that does as well as before', () => {
    expect(ask('P')).toEqual({ more: 0, worse: false });
  });

  test('come with the figures that call for them', () => {
    expect(ask('PF')).toMatchObject({ why: '1/2 against 19/20', worse: false });
  });

  test('fail a flow that broke within a few trials', () => {
    const result = play(saved, inTurn('F'));
    expect(result).toMatchObject({ outcome: 'failed', worse: true });
    expect(result.trials.length).toBeLessThanOrEqual(4);
  });

  test('clear a flow whose first trial was bad luck', () => {
    const result = play(saved, index => trial(index === 0 ? 'failed' : 'passed'));
    expect(result).toMatchObject({ outcome: 'passed', lower: true });
    expect(result.trials.length).toBeLessThanOrEqual(10);
  });

  test('end at maxTrials, where a drop within chance passes with its mark', () => {
    expect(play(saved, inTurn('FPPP'), { maxTrials: 10 })).toMatchObject({ outcome: 'passed', lower: true, added: 9 });
  });

  test('go on to maxTrials for a flow that passes none, however thin its baseline', () => {
    const result = play(entry('a', 1, 2), inTurn('F'), { maxTrials: 9 });
    expect(result).toMatchObject({ outcome: 'failed', rate: { passed: 0, counted: 9 } });
  });

  test('are none where no result could fail the flow', () => {
    expect(play(entry('a', 1, 20), inTurn('F')).trials).toHaveLength(1);
  });

  test('stop in an outage, which leaves the flow inconclusive', () => {
    const result = play(saved, index => trial(index === 0 ? 'failed' : 'inconclusive'));
    expect(result.outcome).toBe('inconclusive');
    expect(result.trials.length).toBeLessThanOrEqual(6);
  });

  test('make up for an inconclusive trial, whose failure would have called for more', () => {
    const result = play(saved, index => trial(index === 1 ? 'inconclusive' : 'passed'), { planned: 2 });
    expect(result.outcome).toBe('passed');
    expect(result.added).toBeGreaterThan(0);
  });

  test('leave a flow inconclusive when outages keep taking most of them', () => {
    const result = play(saved, inTurn('PII'), { planned: 3 });
    expect(result.outcome).toBe('inconclusive');
    expect(result.trials.length).toBeLessThanOrEqual(12);
  });

  test.each([
    ['has its own pass mark', { pass: 1 }],
    ['is scripted, against a live entry', { each: { source: 'scripted' } }],
    ['is not in the baseline', { name: 'b' }],
  ])('are none for a flow that %s', (_, options) => {
    expect(ask('PF', options).more).toBe(0);
  });
});

describe('a score', () => {
  const saved = entry('a', 10, 10, { scores: { tidy: [0.8, 0.9, 0.85, 0.8, 0.95, 0.9, 0.8, 0.85, 0.9, 0.75] } });

  test('that fell fails a flow that passes every trial, from a start of one', () => {
    const result = play(saved, scoring(0.4));
    expect(result).toMatchObject({ outcome: 'failed', worse: true, scores: [{ name: 'tidy', mean: 0.4 }] });
    expect(result.note).toContain('the score "tidy" is 0.4 against 0.85');
  });

  test.each([0.8, 1])('of %d, which is usual or better, adds no trial', value => {
    expect(play(saved, scoring(value))).toMatchObject({ outcome: 'passed', trials: { length: 1 } });
  });

  test('is gated in a flow with its own pass mark too', () => {
    expect(play(saved, scoring(0.4), { planned: 4, pass: 3 }).outcome).toBe('failed');
  });

  test('that no trial recorded is named', () => {
    expect(play(saved, inTurn('P')).gate.messages).toContain(
      'Scores in the baseline that no trial recorded: "tidy" of a.flow.ts > a.',
    );
  });
});

describe('a cost', () => {
  const saved = entry('a', 10, 10, { costs: { tokens: [900, 1000, 1100, 950, 1050, 1000, 980, 1020, 990, 1010] } });
  const maxIncrease = { tokens: 0.5 };

  test('without a limit is only shown', () => {
    const result = play(saved, using(170_000));
    expect(result).toMatchObject({
      outcome: 'passed',
      baseline: { costs: [{ name: 'tokens', before: 1000, now: 170_000 }] },
    });
    expect(result.gate.costs).toMatchObject([{ name: 'tokens', before: 1000, now: 170_000 }]);
  });

  test('within its limit passes, though it is clearly higher', () => {
    expect(play(saved, using(1450), { maxIncrease, planned: 20 }).outcome).toBe('passed');
  });

  test('past its limit fails', () => {
    const result = play(saved, using(2000), { maxIncrease });
    expect(result.outcome).toBe('failed');
    expect(result.note).toContain('2.0k tokens a trial against 1.0k tokens, where "maxIncrease" allows 50% more');
  });

  test('that ran away fails within four trials, even against a baseline of one', () => {
    const result = play(entry('a', 1, 1, { costs: { tokens: [1000] } }), using(170_000), { maxIncrease });
    expect(result).toMatchObject({ outcome: 'failed', trials: { length: 4 } });
  });

  test('past its limit in every trial fails at maxTrials, even against a baseline of one', () => {
    const result = play(entry('a', 1, 1, { costs: { tokens: [1000] } }), using(2000), { maxIncrease, maxTrials: 8 });
    expect(result).toMatchObject({ outcome: 'failed', trials: { length: 8 } });
  });

  test('is not compared in a replay, which costs nothing', () => {
    const result = play(saved, () => trial('passed', { source: 'replayed' }), { maxIncrease });
    expect([result.gate.outcome, result.baseline.costs]).toEqual(['passed', undefined]);
  });

  test('that the baseline lacks fails the gate that has a limit for it', () => {
    const { gate } = play(entry('a', 10, 10), using(1000), { maxIncrease });
    expect(gate).toMatchObject({
      outcome: 'failed',
      messages: [expect.stringContaining('"maxIncrease.tokens" is set')],
    });
  });

  test('that is a little past its limit in every flow fails the suite', () => {
    const names = Array.from({ length: 20 }, (_, index) => `flow ${index}`);
    const flows = names.map(name => flow(name, '', { outcome: 'passed', planned: 1, trials: [using(1600)()] }));
    const { gate, flows: results } = report(flows, {
      entries: names.map(name => ({ ...saved, name })),
      options: { maxIncrease },
    });
    expect(results.every(({ outcome, lower }) => outcome === 'passed' && lower)).toBe(true);
    expect(gate).toMatchObject({ outcome: 'failed', costs: [{ name: 'tokens', worse: true }] });
  });
});
