import { renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { EMPTY_SNAPSHOT } from '../../src/workspace/listing.ts';
import { scan } from '../../src/workspace/scan.ts';
import { tempDir, writeFiles } from '../support/project.ts';

// A disk that ignores case, as macOS and Windows have by default: a path finds its file in any capitals.
vi.mock('node:fs', async importOriginal => {
  const fs = await importOriginal();

  const found = path => {
    if (fs.existsSync(path)) return path;
    const parent = found(dirname(path));
    const names = fs.existsSync(parent) ? fs.readdirSync(parent) : [];
    return `${parent}/${names.find(name => name.toLowerCase() === basename(path).toLowerCase()) ?? basename(path)}`;
  };
  const lenient = name => [name, (path, ...rest) => fs[name](found(path), ...rest)];
  return { ...fs, ...Object.fromEntries(['lstatSync', 'readdirSync', 'copyFileSync'].map(lenient)) };
});

test.each([
  ['readme.md', 'README.md', ['+README.md', '-readme.md']],
  ['src', 'Src', ['+Src/ui/a.js', '-src/ui/a.js']],
])('on a disk that ignores case, renaming %s to %s removes the old name', (from, to, expected) => {
  const folders = { root: tempDir(), store: tempDir(), origin: tempDir() };
  writeFiles(folders.root, { 'readme.md': 'text', 'src/ui/a.js': 'code', 'other.txt': 'same' });
  const { snapshot } = scan(folders, EMPTY_SNAPSHOT);

  renameSync(join(folders.root, from), join(folders.root, to));

  const { differences } = scan(folders, snapshot);
  expect(differences.map(({ path, after }) => (after ? '+' : '-') + path).sort()).toEqual(expected);
});
