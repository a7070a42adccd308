// A made-up run with everything that a reviewer may meet: three cells, a baseline, a drop, an outage and more.
import { bugFixSteps, entry, flow, report, step } from './sample.ts';

const AGENTS = {
  codex: { provider: 'codex', version: '0.177.4', model: 'big-1' },
  claude: { provider: 'claude', version: '2.1.358', model: 'big-2' },
  gemini: { provider: 'acp', version: '0.9.0', model: 'big-3' },
};
const DOLLARS_PER_STEP = { codex: 0.02, claude: 0.035, gemini: 0.012 };

const VERIFY = step({
  id: '0004',
  kind: 'verify',
  prompt: 'npm test',
  text: 'FAIL date.test.ts',
  attempts: [],
  startedAt: 3000,
  tests: { passed: ['parses a date', 'knows 2024'], failed: ['knows 2000'], missing: ['knows 1900'] },
  score: 0.5,
});

const JUDGE = step({
  id: '0002',
  kind: 'judge',
  prompt: 'The answer names the riskiest file',
  startedAt: 1000,
  value: { pass: false, score: 0.3 },
  reason: 'It names README.md, and misses the migration.',
  agent: { provider: 'claude', model: 'judge-1' },
});

const ASKING = step({
  prompt: 'Clean up the old data',
  questions: [{ question: 'Drop the orders table?', options: ['Yes', 'No'], answer: 'No, archive it' }],
  approvals: [{ kind: 'command', summary: 'rm -rf backups', decision: 'deny' }],
  skills: [{ name: 'migrations' }],
  hooks: [{ event: 'PreToolUse', decision: 'block', message: 'No writes to production' }],
  gaps: [{ of: 'tools', name: 'tracker', reason: 'The MCP server "tracker" did not start.' }],
  tools: [
    { name: 'AskUserQuestion', input: { questions: [] } },
    { name: 'db/query', input: { sql: 'select 1' }, ok: false, result: 'no such database', startedAt: 10, endedAt: 50 },
  ],
});

const SCENE = [
  step({ prompt: 'Write the patch', role: 'author', agent: { provider: 'codex', model: 'author-1' } }),
  step({ id: '0002', prompt: 'Review the patch', role: 'reviewer', startedAt: 1000 }),
];

function cellFlow(name, cell, results, { steps = [step()], error, each, ...rest } = {}) {
  const usage = { inputTokens: 9000, cachedInputTokens: 0, outputTokens: 500, usd: DOLLARS_PER_STEP[cell] };
  const priced = steps.map(fields => ({ ...fields, usage }));
  const result = flow(name, results, {
    cell,
    each: { agent: AGENTS[cell], isolation: 'sandbox', steps: priced, ...each },
    ...rest,
  });
  for (const trial of result.trials) {
    if (trial.outcome === 'failed' && error) trial.error = error;
    // An outage ends a trial before it has used anything.
    if (trial.outcome === 'inconclusive') trial.steps = [step({ usage: undefined })];
  }
  return result;
}

export function reviewReport() {
  const cells = Object.keys(AGENTS);
  const inCells = (name, results, options) => cells.map((cell, index) => cellFlow(name, cell, results[index], options));
  const recording = { model: 'big-1', date: '2026-03-04T00:00:00Z', durationMs: 9000, tokens: 5000 };
  const flows = [
    ...inCells('fixes the date bug', ['PPPPP', 'FFPFFFFFFF', 'PPPPP'], {
      planned: 5,
      steps: [...bugFixSteps().map(fields => ({ ...fields, role: undefined })), VERIFY],
      error: { name: 'ExecError', message: '2 of 4 tests did not pass', stepId: '0004' },
    }),
    ...inCells('names the riskiest file', ['PFPPP', 'PPPPP', 'PPPPP'], {
      steps: [step({ prompt: 'Review the pull request' }), JUDGE],
      error: { name: 'CheckError', message: 'The judge gave 0.3 and no pass', stepId: '0002' },
      each: { scores: { clarity: 0.8 } },
    }),
    ...inCells('asks before it deletes', ['PPPPP', 'PPPPP', 'III'], { planned: 5, steps: [ASKING] }),
    ...inCells('patches and reviews', ['PPPPP', 'PPPPP', 'PPFPF'], { steps: SCENE, pass: 3 }),
    cellFlow('adds a flag', 'codex', 'P', { each: { source: 'replayed', recording } }),
    cellFlow('adds a flag', 'claude', '', { outcome: 'skipped', note: 'pinned to codex' }),
  ];
  const measures = { scores: { clarity: [0.8, 0.8, 0.8] }, costs: { tokens: [10_000, 10_000, 10_000] } };
  const entries = cells.flatMap(cell => [
    entry('fixes the date bug', 20, 20, { cell }),
    entry('names the riskiest file', 19, 20, { cell, ...measures }),
  ]);
  return report(flows, { entries });
}
