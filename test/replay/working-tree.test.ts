import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Inputs } from '../../src/replay/inputs.ts';
import { WorkingTree } from '../../src/replay/working-tree.ts';
import { cleanEnv, writeFiles } from '../support/project.ts';
import { folder, INIT } from '../workspace/support.ts';

function treeOf(root, { cwd = root, inputs, env = cleanEnv() } = {}) {
  const spec = { root, file: join(cwd, 'flows/a.flow.ts'), inputs, testCode: { globs: [], files: [] } };
  return new WorkingTree(root, cwd, new Inputs(spec, cwd, join(root, '.state')), env);
}

/** Files that are only just written are looked at every time, which would hide a folder that isn't watched. */
async function settledTree(root, options) {
  const tree = treeOf(root, options);
  await vi.waitFor(async () => expect(await tree.hashes()).toBe(await tree.hashes()), 30_000);
  return tree;
}

test('a new recording or snapshot has no file listed again, while a file beside their folders is seen', async () => {
  const root = folder({ 'a.js': '', 'flows/__recordings__/a/1.json': '', 'flows/__snapshots__/a.snap': '' }, INIT);
  const tree = await settledTree(root);
  const before = await tree.hashes();

  writeFiles(root, { 'flows/__recordings__/a/2.json': '', 'flows/__snapshots__/b.snap': '' });
  expect(await tree.hashes()).toBe(before);

  writeFiles(root, { 'flows/notes.md': '' });
  expect(Object.keys(await tree.hashes())).toEqual(['a.js', 'flows/notes.md']);
});

test.each([
  ['an empty folder', `${INIT}; mkdir inbox`, 'inbox/task'],
  ['an empty folder in an untracked one', `${INIT}; mkdir -p new/a/inbox; touch new/file`, 'new/a/inbox/task'],
  ['a folder of ignored files', `${INIT}; mkdir inbox; touch inbox/a.log`, 'inbox/task'],
  ['an empty folder beside ignored files', `${INIT}; mkdir -p a/b/inbox; touch a/b/a.log`, 'a/b/inbox/task'],
  ['an empty folder outside git', 'mkdir -p a/inbox', 'a/inbox/task'],
  ['an empty nested repository', `${INIT}; git init -q lib`, 'lib/task'],
  ['an empty folder of a nested repository', `${INIT}; git init -q lib; mkdir lib/inbox`, 'lib/inbox/task'],
  ['an ignored folder of instructions', `${INIT}; mkdir -p .claude/rules`, '.claude/rules/a.md'],
  ['an ignored folder that inputs name', `${INIT}; mkdir -p tmp/in/a`, 'tmp/in/a/task', ['tmp/in']],
  ['an ignored folder that inputs name before it exists', `${INIT}; mkdir tmp`, 'tmp/in/task', ['tmp/in/*']],
])('a file is seen when it is written into %s', async (_, script, path, inputs) => {
  const root = folder({ 'a.js': '', '.gitignore': '*.log\ntmp\n.claude' }, script);
  const tree = await settledTree(root, { inputs });
  writeFiles(root, { [path]: 'new' });
  expect(await tree.hashes()).toHaveProperty([path]);
});

test('a folder that ignores itself, as a virtual environment does, is not watched inside', async () => {
  const root = folder(
    { 'a.js': '' },
    `${INIT}; mkdir -p .venv/lib/a; touch .venv/lib/a/b.py; echo '*' > .venv/.gitignore`,
  );
  const tree = await settledTree(root);
  const before = await tree.hashes();
  writeFiles(root, { '.venv/lib/a/__pycache__/b.pyc': '' });
  expect(await tree.hashes()).toBe(before);
});

test("a new package beside the agent's own is seen", async () => {
  const root = folder({ 'README.md': '', 'packages/app/a.js': '' }, INIT);
  const tree = await settledTree(root, { cwd: join(root, 'packages/app') });
  writeFiles(root, { 'packages/lib/b.js': '' });
  expect(await tree.hashes()).toHaveProperty(['../lib/b.js']);
});

test('the files of a nested repository count even if git refuses it', async () => {
  const root = folder({ 'a.js': '', 'lib/b.js': '' }, `git init -q; cd lib; ${INIT}; echo broken > .git/index`);
  expect(Object.keys(await treeOf(root).hashes())).toEqual(['a.js', 'lib/b.js']);
});

test('a git that is killed is not taken for one that found nothing', async () => {
  const bin = folder({ git: '#!/bin/sh\nkill -KILL $$' }, 'chmod +x git');
  const tree = treeOf(folder({ 'a.js': '' }, INIT), { env: cleanEnv({ PATH: bin }) });
  await expect(tree.hashes()).rejects.toMatchObject({ signal: 'SIGKILL' });
});
