// What a box adds to an agent's start and to a check.
import { oneRun } from './harness/lab.ts';
import { figuresOf } from './harness/measure.ts';
import { targetLine } from './harness/table.ts';
import { modelFiles } from './sides/ours.ts';
import { AGENT_TITLES, prepare, projectFor } from './sides/workload.ts';

const START_ALLOWANCE_MS = 100;
const EXEC_ALLOWANCE_MS = 25;

export const rows = {
  'box-codex': lab => againstNoBox(lab, 'codex'),
  'box-claude': lab => againstNoBox(lab, 'claude'),
};

// The two sides alternate, after one round that warms up.
const main = provider => `import { equal } from 'node:assert/strict';
import { flow } from 'agenttaskflow';
import { expectedAnswer, promptFor } from './answer.mjs';

const times = { boxedStart: [], boxedExec: [], openStart: [], openExec: [] };
const timed = async (name, work) => {
  const start = performance.now();
  await work();
  times[name].push(performance.now() - start);
};
for (let round = 0; round < 6; round++) {
  for (const side of ['boxed', 'open']) {
    const options = { provider: '${provider}', workspace: { files: { a: 'a' } }, approvals: 'auto', display: false };
    await flow.async({ ...options, isolation: side === 'boxed' }, async step => {
      await timed(side + 'Start', async () => equal(await step(promptFor(0, 0)), expectedAnswer(0, 0)));
      await timed(side + 'Exec', () => step.exec('true'));
    });
  }
}
const median = all => all.slice(1).sort((a, b) => a - b)[2];
console.log(JSON.stringify(Object.fromEntries(Object.entries(times).map(([name, all]) => [name, median(all)]))));
`;

async function againstNoBox(lab, agent) {
  const project = projectFor(lab, `box ${agent}`, await prepare(lab, { agent }), {
    ...modelFiles(),
    'main.ts': main(agent),
  });
  const { boxedStart, openStart, boxedExec, openExec } = await figuresOf(oneRun(lab), project, [lab.atf, 'main.ts']);
  const line = (workload, ours, theirs, allowance) =>
    targetLine({
      workload,
      ours,
      against: 'no box',
      theirs,
      target: `${allowance} ms more`,
      met: ours <= theirs + allowance,
    });
  return [
    line(
      `${AGENT_TITLES[agent]} in a box, from its start to its first answer`,
      boxedStart,
      openStart,
      START_ALLOWANCE_MS,
    ),
    line(`\`step.exec('true')\` in that box`, boxedExec, openExec, EXEC_ALLOWANCE_MS),
  ];
}
