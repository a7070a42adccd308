// Which of a file's saved trials `ATF_RESUME=1` may use.
import { inspect } from 'node:util';
import type { RunnerTestCase } from 'vitest';
import { type AgentOptions, modelName } from '../../src/common/options.ts';
import type { KeptTrials, TrialKey } from '../protocol.ts';
import { type FlowPlan, fullName } from './attempt.ts';
import { thread } from './thread.ts';

const WHOLE = { depth: Infinity, maxArrayLength: null, maxStringLength: null };

export interface PlannedTest {
  test: RunnerTestCase;
  cell: string;
  /** Absent for a plain test. */
  plan: FlowPlan | undefined;
}

/** Equal for two tries at a test only if their options are. `defaults` are those of the cell. */
export function trialKeyOf({ test, cell, plan }: PlannedTest, defaults: AgentOptions, earlierTries: number): TrialKey {
  const options: AgentOptions = { ...(plan?.settings ?? defaults) };
  // More or fewer trials leave each one as it was.
  options.trials = options.maxTrials = options.pass = options.stopEarly = options.signal = options.display = undefined;
  options.model = modelName(options.model);
  const models = Object.keys(process.env).flatMap(name => (name.endsWith('_MODEL') ? [name, process.env[name]] : []));
  // Plain tests may share a name.
  const parts = [
    fullName(test),
    plan ? plan.item !== undefined && inspect(plan.item, WHOLE) : test.id,
    earlierTries,
    options,
    models,
  ];
  const identity = JSON.stringify(parts, (_, value: unknown) => (typeof value === 'function' ? String(value) : value));
  return { cell, filepath: test.file.filepath, identity };
}

/**
 * The kept trials of each test's first try. A test that isn't run can't pass anything on, so the flows that share a
 * conversation are kept only if all of them are. So are the plain tests, which may share an `Agent`. One that runs
 * again may check what earlier flows have left in a variable, so the flows before it on its thread run again too.
 */
export async function loadKeptTrials(
  tests: readonly PlannedTest[],
  defaults: AgentOptions,
): Promise<Map<RunnerTestCase, KeptTrials>> {
  const loaded = await thread().host.async('loadTrials', { keys: tests.map(test => trialKeyOf(test, defaults, 0)) });
  const kept = new Map(tests.map(({ test }, index) => [test, loaded[index]!]));
  const isUnfinished = ({ test }: PlannedTest): boolean => !kept.get(test)?.[0];
  const drop = (group: readonly PlannedTest[]): void => group.forEach(({ test }) => kept.delete(test));

  const plain = tests.filter(({ plan }) => !plan);
  if (plain.some(isUnfinished))
    drop(tests.slice(0, tests.indexOf(plain.at(-1)!) + 1).filter(({ plan }) => !plan?.runsElsewhere));
  const conversation = tests.filter(({ plan }) => plan?.hasOwnAgent === false);
  if (conversation.some(isUnfinished)) drop(conversation);
  return kept;
}
