// The folders in which roles work.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test, vi } from 'vitest';
import { group, node } from '../../src/scenes/index.ts';
import { createProject, tempDir, writeFiles } from '../support/project.ts';
import { crashedRun, crashOnce, failureOf, play, playedRole } from './support.ts';

const checkpoint = { version: 1 };
const shell = ({ text, toolResults }) => toolResults[0] ?? { exec: `${text}; echo done` };
const worker = options => playedRole('worker', shell, { approvals: 'auto', ...options });
const workspace = { files: { 'menu.txt': 'soup\n' } };

beforeEach(() => {
  vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  return () => void vi.restoreAllMocks();
});

test.each([
  ["the runner's workspace", {}, { workspace }],
  ['a workspace of its own', { workspace }, { workspace: { files: { other: '' } } }],
])('a role gives its folder, changes, diff, exec, copy and verify, in %s', async (_, own, options) => {
  const source = tempDir();
  writeFiles(source, { 'prices.txt': '3', 'check.sh': 'grep -q salad menu.txt' });
  async function run({ deps: { cook } }) {
    await cook.run('echo salad >> menu.txt');
    expect(cook.last.changes).toEqual([{ path: 'menu.txt', kind: 'modified' }]);
    expect(cook.history[0].diff).toContain('+salad');
    await cook.copy(join(source, 'prices.txt'));
    await cook.verify('sh', ['check.sh'], { hidden: { 'check.sh': join(source, 'check.sh') } });
    expect((await failureOf(cook.verify('false'))).name).toBe('ExecError');
    return [(await cook.exec('ls')).stdout, readFileSync(join(cook.cwd, 'menu.txt'), 'utf8')];
  }
  const { output } = await play({ deps: { cook: worker(own) }, run }, options);
  expect(output).toEqual(['menu.txt\nprices.txt\n', 'soup\nsalad\n']);
});

test('a role with a cwd runs its programs there', async () => {
  const cwd = tempDir();
  const run = async ({ deps: { cook } }) => [cook.cwd, (await cook.exec('pwd')).stdout.trim()];
  expect((await play({ deps: { cook: worker({ cwd }) }, run }, { workspace })).output).toEqual([cwd, cwd]);
});

test('each isolated call goes on with its own files, and its programs do not run twice', async () => {
  const stops = { a: crashOnce(), b: crashOnce() };
  const cook = worker({ workspace, isolate: true });
  async function run({ input, deps }) {
    await deps.cook.run(`echo ${input} >> menu.txt`);
    await deps.cook.exec('sh', ['-c', 'echo tasted >> menu.txt']);
    await stops[input]();
    return (await deps.cook.exec('cat', ['menu.txt'])).stdout;
  }
  const members = { all: group.each('all', node('dish', { checkpoint, deps: { cook }, run }), { checkpoint }) };
  const runner = await crashedRun(
    { checkpoint, members, run: ({ call }) => call.all(['a', 'b']) },
    { resources: [cook] },
  );
  expect((await runner.resume('run')).output).toEqual(['soup\na\ntasted\n', 'soup\nb\ntasted\n']);
});

test("a resume refuses when a finished call's workspace is gone", async () => {
  let folder;
  const cook = worker({ workspace, isolate: true });
  const dish = node('dish', { checkpoint, deps: { cook }, run: ({ deps }) => void (folder = deps.cook.cwd) });
  const runner = await crashedRun(
    { checkpoint, members: { dish }, run: ({ call }) => call.dish().then(crashOnce()) },
    { resources: [cook] },
  );
  rmSync(folder, { recursive: true });
  await expect(runner.resume('run')).rejects.toMatchObject({
    name: 'StateError',
    message: expect.stringContaining(folder),
  });
});

test('in a script, the result names the workspaces that changed, and the others are removed', async () => {
  const project = createProject({
    'shell.mjs': `export default ${shell};`,
    'scene.mjs': `
      import { createRunner, role, scene } from 'agenttaskflow/scenes';
      const options = { provider: 'scripted', script: './shell.mjs', approvals: 'auto', display: false };
      const workspace = { files: { given: '' } };
      const deps = { a: role('a', options), b: role('b', { ...options, workspace, isolate: true }), c: role('c', { ...options, workspace }) };
      const run = async ({ deps: { a, b, c } }) => (await Promise.all([a.run('touch a'), b.run('touch b'), c.run('ls')]), c.cwd);
      const runner = createRunner(scene('root', { deps, run }), { resources: Object.values(deps), workspace });
      console.log(JSON.stringify(await runner.run()));`,
  });
  const { output } = await project.node(['scene.mjs']);
  const result = JSON.parse(/^\{.*/m.exec(output)[0]);
  expect(Object.keys(result.workspaces)).toEqual(['b@root']);
  const paths = [join(result.workspace, 'a'), join(result.workspaces['b@root'], 'b'), result.output];
  expect(paths.map(existsSync)).toEqual([true, true, false]);
  expect(output).toContain(`The workspace of b@root is kept at ${result.workspaces['b@root']}\n`);
});
