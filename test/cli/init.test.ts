import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from '../store/support.ts';
import { createProject, tempDir } from '../support/project.ts';

test.for([
  ['an ESM project', '{ "type": "module" }', 5],
  ['a CommonJS project', '{ "type": "commonjs" }', 4],
])('in %s the first run is green with no CLI and no login', async ([, manifest, vitest]) => {
  const project = createProject({ 'package.json': manifest }, { vitest });
  expect((await project.atf(['init'])).output).toMatch(/flow:\n\n {2}npx vitest run --project flows\n$/);

  expect(await project.flows([], { PATH: tempDir() })).toMatchObject({
    output: expect.stringMatching(/Tests +1 passed/),
    exitCode: 0,
  });
  project.write({ 'flows/first.model.ts': project.read('flows/first.model.ts').replace('true', 'false') });
  expect((await project.flows()).exitCode).toBe(1);
});

test('nothing is overwritten', async () => {
  const mine = ['vitest.config.js', 'flows/first.flow.ts', 'flows/first.model.ts', '.github/workflows/flows.yml'];
  const project = createProject(Object.fromEntries(mine.map(path => [path, '// mine'])));
  const before = contentsOf(project.dir);
  expect((await project.atf(['init', '--github'])).exitCode).toBe(0);
  expect(contentsOf(project.dir)).toEqual(before);
});

test.for(['vitest.config.mts', 'vite.config.ts'])('beside %s it prints the lines to add', async name => {
  const project = createProject({ [name]: 'export default {};' });
  const { output } = await project.atf(['init']);
  expect(existsSync(join(project.dir, 'vitest.config.ts'))).toBe(false);

  const [, importLine, plugins] = /Add the plugin to .*:\n\n(.*)\n\n([^]*?)\n\nThen/.exec(output);
  project.write({ [name]: `${importLine}\nexport default {\n${plugins}\n};` });
  expect((await project.flows()).exitCode).toBe(0);
});

test("--github adds a workflow for the config's cells", async () => {
  const project = createProject({});
  await project.atf(['init', '--github']);
  expect(project.read('.github/workflows/flows.yml')).toContain('cell: [scripted]');
  expect(project.read('vitest.config.ts').match(/^ *\w+(?=: { provider)/gm)).toEqual(['        scripted']);
});
