import { config, createProject } from './project.ts';

/**
 * A model that does as the prompt's first line says: `say TEXT`, `wait MS`, `run COMMAND`, `fail STATUS`, `hang`,
 * `recall` (every earlier prompt) or `count` (how many there were). It answers a correction as it did the prompt.
 */
export const MODEL = `export default ({ text, history, toolResults }) => {
  const prompts = [...history.filter(({ role }) => role === 'user').map(message => message.text), text];
  const orders = prompts.filter(prompt => !prompt.startsWith('Your last answer')).map(prompt => prompt.split('\\n')[0]);
  const [, verb, rest] = /^(\\S+) ?(.*)$/.exec(orders.at(-1));
  if (verb === 'say') return rest;
  if (verb === 'wait') return { text: 'waited', delayMs: Number(rest) };
  if (verb === 'run') return toolResults.length > 0 ? 'ran' : { exec: rest };
  if (verb === 'fail') return { status: Number(rest), message: 'scripted fault' };
  if (verb === 'hang') return { hang: true };
  if (verb === 'recall') return JSON.stringify(orders.slice(0, -1));
  if (verb === 'count') return String(orders.length - 1);
  return 'ok';
};`;

const IMPORTS = `import { Agent, flow, withAgent, withAsyncAgent } from 'agenttaskflow';
import { afterEach, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import * as fs from 'node:fs';
`;

/** The line of a flow file on which the test's own source starts. */
export const FIRST_LINE = IMPORTS.split('\n').length;

/** A project whose flows run on `MODEL` with no CLI, unless `options` say otherwise. Flow files get their imports. */
export function flowProject(files, options = {}, where = {}) {
  const sources = Object.entries(files).map(([path, text]) => [
    path,
    path.endsWith('.flow.ts') ? IMPORTS + text : text,
  ]);
  const agent = { provider: 'scripted', script: './model.ts', ...options.agent };
  const project = createProject(
    { 'model.ts': MODEL, 'vitest.config.ts': config({ ...options, agent }), ...Object.fromEntries(sources) },
    where,
  );
  return {
    ...project,
    /** Runs the flows, and adds the report with each flow's outcome by name. */
    async run(args = [], env = {}) {
      const result = await project.flows(args, env);
      const report = project.readJson('.agenttaskflow/report.json');
      const label = ({ name, cell }) => (options.matrix ? `${name} [${cell}]` : name);
      const flows = Object.fromEntries(report.flows.map(flow => [label(flow), flow]));
      const outcomes = Object.fromEntries(report.flows.map(flow => [label(flow), flow.outcome]));
      return { ...result, report, flows, outcomes };
    },
  };
}

export function everyOne(outcomes, outcome) {
  return Object.fromEntries(Object.keys(outcomes).map(name => [name, outcome]));
}

/** Flow source for `draw(name)`, which gives each trial a number of its own, from 1, whichever thread it runs on. */
export const DRAW = `const draw = name => {
  for (let number = 1; ; number++) {
    try { fs.mkdirSync(name + '-' + number); return number; } catch {}
  }
};\n`;

/** Flow source for `meet(step, count)`, which returns only once that many flows or trials are in it at the same time. */
export const MEET = `${DRAW}const meet = (step, count) => {
  draw('arrived');
  for (let round = 0; !fs.existsSync('arrived-' + count); round++) {
    if (round === 600) throw new Error('The others never came.');
    step('wait 30');
  }
  step('say met');
};\n`;
