import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { beforeAll, describe, expect, test } from 'vitest';
import { cleanEnv, createProject, ROOT, start, tempDir, VITEST_VERSIONS } from '../support/project.ts';

const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
let tarball;
let files;

beforeAll(() => {
  // Packed from a copy without scripts, since `prepare` would rebuild what other tests are using.
  const dir = tempDir();
  for (const path of ['dist', 'docs', 'examples', 'src', 'README.md', 'CHANGELOG.md', 'LICENSE']) {
    cpSync(join(ROOT, path), join(dir, path), { recursive: true });
  }
  writeFileSync(join(dir, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  const [packed] = Object.values(JSON.parse(execFileSync('npm', ['pack', '--json'], { cwd: dir, encoding: 'utf8' })));
  tarball = join(dir, packed.filename);
  files = packed.files.map(file => file.path);
});

test('the tarball holds only the build, the examples and the docs', () => {
  const topLevel = [...new Set(files.map(path => path.split('/')[0]))].sort((a, b) => a.localeCompare(b));

  expect(topLevel).toEqual(['CHANGELOG.md', 'dist', 'docs', 'examples', 'LICENSE', 'package.json', 'README.md']);
  expect(files.filter(path => /\.agenttaskflow|node_modules/.test(path))).toEqual([]);
});

test('an install adds at most 15 packages and 25 MB', () => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  const installed = Object.keys(packages).filter(path => path && !packages[path].dev && existsSync(join(ROOT, path)));
  const paths = [...files, ...globSync(installed, { cwd: ROOT })];
  // esbuild's program is in two of its packages, as one file with two names.
  const sizes = new Map(paths.map(path => statSync(join(ROOT, path))).map(({ ino, size }) => [ino, size]));

  expect(installed).toContain('node_modules/zod');
  expect(installed.length).toBeLessThan(15);
  expect([...sizes.values()].reduce((sum, size) => sum + size)).toBeLessThan(25e6);
});

test.each([
  ['publint', 'run', '--strict'],
  ['attw', '--profile', 'esm-only'],
])('%s finds nothing', async (tool, ...args) => {
  const { exitCode, output } = await start(tool, [...args, tarball], { cwd: tempDir(), env: cleanEnv() }).done;

  expect(exitCode, output).toBe(0);
});

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('the basic examples pass on both CLIs', async () => {
    const project = createProject({}, { vitest });
    for (const path of ['basics', 'scripted.ts', 'vitest.config.ts']) {
      cpSync(join(ROOT, 'examples', path), join(project.dir, path), { recursive: true });
    }

    const { exitCode, output } = await project.flows([], { CI: 'true' });

    expect(output).toMatch(/Tests\s+10 passed \(10\)/);
    expect(output).toContain('ran on a scripted model');
    expect(exitCode).toBe(0);
  });
});
