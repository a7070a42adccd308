import { stripVTControlCharacters } from 'node:util';
import { describe, expect, test } from 'vitest';
import { renderMarkdown } from '../../reporter/markdown.ts';
import { renderTerminal } from '../../reporter/terminal.ts';
import { describeRanking } from '../../src/results/report/comparison-phrases.ts';
import { reviewReport } from './review.ts';
import { entry, flow, report, step } from './sample.ts';

const terminal = result => stripVTControlCharacters(renderTerminal(result, { columns: 160 }));
const using = inputTokens => ({ steps: [step({ usage: { inputTokens, cachedInputTokens: 0, outputTokens: 0 } })] });

describe('the verdict', () => {
  test('opens the terminal and summary.md with its cause, the next step and what got worse', () => {
    const result = reviewReport();
    for (const text of [terminal(result), renderMarkdown(result)]) {
      expect(text.split('\n').filter(Boolean).slice(0, 7).join('\n')).toMatch(
        /Flows +failed.*got worse than the baseline.*Do not merge.*date bug.*1\/10, was 20\/20.*riskiest.*within chance/s,
      );
    }
  });

  test('gives a flow that is lower within chance its own mark, and still lets the run merge', () => {
    const result = report([flow('a', 'PPPPF')], { entries: [entry('a', 19, 20)] });
    expect(result.verdict).toMatchObject({ nextStep: 'This may merge, after a look at what fell.', worse: [0] });
    expect(terminal(result)).toContain('↓ 4/5');
    expect(renderMarkdown(result)).toContain('🔻 4/5');
  });

  test('names the score or the cost that got worse, where the pass rate held', () => {
    const before = { scores: { style: Array(20).fill(0.9) }, costs: { tokens: Array(20).fill(100) } };
    const flows = [flow('a', 'P'.repeat(10), { each: { scores: { style: 0.2 }, ...using(900) } })];
    const result = report(flows, { entries: [entry('a', 20, 20, before)], options: { maxIncrease: { tokens: 0.5 } } });
    expect(terminal(result)).toContain('✗ a.flow.ts > a: style 0.20 (was 0.90), 900 tokens (was 100 tokens, +800%)');
  });

  test.each([
    ['an outage', report([flow('a', 'II')]), /too few counted trials.*unreachable/, /not merge yet.*ATF_RESUME/],
    [
      'doubt',
      report([flow('a', 'F', { maxTrials: 60 })], { entries: [entry('a', 19, 20)] }),
      /may have got worse/,
      /"budget"/,
    ],
    [
      'a renamed flow',
      report([flow('a', 'P')], { entries: [entry('b', 5, 5)] }),
      /In the baseline but gone/,
      /atf baseline/,
    ],
    [
      'a fault of the suite',
      report([flow('a', 'F', { outcome: 'failed', each: { fatal: true } })]),
      /fault of the suite/,
      /options/,
    ],
    [
      'a file that did not load',
      report([], { problems: [{ message: 'b.flow.ts: bad\nmore' }] }),
      /^b.flow.ts: bad$/,
      /Do not/,
    ],
    ['a shard', report([flow('a', 'P')], { shard: { index: 1, count: 2 } }), /1 flow passed/, /all shards/],
    [
      'a filtered run',
      report([flow('a', 'P')], { scope: { matrix: ['default'], unfiltered: [] } }),
      /passed/,
      /Filters/,
    ],
  ])('explains %s', (_, { verdict }, cause, nextStep) => {
    expect(verdict.causes[0]).toMatch(cause);
    expect(verdict.nextStep).toMatch(nextStep);
  });

  test('lists a flow that is in doubt among those that got worse', () => {
    const result = report([flow('a', 'F', { maxTrials: 60 })], { entries: [entry('a', 19, 20)] });
    expect(terminal(result)).toContain('Worse  ? a.flow.ts > a: 0/1, was 19/20, in doubt');
  });

  test('is inconclusive for a problem of the machine, unless a flow failed', () => {
    const problems = [{ message: 'ENOSPC', outcome: 'inconclusive' }];
    expect(report([flow('a', 'P')], { problems }).outcome).toBe('inconclusive');
    expect(report([flow('a', 'F', { outcome: 'failed' })], { problems }).verdict.causes[0]).toMatch(/^1 flow failed/);
  });
});

describe('cells', () => {
  const sentencesOn = flows => describeRanking(report(flows).ranking);

  test('are compared on the same trials, so that an outage makes nobody cheap', () => {
    const flows = [
      flow('easy', 'PPPP', { cell: 'a', each: using(100) }),
      flow('easy', 'PIIP', { cell: 'b', each: using(200) }),
      flow('hard', 'PPFF', { cell: 'a', each: using(9000) }),
      flow('hard', 'IIII', { cell: 'b', each: using(0) }),
    ];
    expect(sentencesOn(flows)).toEqual([
      'On the 1 flow and 2 trials counted for both, a passed 2 (100%) and b 2 (100%): the difference is within noise (p = 1).',
      'a is cheaper per trial (100 tokens against 200 tokens) and per solved task (100 tokens against 200 tokens).',
    ]);
  });

  test('can be cheaper per trial and dearer per solved task', () => {
    const flows = [
      flow('x', 'PFFF', { cell: 'a', each: using(100) }),
      flow('x', 'PPPP', { cell: 'b', each: using(200) }),
    ];
    expect(sentencesOn(flows)[1]).toBe(
      'a is cheaper per trial (100 tokens against 200 tokens), and b is cheaper per solved task (200 tokens against 400 tokens).',
    );
  });

  test('are not called cheaper for missing usage, or for being replayed', () => {
    const dear = flow('x', 'P', { cell: 'a', each: using(500) });
    const partial = { steps: [...using(10).steps, step({ usage: undefined })] };
    const replayed = { source: 'replayed', recording: { date: '2026-01-01', durationMs: 1, tokens: 800 } };
    expect(sentencesOn([dear, flow('x', 'P', { cell: 'b', each: partial })])[1]).toMatch(/can't be compared.* b\.$/);
    expect(sentencesOn([dear, flow('x', 'P', { cell: 'b', each: replayed })])[1]).toMatch(/^a is cheaper/);
  });

  test('are compared without the trials that were added on demand', () => {
    const flows = ['a', 'b'].map(cell => flow('x', 'PFFFFF', { cell, planned: 2 }));
    expect(report(flows).ranking.standings.map(({ rate }) => rate.counted)).toEqual([2, 2]);
  });

  test('that are many give a ranking, without one that was down', () => {
    const results = { down: 'I'.repeat(30), weak: 'F'.repeat(30) };
    const cells = ['down', 'weak', ...Array.from({ length: 28 }, (_, index) => `c${index}`)];
    const result = report(cells.map(cell => flow('x', results[cell] ?? 'P'.repeat(30), { cell })));
    const text = terminal(result);
    expect(result.ranking.standings.at(-1)).toMatchObject({ cell: 'weak', behind: true });
    expect(text).toMatch(/Behind by more than noise: weak\..*Not compared, for lack of counted trials: down\./s);
    expect(text.split('\n').length).toBeLessThan(35);
  });
});

test('the terminal fits three cells with scores into the width of a log', () => {
  const table = terminal(reviewReport()).split('\n\n')[1];
  expect(table).toContain('clarity 0.80 (was 0.80)');
  expect(table.split('\n').filter(line => line.length > 160)).toEqual([]);
});

test('the notes tell of live agents without isolation, and of resumed trials', () => {
  const flows = [
    flow('x', 'PP', { cell: 'a', each: { isolation: 'none' } }),
    flow('x', 'PP', { cell: 'b', each: { isolation: 'container', resumed: true } }),
  ];
  expect(terminal(report(flows))).toMatch(
    /2 trials kept from the earlier run.*\n +Agents ran without isolation in a\./,
  );
});

test('an MCP server that did not start is named although its flow passed', () => {
  for (const text of [terminal(reviewReport()), renderMarkdown(reviewReport())]) {
    expect(text).toMatch(/The MCP server "tracker" did not start\. In a\.flow\.ts .* asks before it deletes/);
  }
});

test('a hook that failed is named although its flow passed, and one that blocked is not', () => {
  const hooks = [
    { event: 'PreToolUse', decision: 'failed', message: 'guard.sh: not found' },
    { event: 'Stop', decision: 'block', message: 'Run the tests' },
  ];
  const text = terminal(report([flow('x', 'P', { each: { steps: [step({ hooks })] } })]));
  expect(text).toContain('A PreToolUse hook failed: guard.sh: not found');
  expect(text).not.toContain('Run the tests');
});
