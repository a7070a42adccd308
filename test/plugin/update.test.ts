import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

/** Takes one snapshot of each kind, then does `middle` if `BREAK` is set, and takes one more. */
const snapshotting = (
  name,
  options,
  middle,
) => `flow({ name: '${name}', workspace: { files: {} }, ${options} }, async step => {
  const word = step('say ' + process.env.WORD);
  expect(word).toMatchSnapshot();
  expect(word).toMatchInlineSnapshot();
  await expect(word).toMatchFileSnapshot('./${name}.txt');
  if (process.env.BREAK) ${middle};
  expect(word).toMatchSnapshot();
});\n`;

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('-u keeps the snapshots of every flow that did not pass, and updates the others', async () => {
    const broken = {
      fails: ['', `throw new Error('wrong')`],
      outage: ['', `step('fail 500')`],
      measures: ['pass: 0', `throw new Error('wrong')`],
      trials: ['trials: 2', `throw new Error('wrong')`],
    };
    const source = Object.entries({ ...broken, passes: ['', ''] }).map(([name, rest]) => snapshotting(name, ...rest));
    const project = flowProject({ 'a.flow.ts': source.join('') }, {}, { vitest });
    await project.run([], { WORD: 'old' });

    await project.run(['-u'], { WORD: 'new', BREAK: '1' });

    // The inline and file snapshots take the numbers 2 and 3.
    const names = Object.keys(broken);
    const stored = project.read('__snapshots__/a.flow.ts.snap');
    for (const name of names) for (const n of [1, 4]) expect(stored).toContain(`exports[\`${name} ${n}\`] = \`"old"\``);
    expect(stored).toContain('exports[`passes 4`] = `"new"`');
    expect([...names, 'passes'].map(name => project.read(`${name}.txt`))).toEqual([...names.map(() => 'old'), 'new']);
    expect(project.read('a.flow.ts').match(/(?<=InlineSnapshot\(`")\w+/g)).toEqual([...names.map(() => 'old'), 'new']);
  });
});

test('-u keeps the snapshots of a flow that only the baseline fails', async () => {
  const entry = { file: 'a.flow.ts', name: 'a', cell: 'default', passed: 40, counted: 40, source: 'scripted' };
  const project = flowProject(
    {
      'a.flow.ts': `flow({ trials: 6 }, step => {
        expect(step('say ' + process.env.WORD)).toMatchSnapshot();
        // Only one trial can make the folder.
        if (process.env.BREAK) fs.mkdirSync('lucky');
      });`,
      'base.json': JSON.stringify({ format: 1, flows: [entry] }),
    },
    { baseline: './base.json' },
  );
  await project.run([], { WORD: 'old' });

  const { flows } = await project.run(['-u'], { WORD: 'new', BREAK: '1' });

  expect(flows.a).toMatchObject({ outcome: 'failed', rate: { passed: 1 } });
  expect(project.read('__snapshots__/a.flow.ts.snap')).toContain('"old"');
});
