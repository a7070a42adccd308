import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { contentsOf } from '../store/support.ts';
import { findProgram } from '../reports/tools.ts';
import { config, createProject, tempDir } from '../support/project.ts';

const actionlint = findProgram('actionlint');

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

const WORKFLOW = '.github/workflows/flows.yml';

async function workflowFor(files) {
  const project = createProject(files);
  expect((await project.atf(['init', '--github'])).exitCode).toBe(0);
  if (actionlint) expect(execFileSync(actionlint, [join(project.dir, WORKFLOW)], { encoding: 'utf8' })).toBe('');
  return project.read(WORKFLOW);
}

test.for([
  ['npm', { 'package-lock.json': '{}' }, ['run: npm ci', 'cache: npm']],
  ['npm with no lock file', {}, ['run: npm install\n']],
  ['pnpm', { 'pnpm-lock.yaml': '' }, ['run: pnpm install --frozen-lockfile', 'version: 10', 'cache: pnpm']],
  ['Yarn 1', { 'yarn.lock': '' }, ['run: yarn install --frozen-lockfile']],
  ['Yarn 4', { 'package.json': '{ "packageManager": "yarn@4.9.0" }' }, ['corepack enable && yarn install --immutable']],
  ['Bun', { 'bun.lock': '' }, ['setup-bun', 'run: bun install']],
])('both jobs of the workflow install with %s', async ([name, files, lines]) => {
  const workflow = await workflowFor(files);
  for (const line of lines) expect(workflow.split(line).length - 1, line).toBe(2);
  expect(/npm ci|cache: npm/.test(workflow)).toBe(name === 'npm');
});

test("for a monorepo's package, the workflow is at the top, installs there and runs in the package", async () => {
  const project = createProject({ 'pnpm-lock.yaml': '', 'apps/my web/package.json': '{}' });
  execFileSync('git', ['init', '-q'], { cwd: project.dir, env: project.env });
  await project.atf(['init', '--github'], {}, 'apps/my web');
  if (actionlint) expect(execFileSync(actionlint, [join(project.dir, WORKFLOW)], { encoding: 'utf8' })).toBe('');
  const workflow = project.read(WORKFLOW);
  expect(workflow).toContain('defaults:\n  run:\n    working-directory: "apps/my web"');
  expect(workflow.match(/pnpm install --frozen-lockfile\n +working-directory: "\."/g)).toHaveLength(2);
  expect(workflow.match(/path: "apps\/my web\/blobs"/g)).toHaveLength(2);
  expect(workflow).toContain(' apps/my web/.agenttaskflow/report.html');
});

test('the workflow fetches the history, pins both CLIs and uploads the logs', async () => {
  const workflow = await workflowFor({});
  expect(workflow).toContain('fetch-depth: 0');
  expect(workflow.match(/--global @[\w/-]+@\d+\.\d+\.\d+$/gm)).toHaveLength(2);
  expect(workflow).toContain('path: .agenttaskflow/*/steps');
});

test("cells with names of their own get their provider's CLI and key", async () => {
  const matrix = { 'with skill': { overlay: { 'AGENTS.md': './a.md' } }, without: {}, other: { provider: 'codex' } };
  const text = config({ agent: { provider: 'claude' }, matrix }).replace(/"(\w+)":/g, '$1:');
  const workflow = await workflowFor({ 'vitest.config.ts': text });
  expect(workflow).toContain("cell: ['with skill', without, other]");
  expect(workflow).toContain("(matrix.cell == 'with skill' || matrix.cell == 'without') && secrets.ANTHROPIC_API_KEY");
  expect(workflow).toContain("matrix.cell == 'other' && secrets.OPENAI_API_KEY");
});

test('without a matrix, the workflow runs the one project', async () => {
  expect(await workflowFor({ 'vitest.config.ts': config() })).toContain('--project flows --shard');
});

test('a project that has flows gets no sample, and cells for real agents', async () => {
  const project = createProject({ 'evals/a.flow.ts': '' });
  await project.atf(['init']);
  expect(existsSync(join(project.dir, 'flows'))).toBe(false);
  expect(project.read('vitest.config.ts').match(/(?<=^ *)\w+(?=: { provider)/gm)).toEqual(['codex', 'claude']);
});
