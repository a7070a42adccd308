import type { RunnerTask, RunnerTestCase, RunnerTestFile } from 'vitest';

const FILE_HOOKS = 'hooks of the file';

/** The names under which the tests of a file, and the hooks of its `describe` blocks, are recorded. No two are equal. */
export class RecordedNames {
  /** The tests that a filter, `skip` or `only` leaves out. */
  readonly skipped: string[];
  readonly #names = new Map<RunnerTask, string>();
  readonly #taken = new Map<string, number>();

  /** `file` is absent while it is being collected. */
  constructor(file?: RunnerTestFile) {
    if (file) this.#names.set(file, FILE_HOOKS);
    this.#add(file?.tasks ?? [], '');
    this.skipped = this.#tests(test => test.mode === 'skip' || test.mode === 'todo');
  }

  of(task: RunnerTask | undefined): string {
    return (task && this.#names.get(task)) ?? FILE_HOOKS;
  }

  get unfinished(): string[] {
    return this.#tests(test => test.result?.state !== 'pass');
  }

  /** All but the tests that passed without an agent. */
  get mayHaveAgents(): string[] {
    const hadNone = (task: RunnerTask): boolean =>
      task.type === 'test' && task.result?.state === 'pass' && !('flow' in task.meta);
    return [...this.#names].flatMap(([task, name]) => (hadNone(task) ? [] : name));
  }

  get hookFailed(): boolean {
    const errors = [...this.#names.keys()].flatMap(task => (task.type === 'suite' && task.result?.errors) || []);
    // That one conversation could not be recorded says nothing of the others.
    return errors.some(({ name }) => name !== 'ReplayError');
  }

  #add(tasks: readonly RunnerTask[], prefix: string): void {
    for (const task of tasks) {
      const name = task.type === 'suite' ? `hooks of ${prefix}${task.name}` : prefix + task.name;
      const count = (this.#taken.get(name) ?? 0) + 1;
      this.#taken.set(name, count);
      this.#names.set(task, count === 1 ? name : `${name} #${count}`);
      if (task.type === 'suite') this.#add(task.tasks, `${prefix}${task.name} > `);
    }
  }

  #tests(accepts: (test: RunnerTestCase) => boolean): string[] {
    return [...this.#names].flatMap(([task, name]) => (task.type === 'test' && accepts(task) ? name : []));
  }
}
