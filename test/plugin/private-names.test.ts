import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { privateNames } from '../../reporter/vitest-internals/private-names.ts';
import { MODEL } from '../support/flows.ts';
import { cleanEnv, config, ROOT, start, tempDir, writeFiles } from '../support/project.ts';

const versionOf = folder => JSON.parse(readFileSync(join(ROOT, folder, 'node_modules/vitest/package.json'))).version;
const TESTED = `It is tested with Vitest ${versionOf('test/vitest-4')} and ${versionOf('.')}.`;

// Each flow is red only through private API: a trial's unhandled rejection, and trials that disagree on a snapshot.
const RED_FLOWS = `import { flow } from 'agenttaskflow';
import { expect } from 'vitest';
flow({ name: 'rejects', trials: 2 }, step => { Promise.reject(new Error('stray')); step('say hi'); });
flow({ name: 'disagrees', trials: 2 }, step => { step('say hi'); expect(step.cwd + Math.random()).toMatchSnapshot(); });`;

let dir;

beforeAll(() => {
  dir = tempDir('renamed-');
  const modules = join(dir, 'node_modules');
  mkdirSync(modules);
  for (const name of readdirSync(join(ROOT, 'node_modules'))) {
    if (name === 'vitest') cpSync(join(ROOT, 'node_modules', name), join(modules, name), { recursive: true });
    else if (!name.startsWith('.')) symlinkSync(join(ROOT, 'node_modules', name), join(modules, name));
  }
  const built = join(inject('scratch'), 'vitest-5/node_modules/agenttaskflow');
  cpSync(built, join(modules, 'agenttaskflow'), { recursive: true });
  writeFiles(dir, {
    'package.json': '{ "type": "module" }',
    'model.ts': MODEL,
    'vitest.config.ts': config({ agent: { provider: 'scripted', script: './model.ts' } }),
    'a.flow.ts': RED_FLOWS,
  });
});

/** Runs the red flows on the copy of Vitest, with each match of `pattern` in its code renamed. */
function runRenamed(pattern) {
  let changed = 0;
  for (const file of globSync('node_modules/vitest/dist/**/*.js', { cwd: dir, absolute: true })) {
    const code = readFileSync(file, 'utf8');
    const renamed = code.replace(pattern, '$&Renamed');
    if (renamed === code) continue;
    changed++;
    writeFileSync(file, renamed);
    onTestFinished(() => writeFileSync(file, code));
  }
  expect(changed).toBeGreaterThan(0);
  const args = ['node_modules/vitest/vitest.mjs', 'run', '--project', 'flows'];
  return start(process.execPath, args, { cwd: dir, env: cleanEnv() }).done;
}

/** The name, but not where it is part of a file's path. */
const word = name => new RegExp(`(?<!/)\\b${name}\\b(?![-/])`, 'g');

test.each([...privateNames(versionOf('.')), 'globTestFiles', 'matchesTestGlob'])(
  'without "%s", the run stops before any flow and names the tested versions',
  async name => {
    const { exitCode, output } = await runRenamed(word(name));

    expect(output).toContain(`lacks "${name}", which agenttaskflow relies on. ${TESTED}`);
    expect(output).not.toContain('say hi');
    expect(exitCode).toBe(1);
  },
);

test.each([
  ['the call onUnhandledError, but not the option', /(?<=rpc\.|\t)onUnhandledError(?=\(e)/g],
  ['the method match of the snapshot state', /(?<=napshotState\.|\t)match(?=\(\{)/g],
  ['the field mocker of the module runner', /(?<=[rR]unner\.|this\.|\t)mocker\b(?!:)/g],
])('without %s, the run is red and names the tested versions', async (_, pattern) => {
  const { exitCode, output } = await runRenamed(pattern);

  expect(output).toContain(TESTED);
  expect(exitCode).toBe(1);
});

test.each(['__vitest_worker_request__', '__vitest_worker_response__'])(
  'trials work whatever the mark %s is called',
  async name => {
    const { exitCode, output } = await runRenamed(word(name));

    expect(output).toContain('0 of 2 trials passed');
    expect(output).toContain('The trials disagree on the snapshot');
    expect(exitCode).toBe(1);
  },
);
