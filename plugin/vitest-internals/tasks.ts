// What we read from Vitest's tasks and errors that its stable API doesn't give.

import type { RunnerTestCase, RunnerTestFile } from 'vitest';

/** Whether `only` leaves out some of the file's tests. Vitest 4 doesn't say. */
export function containsOnly(file: RunnerTestFile): boolean {
  return 'containsOnly' in file && file.containsOnly === true;
}

export function willBeRetried({ retry, result }: RunnerTestCase): boolean {
  return typeof retry === 'number' && (result!.retryCount ?? 0) < retry;
}

/** Whether this try is a repeat, of a test that has no retries. */
export function isRepeat({ retry, result }: RunnerTestCase): boolean {
  return Boolean(result!.repeatCount) && !retry;
}

/** Vitest writes no snapshot in CI, and reports a missing one as a mismatch with nothing. */
export function isMissingSnapshot({ message, expected }: { message: string; expected?: unknown }): boolean {
  return /^Snapshot .* mismatched/s.test(message) && String(expected) === 'undefined';
}
