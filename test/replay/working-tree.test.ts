import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Inputs } from '../../src/replay/inputs.ts';
import { WorkingTree } from '../../src/replay/working-tree.ts';
import { cleanEnv, writeFiles } from '../support/project.ts';
import { folder, INIT } from '../workspace/support.ts';

test('a new recording or snapshot has no file listed again, while a file beside their folders is seen', async () => {
  const root = folder({ 'a.js': '', 'flows/__recordings__/a/1.json': '', 'flows/__snapshots__/a.snap': '' }, INIT);
  const spec = { root, file: join(root, 'flows/a.flow.ts'), testCode: { globs: [], files: [] } };
  const tree = new WorkingTree(root, root, new Inputs(spec, root, join(root, '.state')), cleanEnv());
  // Files that are only just written are looked at every time.
  await vi.waitFor(async () => expect(await tree.hashes()).toBe(await tree.hashes()), 30_000);
  const before = await tree.hashes();

  writeFiles(root, { 'flows/__recordings__/a/2.json': '', 'flows/__snapshots__/b.snap': '' });
  expect(await tree.hashes()).toBe(before);

  writeFiles(root, { 'flows/notes.md': '' });
  expect(Object.keys(await tree.hashes())).toEqual(['a.js', 'flows/notes.md']);
});
