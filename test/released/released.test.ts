// What the released version stored must still open. `write-fixtures.ts` had it write the `stored` folders.
import { existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import { pathWithoutClis } from '../replay/support.ts';
import { createProject } from '../support/project.ts';
import { FIXTURES, placeholdersOf, PROVIDERS } from './placeholders.ts';

function restore(name) {
  const project = createProject({});
  const placeholders = placeholdersOf(project.dir);
  const fill = text => placeholders.reduce((result, [key, value]) => result.replaceAll(key, () => value), text);
  for (const path of globSync('**', { cwd: join(FIXTURES, name), dot: true })) {
    const target = fill(path.replace(/^stored\/|\.stored$/g, ''));
    project.write({ [target]: fill(readFileSync(join(FIXTURES, name, path), 'utf8')) });
    // The lock of the killed process is as old as the fixture.
    if (target.includes('/lock/')) utimesSync(join(project.dir, target), 1, 1);
  }
  return project;
}

async function outputOf(run) {
  const { exitCode, output } = await run;
  expect(exitCode, output).toBe(0);
  return output;
}

describe('a run with checkpoints', () => {
  test.for(PROVIDERS)('continues its conversation on %s', async provider => {
    const project = restore('run');
    expect(await outputOf(project.atf(['job.ts', provider]))).toBe(
      'saved: one, after []\nsaved: two, after [one]\nasked: three, after [one,two]\n',
    );
    expect(project.readJson(`state/${provider}/steps/000003/status.json`)).toMatchObject({ name: 'three' });
  });

  test('is listed', async () => {
    const runs = JSON.parse(await outputOf(restore('run').atf(['runs', '--json', '--state-dir', 'state'])));
    expect(runs.map(run => run.runId).sort()).toEqual(PROVIDERS.toSorted());
    expect(runs).toMatchObject(PROVIDERS.map(() => ({ status: 'completed' })));
  });
});

test.runIf(existsSync('/proc/self/cwd'))('a scene that was killed midway does only what is left', async () => {
  const project = restore('scene');
  expect(await outputOf(project.atf(['scene.ts']))).toBe(
    'polish\nask c\na, after [] | b, after [a]!! c, after [a,b]\n',
  );
});

describe('recordings of both CLIs', () => {
  const replaying = () => ({ ATF_REPLAY: 'replay', PATH: pathWithoutClis() });

  test('replay under Vitest, with and without a workspace', async () => {
    const project = restore('replay');
    await outputOf(project.flows([], replaying()));
    const { flows } = project.readJson('.agenttaskflow/report.json');
    const replayed = flows.filter(flow => flow.trials.every(trial => trial.source === 'replayed'));
    for (const cell of ['codex', 'claude']) {
      const names = replayed.filter(flow => flow.cell === cell && flow.outcome === 'passed').map(flow => flow.name);
      expect(names.sort()).toEqual(['asks', 'counts', 'edits', 'recalls', 'trials']);
    }
  });

  test.each([
    "expect(step.last).not.toHaveUsedSkill('tidy')",
    "expect(step.last).toHaveUsedTool('shell', { ok: true })",
  ])('throw for what they lack, as in %s', async check => {
    const project = restore('replay');
    const source = readFileSync(join(project.dir, 'shop.flow.ts'), 'utf8');
    project.write({ 'shop.flow.ts': source.replace("expect(step.last).not.toHaveRun('git push')", check) });
    const { exitCode, output } = await project.flows(['-t', 'edits'], replaying());
    expect(output).toContain('the recording is older than this field');
    expect(exitCode).toBe(1);
  });

  test('replay in a script', async () => {
    const output = await outputOf(restore('replay').atf(['script.ts'], replaying()));
    expect(output.replace(/^The workspace is kept at .*\n/gm, '')).toBe('codex\nclaude\n');
  });
});

describe('a baseline', () => {
  const BASELINE = 'flows.baseline.json';

  test('passes a flow that is as good as it was', async () => {
    await outputOf(restore('gate').flows([], { BASELINE }));
  });

  test('fails a flow that got worse', async () => {
    const project = restore('gate');
    const { exitCode } = await project.flows([], { BASELINE, BROKEN: '1' });
    expect(exitCode).toBe(1);
    expect(project.readJson('state/report.json').flows).toMatchObject([{ baseline: { passed: 10, counted: 10 } }]);
  });
});

test('a report.json is saved as a baseline', async () => {
  const project = restore('gate');
  await outputOf(project.atf(['baseline', 'new.json', '--state-dir', 'state']));
  expect(project.readJson('new.json').flows).toMatchObject(project.readJson('flows.baseline.json').flows);
});
