// A trial evaluates its file anew, and finds its tests by position. Where the file then declares others, that must show.
import { hash } from 'node:crypto';
import { inspect } from 'node:util';
import type { RunnerTask, RunnerTestCase } from 'vitest';
import { ConfigError } from '../../src/common/errors.ts';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import type { SeenTests, TestMarks } from '../protocol.ts';
import { fullName } from './attempt.ts';
import { withoutCount } from './names.ts';

type FlowsByTest = ReadonlyMap<RunnerTask, FlowDefinition>;

export function marksOf(test: RunnerTestCase, flowOf: FlowsByTest): TestMarks {
  const each = flowOf.get(test)?.each;
  return { name: fullName(test), case: each && hash('sha256', inspect(each.item, { depth: 4 })) };
}

/** The tests that Vitest knows of in a file. */
export class DeclaredTests {
  readonly #all: readonly RunnerTestCase[];
  readonly #flowOf: FlowsByTest;
  #byStem: Map<string, RunnerTestCase[]> | undefined;
  #allMarks: Set<string | undefined> | undefined;

  constructor(all: readonly RunnerTestCase[], flowOf: FlowsByTest) {
    this.#all = all;
    this.#flowOf = flowOf;
  }

  namesakesOf(test: RunnerTestCase): RunnerTestCase[] {
    return (this.#byStem ??= Map.groupBy(this.#all, stemOf)).get(stemOf(test))!;
  }

  /** A name or a case may hold a time or a random id. It must not be another test's, or come with more or fewer tests. */
  requireSame(wanted: readonly RunnerTestCase[], seen: SeenTests): void {
    for (const test of wanted) {
      const own = marksOf(test, this.#flowOf);
      const ran = seen.ran[test.id] ?? own;
      const differing = (['name', 'case'] as const).filter(mark => ran[mark] !== own[mark]);
      if (!differing.some(mark => seen.count !== this.#all.length || this.#hasMark(ran[mark]))) continue;
      throw new ConfigError(
        `A trial ran ${differing.includes('name') ? `"${ran.name}"` : 'another case'} in place of "${own.name}". ` +
          'Each trial evaluates the file anew, so it must declare the same tests in the same order each time.',
      );
    }
  }

  #hasMark(mark: string | undefined): boolean {
    this.#allMarks ??= new Set(this.#all.flatMap(test => Object.values(marksOf(test, this.#flowOf))));
    return this.#allMarks.has(mark);
  }
}

/** What tests have in common whose own or full names are told apart by counting. */
function stemOf({ name }: RunnerTestCase): string {
  return withoutCount(name.split(' > ').at(-1)!);
}
