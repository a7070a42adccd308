// Steps in Vitest's own outputs: the UI, verbose and JUnit read annotations, and JSON reads `meta`.
import type { JUnitOptions, TestCase, Vitest } from 'vitest/node';
import { cellOf } from '../reporter/projects.ts';
import { ANNOUNCE_MS, describeStep, stepPath, stepTitle } from '../reporter/step-line.ts';
import type { StepEvent } from '../src/common/events.ts';
import type { FlowRef } from '../src/common/host.ts';
import { relativePath } from '../src/common/paths.ts';
import type { FlowRecord } from '../src/common/report.ts';
import { DEFAULT_CELL } from '../src/results/report/phrases.ts';
import { annotateRunningTest, replaceAnnotations } from './vitest-internals/annotations.ts';

/** Gives a finished flow its steps, in order and without those of earlier attempts. */
export function showSteps(testCase: TestCase): void {
  const meta = testCase.meta() as { flow?: FlowRecord; steps?: unknown };
  if (!meta.flow) return;
  const { cell, trials, planned, outcome } = meta.flow;
  const steps = trials.flatMap((trial, index) => trial.steps.map(step => ({ step, trial: index + 1 })));
  meta.steps = steps.map(({ step: { name, kind, status, durationMs, corrections }, trial }) => {
    return { name, kind, status, durationMs, corrections, trial };
  });
  // Vitest prints equal errors once, as for a missing CLI, but only if their tests have no annotations.
  if (outcome === 'inconclusive' && steps.every(({ step }) => step.status === 'failed')) return;
  const hasTrials = planned > 1 || trials.length > 1;
  const lines = steps.map(({ step, trial }) =>
    describeStep(step, [...(hasTrials ? [`trial ${trial}`] : []), ...stepPath(step)]),
  );
  // Vitest 4 gives JUnit's templates no way to tell projects apart, so there a property names the cell.
  const namesCell = cell !== DEFAULT_CELL && testCase.project.vitest.version.startsWith('4.');
  replaceAnnotations(
    testCase,
    ['cell', 'started', 'step'],
    [...(namesCell ? [{ type: 'cell', message: cell }] : []), ...lines.map(message => ({ type: 'step', message }))],
  );
}

/** Shows steps as they happen in Vitest's UI, or any other client of its API. */
export class UiSteps {
  readonly #vitest: Vitest;
  readonly #announcements = new Map<string, NodeJS.Timeout>();

  constructor(vitest: Vitest) {
    this.#vitest = vitest;
  }

  handle(event: StepEvent, { id, cell, test }: FlowRef): void {
    if (event.type !== 'step_start' && event.type !== 'step_end') return;
    if (!test || !this.#vitest.vite.httpServer?.listening) return;
    const testCase = this.#vitest.state
      .getTestModules()
      .filter(module => module.relativeModuleId === test.file && cellOf(module.project) === cell)
      .flatMap(module => [...module.children.allTests('pending')])
      .find(({ fullName }) => fullName === test.name);
    const key = `${id}/${event.stepId}`;
    const path = [...(test.variant ? [test.variant] : []), ...stepPath(event.step)];
    // A display that fails must not fail the flow, which gets all its steps when it ends.
    const show = (type: string, message: string): void =>
      void (testCase && annotateRunningTest(testCase, { type, message }).catch(() => {}));
    if (event.type === 'step_start') {
      const message = `◌ ${[...path, stepTitle(event.step)].join(' › ')} …`;
      this.#announcements.set(key, setTimeout(show, ANNOUNCE_MS, 'started', message).unref());
    } else {
      clearTimeout(this.#announcements.get(key));
      this.#announcements.delete(key);
      show('step', describeStep(event.step, path));
    }
  }
}

/** Puts the cell into JUnit's suite and class names, which would otherwise be the same for all cells. */
export function nameCellsInJUnit({ config }: Vitest): void {
  const name = ({ filepath, displayName = '' }: { filepath: string; displayName?: string }): string => {
    const cell = cellOf({ name: displayName });
    const file = relativePath(config.root, filepath);
    return cell === undefined || cell === DEFAULT_CELL ? file : `${file} [${cell}]`;
  };
  for (const reporter of config.reporters) {
    if (!Array.isArray(reporter) || reporter[0] !== 'junit') continue;
    reporter[1] = { classnameTemplate: name, suiteNameTemplate: name, ...reporter[1] } satisfies JUnitOptions;
  }
}
