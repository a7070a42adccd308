// Overlays, boxes, hidden tests, servers and scores, recorded on the real CLIs and replayed where there are none.
import { expect, test } from 'vitest';
import { INIT, sh } from '../workspace/support.ts';
import { CLIS, errorOf, pathWithoutClis, replayProject, sourcesOf } from './support.ts';

const MODEL = `export default ({ text, toolResults }) => {
  if (text.includes('<transcript>')) return JSON.stringify({ pass: true, score: 1, reason: 'Fine' });
  const [, verb, rest] = /^(\\S+) ?(.*)/.exec(text);
  if (toolResults.length > 0 || verb === 'hello') return 'ok';
  return { say: rest, run: { exec: rest }, read: { tool: 'Read', input: { file_path: rest } } }[verb];
};`;

const FLOWS = String.raw`const shop = { workspace: { dir: './shop', exclude: ['solution.txt'] }, approvals: 'auto', isolation: true };

flow({ name: 'verifies', ...shop }, step => {
  step('run echo 50 > limit.txt');
  expect(step.last).toHaveUsedTool('shell', { ok: true });
  const command = 'node --test --test-reporter=junit --test-reporter-destination=out.xml';
  const { passed } = step.verify(command, { hidden: { 'limit.test.mjs': './hidden/limit.test.mjs' }, junit: 'out.xml' });
  step.score('share', passed.length / 2);
  step.judge('It works');
  step('say more');
});

flow({ name: 'serves', ...shop }, step => {
  const { url, port } = step.serve('node', ['-e', "http.createServer((_, out) => out.end('up')).listen(process.env.PORT)"]);
  step('run echo ' + url + ' > address.txt');
  expect(fs.readFileSync(step.cwd + '/address.txt', 'utf8')).toBe(url + '\n');
  expect(step('say port ' + port)).toBe('port ' + port);
  step.judge('It is up');
});`;

const LIMIT_TEST = `import { test } from 'node:test';
import { readFileSync } from 'node:fs';
test('limit', ({ assert }) => assert.equal(readFileSync('limit.txt', 'utf8'), '50\\n')); // HIDDEN-MARK`;

test('hidden tests, servers and scores run for real in a replay, with no CLI and no box', async () => {
  const files = { 'shop/limit.txt': '60', 'shop/solution.txt': '1', 'hidden/limit.test.mjs': LIMIT_TEST };
  const project = replayProject({ 'a.flow.ts': FLOWS, ...files, 'model.ts': MODEL }, { matrix: CLIS });
  await project.pass('record');
  expect(JSON.stringify(project.recordings())).not.toContain('HIDDEN-MARK');

  project.write({ 'shop/solution.txt': '2' });
  const { flows } = await project.pass('replay', [], { PATH: pathWithoutClis() });
  expect(flows['verifies [codex]'].trials[0]).toMatchObject({ source: 'replayed', scores: { share: 0.5 } });

  project.edit('hidden/limit.test.mjs', '50', '40');
  const stricter = await project.run('replay', ['-t', 'verifies']);
  expect(errorOf(stricter.flows['verifies [claude]']).message).toContain('Failed: limit');
});

test("an overlay's source counts whatever `inputs` says, and so do the box's options", async () => {
  const project = replayProject({
    'a.flow.ts': `const options = { workspace: { git: 'working-tree' }, inputs: ['package.json'] };
flow({ name: 'overlay', ...options, overlay: { 'docs/style.txt': './style.txt' } }, step => void step('say a'));
flow({ name: 'hides', ...options, isolation: { hide: [process.env.HIDE ?? '/opt'] } }, step => void step('say a'));
flow({ name: 'unboxed', ...options, isolation: !process.env.HIDE }, step => void step('say a'));`,
    'style.txt': 'Be brief',
  });
  sh(project.dir, INIT);
  await project.pass('record');
  project.write({ 'style.txt': 'Be wordy' });

  const { flows } = await project.run('replay', [], { HIDE: '/srv' });

  expect(errorOf(flows.overlay).message).toContain('docs/style.txt changed');
  expect(errorOf(flows.hides).message).toContain('the option "isolation" changed');
  expect(flows.unboxed.outcome).toBe('passed');
});

test("concurrent flows replay, and a resumed run records all of a flow's trials", async () => {
  const project = replayProject({
    'a.flow.ts': `for (const name of ['one', 'two']) flow.concurrent({ name, workspace: { files: {} } }, step => void step('say ' + name));
flow({ name: 'trials', trials: 3 }, step => void step('flaky'));`,
    'model.ts': `let asked = 0;
export default ({ text }) => (text === 'flaky' && process.env.OUTAGE && ++asked === 2 ? { status: 400 } : 'ok');`,
  });
  expect((await project.run('record', [], { OUTAGE: '1' })).outcomes.trials).toBe('inconclusive');

  await project.pass('record', [], { ATF_RESUME: '1' });

  expect(sourcesOf(await project.pass('replay'))).toEqual({ one: 'replayed', two: 'replayed', trials: 'replayed' });
});

test("a secret of the project's .env reaches no recording, also not in a tool's result or a prompt", async () => {
  const secret = 'horse-battery-staple-9';
  const project = replayProject(
    {
      '.env': `DEPLOY_TOKEN=${secret}\n`,
      'a.flow.ts': `const own = { workspace: { files: { 'key.txt': '${secret}' } } };
flow({ name: 'reads', ...own }, step => void step('read ' + step.cwd + '/key.txt'));
flow({ name: 'prompts', ...own }, step => void step('hello ${secret}'));`,
      'model.ts': MODEL,
    },
    { agent: { provider: 'claude' } },
  );

  const { output } = await project.pass('auto');

  expect(output).toMatch(/"reads" .* was not recorded: a tool.result of step/);
  expect(project.paths()).toEqual([expect.stringContaining('/prompts-')]);
  expect(JSON.stringify(project.recordings())).not.toContain(secret);
});
