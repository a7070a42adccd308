// A folder is copied while other programs work in it.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createItem } from '../../src/workspace/copy.ts';
import { walkTree } from '../../src/workspace/tree.ts';
import { tempDir } from '../support/project.ts';
import { folder, INIT, sh, useWorkspaces } from './support.ts';

const create = useWorkspaces();

test('a file or folder that vanishes just before it is read is left out', () => {
  const [root, to] = [folder({ 'dist/a.js': '', kept: '', large: 'x'.repeat(100_000), small: '' }), tempDir()];
  walkTree({ root }, item => {
    if (item.path !== 'kept') rmSync(join(root, item.path), { recursive: true });
    createItem(item, join(to, item.path));
  });
  expect(new Set(readdirSync(to, { recursive: true }))).toEqual(new Set(['dist', 'kept']));
});

test('a file that can not be put in its place still fails the copy', () => {
  const [root, to] = [folder({ 'a.js': '' }), join(tempDir(), 'missing')];
  expect(() => walkTree({ root }, item => createItem(item, join(to, item.path)))).toThrow('ENOENT');
});

test('git works in a workspace whose fixture was locked by a git at work', async () => {
  const { dir } = await create({ dir: folder({ 'yarn.lock': '' }, `${INIT}; touch .git/index.lock`) });
  expect(sh(dir, 'touch new; git add -A; git ls-files')).toBe('new\nyarn.lock');
});
