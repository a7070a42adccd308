import { type RunnerTask, type RunnerTestFile, test, TestRunner } from 'vitest';
import type { TrialsRequest } from '../protocol.ts';
import { positionOf, renumber } from '../vitest-internals/test-ids.ts';

/**
 * Picks the tests of a trial from its file. A test for every case of a large `flow.each`, in each trial, would take time
 * with the square of their number. So one skipped test stands in for each stretch of flows that the trial can't need.
 */
export class TrialTests {
  readonly #ids: ReadonlySet<string>;
  readonly #positions: ReadonlySet<number>;
  /** How many flows each stand-in takes the place of. */
  readonly #standIns = new Map<unknown, number>();
  /** By `describe` block, how many more tasks it would have without stand-ins. */
  readonly #undeclared = new Map<object, number>();

  constructor({ ids, namesakes }: TrialsRequest['tests']) {
    this.#ids = new Set(ids);
    this.#positions = new Set([...ids, ...namesakes].map(positionOf));
  }

  /** Gives the flow that is being declared a stand-in, unless the trial may need it. Says whether it did. */
  standInForNext(): boolean {
    const suite = TestRunner.getCurrentSuite();
    const undeclared = this.#undeclared.get(suite) ?? 0;
    const position = suite.tasks.length + undeclared;
    // Ids are given only later.
    if (this.#positions.has(position)) return false;
    const count = this.#standIns.get(suite.tasks.at(-1)) ?? 0;
    if (count === 0) test.skip('(other flows)', () => {});
    else this.#undeclared.set(suite, undeclared + 1);
    this.#standIns.set(suite.tasks.at(-1), count + 1);
    return true;
  }

  /** With the flows that stand-ins take the place of. */
  countOf(tests: readonly RunnerTask[]): number {
    return tests.reduce((sum, task) => sum + (this.#standIns.get(task) ?? 1), 0);
  }

  /** Skips all other tests. If one is missing none runs, since the trial would lack a part of its conversation. */
  select(file: RunnerTestFile): void {
    renumber(file, task => this.#standIns.get(task) ?? 1);
    if (skipAllBut(this.#ids, file.tasks) < this.#ids.size) skipAllBut(new Set(), file.tasks);
  }
}

/** A `describe` block without such a test is skipped too, or its hooks would run. Gives how many tests will run. */
function skipAllBut(ids: ReadonlySet<string>, tasks: readonly RunnerTask[]): number {
  return tasks.reduce((sum, task) => {
    const count = task.type === 'suite' ? skipAllBut(ids, task.tasks) : Number(task.mode === 'run' && ids.has(task.id));
    if (count === 0) task.mode = 'skip';
    return sum + count;
  }, 0);
}
