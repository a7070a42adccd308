import { describe, expect, test } from 'vitest';
import { everyOne, flowProject, MEET } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test.each([
    [
      'flow.concurrent, beyond the five that Vitest allows',
      6,
      `flow.concurrent.each([1, 2, 3, 4, 5, 6])(step => meet(step, 6));`,
    ],
    ['describe.concurrent', 2, `describe.concurrent('all', () => { flow.each([1, 2])(step => meet(step, 2)); });`],
    [
      'flows with trials, across describe blocks and a skipped flow',
      2,
      `describe('one', () => { flow({ trials: 2 }, step => meet(step, 4)); });
      flow.skip(() => {});
      describe('two', () => { flow({ trials: 2 }, step => meet(step, 4)); });`,
    ],
  ])('synchronous flows run side by side: %s', async (_, count, source) => {
    const { report, exitCode } = await flowProject({ 'a.flow.ts': MEET + source }, {}, { vitest }).run();

    expect(report.flows.filter(flow => flow.outcome === 'passed')).toHaveLength(count);
    expect(exitCode).toBe(0);
  });

  test('in describe.concurrent, flows that share the conversation still take turns', async () => {
    const source = `describe.concurrent('all', () => {
      describe('first', () => { flow.async(async step => { await step('wait 100'); await step('say one'); }); });
      describe('second', () => { flow.async(async step => { expect(await step('count')).toBe('2'); }); });
    });`;

    const { outcomes } = await flowProject({ 'a.flow.ts': source }, {}, { vitest }).run();

    expect(Object.values(outcomes)).toEqual(['passed', 'passed']);
  });

  test('each concurrent flow has its own errors and snapshots', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow.concurrent.each(['ant', 'bee', 'cat'])({ name: '%s' }, (step, word) => {
          expect(step('say ' + word)).toMatchSnapshot();
          expect.soft(word, 'first').not.toBe('bee');
          expect.soft(word, 'second').not.toBe('bee');
        });`,
      },
      {},
      { vitest },
    );

    const { outcomes, flows } = await project.run();

    expect(outcomes).toEqual({ ant: 'passed', bee: 'failed', cat: 'passed' });
    expect(flows.bee.errors.map(({ message }) => /AssertionError: (\w+)/.exec(message)[1])).toEqual([
      'first',
      'second',
    ]);
    expect(project.read('__snapshots__/a.flow.ts.snap').match(/^exports.*/gm)).toEqual([
      'exports[`ant 1`] = `"ant"`;',
      'exports[`cat 1`] = `"cat"`;',
    ]);
  });
});

test('concurrency bounds concurrent flows', async () => {
  const source = `flow.concurrent.each([1, 2, 3])(step => { fs.mkdirSync('only-one'); step('wait 100'); fs.rmdirSync('only-one'); });`;

  const { outcomes } = await flowProject({ 'a.flow.ts': source }, { concurrency: 1 }).run();

  expect(outcomes).toEqual(everyOne(outcomes, 'passed'));
});

test('a recording still fits when its flow becomes concurrent', async () => {
  const project = flowProject({ 'a.flow.ts': `flow.each([1, 2])((step, n) => { step('say ' + n); });` });
  await project.run([], { ATF_REPLAY: 'record' });
  project.write({ 'a.flow.ts': project.read('a.flow.ts').replace('flow.each', 'flow.concurrent.each') });

  const { report, exitCode } = await project.run([], { ATF_REPLAY: 'replay' });

  expect(report.flows.map(flow => flow.trials[0].source)).toEqual(['replayed', 'replayed']);
  expect(exitCode).toBe(0);
});

test("setup is no part of a flow's time", async () => {
  const project = flowProject({
    'a.flow.ts': `import { performance } from 'node:perf_hooks';
        let began;
        beforeEach(() => { began = performance.now(); });
        afterEach(({ task }) => fs.writeFileSync(task.name + '.ms', String(performance.now() - began)));
        flow({ name: 'slow setup', workspace: { files: {} }, setup: ['sleep 1'] }, step => { step('say hi'); });`,
  });

  const { flows } = await project.run();

  // However slow the machine is, the second of `sleep` is missing.
  expect(Number(project.read('slow setup.ms')) - flows['slow setup'].trials[0].durationMs).toBeGreaterThan(900);
});
