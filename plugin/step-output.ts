import type { TestCase } from 'vitest/node';
import { describeStep, stepPath } from '../reporter/step-line.ts';
import type { FlowRecord } from '../src/shared/report.ts';
import { annotate } from './vitest-internals/annotations.ts';

/** Gives a finished flow's steps to Vitest's own reporters: verbose and JUnit read annotations, and JSON reads `meta`. */
export function showSteps(testCase: TestCase): void {
  const meta = testCase.meta() as { flow?: FlowRecord; steps?: unknown };
  if (!meta.flow) return;
  const { trials, planned, outcome } = meta.flow;
  const steps = trials.flatMap((trial, index) => trial.steps.map(step => ({ step, trial: index + 1 })));
  meta.steps = steps.map(({ step: { name, kind, status, durationMs, corrections }, trial }) => {
    return { name, kind, status, durationMs, corrections, trial };
  });
  // Vitest prints equal errors once, as for a missing CLI, but only if their tests have no annotations.
  if (outcome === 'inconclusive' && steps.every(({ step }) => step.status === 'failed')) return;
  annotate(
    testCase,
    'step',
    steps.map(({ step, trial }) => describeStep(step, [...(planned > 1 ? [`trial ${trial}`] : []), ...stepPath(step)])),
  );
}
