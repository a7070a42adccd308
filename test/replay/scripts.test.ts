import { expect, test } from 'vitest';
import { CLIS, pathWithoutClis, replayProject } from './support.ts';

const head = provider => `import { Agent, flow, withAgent, withAsyncAgent } from 'agenttaskflow';
import { readFileSync } from 'node:fs';
const options = { provider: '${provider}', script: './model.ts', display: false };
const { LAST = 'say a', FAIL } = process.env;
`;

test.each(Object.keys(CLIS))('a script on %s replays, and under auto starts again when it departs', async provider => {
  const project = replayProject({
    'main.ts': `${head(provider)}
console.log(flow({ ...options, workspace: { files: {} }, approvals: 'auto' }, step => {
  const mood = step('mood');
  step('run echo made > file');
  try { step(LAST); } catch {}
  return 'Result: ' + mood + ' ' + readFileSync(step.cwd + '/file', 'utf8');
}));`,
  });
  const result = (mood, asked) => ({ exitCode: 0, output: expect.stringContaining(`Result: ${mood} made`), asked });
  expect(await project.script('record', 'main.ts')).toMatchObject(
    result('calm', ['mood', 'run echo made > file', 'say a']),
  );
  expect(await project.script('replay', 'main.ts', { PATH: pathWithoutClis(), MOOD: 'glad' })).toMatchObject(
    result('calm', []),
  );

  const caught = await project.script('replay', 'main.ts', { LAST: 'say b' });
  expect(caught).toMatchObject({
    exitCode: 1,
    output: expect.stringMatching(/ReplayError: .*\n  - say a\n  \+ say b/),
    asked: [],
  });

  const restarted = await project.script('auto', 'main.ts', { LAST: 'say b', MOOD: 'glad' });
  expect(restarted).toMatchObject(result('glad', ['mood', 'run echo made > file', 'say b']));
  expect(restarted.output).toContain('"main" starts again, live.');
  // That of the live run, and not that of the replay which was dropped.
  expect(restarted.output.match(/workspace is kept/g)).toHaveLength(1);
  expect(await project.script('auto', 'main.ts', { LAST: 'say b' })).toMatchObject(result('glad', []));
});

test('nested and asynchronous agents keep their recordings apart, also after a new start', async () => {
  const project = replayProject({
    'main.ts': `${head('scripted')}
await withAsyncAgent(options, async outer => {
  await flow.async(options, step => step('say inner'));
  await outer.run(LAST);
});
withAgent(options, agent => agent.run('say next'));`,
  });
  expect((await project.script('auto', 'main.ts')).asked).toEqual(['say inner', 'say a', 'say next']);
  project.edit('main.ts', 'await withAsync', '// A comment\nawait withAsync');
  expect((await project.script('auto', 'main.ts', { LAST: 'say b' })).asked).toEqual(['say b']);
  expect(await project.script('replay', 'main.ts', { LAST: 'say b' })).toEqual({
    exitCode: 0,
    signal: null,
    output: '',
    asked: [],
  });
});

test('a bare Agent is saved when the script ends well, and its departure sets the exit code', async () => {
  const project = replayProject({
    'main.ts': `${head('scripted')}
using agent = new Agent(options);
agent.run('say first');
try { if (LAST !== 'none') agent.run(LAST); } catch {}
if (FAIL) throw new Error('No good');`,
  });
  await project.script('record', 'main.ts');
  const recorded = project.recordings();
  expect((await project.script('record', 'main.ts', { LAST: 'say b', FAIL: '1' })).exitCode).toBe(1);
  expect(project.recordings()).toEqual(recorded);
  expect(await project.script('auto', 'main.ts')).toMatchObject({ exitCode: 0, asked: [] });
  for (const [LAST, shown] of [
    ['say b', '+ say b'],
    ['none', '1 recorded step did not happen'],
  ]) {
    expect(await project.script('replay', 'main.ts', { LAST })).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining(shown),
    });
  }

  project.edit('main.ts', "'say a'", "'say c'");
  expect(await project.script('auto', 'main.ts')).toMatchObject({ exitCode: 0, asked: ['say first', 'say c'] });
});

test.for([
  [
    'a timeout while the process was suspended',
    "await step('suspend', { timeoutMs: 3000 })",
    'a step failed while this process was suspended',
  ],
  [
    "a timeout in the flow's own check of the answer",
    "await step.data('say', z.number().refine(() => new Promise(() => {})), { timeoutMs: 3000 })",
    "ran out of time outside the agent's turn",
  ],
])('%s is not recorded, since it could not replay', async ([, call, reason]) => {
  const project = replayProject({
    'model.ts': `import { execSync } from 'node:child_process';
      export default ({ text }) => {
        if (text !== 'suspend') return '1';
        execSync('kill -STOP $PPID; sleep 3.5; kill -CONT $PPID');
        return { hang: true };
      };`,
    'main.ts': `import { flow } from 'agenttaskflow';
      import { z } from 'zod';
      await flow.async({ provider: 'scripted', script: './model.ts', workspace: { files: {} } }, async step => {
        await step('start');
        try { ${call}; } catch {}
      });`,
  });
  const { exitCode, output } = await project.script('record', 'main.ts');
  expect(output).toContain(reason);
  expect([exitCode, project.paths()]).toEqual([1, []]);
});
