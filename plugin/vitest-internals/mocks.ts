import type { TestRunner } from 'vitest';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';

/** Forgets a file's `vi.mock` calls, which Vitest itself does only under `isolate`. */
export function resetMocks(runner: TestRunner): void {
  const { moduleRunner } = withFields<{ moduleRunner: unknown }>(runner, 'moduleRunner');
  withFields<{ mocker: { reset(): void } }>(moduleRunner, 'mocker').mocker.reset();
}
