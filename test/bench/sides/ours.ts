import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { config } from '../../support/project.ts';
import { prints } from '../harness/measure.ts';
import { ANSWER_MODULE, projectFor, range, turnsOf } from './workload.ts';

export const INSTANT_AGENT = { provider: 'scripted', script: './model.mjs' };

export const testsPassed = count => prints(new RegExp(`Tests +${count} passed \\(${count}\\)`));
export const answersChecked = count => prints(new RegExp(`^${count} answers checked$`, 'm'));
export const readReport = ({ dir }) => JSON.parse(readFileSync(join(dir, '.agenttaskflow/report.json'), 'utf8'));
export const flowsCommand = (lab, command = 'run') => [lab.vitest, command, '--project', 'flows'];

/** The files of a project whose agent is `INSTANT_AGENT`. */
export const modelFiles = (delayMs = 0) => ({
  ...ANSWER_MODULE,
  'model.mjs': `import answer from './answer.mjs';
export default ${delayMs ? `request => ({ text: answer(request), delayMs: ${delayMs} })` : 'answer'};
`,
});

export const expectations = (conversation, steps, call = 'step') =>
  turnsOf(conversation, steps)
    .map(({ prompt, expected }) => `  expect(${call}('${prompt}')).toBe('${expected}');`)
    .join('\n');

const flowFile = (conversation, steps) => `import { flow } from 'agenttaskflow';
import { expect } from 'vitest';

flow({ name: 'conversation ${conversation}' }, step => {
${expectations(conversation, steps)}
});
`;

const agentOf = ({ agent }) => (agent === 'instant' ? INSTANT_AGENT : { provider: agent });

/** A flow file for each conversation, under Vitest. `options` go to the plugin. */
export function oursInVitest(lab, workload, options = {}) {
  const { files, steps, concurrency, share, delayMs } = workload;
  const project = projectFor(lab, 'ours', workload, {
    ...modelFiles(delayMs),
    'vitest.config.ts': config({ agent: agentOf(workload), concurrency, share, ...options }),
    ...Object.fromEntries(range(files).map(index => [`flows/${index}.flow.ts`, flowFile(index, steps)])),
  });
  const cells = Object.keys(options.matrix ?? { only: {} }).length;
  return flowsSide(lab, project, { flows: files * cells, trials: options.agent?.trials });
}

/** Runs a project's flows under Vitest, whose summary doesn't count trials. Our report does. */
export function flowsSide(lab, project, { flows, trials = 1 }) {
  const proves = output =>
    testsPassed(flows)(output) && readReport(project).flows.every(flow => flow.rate.passed === trials);
  return { ...project, args: flowsCommand(lab), proves };
}

/** One conversation, as a script that `atf` runs. */
export function oursInAtf(lab, workload) {
  const project = projectFor(lab, 'ours through atf', workload, {
    ...modelFiles(workload.delayMs),
    'main.ts': `import { flow } from 'agenttaskflow';

const turns = ${JSON.stringify(turnsOf(0, workload.steps))};

flow(${JSON.stringify(agentOf(workload))}, step => {
  for (const { prompt, expected } of turns) if (step(prompt) !== expected) throw new Error('Wrong answer to ' + prompt);
});
console.log(turns.length + ' answers checked');
`,
  });
  return { ...project, args: [lab.atf, 'main.ts'], proves: answersChecked(workload.steps) };
}
