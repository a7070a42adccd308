// What `atf runs` says about a scene.
import { expect, test } from 'vitest';
import { createProject } from '../support/project.ts';

const SCENE = `
  import { createRunner, group, interaction, node, role, scene } from 'agenttaskflow/scenes';
  import { z } from 'zod';
  const [runId] = process.argv.slice(2);
  const cook = role('cook', { provider: 'scripted', script: './model.mjs', display: false });
  const chef = interaction('chef', { request: z.string(), reply: z.boolean(), send: () => new Promise(() => {}) });
  const stir = node('stir', { deps: { cook }, run: ({ deps }) => deps.cook.run('Stir it') });
  const soup = group('soup', { members: { stir }, run: ({ call }) => call.stir() });
  const root = scene('dinner', { deps: { chef, cook }, members: { soup }, checkpoint: { version: 1 }, async run({ call, deps }) {
    await call.soup();
    await deps.cook.run('Burn it').catch(() => {});
    await deps.chef.start('Serve \\u001b[31mit with ' + process.env.SAUCE_TOKEN + '?', { key: 'serve' });
    if (runId === 'killed') process.kill(process.pid, 'SIGKILL');
    if (runId === 'threw') throw new Error('Too salty');
  } });
  await createRunner(root, { resources: [cook, chef] }).run(undefined, { runId });
  process.exit();`;
const env = { SAUCE_TOKEN: 'a-long-secret-recipe' };

async function projectWith(...runIds) {
  const project = createProject({
    'scene.mjs': SCENE,
    'model.mjs': `export default ({ text }) => text === 'Burn it' ? { status: 400, message: 'No' } : 'Done';`,
  });
  for (const runId of runIds) await project.node(['scene.mjs', runId], env);
  return project;
}

test("a scene's status is the scene's, not that of its last step", async () => {
  const project = await projectWith('killed', 'threw', 'served');
  const runs = JSON.parse((await project.atf(['runs', '--json'])).output);
  expect(runs.map(run => `${run.runId} ${run.status}`)).toEqual([
    'killed interrupted',
    'threw failed',
    'served completed',
  ]);
});

test('atf runs RUN shows the tree, the calls in doubt and the open questions', async () => {
  const project = await projectWith('killed');
  const { output } = await project.atf(['runs', 'killed'], env);
  expect(output.replace(/, updated .*/, '')).toMatchInlineSnapshot(`
    "Run killed: interrupted

    Calls
      dinner: interrupted
        step 000002 failed: cook: Burn it
        soup#0: returned, in doubt
          stir#0: returned
            step 000001 completed: cook: Stir it

    In doubt (a resume asks redo about each)
      dinner/soup#0 (returned)

    Open questions (runner.answer settles one)
      chef, key serve: "Serve \\u001b[31mit with ***?"
    "
  `);
  expect(await project.atf(['runs', 'other'])).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('no run "other"'),
  });
});
