// Which tests of a file run at the same time.
import type { RunnerTask, RunnerTestCase } from 'vitest';

/** `'elsewhere'` is a flow that runs on other threads, and `'here'` one that has this thread to itself. */
type Place = 'elsewhere' | 'here' | 'skipped' | 'plain test';

/**
 * Lets neighbouring flows that run elsewhere overlap, across `describe` blocks that hold nothing else. Any other flow
 * waits for the tests before it, even in `describe.concurrent`, since it may continue their conversation.
 */
export function arrange(task: RunnerTask, placeOf: (test: RunnerTestCase) => Place): Set<Place> {
  const places = new Set<Place>(
    task.mode === 'skip' || task.mode === 'todo'
      ? ['skipped']
      : task.type === 'suite'
        ? task.tasks.flatMap(child => [...arrange(child, placeOf)])
        : [placeOf(task)],
  );
  if (places.has('here')) task.concurrent = false;
  else if (!places.has('plain test')) task.concurrent = true;
  return places;
}
