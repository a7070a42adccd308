import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { inject, onTestFinished } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');
export const VITEST_VERSIONS = [5, 4];

/** A new folder that is removed when the test run ends. */
export function tempDir(prefix = 'dir-') {
  return mkdtempSync(join(inject('scratch'), prefix));
}

/** A fresh HOME, and a PATH that leads to our own pinned CLIs, so that no login of this machine is within reach. */
export function cleanEnv(extra = {}) {
  const PATH = [dirname(process.execPath), join(ROOT, 'node_modules/.bin'), '/usr/bin', '/bin'].join(delimiter);
  return { PATH, HOME: tempDir('home-'), LANG: 'C.UTF-8', ...extra };
}

export function writeFiles(dir, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
}

/**
 * Starts a program. `output()` is what it has printed so far, and `done` gives `{ exitCode, signal, output }`. Unless
 * `streamsApart` is set, stderr goes into stdout's pipe, since two pipes are read in no fixed order.
 */
export function start(command, args, { cwd, env, stdin = 'ignore', streamsApart = false }) {
  const script = `exec "$@" ${streamsApart ? '' : '2>&1'}`;
  const child = spawn('/bin/sh', ['-c', script, 'sh', command, ...args], { cwd, env, stdio: [stdin, 'pipe', 'pipe'] });
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', text => (printed += text));
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = () => stripVTControlCharacters(printed);
  const done = once(child, 'close').then(([exitCode, signal]) => ({ exitCode, signal, output: output() }));
  return { child, output, done };
}

/** A user's project with the given files, in which the built package and Vitest are installed. */
export function createProject(files, { vitest = 5, prefix = 'project-', streamsApart = false } = {}) {
  const install = join(inject('scratch'), `vitest-${vitest}`);
  const dir = mkdtempSync(join(install, prefix));
  writeFiles(dir, { 'package.json': '{ "type": "module" }', ...files });
  const baseEnv = cleanEnv();
  const startNode = (args, env = {}, folder = '.') =>
    start(process.execPath, args, { cwd: join(dir, folder), env: { ...baseEnv, ...env }, streamsApart });
  const startVitest = (args, env) => startNode([join(install, 'node_modules/vitest/vitest.mjs'), ...args], env);
  const startAtf = (args, env, folder) =>
    startNode([join(install, 'node_modules/agenttaskflow/dist/atf.js'), ...args], env, folder);
  const read = path => readFileSync(join(dir, path), 'utf8');
  return {
    dir,
    env: baseEnv,
    read,
    readJson: path => JSON.parse(read(path)),
    write: more => writeFiles(dir, more),
    startNode,
    startVitest,
    startAtf,
    node: (args, env) => startNode(args, env).done,
    atf: (args, env, folder) => startAtf(args, env, folder).done,
    vitest: (args, env) => startVitest(args, env).done,
    /** `vitest run --project flows …` */
    flows: (args = [], env = {}) => startVitest(['run', '--project', 'flows', ...args], env).done,
  };
}

/** A `vitest.config.ts` that passes `options` to the plugin. */
export function config(options = {}) {
  return `import { defineConfig } from 'vitest/config';
import { flows } from 'agenttaskflow/plugin';

export default defineConfig({ plugins: [flows(${JSON.stringify(options)})] });
`;
}
