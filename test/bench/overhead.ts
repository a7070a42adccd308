// What we add to the least that could do the same work.
import { config } from '../support/project.ts';
import { oneRun } from './harness/lab.ts';
import { compare, figuresOf } from './harness/measure.ts';
import { duration, megabytes, targetLine } from './harness/table.ts';
import { floor, rawDriver } from './sides/floor.ts';
import { expectations, flowsSide, INSTANT_AGENT, modelFiles, oursInAtf, oursInVitest } from './sides/ours.ts';
import { AGENT_TITLES, prepare, titleOf } from './sides/workload.ts';

const SLOW = { steps: 3, delayMs: 1000, concurrency: 16 };
const ATF_ALLOWANCE_MS = 150;
const STEP_ALLOWANCE_MS = 1;
/** The scripted agent lives in our heap, and has to remember its conversation. */
const HISTORY_BYTES_PER_STEP = 500;
const [EARLY, LATE] = [50, 5000];

export const rows = {
  'plain-50x5': lab => againstFloor(lab, { agent: 'instant', files: 50, steps: 5 }, 1.5),
  'plain-waits': lab => againstFloor(oneRun(lab), { agent: 'instant', files: 16, ...SLOW }, 1.2),
  'slow-codex': lab => againstFloor(oneRun(lab), { agent: 'codex', files: 32, ...SLOW }, 1.25),
  'slow-claude': lab => againstFloor(oneRun(lab), { agent: 'claude', files: 32, ...SLOW }, 1.25),
  'atf-codex': lab => throughAtf(lab, 'codex'),
  'atf-claude': lab => throughAtf(lab, 'claude'),
  'long-conversation': longConversation,
  'parallel-trials': lab => parallelTrials(oneRun(lab)),
};

async function againstFloor(lab, outline, limit) {
  const workload = await prepare(lab, outline);
  const sides = { ours: oursInVitest(lab, workload), least: floor(lab, workload) };
  const { ours, least } = await compare(lab, sides);
  return [
    targetLine({
      workload: titleOf(workload),
      ours: ours.ms,
      against: sides.least.name,
      theirs: least.ms,
      target: `${limit}x`,
      met: ours.ms <= limit * least.ms,
    }),
  ];
}

async function throughAtf(lab, agent) {
  const workload = await prepare(lab, { agent, files: 1, steps: 20 });
  const sides = { ours: oursInAtf(lab, workload), raw: rawDriver(lab, workload, { saved: true }) };
  const { ours, raw } = await compare(lab, sides);
  return [
    targetLine({
      workload: `${AGENT_TITLES[agent]}, ${workload.steps} steps through \`atf\``,
      ours: ours.ms,
      against: sides.raw.name,
      theirs: raw.ms,
      target: `${ATF_ALLOWANCE_MS} ms more`,
      met: ours.ms <= raw.ms + ATF_ALLOWANCE_MS,
    }),
  ];
}

// A blocking agent works on a second thread. Its model runs there too, and so can report that thread's heap.
const LONG_CONVERSATION = {
  'heap.mjs': 'export const heap = () => (gc(), process.memoryUsage().heapUsed);',
  'model.mjs': `import answer from './answer.mjs';
import { heap } from './heap.mjs';

export default request => answer(request) + ([${EARLY}, ${LATE}].includes(request.history.length / 2) ? '#' + heap() : '');
`,
  'main.ts': `import { equal } from 'node:assert/strict';
import { withAgent } from 'agenttaskflow';
import { expectedAnswer, promptFor } from './answer.mjs';
import { heap } from './heap.mjs';

const times = new Float64Array(${LATE} + 1);
const heaps = [];
withAgent(${JSON.stringify(INSTANT_AGENT)}, agent => {
  for (let turn = 0; turn <= ${LATE}; turn++) {
    const start = performance.now();
    const [answer, otherHeap] = agent.run(promptFor(0, turn)).split('#');
    times[turn] = performance.now() - start;
    equal(answer, expectedAnswer(0, turn));
    if (otherHeap) heaps.push(Number(otherHeap) + heap());
  }
});
const medianUpTo = step => times.slice(step - 25, step).sort()[12];
const mean = times.slice(1, ${LATE}).reduce((sum, ms) => sum + ms) / (${LATE} - 1);
const [earlyHeap, lateHeap] = heaps;
console.log(JSON.stringify({ mean, early: medianUpTo(${EARLY}), late: medianUpTo(${LATE}), earlyHeap, lateHeap }));
`,
};

async function longConversation(lab) {
  const project = lab.project('long conversation', { ...modelFiles(), ...LONG_CONVERSATION });
  const { mean, early, late, earlyHeap, lateHeap } = await figuresOf(lab, project, ['--expose-gc', lab.atf, 'main.ts']);
  const against = `step ${EARLY}`;
  return [
    targetLine({
      workload: 'our own time for a step',
      ours: mean,
      target: `under ${duration(STEP_ALLOWANCE_MS)}`,
      met: mean < STEP_ALLOWANCE_MS,
    }),
    targetLine({
      workload: `time of step ${LATE}`,
      ours: late,
      against,
      theirs: early,
      target: '1x',
      met: late <= early,
    }),
    targetLine({
      workload: `heap at step ${LATE}`,
      ours: lateHeap,
      against,
      theirs: earlyHeap,
      target: `1x, plus ${HISTORY_BYTES_PER_STEP} bytes a step of the agent's history`,
      met: lateHeap <= earlyHeap + HISTORY_BYTES_PER_STEP * (LATE - EARLY),
      format: megabytes,
    }),
  ];
}

const TRIALS = 10;
const TRIALS_FLOW = `import { flow } from 'agenttaskflow';
import { afterEach, beforeEach, expect } from 'vitest';

let state;
beforeEach(() => void (state = 'prepared'));
afterEach(() => void (state = undefined));

flow({ name: 'trials', trials: ${TRIALS} }, step => {
  expect(state).toBe('prepared');
${expectations(0, 1)}
  expect(step.last.text).toMatchSnapshot();
});
`;

async function parallelTrials(lab) {
  const side = concurrency => {
    const project = lab.project(`trials at concurrency ${concurrency}`, {
      ...modelFiles(2000),
      'vitest.config.ts': config({ agent: INSTANT_AGENT, concurrency }),
      'trials.flow.ts': TRIALS_FLOW,
    });
    return flowsSide(lab, project, { flows: 1, trials: TRIALS });
  };
  const { together, inTurn } = await compare(lab, { together: side(TRIALS), inTurn: side(1) });
  return [
    targetLine({
      workload: `${TRIALS} trials of 2 s, with hooks and a snapshot`,
      ours: together.ms,
      against: 'in turn',
      theirs: inTurn.ms,
      target: 'under 0.25x',
      met: together.ms < inTurn.ms / 4,
    }),
  ];
}
