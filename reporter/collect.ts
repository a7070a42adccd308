// Turns Vitest's results into flows and problems.
import type { SerializedError, TestCase, TestModule } from 'vitest/node';
import { NO_SPACE } from '../src/common/faults.ts';
import type { FlowRecord, SourceLocation } from '../src/common/report.ts';
import type { FlowId } from '../src/results/report/identity.ts';
import type { Problem } from '../src/results/report/model.ts';
import type { RanFlow } from '../src/results/report/summarize.ts';
import { createMasker } from '../src/common/secrets/index.ts';
import { truncate } from '../src/common/text/format.ts';
import { plainText } from '../src/common/text/plain.ts';
import { cellOf } from './projects.ts';

const MAX_ERROR_TEXT = 200_000;

export function collectFlows(testModule: TestModule): RanFlow[] {
  return [...testModule.children.allTests()].flatMap(testCase => toFlow(testCase) ?? []);
}

/** The errors of a flow file that belong to no test: it did not load, or a hook around several tests threw. */
export function collectProblems(testModule: TestModule): Problem[] {
  const suites = [testModule, ...testModule.children.allSuites()];
  const place = `${testModule.relativeModuleId} [${testModule.project.name}]`;
  return suites.flatMap(suite => suite.errors().map(error => toProblem(error, testModule, `${place}: `)));
}

/** An assertion sees an agent's true answer, so its error may quote a secret. */
export function toProblem(error: SerializedError, testModule?: TestModule, prefix = ''): Problem {
  const { diff } = error;
  const masker = createMasker(process.env, testModule?.project.config.env ?? {});
  const clean = (text: string): string => truncate(masker.text(plainText(text)), MAX_ERROR_TEXT);
  return {
    message: clean(prefix + describeError(error)),
    diff: typeof diff === 'string' ? clean(diff) : undefined,
    location: testModule && locate(error, testModule),
  };
}

/** A full disk fails every log that is written, and is said once. */
export function toOwnProblems(messages: readonly string[]): Problem[] {
  const { fullDisk = [], others = [] } = Object.groupBy(
    messages.map(message => toProblem({ message })),
    ({ message }) => (NO_SPACE.test(message) ? 'fullDisk' : 'others'),
  );
  const nextStep = 'Do not merge yet. Free some disk space, then run the flows again.';
  return [
    ...others,
    ...fullDisk.slice(0, 1).map(problem => ({ ...problem, outcome: 'inconclusive' as const, nextStep })),
  ];
}

export function describeError({ name, message }: SerializedError): string {
  return name ? `${name}: ${message}` : message;
}

export function idOf({ module, fullName, project }: TestCase): FlowId {
  return { file: module.relativeModuleId, name: fullName, cell: cellOf(project)! };
}

export function recordOf(testCase: TestCase): FlowRecord | undefined {
  return (testCase.meta() as { flow?: FlowRecord }).flow;
}

function toFlow(testCase: TestCase): RanFlow | undefined {
  const result = testCase.result();
  const record = recordOf(testCase);
  // A plain test that used no agent is in the report only if it has to be explained.
  if (!record && result.state === 'passed') return undefined;

  return {
    ...idOf(testCase),
    outcome: outcomeOf(testCase, record),
    note: result.state === 'skipped' ? result.note : undefined,
    // The errors of attempts that a retry made good stay on a passing test.
    errors: result.state === 'failed' ? result.errors.map(error => toProblem(error, testCase.module)) : [],
    planned: record?.planned ?? 0,
    maxTrials: record?.maxTrials,
    auto: record?.auto,
    pass: record?.pass,
    stopEarly: record?.stopEarly,
    retries: record?.retries || retriesOf(testCase) || undefined,
    trials: record?.trials ?? [],
  };
}

function outcomeOf(testCase: TestCase, record: FlowRecord | undefined): RanFlow['outcome'] {
  const { state, errors = [] } = testCase.result();
  // A flow that was stopped after some of its trials still has their results.
  const hasResults = record?.trials.some(({ outcome }) => outcome !== 'inconclusive');
  if (state === 'skipped') return hasResults ? 'inconclusive' : 'skipped';
  if (state === 'pending') return 'inconclusive';
  if (record?.outcome === 'inconclusive') {
    // Each attempt at an inconclusive flow throws once. Any further error is a hook's or a soft assertion's.
    return errors.length > 1 + retriesOf(testCase) ? 'failed' : 'inconclusive';
  }
  return state;
}

function retriesOf(testCase: TestCase): number {
  return testCase.diagnostic()?.retryCount ?? 0;
}

/** The error's line in the flow file. A merged blob has the paths of another machine, so only the relative one is kept. */
function locate(error: SerializedError, testModule: TestModule): SourceLocation | undefined {
  const frame = error.stacks?.find(({ file }) => file === testModule.moduleId);
  return frame && { file: testModule.relativeModuleId, line: frame.line, column: frame.column };
}
