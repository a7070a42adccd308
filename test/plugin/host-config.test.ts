// Settings that users have for their app or their other tests, and that flows inherit.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const configWith = settings => `import { flows } from 'agenttaskflow/plugin';
  export default { ...${JSON.stringify(settings)}, plugins: [flows({ agent: { provider: 'scripted', script: './model.ts' } })] };`;

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  const projectWith = (settings, source) =>
    flowProject({ 'vitest.config.ts': configWith(settings), 'a.flow.ts': source }, {}, { vitest });

  test.each([{ ssr: { noExternal: true } }, { test: { server: { deps: { inline: ['agenttaskflow'] } } } }])(
    'flows run where %j inlines packages',
    async settings => {
      const source = `import { z } from 'zod';
        flow({ name: 'right', trials: 2 }, step => { step.data('say {"n":1}', z.object({ n: z.number() })); });
        flow({ name: 'wrong' }, step => { step.assert('say no'); });`;
      const { outcomes } = await projectWith(settings, source).run();
      expect(outcomes).toEqual({ right: 'passed', wrong: 'failed' });
    },
  );

  test('flows get the flags that a thread can take, and do without the others', async () => {
    const execArgv = ['--expose-gc', '--title', 'tests', '--no-addons', '--max-old-space-size=4096'];
    const source = `flow({ name: 'flags' }, step => { step('say hi'); expect(() => process.dlopen({}, 'a.node')).toThrow('addons is disabled'); });`;
    const { outcomes } = await projectWith({ test: { execArgv } }, source).run();
    expect(outcomes).toEqual({ flags: 'passed' });
  });

  test.each([
    ['requireAssertions', { test: { expect: { requireAssertions: true } } }, ''],
    ['a hook', {}, 'beforeEach(() => { expect.hasAssertions(); });'],
  ])('%s counts the assertions where a flow runs, also in trials and after a resume', async (_, settings, hook) => {
    const project = projectWith(
      settings,
      `${hook}
      for (const trials of [1, 2]) {
        flow({ name: 'some ' + trials, trials }, step => { expect(step('say a')).toBe('a'); });
        flow({ name: 'none ' + trials, trials }, step => { step('say a'); });
      }`,
    );
    const expected = { 'some 1': 'passed', 'none 1': 'failed', 'some 2': 'passed', 'none 2': 'failed' };
    expect((await project.run()).outcomes).toEqual(expected);
    expect((await project.run([], { ATF_RESUME: '1' })).outcomes).toEqual(expected);
  });

  test('a step that asserts meets requireAssertions for its own flow, and is not counted', async () => {
    const source = `
      flow({ name: 'assert' }, step => { expect.assertions(0); step.assert('say yes'); });
      flow({ name: 'verify', workspace: { files: { a: '' } }, trials: 2 }, step => { step('say a'); step.verify('true'); });
      flow({ name: 'judge' }, step => { step('say a'); step.judge('Fine', { agent: { script: './judge.ts' } }); });
      flow({ name: 'none' }, step => { step('say a'); });`;
    const project = projectWith({ test: { expect: { requireAssertions: true } } }, source);
    project.write({ 'judge.ts': `export default () => '{ "reason": "Fine", "pass": true, "score": 1 }';` });
    const { outcomes } = await project.run();
    expect(outcomes).toEqual({ assert: 'passed', verify: 'passed', judge: 'passed', none: 'failed' });
  });

  describe('with passWithNoTests', () => {
    const FLOW = `flow(step => { step('say hi'); });`;

    test('a run that finds no flow fails and says where it looked, also beside other tests and in a merge', async () => {
      const project = projectWith({ test: { passWithNoTests: true, dir: 'src', name: 'unit' } }, FLOW);
      project.write({ 'src/a.test.ts': `import { test } from 'vitest'; test('unit', () => {});` });
      await project.flows(['--shard=1/2', '--reporter=blob', '--outputFile=blobs/1.json']);

      const runs = [
        project.flows,
        () => project.flows(['--project=unit']),
        () => project.vitest(['run', '--merge-reports=blobs']),
      ];
      for (const run of runs) {
        expect(await run()).toMatchObject({
          exitCode: 1,
          output: expect.stringMatching(/Flows +failed: no file in \S*src/),
        });
      }
      expect((await project.vitest(['run'])).exitCode).toBe(0);
    });

    test('a filter that matches nothing fails, unlike an empty shard or a change that affects no flow', async () => {
      const project = projectWith({ test: { passWithNoTests: true, name: 'unit' } }, FLOW);
      project.write({ 'unit.test.ts': `import { test } from 'vitest'; test('unit', () => {});` });

      const { report } = await project.run();
      expect(await project.flows(['typo'])).toMatchObject({
        exitCode: 1,
        output: expect.stringContaining('filter typo'),
      });
      expect(project.readJson('.agenttaskflow/report.json')).toEqual(report);
      expect((await project.flows(['--project=unit', 'unit.test', '--shard=2/2'])).exitCode).toBe(0);
      expect((await project.flows(['--project=unit', 'unit.test'])).exitCode).toBe(0);
      expect((await project.flows(['--shard=2/2'])).exitCode).toBe(0);
      expect((await project.vitest(['related', '--run', '--project=flows', 'unit.test.ts'])).exitCode).toBe(0);
    });
  });
});

test('an older Vitest is named', async () => {
  const project = flowProject({
    'node_modules/vitest/package.json': '{ "version": "3.2.4", "exports": { "./node": "./node.mjs", "./*": "./*" } }',
    'node_modules/vitest/node.mjs': 'export const createMethodsRPC = undefined;',
    'load.mjs': `import { flows } from 'agenttaskflow/plugin'; flows()[0].config.handler({});`,
  });
  const installed = join(project.dir, '../node_modules/agenttaskflow');
  cpSync(installed, join(project.dir, 'node_modules/agenttaskflow'), { recursive: true, dereference: true });
  const { output } = await project.node(['load.mjs'], { VITEST: 'true' });
  expect(output).toContain('needs Vitest 4.1 or 5, and this project has 3.2.4');
});

test.each([
  [
    'a flow',
    `flow({ provider: 'scripted', script: '../model.ts' }, step => { step('say hi'); }); test('plain', () => {});`,
  ],
  [
    'an agent',
    `test('plain', () => { withAgent({ provider: 'scripted', script: '../model.ts' }, agent => agent.run('say hi')); });`,
  ],
])('%s from a second installed copy fails, and both copies are named', async (_, source) => {
  const project = flowProject({ 'app/a.flow.ts': source });
  const [first, second] = ['..', 'app'].map(folder => join(project.dir, folder, 'node_modules/agenttaskflow'));
  cpSync(first, second, { recursive: true, dereference: true });

  const { exitCode, output } = await project.run();

  expect(output).toContain(`imports agenttaskflow from ${second}, but Vitest runs the copy in ${first},`);
  expect(exitCode).toBe(1);
});
