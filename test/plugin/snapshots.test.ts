import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const ALL_KINDS = options => `flow.async({ name: 'snaps', ${options} }, async step => {
  const word = await step('say ' + process.env.WORD);
  expect({ word, cell: step.cell }).toMatchSnapshot();
  expect({ word }).toMatchInlineSnapshot();
  await expect(word + '\\n').toMatchFileSnapshot('./word.txt');
  await expect(step.cell).toMatchFileSnapshot('./cell-' + step.cell + '.txt');
});`;

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test.each(['', 'trials: 3'])('snapshots are written, compared and updated in a matrix with { %s }', async options => {
    const project = flowProject({ 'a.flow.ts': ALL_KINDS(options) }, { matrix: { one: {}, two: {} } }, { vitest });
    const stored = word => {
      for (const cell of ['one', 'two']) {
        expect(project.read(`__snapshots__/a.flow.ts.${cell}.snap`)).toContain(
          `{\n  "cell": "${cell}",\n  "word": "${word}",\n}`,
        );
        expect(project.read(`cell-${cell}.txt`)).toBe(cell);
      }
      expect(project.read('a.flow.ts').match(/"word": "\w+"/g)).toEqual([`"word": "${word}"`]);
      expect(project.read('word.txt')).toBe(`${word}\n`);
    };

    const first = await project.run([], { WORD: 'old' });
    expect(first.exitCode, first.output).toBe(0);
    stored('old');

    expect((await project.run([], { WORD: 'old', CI: 'true' })).exitCode).toBe(0);
    expect((await project.run([], { WORD: 'new' })).outcomes).toEqual({
      'snaps [one]': 'failed',
      'snaps [two]': 'failed',
    });
    stored('old');

    expect((await project.run(['-u'], { WORD: 'new' })).exitCode).toBe(0);
    stored('new');
  });

  test('cells or trials that disagree on a new snapshot make the run red', async () => {
    const cells = flowProject(
      { 'a.flow.ts': `flow(step => { expect(step('say ' + step.cell)).toMatchInlineSnapshot(); });` },
      { matrix: { z: {}, a: {} } },
      { vitest },
    );
    const trials = flowProject(
      { 'a.flow.ts': `flow({ trials: 2 }, step => { expect(step('say ' + Math.random())).toMatchSnapshot(); });` },
      {},
      { vitest },
    );

    const [ofCells, ofTrials] = [await cells.run(['-u']), await trials.run(['-u'])];

    expect(ofCells.output).toContain('The cells "z" and "a" disagree on the inline snapshot at a.flow.ts:4:');
    expect(cells.read('a.flow.ts')).toContain('toMatchInlineSnapshot(`"z"`)');
    expect(ofTrials.output).toContain('The trials disagree on the snapshot "a 1"');
    expect(existsSync(join(trials.dir, '__snapshots__'))).toBe(false);
    expect([ofCells.exitCode, ofTrials.exitCode]).toEqual([1, 1]);
  });
});
