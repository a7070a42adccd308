// The gate decides after the last test has passed. Vitest has no public way to change a result then, so this writes to
// its tasks.
import type { TestCase, TestModule } from 'vitest/node';
import type { Outcome } from '../../src/common/report.ts';
import { flowKey } from '../../src/results/report/identity.ts';
import type { FlowResult } from '../../src/results/report/model.ts';
import { plainText } from '../../src/common/text/plain.ts';
import { idOf } from '../collect.ts';
import { withFields } from './unsupported.ts';

interface Result {
  state: string;
  errors?: object[];
}

interface Task {
  /** Vitest 5 prints the errors of `attempts`. */
  result?: Result & { attempts?: Result[] };
  suite?: Task;
  file?: Task;
}

const ERROR_NAMES: Partial<Record<Outcome | 'skipped', string>> = {
  failed: 'BaselineError',
  inconclusive: 'Inconclusive',
};

/** Fails each test that passed although its flow, after the gate, did not. */
export function overruleTests(flowModules: readonly TestModule[], flows: readonly FlowResult[]): void {
  const verdicts = new Map(flows.filter(flow => flow.note).map(flow => [flowKey(flow), flow]));
  for (const testCase of flowModules.flatMap(module => [...module.children.allTests('passed')])) {
    const flow = verdicts.get(flowKey(idOf(testCase)));
    const name = flow && ERROR_NAMES[flow.outcome];
    if (name) fail(testCase, name, plainText([flow.note, ...flow.errors.map(error => error.message)].join('\n')));
  }
}

function fail(testCase: TestCase, name: string, message: string): void {
  const { task } = withFields<{ task: Task & { result: Result } }>(testCase, 'task');
  const errors = [{ name, message, stack: `${name}: ${message}`, stacks: [] }];
  for (const result of [task.result, task.result.attempts?.at(-1) ?? {}])
    Object.assign(result, { state: 'fail', errors });
  for (let node = task.suite; node; node = node.suite) markFailed(node);
  markFailed(task.file);
}

function markFailed(task: Task | undefined): void {
  if (task?.result) task.result.state = 'fail';
}
