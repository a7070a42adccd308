import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('steps show while their flow is still blocked', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => { step.group('Planning', () => step('say a', { name: 'Make a plan' })); step('hang', { name: 'Think' }); });`,
      },
      {},
      { vitest },
    );

    const { output } = project.startVitest(['run', '--project', 'flows']);

    await vi.waitFor(() => expect(output()).toContain('◌ Think'), { timeout: 60_000 });
    // The first step is announced too, if it is slow.
    const shown = output().replace(/^.*◌ Make a plan.*\n/gm, '');
    expect(shown).toMatch(/a │ a\.flow\.ts \(scripted\)\n a │ ▾ Planning\n a │ {3}✓ Make a plan/);
  });

  test('steps have their own names in the verbose, JSON and JUnit output, and secrets are in none', async () => {
    const secret = 'correct-horse-battery';
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => { step('say a', { name: 'Make a plan' }); step.check('say yes', { name: 'Is it <good>?' }); });
          flow({ env: { SERVICE_TOKEN: process.env.WORD } }, step => { expect({ key: step('say ' + process.env.WORD) }).toEqual({ key: '' }); });`,
      },
      {},
      { vitest },
    );
    const reporters = ['verbose', 'json', 'junit'].map(name => `--reporter=${name}`);

    const { output } = await project.run([...reporters, '--outputFile.json=out.json', '--outputFile.junit=out.xml'], {
      WORD: secret,
    });

    expect(output).toMatch(/↳ ✓ Make a plan \(/);
    const [{ meta }] = project.readJson('out.json').testResults[0].assertionResults;
    expect(meta.steps.map(step => step.name)).toEqual(['Make a plan', 'Is it <good>?']);
    expect(project.read('out.xml')).toContain('<property name="step" value="✓ Is it &lt;good&gt;? → true');
    expect(output).toContain('say ***');
    for (const text of [output, ...['out.json', 'out.xml', '.agenttaskflow/report.json'].map(project.read)]) {
      expect(text).not.toContain(secret);
    }
  });

  test('watch mode reruns a flow when its file or its script changes', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => { console.log('heard', step('hi')); });`,
        'model.ts': `export default () => 'first';`,
      },
      {},
      { vitest },
    );
    const { output } = project.startVitest(['watch', '--project', 'flows']);
    const settles = (text, runs) =>
      vi.waitFor(
        () =>
          expect([output().includes(text), output().split('Waiting for file changes').length > runs]).toEqual([
            true,
            true,
          ]),
        {
          timeout: 60_000,
        },
      );

    await settles('heard first', 1);
    project.write({ 'model.ts': `export default () => 'second';` });
    await settles('heard second', 2);
    project.write({ 'a.flow.ts': project.read('a.flow.ts').replace('heard', 'then') });
    await settles('then second', 3);
  });

  test("watch mode follows a script's imports and a deleted file, and still runs what imports a fixture's file", async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow({ workspace: './shop' }, step => { console.log('a has', step('hi'), fs.readdirSync(step.cwd).length); });`,
        'b.flow.ts': `import { price } from './shop/price.js'; test('b', () => { console.log('b has', price); });`,
        'shop/price.js': 'export const price = 1;',
        'shop/extra.txt': '',
        'model.ts': `export { default } from './answers.ts';`,
        'answers.ts': `export default () => 'first';`,
      },
      {},
      { vitest },
    );
    const { output } = project.startVitest(['watch', '--project', 'flows']);
    const settlesAfter = text =>
      vi.waitFor(() => expect(output()).toMatch(new RegExp(`${text}[^]*Waiting for file changes`)), 60_000);

    await settlesAfter('a has first 2');
    project.write({ 'answers.ts': `export default () => 'second';` });
    await settlesAfter('a has second 2');
    rmSync(join(project.dir, 'shop/extra.txt'));
    await settlesAfter('a has second 1');
    project.write({ 'shop/price.js': 'export const price = 2;' });
    await settlesAfter('b has 2');
  });
});

test('a very long answer is whole in the flow and the log, and cut in the report', async () => {
  const project = flowProject({
    'model.ts': `export default () => 'word '.repeat(100_000);`,
    'a.flow.ts': `flow(step => { expect(step('Talk')).toHaveLength(500_000); });`,
  });

  const [{ runId, outcome, steps }] = (await project.run()).flows.a.trials;

  expect(outcome).toBe('passed');
  expect(project.read(`.agenttaskflow/${runId}/steps/${steps[0].id}/0.output.txt`)).toHaveLength(500_000);
  expect(steps[0].attempts[0].output.slice(200_000)).toBe("\n[Cut. The step's log has all 500000 characters.]");
});
