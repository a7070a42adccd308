import { chmodSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { openRunStore } from '../../src/store/store.ts';
import { backdate, contentsOf, filesIn, lockFiles, logStep } from '../store/support.ts';
import { createProject, tempDir, writeFiles } from '../support/project.ts';

const DAY = 86_400_000;

test('--help names every command, and --version is the package version', async () => {
  const project = createProject({});
  const help = await project.atf(['--help']);
  expect(help.output).toMatch(/atf FILE[^]*init[^]*doctor[^]*runs[^]*clean[^]*baseline[^]*report/);
  expect(help.exitCode).toBe(0);
  expect((await project.atf(['--version'])).output).toBe(`${manifest.version}\n`);
  expect((await project.atf(['--nonsense'])).exitCode).toBe(1);
});

describe('doctor', () => {
  test('finds the tested CLIs, and says how to log in without showing a key', async () => {
    const { output, exitCode } = await createProject({}).atf(['doctor'], { ANTHROPIC_API_KEY: 'not-a-real-key' });
    expect(output).toMatch(/✓ +codex +[\d.]+, the tested version\n! +codex login +not logged in.*"codex login"/);
    expect(output).toMatch(/✓ +claude +[\d.]+, the tested version\n✓ +claude login +ANTHROPIC_API_KEY is set/);
    expect(output).not.toContain('not-a-real-key');
    expect(exitCode).toBe(0);
  });

  test('compares other versions by number', async () => {
    const PATH = tempDir();
    writeFiles(PATH, { codex: '#!/bin/sh\necho codex-cli 0.99.0', claude: '#!/bin/sh\necho 10.0.0' });
    for (const file of filesIn(PATH)) chmodSync(file, 0o755);
    const { output } = await createProject({}).atf(['doctor'], { PATH });
    expect(output).toMatch(/0\.99\.0, older than the tested[^]*10\.0\.0, newer than the tested/);
    expect(output).toMatch(/✗ +codex .* Flows need [\d.]+ or later/);
  });

  test('fails when there is no CLI, and says what to install', async () => {
    const { output, exitCode } = await createProject({}).atf(['doctor'], { PATH: tempDir() });
    expect(output).toContain(`npm install -g @openai/codex@${manifest.devDependencies['@openai/codex']}`);
    expect(exitCode).toBe(1);
  });
});

describe('runs and clean', () => {
  // Ids as a run generates them.
  const [OLD, RECENT] = ['20260101-000000-00000000000a', '20260102-000000-00000000000b'];

  async function projectWithRuns() {
    const project = createProject({});
    const stateDir = join(project.dir, '.agenttaskflow');
    const make = async (runId, fill) => {
      const store = await openRunStore({ stateDir, runId, fingerprint: {} });
      logStep(store);
      await fill(store);
      await store.close();
    };
    await make(OLD, store => void logStep(store, { end: { status: 'failed' } }));
    await make('named/one', () => {});
    await make('saved', store => store.saveCheckpoint('k', 1, 0));
    await make('scene', store => writeFiles(store.dir, { 'frames/1.json': '{}' }));
    await make('newer', store => writeFiles(store.dir, { 'state.json': '{ "format": 2 }' }));
    const busy = await openRunStore({ stateDir, runId: 'busy', fingerprint: {} });
    writeFiles(stateDir, { 'report.json': '{}', 'mine/state.json': '{ "app": true }' });
    backdate(
      filesIn(stateDir).filter(path => !path.includes('/lock/')),
      8 * DAY,
    );
    await make(RECENT, store => void logStep(store, { end: null }));
    const left = () =>
      readdirSync(stateDir)
        .filter(name => !['.gitignore', 'report.json'].includes(name))
        .sort();
    return { project, stateDir, busy, left };
  }

  test('runs lists each run with its status, steps and checkpoints', async () => {
    const { project, busy } = await projectWithRuns();
    const { output } = await project.atf(['runs']);
    const rows = output
      .trim()
      .split('\n')
      .map(row => row.split(/ +/).slice(0, 4).join(' '));
    expect(rows.at(-1)).toBe(`${RECENT} interrupted 2 0`);
    expect(rows.slice(1, -1).sort()).toEqual([
      `${OLD} failed 2 0`,
      'busy locked 0 0',
      'named/one completed 1 0',
      'newer unreadable 1 0',
      'saved completed 1 1',
      'scene completed 1 0',
    ]);
    await busy.close();
  });

  test('clean leaves the run of a process that is suspended, and so silent', async () => {
    const { project, busy } = await projectWithRuns();
    backdate(lockFiles(busy.dir), 31_000);
    expect((await project.atf(['clean', 'busy'])).output).toContain('Kept 1 run: in use by a process');
    await busy.close();
  });

  test('clean removes old runs, never a locked one, and saved work only by name', async () => {
    const { project, stateDir, busy, left } = await projectWithRuns();
    const before = contentsOf(stateDir);
    expect((await project.atf(['clean', '--dry-run'])).output).toContain(`${OLD}\nWould remove 1 run.`);
    for (const args of [['saved', 'mine'], ['..'], ['busy'], ['--older-than', '5']]) {
      expect((await project.atf(['clean', ...args])).exitCode).toBe(1);
    }
    expect(contentsOf(stateDir)).toEqual(before);

    await project.atf(['clean']);
    expect(left()).toEqual([RECENT, 'busy', 'mine', 'named%2fone', 'newer', 'saved', 'scene']);
    await project.atf(['clean', '--older-than', '0']);
    expect(left()).toEqual(['busy', 'mine', 'named%2fone', 'newer', 'saved', 'scene']);

    const outside = tempDir();
    writeFiles(outside, { file: '' });
    symlinkSync(outside, join(stateDir, 'saved/link'));
    expect(await project.atf(['clean', 'saved', 'scene', 'newer', 'named/one'])).toMatchObject({
      output: expect.stringMatching(/^Removed 4 runs\.\nFreed /),
      exitCode: 0,
    });
    expect(left()).toEqual(['busy', 'mine']);
    expect(existsSync(join(outside, 'file'))).toBe(true);
    await busy.close();
  });
});
