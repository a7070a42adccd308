import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { tempDir } from '../support/project.ts';

export const CLIS = { codex: { provider: 'codex' }, claude: { provider: 'claude' } };

/**
 * Does as the prompt's first line says, and notes that line in the file that `ASKED` names. `mood` answers with the
 * variable `MOOD`, which no recording knows of, and `next` with how often it has been asked that in this run.
 */
export const MODEL = `import { appendFileSync } from 'node:fs';
let count = 0;
export default ({ text, history, toolResults, api }) => {
  const [line] = text.split('\\n');
  if (toolResults.length === 0) appendFileSync(process.env.ASKED, line + '\\n');
  if (text.includes('<transcript>')) return JSON.stringify({ pass: true, score: 1, reason: 'Fine' });
  if (line.startsWith('Your last answer')) return '{"n":7}';
  const [, verb, rest] = /^(\\S+) ?(.*)$/.exec(line);
  if (verb === 'say') return rest;
  if (verb === 'mood') return process.env.MOOD ?? 'calm';
  if (verb === 'next') return String(++count);
  if (verb === 'slow') return { text: 'done', delayMs: Number(rest) };
  if (verb === 'run') return toolResults.length > 0 ? 'ran' : { exec: rest, text: 'On it' };
  if (verb === 'fail') return { status: 400, message: 'scripted fault' };
  if (verb === 'hang') return { hang: true };
  if (verb === 'ask' && toolResults.length === 0) {
    return { tool: 'AskUserQuestion', input: { questions: [{ question: rest, options: ['red', 'blue'] }] } };
  }
  if (verb === 'ask') return /blue/.test(toolResults[0]) ? 'blue it is' : 'red it is';
  if (verb === 'recall') return history.filter(({ role }) => role === 'user').map(({ text }) => text).join();
  return 'ok';
};`;

/** A project in which each run also gives `asked`: the first line of each prompt that reached the model. */
export function replayProject(files, options = {}, where = {}) {
  const project = flowProject({ 'model.ts': MODEL, ...files }, options, where);
  const log = join(tempDir(), 'asked');
  const noting = async (mode, env, run) => {
    writeFileSync(log, '');
    const result = await run({ ASKED: log, ...(mode && { ATF_REPLAY: mode }), ...env });
    return { ...result, asked: readFileSync(log, 'utf8').split('\n').slice(0, -1) };
  };
  const paths = () => globSync('**/__recordings__/**', { cwd: project.dir }).sort();
  const run = (mode, args = [], env = {}) => noting(mode, env, all => project.run(args, all));
  return {
    ...project,
    log,
    run,
    script: (mode, file, env = {}) => noting(mode, env, all => project.atf([file], all)),
    async pass(mode, args, env) {
      const result = await run(mode, args, env);
      expect(result.exitCode, result.output).toBe(0);
      return result;
    },
    paths,
    recordings: () => Object.fromEntries(paths().map(path => [path, project.read(path)])),
    edit(path, from, to) {
      expect(project.read(path)).toContain(from);
      project.write({ [path]: project.read(path).replace(from, () => to) });
    },
    exists: path => existsSync(join(project.dir, path)),
  };
}

export const errorOf = flow => flow.trials.find(trial => trial.error)?.error;
export const sourcesOf = ({ flows }) =>
  Object.fromEntries(
    Object.entries(flows).map(([name, flow]) => [name, [...new Set(flow.trials.map(trial => trial.source))].join()]),
  );

export const withoutTimes = text => text.replace(/"(date|durationMs|at)": .*/g, '$1');

/** A PATH with Node and the system's programs, and no CLI. */
export function pathWithoutClis() {
  const bin = tempDir('bin-');
  symlinkSync(process.execPath, join(bin, 'node'));
  for (const name of ['git', 'sh', 'cat']) {
    symlinkSync(execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim(), join(bin, name));
  }
  return bin;
}
