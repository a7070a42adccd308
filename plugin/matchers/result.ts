import type { StepEvidence } from '../../src/common/steps.ts';
import { plural, truncate } from '../../src/common/text/format.ts';
import { plainLine } from '../../src/common/text/plain.ts';

export interface MatcherResult {
  pass: boolean;
  message: () => string;
}

export const MAX_LISTED = 30;

/** Misuse throws, where returning `pass: false` would turn green under `.not`. So do the getters of what wasn't tracked. */
export function stepsOf(matcher: string, received: unknown): readonly StepEvidence[] {
  const isObject = Object(received) === received;
  if (isObject && 'corrections' in (received as object)) return [received as StepEvidence];
  const steps: unknown = Array.isArray(received) ? received : isObject && (received as { history?: unknown }).history;
  if (!Array.isArray(steps)) {
    throw new TypeError(
      `${matcher} takes step or step.last, as in expect(step.last).${matcher}(…), and got ${show(received)}.`,
    );
  }
  if (steps.length === 0) throw new Error(`${matcher} has nothing to check: the agent has taken no step yet.`);
  return steps.flatMap(step => stepsOf(matcher, step));
}

export function resultOf(pass: boolean, expectation: string, facts: () => string): MatcherResult {
  return { pass, message: () => `Expected the agent ${pass ? 'not ' : ''}${expectation}.\n${facts()}` };
}

export function list<T>(lead: string, noun: string, items: readonly T[], describe: (item: T) => string): string {
  if (items.length === 0) return `${lead} no ${noun}.`;
  const lines = items.slice(0, MAX_LISTED).map(item => truncate(plainLine(describe(item)), 300));
  if (items.length > MAX_LISTED) lines.push(`and ${items.length - MAX_LISTED} more`);
  return [`${lead} ${plural(items.length, noun)}:`, ...lines].join('\n  ');
}

export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(truncate(value, 200));
  return value instanceof RegExp || Object(value) !== value ? String(value) : Object.prototype.toString.call(value);
}
