import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const matrix = { one: {}, two: {} };
const files = {
  'a.flow.ts': `flow({ name: 'first' }, step => { step('say a'); }); flow({ name: 'second' }, step => { step('say b'); });`,
  'b.flow.ts': `flow.each(['x', 'y'])({ name: 'case %s' }, (step, item) => { step('say ' + item); });`,
  'unit.test.ts': `import { test } from 'vitest'; test('unit', () => {});`,
};
const startedAnAgent = project => existsSync(join(project.dir, '.agenttaskflow'));
const ran = project =>
  project
    .readJson('.agenttaskflow/report.json')
    .flows.filter(flow => flow.outcome === 'passed')
    .map(flow => `${flow.name} [${flow.cell}]`)
    .sort();

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('a plain run leaves flows out, also where the user includes every file, and says so', async () => {
    const project = flowProject(files, { matrix }, { vitest });
    project.write({
      'vitest.config.ts': project
        .read('vitest.config.ts')
        .replace('{ plugins', `{ test: { include: ['*.{flow,test}.ts'] }, plugins`),
    });

    const { exitCode, output } = await project.vitest(['run']);

    expect(output).toContain('Run them with --project flows');
    expect(output).toMatch(/Tests\s+1 passed \(1\)/);
    expect(startedAnAgent(project)).toBe(false);
    expect(exitCode).toBe(0);
  });

  test("the user's tests are not looked for among the logs", async () => {
    const project = flowProject({ ...files, '.agenttaskflow/run/a.test.ts': files['unit.test.ts'] }, {}, { vitest });

    expect((await project.vitest(['run'])).output).toMatch(/Test Files\s+1 passed \(1\)/);
  });

  test('a project filter names every cell or one, and a file filter names its file', async () => {
    const project = flowProject(files, { matrix }, { vitest });

    expect((await project.flows()).output).toMatch(/Tests\s+8 passed \(8\)/);

    await project.vitest(['run', '--project', 'flows:two', '-t', 'case']);
    expect(ran(project)).toEqual(['case x [two]', 'case y [two]']);

    await project.vitest(['run', 'a.flow.ts', 'b']);
    expect(ran(project)).toEqual(['first [one]', 'first [two]', 'second [one]', 'second [two]']);
  });

  test('an unknown cell is refused, also beside a known one', async () => {
    const project = flowProject(files, { matrix }, { vitest });

    const { exitCode, output } = await project.vitest(['run', '--project', 'flows:one', '--project', 'flows:three']);

    expect(output).toContain('--project flows:three names no cell of the matrix. The cells are: one, two.');
    expect(exitCode).toBe(1);
  });

  test('vitest list names each flow and starts no agent', async () => {
    const project = flowProject(files, {}, { vitest });

    const { exitCode, output } = await project.vitest(['list', '--project', 'flows']);

    expect(output.trim().split('\n').sort()).toEqual([
      '[flows] a.flow.ts > first',
      '[flows] a.flow.ts > second',
      '[flows] b.flow.ts > case x',
      '[flows] b.flow.ts > case y',
    ]);
    expect(startedAnAgent(project)).toBe(false);
    expect(exitCode).toBe(0);
  });

  test("the user's projects stay as they are, and flows get aliases but no setup files", async () => {
    const project = flowProject(
      {
        ...files,
        'setup.ts': `globalThis.wasSetUp = true;`,
        'lib/word.ts': `export const word = 'aliased';`,
        'c.flow.ts': `import { word } from '@/word.ts';
          flow(step => { expect([step('say ' + word), globalThis.wasSetUp]).toEqual(['aliased', undefined]); });`,
        'vitest.config.ts': `import { flows } from 'agenttaskflow/plugin';
          export default {
            plugins: [flows({ agent: { provider: 'scripted', script: './model.ts' } })],
            resolve: { alias: { '@': import.meta.dirname + '/lib' } },
            test: { setupFiles: 'setup.ts', projects: [{ test: { name: 'unit', include: ['*.test.ts'] } }] },
          };`,
      },
      {},
      { vitest },
    );

    const { exitCode, output } = await project.vitest([
      'run',
      '--project',
      'unit',
      '--project',
      'flows',
      '--pool=forks',
    ]);

    expect(output).toMatch(/Tests\s+6 passed \(6\)/);
    expect(exitCode).toBe(0);
  });
});

test('a pinned flow runs in the cells of its provider, and fails when there is none', async () => {
  const project = flowProject(
    {
      'a.flow.ts': `flow({ name: 'on claude', command: 'claude' }, step => { step('say hi'); });
        flow({ name: 'on acp', provider: 'acp', command: 'agent' }, step => { step('say hi'); });`,
    },
    { matrix: { codex: { provider: 'codex' }, claude: { provider: 'claude' } } },
  );

  const { outcomes, flows, output } = await project.run();

  expect(outcomes).toEqual({
    'on claude [codex]': 'skipped',
    'on claude [claude]': 'passed',
    'on acp [codex]': 'failed',
    'on acp [claude]': 'failed',
  });
  expect(flows['on claude [codex]'].note).toBe('pinned to the provider "claude"');
  expect(output).toContain('pinned to the provider "acp", which no cell has (codex, claude)');
});

test('a scripted cell runs a pinned flow', async () => {
  const project = flowProject(
    { 'a.flow.ts': `flow('no-such-cli', step => { step('say hi'); });` },
    { matrix: { dry: {} } },
  );

  expect((await project.run()).outcomes).toEqual({ 'a [dry]': 'passed' });
});
