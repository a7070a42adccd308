import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { contentsOf, filesIn, readJson } from '../store/support.ts';
import { createProject } from '../support/project.ts';

const FILES = {
  'model.ts': `export default ({ text, history }) =>
    text === 'hang' ? { hang: true } : 'heard:' + history.filter(m => m.role === 'user').map(m => m.text.trim());`,
  'job.ts': `import { withAgent } from 'agenttaskflow';
    const { inputs = 1, hang, ...options } = JSON.parse(process.argv[2] ?? '{}');
    withAgent({ runId: 'job', provider: 'scripted', script: './model.ts', ...options }, agent => {
      if (agent.loadCheckpoint('first', inputs) === undefined) agent.saveCheckpoint('first', agent.run('one'), inputs);
      if (hang) agent.run('hang');
      agent.saveCheckpoint('second', agent.run('two'));
    });`,
};

const job = options => ['job.ts', JSON.stringify(options)];

async function startHanging(project, options = {}) {
  const running = project.startAtf(job({ ...options, hang: true }));
  const status = () => project.readJson('.agenttaskflow/job/steps/000002/status.json').status;
  await expect.poll(status, { timeout: 60_000 }).toBe('running');
  return running;
}

test.for(['codex', 'claude', 'scripted'])('a run on %s continues its conversation after kill -9', async provider => {
  const project = createProject(FILES);
  const running = await startHanging(project, { provider });
  running.child.kill('SIGKILL');
  await running.done;

  const { output, exitCode } = await project.atf(job({ provider }));
  expect(output).toMatch(/^▶ two[^]*\nheard:one/);
  expect(exitCode).toBe(0);
  const steps = filesIn(join(project.dir, '.agenttaskflow/job/steps')).filter(path => path.endsWith('status.json'));
  expect(steps.map(path => readJson(path).status)).toEqual(['completed', 'running', 'completed']);
});

describe('a StateError names the cause, and leaves the stored state as it was', () => {
  async function expectRefusal(project, options, cause) {
    // An agent that starts may touch its own saved session.
    const stored = () => Object.entries(contentsOf(project.dir)).filter(([path]) => !path.includes('/sessions/'));
    const before = stored();
    const { output, exitCode } = await project.atf(job({ stateDir: '.agenttaskflow', ...options }));
    expect(output).toMatch(new RegExp(`^StateError: .*${cause}.*\\n +at .*job\\.ts:\\d+`));
    expect(exitCode).toBe(1);
    expect(stored()).toEqual(before);
  }

  test('for a changed option or changed inputs', async () => {
    const project = createProject(FILES);
    await project.atf(job({}));
    const changes = { cwd: '..', command: 'other', model: 'm', env: { A: 'b' }, extraArgs: ['-x'], workflowVersion: 2 };
    for (const [key, value] of Object.entries(changes))
      await expectRefusal(project, { [key]: value }, `changed: ${key}\\.`);
    await expectRefusal(project, { provider: 'claude' }, 'changed: provider');
    await expectRefusal(project, { inputs: 2 }, '"first".*other inputs');
  });

  test('for a held lock', async () => {
    const project = createProject(FILES);
    const { child } = await startHanging(project, { progressIntervalMs: null });
    await expect
      .poll(() => project.read('.agenttaskflow/job/steps/000002/0.input.txt'), { timeout: 30_000 })
      .toBe('hang');
    await expectRefusal(project, {}, `locked by process ${child.pid}`);
  });

  test.for([
    ['{"format":1,"ru', 'state.json is damaged'],
    ['{"format":9}', 'format 9, which is newer'],
  ])('for the state %s', async ([state, cause]) => {
    const project = createProject(FILES);
    await project.atf(job({}));
    project.write({ '.agenttaskflow/job/state.json': state });
    await expectRefusal(project, {}, cause);
  });
});
