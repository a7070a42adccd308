// Which workspaces stay, where, and how they go.
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { config, createProject, tempDir } from '../support/project.ts';

const SHELL = `export default ({ text, toolResults }) => toolResults[0] ?? { exec: text + '; echo done' };`;
const OPTIONS = `provider: 'scripted', script: './shell.mjs', approvals: 'auto', workspace: './site', display: false`;

/** `atf job.mjs PROMPT [RUN_ID]` prints the answer and the folder. With `DIE` it is killed before it closes. */
function job(files = {}) {
  const project = createProject({
    'shell.mjs': SHELL,
    'site/index.html': 'hello',
    'job.mjs': `
      import { flow } from 'agenttaskflow';
      const [prompt, runId] = process.argv.slice(2);
      flow({ ${OPTIONS}, runId, setup: ['git init -q'], ignoreChanges: ['dist/**'] }, step => {
        console.log(step(prompt), 'IN', step.cwd);
        if (process.env.DIE) process.kill(process.pid, 'SIGKILL');
      });`,
    ...files,
  });
  const env = { TMPDIR: tempDir(), XDG_STATE_HOME: tempDir() };
  const atf = (args, more) => project.atf(args, { ...env, ...more });
  async function run(args, more) {
    const result = await atf(['job.mjs', ...args], more);
    return { ...result, dir: /IN (.*)/.exec(result.output)?.[1] };
  }
  return { project, env, atf, run };
}

describe('a script that succeeds', () => {
  test.each([
    ['a new file', 'touch about.html'],
    ['a file that ignoreChanges names', 'mkdir dist; touch dist/app.js'],
    ['a commit alone', 'git -c user.name=a -c user.email=a@b commit -q --allow-empty -m note'],
    ['a git hook alone', 'mkdir -p .git/hooks; touch .git/hooks/pre-commit'],
    ['a new branch alone', 'git checkout -q -b draft'],
  ])('keeps a workspace with %s, and shows where', async (_, prompt) => {
    const { run, env } = job();
    const { dir, output } = await run([prompt]);
    expect(output).toContain(`The workspace is kept at ${dir}\n`);
    expect(readdirSync(join(env.XDG_STATE_HOME, 'agenttaskflow/workspaces'))).toEqual([dir.split('/').at(-1)]);
  });

  test('removes a workspace in which nothing changed', async () => {
    const { dir, output } = await job().run(['git status']);
    expect([existsSync(dir), output.includes('is kept')]).toEqual([false, false]);
  });
});

test('a run goes on with its files after a reboot, and refuses once they are gone', async () => {
  const { run, env } = job();
  const { dir } = await run(['touch about.html', 'site']);
  rmSync(env.TMPDIR, { recursive: true });
  mkdirSync(env.TMPDIR);
  expect((await run(['ls', 'site'])).output).toContain('about.html');
  expect(existsSync(dir)).toBe(true);
  rmSync(dir, { recursive: true });
  expect(await run(['ls', 'site'])).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining(`no longer at ${dir}`),
  });
});

test('a run with a runId goes on with the same files, though it changed none', async () => {
  const { run, project } = job();
  await run(['true', 'site']);
  project.write({ 'site/index.html': 'edited since' });
  expect((await run(['cat index.html', 'site'])).output).toContain('hello');
});

test('a state folder inside the project is passed over', async ({ onTestFinished }) => {
  const { run, project } = job();
  const { dir } = await run(['touch about.html'], { XDG_STATE_HOME: join(project.dir, 'state') });
  onTestFinished(() => rmSync(dir, { recursive: true }));
  expect(dirname(dir)).toMatch(/\/var\/tmp\/agenttaskflow-\d+\/workspaces$/);
});

describe('atf clean', () => {
  test("removes a script's kept work only by name, and says how much it freed", async () => {
    const { run, atf } = job();
    const { dir } = await run(['head -c 3000000 /dev/urandom > video.bin']);
    expect((await atf(['clean', '--older-than', '0'])).output).toContain('Kept 1 run');
    const [{ runId }] = JSON.parse((await atf(['runs', '--json'])).output);
    expect((await atf(['runs', runId])).output).toContain(`Workspaces\n  ${dir}\n`);
    expect((await atf(['clean', runId, '--dry-run'])).output).toMatch(/Would free 3(\.\d+)? MB, with 1 workspace/);
    expect(existsSync(dir)).toBe(true);
    expect((await atf(['clean', runId])).output).toMatch(/Freed 3(\.\d+)? MB, with 1 workspace/);
    expect(existsSync(dir)).toBe(false);
  });

  test("in a copy of the project leaves the original's workspace, which a link to the original doesn't", async () => {
    const { run, project, env } = job();
    const { dir } = await run(['touch about.html', 'site']);
    const [copy, link] = [join(tempDir(), 'copy'), join(tempDir(), 'link')];
    cpSync(project.dir, copy, { recursive: true });
    symlinkSync(project.dir, link);
    const cleanIn = folder => project.atf(['clean', 'site', '--state-dir', join(folder, '.agenttaskflow')], env);

    expect((await cleanIn(copy)).output).toContain(`Kept ${dir}: it was made before this project was copied`);
    expect(existsSync(join(dir, 'about.html'))).toBe(true);
    await cleanIn(link);
    expect(existsSync(dir)).toBe(false);
  });

  test('removes what a killed run left behind, but not its work', async () => {
    const { run, atf, env } = job();
    const { dir } = await run(['touch about.html'], { DIE: '1' });
    const folders = () =>
      [env.TMPDIR, dirname(dir)].flatMap(parent => readdirSync(parent).filter(name => name.startsWith('atf-')));
    expect(folders().length).toBeGreaterThan(1);
    await atf(['clean']);
    expect(folders()).toEqual([dir.split('/').at(-1)]);
  });

  test('names a kept workspace whose run is gone, and leaves it', async () => {
    const { run, atf, project } = job();
    const { dir } = await run(['touch about.html']);
    rmSync(join(project.dir, '.agenttaskflow'), { recursive: true });
    expect((await atf(['clean'])).output).toContain(`Kept ${dir}: it may hold work`);
    expect(existsSync(dir)).toBe(true);
  });
});

test("Vitest keeps three failed workspaces of a flow, in place of its earlier ones, and atf clean removes a project's own", async () => {
  const files = {
    'vitest.config.ts': config(),
    'site.flow.ts': `
      import { flow } from 'agenttaskflow';
      import { expect } from 'vitest';
      flow({ ${OPTIONS}, trials: 5, stopEarly: false }, step => void expect(step('touch about.html')).toBe('never'));`,
  };
  const [{ project, env, atf }, other] = [job(files), job(files)];
  const kept = () =>
    readdirSync(env.TMPDIR)
      .filter(name => name.startsWith('atf-workspace-'))
      .map(name => join(env.TMPDIR, name))
      .sort();
  for (const _ of ['first', 'second']) {
    await project.flows([], env);
    const named = project
      .readJson('.agenttaskflow/report.json')
      .flows[0].trials.flatMap(trial => trial.workspace ?? []);
    expect([named.length, kept()]).toEqual([3, named.sort()]);
  }
  await other.atf(['clean', '--older-than', '0'], env);
  expect(kept()).toHaveLength(3);
  cpSync(join(project.dir, '.agenttaskflow'), join(other.project.dir, '.agenttaskflow'), { recursive: true });
  await other.project.flows([], env);
  await other.atf(['clean', '--older-than', '0'], env);
  expect(kept()).toHaveLength(3);
  await atf(['clean', '--older-than', '0']);
  expect(kept()).toEqual([]);
});

test('an ordinary test that passes keeps nothing', async () => {
  const { project, env } = job({
    'site.test.ts': `
      import { flow } from 'agenttaskflow';
      import { test } from 'vitest';
      test('edits', () => void flow({ ${OPTIONS} }, step => step('touch about.html')));`,
  });
  expect(await project.vitest(['run', 'site.test.ts'], env)).toMatchObject({ exitCode: 0 });
  expect([readdirSync(env.XDG_STATE_HOME), readdirSync(env.TMPDIR).filter(name => name.startsWith('atf-'))]).toEqual([
    [],
    [],
  ]);
});
