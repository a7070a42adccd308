import { fromErrorData } from '../common/error-data.ts';
import type { RunSpec } from '../common/host.ts';
import { LONGEST_TIMEOUT_MS } from '../options/rules.ts';
import type { SetupWatcher } from '../workspace/setup.ts';
import { Step, type StepContext } from './step.ts';

/** Shows each command of `setup` as a step. It is in no log or report, since it belongs to all who share the source. */
export function showSetup(
  shown: NonNullable<RunSpec['shownAs']>,
  context: Omit<StepContext, 'id' | 'source'>,
): SetupWatcher {
  return async (command, run) => {
    const plan = {
      ...shown,
      kind: 'exec',
      name: `Setup: ${command}`,
      prompt: command,
      timeoutMs: LONGEST_TIMEOUT_MS,
    } as const;
    const step = new Step(plan, { ...context, id: 'setup', source: 'live' });
    const { error } = await step.perform(async () => {
      await run();
      step.record.value = { exitCode: 0 };
    });
    if (error) throw fromErrorData(error);
  };
}
