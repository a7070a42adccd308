import { describe, expect, test } from 'vitest';
import { DRAW, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const summary = flow => [flow.outcome, `${flow.rate.passed}/${flow.rate.counted}`, flow.trials.length];

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('trials run side by side with their hooks, and show as one test', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `${DRAW}let prepared = false;
          beforeEach(() => { prepared = true; });
          flow({ trials: 4 }, step => {
            expect([prepared, step('count')]).toEqual([true, '0']);
            draw('arrived');
            while (!fs.existsSync('arrived-4')) step('wait 30');
          });`,
      },
      { concurrency: 4 },
      { vitest },
    );

    const { flows, output, exitCode } = await project.run();

    expect(summary(flows.a)).toEqual(['passed', '4/4', 4]);
    expect(new Set(flows.a.trials.map(trial => trial.runId)).size).toBe(4);
    expect(output).toMatch(/Tests\s+1 passed \(1\)/);
    expect(exitCode).toBe(0);
  });

  test('the verdict follows from pass, and faults of the service are not counted', async () => {
    const flow = (name, options, body) =>
      `flow({ name: '${name}', ${options} }, step => { const n = draw('${name}'); step('say hi'); ${body} });`;
    const project = flowProject(
      {
        'a.flow.ts':
          DRAW +
          [
            flow('enough', 'trials: 5, pass: 4', `step.assert(n > 1 ? 'say yes' : 'say no');`),
            flow('too few', 'trials: 5, pass: 4', `step.assert(n > 2 ? 'say yes' : 'say no');`),
            flow('all by default', 'trials: 3', `expect.soft(n).not.toBe(2);`),
            flow('only measures', 'trials: 2, pass: 0', `step.assert('say no');`),
            flow('measures once', 'pass: 0', `step.assert('say no');`),
            flow('outage matters', 'trials: 3, pass: 3', `step(n > 1 ? 'say hi' : 'fail 500');`),
            flow('outage is moot', 'trials: 3, pass: 2', `step(n > 1 ? 'say hi' : 'fail 500');`),
            flow('stops early', 'trials: 9, pass: 2, stopEarly: true', ''),
            flow('mistake', 'trials: 3, pass: 0', `step('');`),
            flow('stray rejection', 'trials: 2', `if (n === 1) Promise.reject(new Error('stray'));`),
            flow('dead thread', 'trials: 2', `if (n === 1) process.reallyExit(1);`),
          ].join('\n'),
      },
      { concurrency: 1 },
      { vitest },
    );

    const { flows, output, exitCode } = await project.run();

    expect(Object.fromEntries(Object.entries(flows).map(([name, result]) => [name, summary(result)]))).toEqual({
      enough: ['passed', '4/5', 5],
      'too few': ['failed', '3/5', 5],
      'all by default': ['failed', '2/3', 3],
      'only measures': ['passed', '0/2', 2],
      'measures once': ['passed', '0/1', 1],
      'outage matters': ['inconclusive', '2/2', 3],
      'outage is moot': ['passed', '2/2', 3],
      'stops early': ['passed', '2/2', 2],
      mistake: ['failed', '0/1', 1],
      'stray rejection': ['failed', '1/2', 2],
      'dead thread': ['failed', '1/2', 2],
    });
    expect(output).toContain('3 of 5 trials passed, and 4 must. Trial 1: The agent answered no');
    expect(exitCode).toBe(1);
  });
});

test('ATF_TRIALS sets the trials of every flow, and keeps the share that must pass', async () => {
  const project = flowProject({
    'a.flow.ts': `${DRAW}flow({ name: 'plain' }, step => step('say hi'));
      flow({ name: 'half', trials: 2, pass: 1 }, step => { step('say hi'); expect(draw('half')).toBeLessThan(3); });`,
  });

  const { flows } = await project.run([], { ATF_TRIALS: '6' });

  expect([flows.plain, flows.half].map(summary)).toEqual([
    ['passed', '6/6', 6],
    ['failed', '2/6', 6],
  ]);
  expect((await project.run([], { ATF_TRIALS: 'many' })).output).toContain('ATF_TRIALS must be a whole number');
});

test.each(VITEST_VERSIONS)(
  'on Vitest %i, a trial runs its own flow and hooks, and declares no test for each other case',
  async vitest => {
    const project = flowProject(
      {
        'a.flow.ts': `const note = line => fs.appendFileSync('notes', line + '\\n');
          const cases = (label, items) => flow.each(items)({ name: '%s', trials: 2 }, (step, item) => {
            note(label + item);
            expect(step('say ' + label + item)).toMatchSnapshot();
          });
          beforeEach(({ task }) => void (task.file.tasks.length > 10 && note('many tests')));
          cases('top ', [1, 2, 3, 4, 5]);
          test('plain', () => note('plain'));
          describe.todo('later');
          for (const label of ['first ', 'second ']) describe('same', () => {
            beforeAll(() => note('before ' + label));
            cases(label, [1, 1, 2]);
          });
          cases('last ', [6, 7, 8]);`,
      },
      {},
      { vitest },
    );

    const { exitCode, report } = await project.run(['-u']);

    const counts = Object.groupBy(project.read('notes').trim().split('\n'), line => line.trim());
    const twice = ['top 1', 'top 2', 'top 3', 'top 4', 'top 5', 'first 2', 'second 2', 'last 6', 'last 7', 'last 8'];
    expect(Object.fromEntries(Object.entries(counts).map(([line, all]) => [line, all.length]))).toEqual({
      ...Object.fromEntries(twice.map(line => [line, 2])),
      'first 1': 4,
      'second 1': 4,
      plain: 1,
      // Once around the visible tests, and once for each of their trials.
      'before first': 7,
      'before second': 7,
      // The visible tests alone.
      'many tests': 15,
    });
    expect(project.read('__snapshots__/a.flow.ts.snap')).toContain('exports[`7 1`] = `"last 7"`');
    expect([exitCode, report.flows.length]).toEqual([0, 14]);
  },
);

test('trials find their flow by its place, so its name may differ each time', async () => {
  const project = flowProject({
    'a.flow.ts': `flow.each([0, 1, 2, 3, 4].map(index => ({ index, id: Math.random() })))({ trials: 2 }, (step, { index }) => {
      step('say ' + index);
    });`,
  });

  const { exitCode, report } = await project.run();

  const answers = report.flows.map(({ trials }) => trials.map(({ steps }) => steps[0].text).join(''));
  expect([exitCode, answers]).toEqual([0, ['00', '11', '22', '33', '44']]);
});

test.each([
  ['another order', `flow.concurrent.each(isFirst ? ['good', 'bad'] : ['new', 'good'])({ name: '%s' }, check);`],
  [
    'another order of cases that share a name',
    `flow.concurrent.each(isFirst ? ['good', 'bad'] : ['new', 'good'])(() => ({ name: 'same' }), check);`,
  ],
  [
    'another order of describe blocks',
    `describe.each(isFirst ? ['good', 'bad'] : ['new', 'good'])('%s', word =>
      flow({ trials: 2, pass: 0 }, step => check(step, word)));`,
  ],
  ['one more case', `flow.each(isFirst ? ['bad'] : ['new', 'bad'])({ name: '%s', trials: 2 }, check);`],
])('a flow fails when its trial finds %s, and so runs another in its place', async (_, source) => {
  const project = flowProject({
    'a.flow.ts': `${DRAW}const isFirst = draw('evaluation') === 1;
      const check = (step, word) => expect(step('say ' + word)).not.toBe('bad');
      ${source}`,
  });

  const { exitCode, output } = await project.run();

  expect(output).toMatch(/A trial ran .* in place of "(bad|same \(2\))/);
  expect(exitCode).toBe(1);
});

test("a trial reads no other case's options, while a function that gives them sees every case", async () => {
  const project = flowProject({
    'a.flow.ts': `let count = 0;
      const optionsOf = () => ({
        name: 'case ' + count++,
        get timeoutMs() { return fs.appendFileSync('reads', '.'), 60_000; },
      });
      flow.concurrent.each([...Array(20).keys()])(optionsOf, step => void step('say hi'));`,
  });
  expect((await project.run()).exitCode).toBe(0);
  // Every trial reading every case would make over 400.
  expect(project.read('reads').length).toBeLessThan(200);
});

test("a secret in a case reaches no flow's name, also where the name is cut", async () => {
  const project = flowProject({
    'a.flow.ts': `const key = process.env.SHOP_API_KEY;
      flow.each([{ key }, { about: 'x'.repeat(45), key }])({ trials: 2 }, step => void step('say hi'));`,
  });

  const { exitCode, output, report } = await project.run(['--reporter=verbose'], {
    SHOP_API_KEY: 'open-sesame-0123456789-abcdef',
  });

  expect([exitCode, report.flows.length]).toEqual([0, 2]);
  expect(output + JSON.stringify(report)).not.toContain('open-sesame');
});

test("a flow's name doesn't depend on the secrets that its thread has met", async () => {
  const source = `flow.each(['made-up-token'])({ name: '%s' }, step => void step('say hi'));`;
  const project = flowProject(
    { 'a.flow.ts': source, 'b.flow.ts': source, '.env': 'SHOP_TOKEN=made-up-token' },
    { concurrency: 1 },
  );
  expect((await project.run()).report.flows.map(({ name }) => name)).toEqual(['made-up-token', 'made-up-token']);
});
