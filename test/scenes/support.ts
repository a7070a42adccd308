import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { createRunner, role, scene } from '../../src/scenes/index.ts';
import { tempDir } from '../support/project.ts';

/** A runner with a state folder of its own. */
export function runnerOf(root, options = {}) {
  const { stateDir = tempDir('state-') } = options;
  return { ...createRunner(root, { ...options, stateDir }), stateDir };
}

/** A runner of the scene made of `spec`, with its `deps` registered. */
export function runnerWith(spec, options) {
  const resources = Object.values(spec.deps ?? {}).filter(dependency => dependency.only);
  return runnerOf(scene('root', spec), { resources, ...options });
}

export function play(spec, { input, signal, ...options } = {}) {
  return runnerWith(spec, options).run(input, { signal });
}

/** Fails the first time that it is called. */
export const crashOnce = () => vi.fn().mockRejectedValueOnce(new Error('crash'));

/** The runner of a run with the id `run`, which has crashed. */
export async function crashedRun(spec, { input, signal, ...options } = {}) {
  const runner = runnerWith(spec, options);
  await expect(runner.run(input, { runId: 'run', signal })).rejects.toThrow(/crash|cancelled/);
  return runner;
}

export function failureOf(promise) {
  return promise.then(
    value => Promise.reject(new Error(`Expected a failure, and got ${JSON.stringify(value)}`)),
    error => error,
  );
}

export const gate = () => Promise.withResolvers();

/** Every file below `dir`, by path. */
export function filesIn(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter(entry => entry.isFile());
  const paths = files.map(file => join(file.parentPath, file.name));
  return Object.fromEntries(paths.map(path => [path.slice(dir.length + 1), readFileSync(path, 'utf8')]));
}

export function readLines(...path) {
  const lines = readFileSync(join(...path), 'utf8').trimEnd();
  return lines.split('\n').map(line => JSON.parse(line));
}

/** A store whose frames a test can reach. */
export function openStore() {
  const frames = [];
  return { frames, load: async () => [...frames], append: async (_, __, frame) => void frames.push(frame) };
}

let players = 0;

/** A role on the scripted provider, whose model is `reply`. `heard` lists the prompts that reached it. */
export function playedRole(name, reply, options = {}) {
  const heard = [];
  const player = `player${players++}`;
  const script = join(tempDir('script-'), 'model.mjs');
  globalThis[player] = request => (heard.push(request.text), reply(request));
  onTestFinished(() => {
    delete globalThis[player];
  });
  writeFileSync(script, `export default request => globalThis.${player}(request);`);
  return Object.assign(role(name, { provider: 'scripted', script, display: false, ...options }), { heard, script });
}
