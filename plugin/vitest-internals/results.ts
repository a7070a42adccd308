// A runner has no public way to change a result once the test's function has returned, so these write to the task.
import type { RunnerTestCase, RunnerTestFile } from 'vitest';
import type { TestError } from '../protocol.ts';

/** The error goes at `position` among the test's errors, by default last, and replaces `count` of them. */
export function failTest(test: RunnerTestCase, error: TestError, position = Infinity, count = 0): void {
  const result = Object.assign(test.result!, { state: 'fail', pending: false });
  (result.errors ??= []).splice(position, count, { ...error });
}

export function passTest(test: RunnerTestCase): void {
  Object.assign(test.result!, { state: 'pass', errors: undefined });
}

export function skipTest(test: RunnerTestCase, note?: string): void {
  Object.assign(test.result!, { state: 'skip', note, errors: undefined });
}

export function failFile(file: RunnerTestFile, error: TestError): void {
  const errors = file.result?.errors ?? [];
  if (!errors.some(({ message }) => message === error.message)) errors.push({ ...error });
  file.result = { ...file.result, state: 'fail', errors };
}
