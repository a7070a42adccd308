// A side is a project with one command to time: `{ name, dir, env, args, proves, stale }`. `args` go to Node,
// `proves(output)` says that every answer was checked, and `stale` lists what is moved away before each run,
// as the last run's folders are unless the side `resumes`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CAN_WATCH_MEMORY, watchMemory } from './memory.ts';

const TIMEOUT_MS = 15 * 60_000;

export const median = values => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[sorted.length >> 1] + sorted[(sorted.length - 1) >> 1]) / 2;
};

/** Calls `measure` once to warm up and then once for each sample, and gives the median of each figure that it returns. */
export async function sample(lab, measure) {
  if (lab.warmsUp) await measure();
  const runs = [];
  while (runs.length < lab.samples) runs.push(await measure());
  return Object.fromEntries(Object.keys(runs[0]).map(name => [name, median(runs.map(run => run[name]))]));
}

export const prints = pattern => output => pattern.test(output);

/**
 * Gives `{ ms, bytes }` for each side: the median time of runs that alternate, after one warm-up each, and with
 * `memory` the peak of one more run. Sampling takes processor time, so that run isn't timed.
 */
export async function compare(lab, sides, { memory = false } = {}) {
  const entries = Object.entries(sides).filter(([, side]) => side);
  const results = Object.fromEntries(entries.map(([key]) => [key, { times: [] }]));
  for (const [, side] of lab.warmsUp ? entries : []) await runOnce(lab, side);
  for (let round = 0; round < lab.samples; round++) {
    for (const [key, side] of entries) results[key].times.push((await runOnce(lab, side)).ms);
  }
  for (const [key, side] of entries) {
    results[key].ms = median(results[key].times);
    if (memory && CAN_WATCH_MEMORY) results[key].bytes = (await runOnce(lab, side, { memory })).bytes;
  }
  return results;
}

/** For a program that measures itself and prints a line of JSON. Gives each figure's median. */
export function figuresOf(lab, project, args) {
  const json = /^\{.*\}$/m;
  const side = { ...project, args, proves: prints(json) };
  return sample(lab, async () => JSON.parse((await runOnce(lab, side)).output.match(json)[0]));
}

/** Not removed yet: for seconds after many files are deleted, ext4 is slow to create others. */
function setAside(path, side) {
  if (existsSync(path)) renameSync(path, join(mkdtempSync(join(dirname(side.dir), 'stale-')), 'folder'));
}

/** Runs a side to its end, and throws unless it proves its answers right. */
export async function runOnce(lab, side, { memory = false } = {}) {
  if (!side.resumes) setAside(join(side.dir, '.agenttaskflow'), side);
  for (const path of side.stale ?? []) setAside(path, side);
  const { child, startedAt, output } = start(lab, side);
  const stopWatching = memory ? watchMemory(child.pid) : undefined;
  const closed = once(child, 'close');
  const [code, signal] = await once(child, 'exit');
  const ms = performance.now() - startedAt;
  const bytes = stopWatching?.();
  await closed;
  const endedRight = code === (side.exitCode ?? 0);
  if (endedRight && side.proves(output())) return { ms, bytes, output: output() };
  throw failure(side, endedRight ? 'did not check every answer' : `ended with ${code ?? signal}`, output());
}

export function start(lab, side) {
  if (lab.keep) announce(side);
  const startedAt = performance.now();
  const options = { cwd: side.dir, env: side.env, stdio: ['ignore', 'pipe', 'pipe'], timeout: TIMEOUT_MS };
  const child = spawn(process.execPath, side.args, options);
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', text => (printed += text));
  return { child, startedAt, output: () => printed };
}

export function failure(side, reason, output) {
  return new Error(`${side.name} ${reason}. Its output ends with:\n${output.slice(-4000)}`);
}

const announced = new WeakSet();
const quote = word => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

function announce(side) {
  if (announced.has(side)) return;
  announced.add(side);
  const env = Object.entries(side.env).map(([name, value]) => `${name}=${value}`);
  const command = ['env', '-i', ...env, process.execPath, ...side.args].map(quote).join(' ');
  console.error(`# ${side.name}\ncd ${quote(side.dir)} && ${command}\n`);
}
