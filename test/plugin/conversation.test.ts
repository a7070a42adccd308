import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { everyOne, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';
import { NEVER_SUSPENDED } from './support.ts';

test('a file with several flows, a loop and a correction starts its CLI once per cell, and remembers', async () => {
  const wrapper = cli => `#!/bin/sh\necho ${cli} >> "$(dirname "$0")/starts"\nexec ${cli} "$@"\n`;
  const project = flowProject(
    {
      'codex.sh': wrapper('codex'),
      'claude.sh': wrapper('claude'),
      'model.ts': `export default ({ text, history }) => {
        if (text.startsWith('Pick')) return 'I would rather not.';
        if (text.startsWith('Your last answer')) return '{"answer":"b"}';
        return text.startsWith('Which') ? /marker-\\d+/.exec(history[0].text)[0] : 'ok';
      };`,
      'a.flow.ts': `flow(step => { step('Remember marker-4711'); });
        flow(step => { for (const round of [1, 2, 3]) step('Round ' + round); });
        flow.async(async step => { expect([await step.choose('Pick', ['a', 'b']), step.last.corrections]).toEqual(['b', 1]); });
        flow(step => { expect(step('Which marker?')).toBe('marker-4711'); });`,
    },
    {
      // The wrappers write into the project.
      agent: { isolation: false },
      matrix: {
        codex: { provider: 'codex', command: './codex.sh' },
        claude: { provider: 'claude', command: './claude.sh' },
      },
    },
  );
  for (const file of ['codex.sh', 'claude.sh']) chmodSync(join(project.dir, file), 0o755);

  const { exitCode, output } = await project.run();

  expect(output).toMatch(/Tests\s+8 passed \(8\)/);
  expect(project.read('starts').trim().split('\n').sort()).toEqual(['claude', 'codex']);
  expect(exitCode).toBe(0);
});

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('flows share an agent unless they must stand alone, and files share nothing', async () => {
    const leaky = `import { state } from './state.ts';
      flow({ name: import.meta.url.split('/').at(-1) }, step => {
        expect([step('count'), state.uses++, process.env.LEAK, globalThis.leak]).toEqual(['0', 0, undefined, undefined]);
        process.env.LEAK = globalThis.leak = 'x';
      });`;
    const counts = (name, options, count) =>
      `flow({ name: '${name}', ${options} }, step => { expect(step('count')).toBe('${count}'); });`;
    const project = flowProject(
      {
        'state.ts': 'export const state = { uses: 0 };',
        'x.flow.ts': leaky,
        'y.flow.ts': leaky,
        'a.flow.ts': [
          counts('first', '', 0),
          counts('other step options', 'timeoutMs: 60000', 1),
          counts('workspace', 'workspace: { files: {} }', 0),
          counts('trials', 'trials: 2', 0),
          `flow.each([1, 2])(step => { expect(step('count')).toBe('0'); });`,
          counts('goes on', '', 2),
          counts('other launch options', `env: { A: 'b' }`, 0),
          counts('back again', '', 0),
        ].join('\n'),
      },
      { concurrency: 1 },
      { vitest },
    );

    const { outcomes, output } = await project.run();

    expect(outcomes, output).toEqual(everyOne(outcomes, 'passed'));
    expect(Object.keys(outcomes)).toHaveLength(11);
  });

  test('describe, hooks, skip, only and retry work, and a retry starts a fresh agent', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `const calls = [];
          describe('outer', () => {
            beforeEach(() => { calls.push('before'); });
            afterEach(() => { calls.push('after'); });
            flow({ name: 'retried' }, step => {
              expect(step('count')).toBe('0');
              expect(calls).toEqual(['before', 'after', 'before']);
            });
          });
          flow.skip({ name: 'skipped' }, () => { throw new Error('ran'); });`,
        'b.flow.ts': `flow({ name: 'left out' }, () => { throw new Error('ran'); });
          flow.only.async({ name: 'chosen' }, async step => { await step('say hi'); });`,
      },
      {},
      { vitest },
    );

    const { outcomes, flows, exitCode } = await project.run(['--retry', '1']);

    expect(outcomes).toEqual({
      'outer > retried': 'passed',
      skipped: 'skipped',
      'left out': 'skipped',
      chosen: 'passed',
    });
    expect(flows['outer > retried'].trials[0].steps).toHaveLength(1);
    expect(exitCode).toBe(0);
  });

  test('agents inside test() report their steps, and a test timeout ends their turn', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `test('blocking', () => withAgent({}, agent => { agent.run('say one'); }));
          for (const word of ['two', 'three']) {
            test.concurrent(word, () => withAsyncAgent({}, async agent => { await agent.run('wait 20'); await agent.run('say ' + word); }));
          }
          test('inline flow', () => { flow(step => { step.check('say no'); }); });
          test('times out', { timeout: 500 }, () => { new Agent().run('hang'); });
          test('times out async', { timeout: 500 }, () => withAsyncAgent({}, agent => agent.run('hang')));`,
      },
      {},
      { vitest },
    );

    const { outcomes, flows } = await project.run([], NEVER_SUSPENDED);

    expect(outcomes).toEqual({
      blocking: 'passed',
      two: 'passed',
      three: 'passed',
      'inline flow': 'failed',
      'times out': 'failed',
      'times out async': 'failed',
    });
    expect(['blocking', 'two', 'three'].map(name => flows[name].trials[0].steps.map(step => step.name))).toEqual([
      ['say one'],
      ['wait 20', 'say two'],
      ['wait 20', 'say three'],
    ]);
  });

  test('files that wait for their agents run side by side, up to the concurrency', async () => {
    // Each flow stays until it has seen two others, and a fourth at the same time would be noticed.
    const meeting = `flow({ name: import.meta.url.split('/').at(-1) }, step => {
      const mine = 'room/' + Math.random();
      fs.writeFileSync(mine, '');
      do {
        step('wait 30');
        if (fs.readdirSync('room').length > 3) fs.writeFileSync('met', '');
      } while (!fs.existsSync('met'));
      expect(fs.readdirSync('room').length - 1).toBeLessThanOrEqual(3);
      fs.rmSync(mine);
    });`;
    const files = Object.fromEntries([1, 2, 3, 4, 5].map(number => [`${number}.flow.ts`, meeting]));
    const project = flowProject({ ...files, 'room/.keep': '' }, { concurrency: 3 }, { vitest });

    expect((await project.run()).output).toMatch(/Tests\s+5 passed \(5\)/);
  });
});

test("functions in the plugin's options are called for a blocked flow", async () => {
  const project = flowProject({
    'vitest.config.ts': `import { appendFileSync } from 'node:fs';
      import { flows } from 'agenttaskflow/plugin';
      export default { plugins: [flows({ agent: {
        provider: 'scripted',
        script: './model.ts',
        cwd: '.',
        approvals: async ({ command }) => (command.includes('allowed') ? 'allow' : 'deny'),
        onEvent: event => event.type === 'approval' && appendFileSync('decisions', event.decision + ' '),
      } })] };`,
    'a.flow.ts': `flow(step => {
      step('run touch allowed');
      step('run touch forbidden');
      expect(['allowed', 'forbidden'].map(fs.existsSync)).toEqual([true, false]);
    });`,
  });

  expect((await project.run()).outcomes).toEqual({ a: 'passed' });
  expect(project.read('decisions')).toBe('allow deny ');
});

test('a model object works in an asynchronous flow, and counts against the budget of the run', async () => {
  const project = flowProject(
    {
      'a.flow.ts': `import { createOpenAI } from '@ai-sdk/openai';
        import { startModelServer } from 'agenttaskflow/testing';
        const server = await startModelServer(({ history }) => String(history.filter(({ role }) => role === 'user').length));
        const model = createOpenAI({ baseURL: server.url + '/v1', apiKey: 'none' })('scripted');
        flow.async({ name: 'remembers', provider: 'model', model }, async step => {
          expect([await step('one'), await step('two'), step.last.usage.inputTokens]).toEqual(['0', '1', 10]);
        });
        flow({ name: 'blocking', provider: 'model', model }, step => step('one'));
        flow.async({ name: 'over budget', provider: 'model', model }, step => step('three'));`,
    },
    { agent: { provider: undefined, script: undefined }, budget: { tokens: 40 } },
  );

  const { flows, output } = await project.run();

  expect(
    Object.values(flows).map(flow => flow.trials[0].error?.name),
    output,
  ).toEqual([undefined, 'ConfigError', 'BudgetError']);
});
