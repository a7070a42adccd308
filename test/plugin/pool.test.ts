import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

test('agents that wait run side by side on a machine with no idle core', async () => {
  // Files keep ending, so the run never looks stalled.
  const source = `import { threadId } from 'node:worker_threads';
    flow(step => { step('wait 100'); fs.appendFileSync('threads', threadId + '\\n'); });`;
  const project = flowProject({
    'busy.mjs': `import os from 'node:os';
      import { syncBuiltinESMExports } from 'node:module';
      os.cpus = () => [{ times: { idle: 0 } }];
      syncBuiltinESMExports();`,
    ...Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`${index}.flow.ts`, source])),
  });

  const { exitCode } = await project.run([], { NODE_OPTIONS: '--import ./busy.mjs' });

  expect(new Set(project.read('threads').trim().split('\n')).size).toBeGreaterThan(1);
  expect(exitCode).toBe(0);
});

const configWith = (test, plugin = '') => `import * as fs from 'node:fs';
  import { flows } from 'agenttaskflow/plugin';
  const agent = { provider: 'scripted', script: './model.ts' };
  export default { test: ${JSON.stringify(test)}, plugins: [flows({ agent, concurrency: 1 }), ${plugin}] };`;

describe.each(VITEST_VERSIONS)('on Vitest %i, the first thread', vitest => {
  const run = async (test, setup = '') => {
    const project = flowProject(
      {
        'vitest.config.ts': configWith({ globalSetup: './setup.ts', ...test }),
        'setup.ts': `import { Worker } from 'node:worker_threads';
          export default () => { console.log('setup has thread', new Worker('', { eval: true }).threadId); ${setup} };`,
        'a.flow.ts': `import { threadId } from 'node:worker_threads';
          flow(step => {
            const { VITEST_MODE, OWN } = process.env;
            fs.writeFileSync('seen', JSON.stringify({ threadId, VITEST_MODE, OWN, execArgv: process.execArgv }));
            step('say hi');
          });`,
      },
      {},
      { vitest },
    );
    const { output } = await project.run();
    return { output, ...project.readJson('seen') };
  };

  test('starts before Vite has, and gets the variables that Vitest sets later', async () => {
    expect(await run({})).toMatchObject({
      output: expect.stringContaining('setup has thread 2'),
      threadId: 1,
      VITEST_MODE: 'RUN',
    });
  });

  test.each([
    ['execArgv', { execArgv: ['--no-addons'] }, '', { execArgv: expect.arrayContaining(['--no-addons']) }],
    ['env', { env: { OWN: 'a' } }, '', { OWN: 'a' }],
    ['globalSetup', {}, `process.env.OWN = 'b'`, { OWN: 'b' }],
  ])('gives way to another where %s changes how it starts', async (_, test, setup, expected) => {
    expect(await run(test, setup)).toMatchObject({ threadId: 3, ...expected });
  });
});

test('files are transformed before their turn, and one that is broken fails alone', async () => {
  const source = `flow(step => {
    for (let round = 0; round < 600 && !['a', 'b'].every(name => fs.existsSync(name + '.flow.ts.seen')); round++) step('wait 30');
    expect(fs.readdirSync('.').filter(name => /^[ab].*seen$/.test(name))).toHaveLength(2);
    step('say hi');
  });`;
  const project = flowProject({
    'vitest.config.ts': configWith(
      {},
      `{ name: 'note', transform: (_, id) => void (id.endsWith('.flow.ts') && fs.writeFileSync(id + '.seen', '')) }`,
    ),
    'a.flow.ts': source,
    'b.flow.ts': source,
    'c.flow.ts': 'flow(step => {',
  });

  const { output } = await project.run();

  expect(output).toMatch(/Test Files +1 failed \| 2 passed/);
  expect(output).not.toContain('Unhandled');
});

test('a file that is edited before its turn runs as it is then', async () => {
  const source = `flow(step => {
    step('wait 200');
    for (const name of ['a.flow.ts', 'b.flow.ts']) fs.appendFileSync(name, 'throw new Error("It is the edited one.");');
  });`;
  const project = flowProject({ 'a.flow.ts': source, 'b.flow.ts': source }, { concurrency: 1 });

  const { output } = await project.run();

  expect(output).toContain('Error: It is the edited one');
  expect(output).toMatch(/Test Files +1 failed \| 1 passed/);
});

test('import.meta.glob finds the files that are there when its turn comes', async () => {
  const source = `const cases = Object.keys(import.meta.glob('./*.case'));
    flow(step => {
      step('wait 200');
      fs.writeFileSync('new.case', '');
      expect(cases).toEqual([]);
    });`;
  const project = flowProject({ 'a.flow.ts': source, 'b.flow.ts': source }, { concurrency: 1 });

  expect((await project.run()).output).toMatch(/Test Files +1 failed \| 1 passed/);
});

test.each(VITEST_VERSIONS)('on Vitest %i, a thread that logged after its trial can run another', async vitest => {
  const project = flowProject(
    {
      'a.flow.ts': `flow({ name: 'first', trials: 2 }, step => {
          setTimeout(() => { console.log('late'); fs.writeFileSync('logged', ''); }, 300);
          step('say hi');
        });
        test('pause', () => vi.waitUntil(() => fs.existsSync('logged'), 30_000));
        flow({ name: 'second', trials: 2 }, step => { step('say hi'); });`,
    },
    { concurrency: 1 },
    { vitest },
  );

  expect(await project.run()).toMatchObject({ exitCode: 0, outcomes: { first: 'passed', second: 'passed' } });
});
