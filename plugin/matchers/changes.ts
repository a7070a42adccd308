import { relativeGlobs } from '../../src/options/files.ts';
import { globMatcher } from '../../src/common/globs.ts';
import type { Change, StepEvidence } from '../../src/common/steps.ts';
import { truncate } from '../../src/common/text/format.ts';
import { plainLine, plainText } from '../../src/common/text/plain.ts';
import { list, MAX_LISTED, show, stepsOf, type MatcherResult, resultOf } from './result.ts';

export type Globs = string | readonly string[];

export const changeMatchers = {
  toHaveChanged(received: unknown, ...globs: (Globs | undefined)[]): MatcherResult {
    const matches = globs.length === 0 ? () => true : matcherOf('toHaveChanged', globs);
    const steps = stepsOf('toHaveChanged', received);
    const changes = steps.flatMap(step => step.changes);
    const found = changes.filter(change => pathsOf(change).some(matches));
    const pass = found.length > 0;
    return resultOf(pass, `to have changed ${globs.flat().map(show).join(', ') || 'a file'}`, () =>
      describeChanges('It changed', pass ? found : changes, steps),
    );
  },

  toHaveChangedOnly(received: unknown, ...globs: Globs[]): MatcherResult {
    const matches = matcherOf('toHaveChangedOnly', globs);
    const steps = stepsOf('toHaveChangedOnly', received);
    const changes = steps.flatMap(step => step.changes);
    const others = changes.filter(change => !pathsOf(change).every(matches));
    return resultOf(
      changes.length > 0 && others.length === 0,
      `to have changed only ${globs.flat().map(show).join(', ')}`,
      () =>
        others.length > 0
          ? describeChanges('Outside of that, it changed', others, steps)
          : describeChanges('It changed', changes, steps),
    );
  },
};

function matcherOf(matcher: string, given: (Globs | undefined)[]): (path: string) => boolean {
  const globs = given.flat();
  if (globs.length === 0 || !relativeGlobs.accepts(globs)) {
    throw new TypeError(
      `${matcher} needs globs relative to step.cwd, such as "src/**", and got ${globs.map(show).join(', ') || 'none'}.`,
    );
  }
  return globMatcher(globs as string[]);
}

function pathsOf({ path, from }: Change): string[] {
  return from === undefined ? [path] : [from, path];
}

function describeChanges(lead: string, changes: Change[], steps: readonly StepEvidence[]): string {
  if (changes.length === 0) return `It changed no file. It said: ${truncate(plainLine(steps.at(-1)!.text), 300)}`;
  const lines = list(lead, 'file', changes, change => `${change.kind} ${pathsOf(change).join(' → ')}`);
  const sections = steps.flatMap(step => step.diff.split(/^(?=diff --git )/m));
  const shown = changes.slice(0, MAX_LISTED);
  const diff = sections.filter(section => shown.some(({ path }) => section.split('\n', 1)[0]!.endsWith(` b/${path}`)));
  return `${lines}\n\n${truncate(plainText(diff.join('')), 3000)}`.trimEnd();
}
