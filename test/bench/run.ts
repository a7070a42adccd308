// npm run bench. docs/contributing/benchmarks.md describes the method.
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import * as drivers from './drivers.ts';
import * as features from './features.ts';
import { openLab } from './harness/lab.ts';
import { table } from './harness/table.ts';
import * as isolation from './isolation.ts';
import * as overhead from './overhead.ts';
import * as peer from './peer.ts';
import * as replay from './replay.ts';
import * as report from './report.ts';
import * as scenes from './scenes.ts';
import { PROMPTFOO_VERSION } from './sides/promptfoo.ts';
import * as suites from './suites.ts';
import * as workspace from './workspace.ts';

/** Each group is one table. A row is a function from the lab to its lines, and throws on a wrong answer. */
const GROUPS = {
  peer: peer.rows,
  overhead: overhead.rows,
  drivers: drivers.rows,
  workspace: workspace.rows,
  isolation: isolation.rows,
  report: report.rows,
  replay: replay.rows,
  features: features.rows,
  suites: suites.rows,
  scenes: scenes.rows,
};

const program = new Command('npm run bench --')
  .argument('[names...]', 'groups, rows, or the first words of rows (default: all)')
  .option('--samples <n>', 'timed runs of each side (default: 1 to 5, by row)', readCount)
  .option('--no-peer', 'leave promptfoo out')
  .option('--against <folder>', 'a built checkout of another version, to time beside this one')
  .option('--keep', 'leave the generated projects, and print their folders and commands')
  .option('--list', 'name the groups and their rows')
  .parse();
const options = program.opts();

if (options.list) {
  for (const [group, rows] of Object.entries(GROUPS)) console.log(`${group}: ${Object.keys(rows).join(' ')}`);
} else {
  await run(select(program.args));
}

function readCount(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

function select(names) {
  const all = Object.entries(GROUPS).flatMap(([group, rows]) =>
    Object.entries(rows).map(([name, measure]) => ({ group, name, measure })),
  );
  const isExact = wanted => all.some(row => row.group === wanted || row.name === wanted);
  const matches = (row, wanted) =>
    isExact(wanted) ? row.group === wanted || row.name === wanted : row.name.startsWith(`${wanted}-`);
  const unknown = names.find(wanted => !all.some(row => matches(row, wanted)));
  if (unknown !== undefined) program.error(`There is no group or row "${unknown}". --list names them.`);
  return all.filter(row => names.length === 0 || names.some(wanted => matches(row, wanted)));
}

async function run(selected) {
  console.log(describeMachine());
  const lab = await openLab(options);
  try {
    for (const [group, rows] of Map.groupBy(selected, row => row.group)) {
      const lines = [];
      for (const row of rows) lines.push(...(await linesOf(row, lab)));
      if (lines.length > 0) console.log(`\n### ${group}\n\n${table(lines)}`);
    }
  } finally {
    await lab.close();
  }
}

async function linesOf({ name, measure }, lab) {
  console.error(`${Math.round(process.uptime())} s: ${name}`);
  try {
    return await measure(lab);
  } catch (error) {
    console.error(`${name} FAILED: ${error.message}`);
    process.exitCode = 1;
    return [];
  }
}

function describeMachine() {
  const { vitest, '@openai/codex': codex, '@anthropic-ai/claude-code': claude } = manifest.devDependencies;
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const software = [`Node ${process.versions.node}`, `Vitest ${vitest}`, `Codex ${codex}`, `Claude Code ${claude}`];
  if (options.peer) software.push(`promptfoo ${PROMPTFOO_VERSION}`);
  return `${type()} ${process.arch}, ${hardware}. ${software.join(', ')}.`;
}
