import type { TestProject, Vitest } from 'vitest/node';
import { DEFAULT_CELL } from '../src/results/report/phrases.ts';

/** The cell that a project runs, or `undefined` for the user's other projects. */
export function cellOf({ name }: Pick<TestProject, 'name'>): string | undefined {
  if (name === 'flows') return DEFAULT_CELL;
  return name.startsWith('flows:') ? name.slice('flows:'.length) : undefined;
}

/** Whether one of Vitest's built-in reporters is on. */
export function usesReporter(vitest: Vitest, name: 'blob' | 'github-actions'): boolean {
  return vitest.config.reporters.some(reporter => Array.isArray(reporter) && reporter[0] === name);
}
