// Vitest's id for a task is its parent's id and its position there.
import type { RunnerTask, RunnerTestSuite } from 'vitest';

export function positionOf(id: string): number {
  return Number(id.slice(id.lastIndexOf('_') + 1));
}

/** Gives each task the id that it has where `sizeOf(task)` tests are declared in the place of each. */
export function renumber(suite: RunnerTestSuite, sizeOf: (task: RunnerTask) => number): void {
  let position = 0;
  for (const task of suite.tasks) {
    task.id = `${suite.id}_${position}`;
    position += sizeOf(task);
    if (task.type === 'suite') renumber(task, sizeOf);
  }
}
