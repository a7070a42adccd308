import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { FIRST_LINE, flowProject } from '../support/flows.ts';
import { tempDir, VITEST_VERSIONS } from '../support/project.ts';
import { NEVER_SUSPENDED } from './support.ts';

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('a flow that only measures is forgiven for its agent, and for nothing else', async () => {
    const project = flowProject(
      {
        'agent.flow.ts': `flow({ pass: 0 }, step => { expect.soft(1).toBe(2); step.assert('say no'); });`,
        'hook.flow.ts': `afterEach(() => { throw new Error('clean-up failed'); }); flow({ pass: 0 }, step => { step('say hi'); });`,
        'wrapped.flow.ts': `flow({ pass: 0 }, step => { try { step('fail 500'); } catch (cause) { throw new Error('no plan', { cause }); } });`,
        'closed.flow.ts': `flow({ name: 'slow', pass: 0 }, step => step('hang', { timeoutMs: 100 })); flow({ pass: 0 }, step => step('say hi'));`,
        'skipped.flow.ts': `flow(step => { step('say hi'); TestRunner.getCurrentTest().context.skip(); }); import { TestRunner } from 'vitest';`,
        'unawaited.flow.ts': `test('unawaited', () => { flow.async(async step => { await step('hang'); }).catch(() => {}); });`,
      },
      {},
      { vitest },
    );

    const { outcomes, flows } = await project.run([], NEVER_SUSPENDED);

    expect(outcomes).toEqual({
      agent: 'passed',
      hook: 'failed',
      wrapped: 'inconclusive',
      slow: 'passed',
      closed: 'inconclusive',
      skipped: 'skipped',
      unawaited: 'failed',
    });
    expect([flows.closed, flows.skipped].map(flow => flow.rate.counted)).toEqual([0, 0]);
  });

  test('retries and repeats hide no failure, and a retry runs each trial once more', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `let tries = 0;
          describe('again', { retry: 2 }, () => {
            flow({ name: 'third time', workspace: { files: {} } }, step => { step('say hi'); expect(++tries).toBe(3); });
            flow({ name: 'trials', trials: 2 }, () => { fs.appendFileSync('ran', 'x'); throw new Error('never'); });
          });
          describe('thrice', { repeats: 2 }, () => { flow({ name: 'once bad' }, step => { step('say hi'); expect(++tries).not.toBe(5); }); });`,
      },
      {},
      { vitest },
    );
    const TMPDIR = tempDir();

    const { flows } = await project.run([], { TMPDIR });

    expect(flows['again > third time']).toMatchObject({ outcome: 'passed', retries: 2 });
    expect(readdirSync(TMPDIR).filter(name => name.startsWith('atf-workspace'))).toEqual([]);
    expect(project.read('ran')).toBe('xxxxxx');
    expect(flows['thrice > once bad'].rate).toMatchObject({ passed: 0, counted: 1 });
  });

  test('a flow is selected by its line', async () => {
    const project = flowProject(
      { 'a.flow.ts': `flow({ name: 'one' }, () => {});\nflow.async({ name: 'two' }, step => step('say hi'));` },
      {},
      { vitest },
    );

    expect((await project.run([`a.flow.ts:${FIRST_LINE + 1}`])).outcomes).toEqual({ one: 'skipped', two: 'passed' });
  });

  test('-u leaves inline snapshots alone that each cell has for itself', async () => {
    const source = `flow(step => {
      step('say hi');
      if (step.cell === 'a') expect('x').toMatchInlineSnapshot('"x"');
      else expect('y').toMatchInlineSnapshot('"y"');
    });`;

    expect(
      (await flowProject({ 'a.flow.ts': source }, { matrix: { a: {}, b: {} } }, { vitest }).run(['-u'])).exitCode,
    ).toBe(0);
  });
});

test.each([
  `flow({ pass: 0 }, step => { step('say a'); try { step('say b'); } catch {} expect(1).toBe(2); });`,
  `test.fails('inverted', () => withAgent({}, agent => { agent.run('say a'); agent.run('say b'); }));`,
])('a spent budget of the run is red: %s', async source => {
  const { exitCode, output } = await flowProject({ 'a.flow.ts': source }, { budget: { steps: 1 } }).run();

  expect(output).toContain('The run has used all 1 steps');
  expect(exitCode).toBe(1);
});

test("another agent's missing CLI does not end the cell of the flow that used it", async () => {
  const project = flowProject({
    'a.flow.ts': `flow({ name: 'nested' }, () => withAgent({ provider: 'codex', command: 'no-such-cli' }, agent => agent.run('hi')));
      flow({ name: 'healthy' }, step => { step('say hi'); });`,
  });

  expect((await project.run()).outcomes).toEqual({ nested: 'inconclusive', healthy: 'passed' });
});

test("no part of a secret gets into a report by way of a trial's stray error or a message that was cut", async () => {
  const DEPLOY_TOKEN = '9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822c';
  const project = flowProject({
    'a.flow.ts': `const token = process.env.DEPLOY_TOKEN;
      flow({ trials: 2 }, step => { step('say hi'); Promise.reject(new Error(token)); });
      flow(step => { expect(step('say ' + token)).toBe('nothing'); });`,
  });

  const { output, report } = await project.run([], { DEPLOY_TOKEN });

  expect(report.flows.map(flow => flow.outcome)).toEqual(['failed', 'failed']);
  expect(output).not.toContain('agenttaskflow/dist');
  expect(output + JSON.stringify(report)).not.toContain(DEPLOY_TOKEN.slice(0, 12));
});

test("a stack in an agent's reason is not taken for the error's own", async () => {
  const reason = JSON.stringify({ reason: 'It threw:\n    at run (/elsewhere/file.js:1:1)', answer: false });
  const project = flowProject({
    'model.ts': `export default () => ${JSON.stringify(reason)};`,
    'a.flow.ts': `flow(step => step.assert('Fine?'));`,
  });

  const { output } = await project.run();

  expect(output).toContain('│ at run (/elsewhere/file.js:1:1)');
  expect(output).not.toContain('❯ run ');
});

test('the plugin in one project of several says where it belongs, and the other tests still run', async () => {
  const project = flowProject({
    'packages/a/a.flow.ts': `flow(step => step('say hi'));`,
    'packages/a/a.test.ts': `import { test } from 'vitest'; test('unit', () => {});`,
  });
  project.write({
    'packages/a/vitest.config.ts': project.read('vitest.config.ts'),
    'vitest.config.ts': `export default { test: { projects: ['packages/*'] } };`,
  });

  const { exitCode, output } = await project.vitest(['run']);

  expect(output).toContain("flows() works only in Vitest's root configuration");
  expect(output).toMatch(/Tests\s+1 passed \(1\)/);
  expect(exitCode).toBe(0);
});
