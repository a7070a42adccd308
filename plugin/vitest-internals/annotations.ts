import type { TestCase } from 'vitest/node';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';

/**
 * Annotates a finished test from the main thread. The public `context.annotate` costs a round trip per call, piles up
 * over retries, and makes a GitHub notice of each step.
 */
export function annotate(testCase: TestCase, type: string, messages: readonly string[]): void {
  const { task } = withFields<{ task: { annotations: { type: string; message: string }[] } }>(testCase, 'task');
  // A merged blob report has them already.
  if (!task.annotations.some(annotation => annotation.type === type)) {
    task.annotations = task.annotations.concat(messages.map(message => ({ type, message })));
  }
}
