// A folder is copied while other programs work in it.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createItem } from '../../src/workspace/copy.ts';
import { walkTree } from '../../src/workspace/tree.ts';
import { tempDir } from '../support/project.ts';
import { folder } from './support.ts';

test('a file or folder that vanishes just before it is read is left out', () => {
  const [root, to] = [folder({ 'dist/a.js': '', kept: '', large: 'x'.repeat(100_000), small: '' }), tempDir()];
  walkTree({ root }, item => {
    if (item.path !== 'kept') rmSync(join(root, item.path), { recursive: true });
    createItem(item, join(to, item.path));
  });
  expect(new Set(readdirSync(to, { recursive: true }))).toEqual(new Set(['dist', 'kept']));
});

test.each([1, 100_000])('a file of %i bytes that has no folder to go to still fails the copy', size => {
  const [root, to] = [folder({ 'a.js': 'x'.repeat(size) }), join(tempDir(), 'missing')];
  expect(() => walkTree({ root }, item => createItem(item, join(to, item.path)))).toThrow('ENOENT');
});
