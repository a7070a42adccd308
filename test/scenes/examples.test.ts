// The examples, on the real CLIs with scripted models.
import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { config, createProject, ROOT, start } from '../support/project.ts';

function withExamples(files = {}) {
  const project = createProject(files);
  for (const name of ['scenes', 'scripted.ts']) {
    cpSync(join(ROOT, 'examples', name), join(project.dir, name), { recursive: true });
  }
  return project;
}

/** Runs atf at a terminal where the user types `typed`, or nothing yet. */
function atTerminal(project, args, typed) {
  const atf = join(project.dir, '../node_modules/agenttaskflow/dist/atf.js');
  const running = start(process.execPath, [atf, ...args], { cwd: project.dir, env: project.env, stdin: 'pipe' });
  if (typed !== undefined) running.child.stdin.end(typed);
  return { ...running, done: running.done.then(({ output }) => output) };
}

test('the signatures and the examples pass a strict type check', async () => {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: 'nodenext',
    target: 'es2024',
    types: ['node'],
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  };
  const project = withExamples({ 'tsconfig.json': JSON.stringify({ compilerOptions }) });
  cpSync(join(import.meta.dirname, 'fixtures/types.ts'), join(project.dir, 'types.ts'));
  expect(await start('tsc', [], { cwd: project.dir, env: project.env }).done).toMatchObject({
    exitCode: 0,
    output: '',
  });
});

test('Codex writes and Claude Code reviews, under one test and shown as a tree', async () => {
  const project = withExamples({ 'vitest.config.ts': config() });
  const { exitCode, output } = await project.flows(['--reporter=verbose']);
  expect(exitCode, output).toBe(0);

  const [{ name, trials }] = project.readJson('.agenttaskflow/report.json').flows;
  expect(name).toBe('Claude accepts what Codex wrote within three rounds');
  expect(trials[0].steps.map(({ role, groups }) => `${groups.join(' > ')}: ${role}`)).toEqual([
    'pair > write: author',
    'pair > review: reviewer',
    'pair > write #2: author',
    'pair > review #2: reviewer',
  ]);
  expect(output).toMatch(/│ ▾ pair\n[^]*│ {3}▾ write\n[^]*│ {5}✓ author: Add slugify/);
  expect(readdirSync(join(project.dir, 'scenes/fixtures/blog'))).toEqual(['README.md']);
});

test('under Vitest a check that stands alone is a gate, and one that is returned is a value', async () => {
  const project = createProject({
    'vitest.config.ts': config(),
    'no.ts': `export default () => 'false';`,
    'check.flow.ts': `
      import { createRunner, role, scene } from 'agenttaskflow/scenes';
      import { expect, test } from 'vitest';
      const judge = role('judge', { provider: 'scripted', script: './no.ts' });
      const play = run => createRunner(scene('root', { deps: { judge }, run }), { resources: [judge] }).run();
      test('alone', () => play(async ({ deps }) => {
        await deps.judge.check('Done?');
      }));
      test('returned', async () => {
        expect((await play(({ deps }) => deps.judge.check('Done?'))).output).toBe(false);
      });`,
  });
  const { output } = await project.flows();
  expect(output).toMatch(/> alone\nCheckError: The agent answered no to: Done\?[^]*1 failed \| 1 passed/);
});

test('a simulated user talks until she has a plan', async () => {
  const { output } = await withExamples().atf(['scenes/simulated-user.ts']);
  expect(output).toContain('Agreed in round 2, after 4 messages.');
});

test('a fan-out that is killed at its sign-off resumes with the question, ports nothing twice, and delivers', async () => {
  const project = withExamples();
  const first = atTerminal(project, ['scenes/migrate.ts', 'esm']);
  await vi.waitFor(() => expect(first.output()).toContain('Ship 3 files?'), { timeout: 90_000 });
  first.child.kill('SIGKILL');
  expect((await first.done).match(/✓ done/g)).toHaveLength(6);

  const output = await atTerminal(project, ['scenes/migrate.ts', 'esm', '--resume'], 'y\n').done;
  expect(output).toMatch(/^Ship 3 files\? \[y\/N\] [^]*Delivered 3 files/);
  expect(project.read('ported/lib/negate.js')).toBe('export const negate = n => -n;\n');
  // A turn and a test for each file.
  expect(readdirSync(join(project.dir, '.agenttaskflow/esm/steps'))).toHaveLength(6);
});

test.each([
  ['y\n', 'The refund is on its way. { euros: 42, refunded: true }'],
  ['', 'No refund was made. { euros: 42, refunded: false }'],
])('a tool loop obeys the approval %j', async (typed, expected) => {
  expect(await atTerminal(withExamples(), ['scenes/refund.ts'], typed).done).toContain(expected);
});

test('a view gives a turn the summary and an entity of our own, in place of the transcript', async () => {
  const { output } = await withExamples().atf(['scenes/handover.ts']);
  expect(output).toMatch(/\n2 people agreed to fix the import\.\nNext: Stream the import file\n$/);
});
