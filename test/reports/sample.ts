// Builders of made-up runs, for the tests that start from the report model.
import { Baseline } from '../../src/results/gate/baseline.ts';
import { buildReport } from '../../src/results/build.ts';

const OUTCOMES = { P: 'passed', F: 'failed', I: 'inconclusive' };

export const HOSTILE =
  '</script><img src=x onerror="window.hacked=1"><!-- ]]> | `a` ``` **b** [c](https://example.com) @all #12 \u001b[31m\u0000\u202e\n\n::error::forged\r##[error]forged %0A';

export function step(overrides = {}) {
  const { prompt = 'Fix the bug', text = 'Done.' } = overrides;
  return {
    id: '0001',
    kind: 'text',
    name: prompt,
    startedAt: 0,
    status: 'completed',
    durationMs: 1000,
    prompt,
    attempts: [{ input: prompt, output: text }],
    corrections: 0,
    text,
    usage: { inputTokens: 900, cachedInputTokens: 0, outputTokens: 100 },
    ...overrides,
  };
}

export function trial(outcome, overrides = {}) {
  const error = {
    failed: { name: 'CheckError', message: 'The agent said no', stepId: '0001' },
    inconclusive: { name: 'ProviderError', message: 'The model is unreachable', stepId: '0001' },
  }[outcome];
  return { runId: 'run', outcome, source: 'live', durationMs: 1000, steps: [step()], error, ...overrides };
}

/** `results` has a letter per trial: Passed, Failed or Inconclusive. `each` is laid over every trial. */
export function flow(name, results, { each = {}, ...overrides } = {}) {
  const trials = results.split('').map(letter => trial(OUTCOMES[letter], each));
  const outcome = /[PF]/.test(results) ? 'passed' : 'inconclusive';
  return {
    file: 'a.flow.ts',
    name,
    cell: 'default',
    outcome,
    errors: [],
    planned: trials.length,
    trials,
    ...overrides,
  };
}

export function entry(name, passed, counted, overrides = {}) {
  return { file: 'a.flow.ts', name, cell: 'default', passed, counted, source: 'live', ...overrides };
}

export function report(flows, { entries, options, ...run } = {}) {
  const matrix = [...new Set(flows.map(({ cell }) => cell))];
  const baseline = entries && new Baseline(entries);
  return buildReport({ flows, problems: [], scope: { matrix, unfiltered: matrix }, ...run }, baseline, options);
}

/** A step in which every text is `HOSTILE`. */
export function hostileStep() {
  return step({
    kind: 'data',
    prompt: HOSTILE,
    text: HOSTILE,
    groups: [HOSTILE],
    role: HOSTILE,
    value: { [HOSTILE]: HOSTILE },
    reason: HOSTILE,
    commands: [{ command: HOSTILE, exitCode: 1, output: HOSTILE }],
    tools: [{ name: HOSTILE, input: HOSTILE }],
    changes: [{ path: HOSTILE, kind: 'added' }],
    diff: `@@ -0,0 +1 @@\n+${HOSTILE}`,
  });
}

/** A failed run of two cells in which every text is `HOSTILE`. */
export function hostileReport() {
  const location = { file: HOSTILE, line: 3, column: 5 };
  const each = {
    steps: [hostileStep()],
    error: { name: HOSTILE, message: HOSTILE, stepId: '0001', location },
    agent: { provider: HOSTILE, model: HOSTILE, unavoidableInstructions: [HOSTILE] },
  };
  const errors = [{ message: HOSTILE }];
  const flows = ['::warning::cell', HOSTILE].map(cell =>
    flow(HOSTILE, 'FF', { file: HOSTILE, cell, outcome: 'failed', errors, each }),
  );
  return report(flows, { problems: [{ message: HOSTILE }], entries: [entry(HOSTILE, 1, 1)] });
}

/** An author and a reviewer at work on a bug, with all that a step can hold. */
export function bugFixSteps() {
  const diff = [
    'diff --git a/src/date.ts b/src/date.ts',
    '--- a/src/date.ts',
    '+++ b/src/date.ts',
    '@@ -1,3 +1,3 @@',
    ' export function isLeapYear(year: number) {',
    '-  return year % 4 === 0;',
    '+  return year % 4 === 0 && year % 100 !== 0;',
    ' }',
  ].join('\n');
  const steps = [
    { prompt: 'Plan the fix', text: 'I will read src/date.ts first.', groups: ['build'], role: 'author' },
    {
      kind: 'check',
      prompt: 'Did you keep the public API?',
      groups: ['build', 'review'],
      role: 'reviewer',
      value: true,
      usage: undefined,
    },
    {
      kind: 'data',
      prompt: 'Fix the leap-year bug and name the cause',
      corrections: 1,
      attempts: [
        {
          input: 'Fix the leap-year bug and name the cause\n\nAnswer in JSON.',
          output: 'It was the century rule.',
          issues: ['no JSON object'],
        },
        { input: 'That was no JSON object. Answer again.', output: '{"cause":"centuries"}' },
      ],
      value: { cause: 'centuries' },
      commands: [{ command: 'npm test', exitCode: 1, output: '\u001b[31mFAIL\u001b[39m 2000 is a leap year' }],
      changes: [{ path: 'src/date.ts', kind: 'modified' }],
      diff,
    },
  ];
  return steps.map((fields, index) => step({ id: `000${index + 1}`, startedAt: index * 1000, ...fields }));
}
