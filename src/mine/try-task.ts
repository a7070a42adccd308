// Finds out whether a commit's tests fail before its change and pass after it.
import { ConfigError, ExecError, WorkspaceError } from '../common/errors.ts';
import type { FileSources } from '../common/options.ts';
import { formatDuration, plural, truncate } from '../common/text/format.ts';
import { openBox } from '../isolation/index.ts';
import { Workspaces } from '../workspace/index.ts';
import { type TestCase, assessTests, fullName } from '../workspace/junit.ts';
import type { Project } from '../workspace/originals.ts';
import { type TestRun, runTestsInCopy } from '../workspace/run-tests.ts';
import { type Task, type TestPlan, hiddenOf, realChange } from './task.ts';

const LIMIT_MS = 10 * 60_000;
/** Without the fix a test may loop for ever. */
const MIN_LIMIT_BEFORE_MS = 30_000;
/** Every other test must pass too, so a longer list would only make the flow harder to read. */
const MAX_NAMED_TESTS = 30;

export type TryResult =
  | { tests: string[] }
  /** With `isFinal`, the cause is the commit itself and not this machine, so another try would end the same. */
  | { reason: string; isFinal?: boolean; output?: string };

export interface TryContext extends Project {
  top: string;
  subfolder: string;
  signal: AbortSignal;
}

type RunTests = (change: FileSources, limitMs: number) => Promise<TestRun>;

/** `isNew` tells whether the commit's own tests have a test of that name. */
export async function tryTask(
  task: Task,
  plan: TestPlan,
  context: TryContext,
  isNew: (name: string) => boolean,
): Promise<TryResult> {
  const { top, stateDir, inheritedEnv, signal } = context;
  const workspaces = new Workspaces();
  const cleanUps = [() => workspaces.dispose()];
  try {
    const workspace = await withLimit(LIMIT_MS, 'setup', signal, limited =>
      workspaces.create({
        ...context,
        source: { git: task.commit.parents[0]! },
        setup: plan.setup,
        overlay: plan.packages,
        signal: limited,
      }),
    );
    cleanUps.push(() => workspace.remove());
    const box = await openBox({
      root: workspace.root,
      project: [top, context.cwd],
      stateDir,
      inheritedEnv,
      isolation: true,
    });
    cleanUps.push(() => box.close());
    const run: RunTests = (change, limitMs) =>
      withLimit(limitMs, 'the tests', signal, limited => {
        const hidden = { ...change, ...hiddenOf(task) };
        return runTestsInCopy(workspace, box, {
          command: plan.test,
          junit: plan.junit,
          hidden,
          inheritedEnv,
          signal: limited,
        });
      });
    return await compareRuns(run, realChange(task.commit, context.subfolder), isNew);
  } catch (error) {
    if (
      signal.aborted ||
      !(error instanceof WorkspaceError || error instanceof ExecError || error instanceof ConfigError)
    )
      throw error;
    const [reason = '', ...output] = error.message.split('\n');
    const cause = output.find(line => /err|fail/i.test(line)) ?? output.at(-1);
    return { reason: `${reason} ${truncate(cause ?? '', 200)}`, output: output.join('\n') };
  } finally {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  }
}

async function compareRuns(run: RunTests, change: FileSources, isNew: (name: string) => boolean): Promise<TryResult> {
  const began = performance.now();
  const after = await run(change, LIMIT_MS);
  const limitBefore = Math.min(LIMIT_MS, Math.max(MIN_LIMIT_BEFORE_MS, 10 * (performance.now() - began)));
  const problem = problemOf(after, []);
  if (problem) return { reason: `with the change, ${problem}`, output: after.stdout + after.stderr };

  const before = await run({}, limitBefore);
  const fixed = fixedTests(after.cases, before.cases, isNew);
  if (fixed.length === 0) return { reason: 'its tests pass without the change', isFinal: true };

  // A file that reports no tests, such as a script of plain assertions, passes only where it is named.
  const tests = [...new Set([...fixed, ...assessTests(after.cases, []).missing])];
  const again = problemOf(await run(change, LIMIT_MS), tests);
  if (again) return { reason: `its tests are flaky: on a second run with the change, ${again}` };
  const { cases } = await run({}, limitBefore);
  const passes = passingNames(cases);
  const lucky = fixed.find(name => passes.has(name));
  return lucky === undefined ? { tests } : { reason: `its tests are flaky: "${lucky}" passed once without the change` };
}

function problemOf({ cases, noReport, exitCode }: TestRun, required: string[]): string | undefined {
  if (noReport) return `the command ${noReport}`;
  const { failed, missing } = assessTests(cases, required);
  if (failed.length > 0) return `${plural(failed.length, 'test')} failed, such as "${truncate(failed[0]!, 80)}"`;
  if (required.length > 0 && missing.length > 0) return `"${truncate(missing[0]!, 80)}" did not run`;
  if (passingNames(cases).size === 0) return 'no test ran';
  return exitCode === 0 ? undefined : `the command exited with code ${exitCode}`;
}

function fixedTests(after: TestCase[], before: TestCase[], isNew: (name: string) => boolean): string[] {
  const [passesAfter, passesBefore] = [passingNames(after), passingNames(before)];
  const fixed = new Map(after.map(test => [fullName(test), test.names.at(-1)!]));
  const names = [...fixed.keys()].filter(name => passesAfter.has(name) && !passesBefore.has(name));
  // A file that can't be loaded takes all of its tests with it, and under pytest those of every other file.
  const failed = new Set(before.filter(({ status }) => status === 'failed').map(fullName));
  const telling = names.filter(name => failed.has(name) || isNew(fixed.get(name)!));
  return (telling.length > 0 ? telling : names).slice(0, MAX_NAMED_TESTS);
}

/** Of several tests with one name, all must have passed. */
function passingNames(cases: TestCase[]): Set<string> {
  const others = new Set(cases.filter(({ status }) => status !== 'passed' && status !== 'empty').map(fullName));
  return new Set(cases.map(fullName).filter(name => !others.has(name)));
}

async function withLimit<T>(
  ms: number,
  what: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = AbortSignal.timeout(Math.ceil(ms));
  return work(AbortSignal.any([signal, deadline])).catch((error: unknown) => {
    throw deadline.aborted ? new WorkspaceError(`${what} did not finish in ${formatDuration(ms)}`) : error;
  });
}
