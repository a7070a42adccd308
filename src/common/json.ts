import { orUndefined } from './error-data.ts';
import type { Json } from './steps.ts';

/** Says what JSON would change about `value`, such as `.due is a Date`, or gives `undefined` when it would change nothing. */
export function findNonJson(value: unknown): string | undefined {
  const ancestors = new Set<unknown>();

  function visit(item: unknown): string | undefined {
    if (item === null || typeof item === 'string' || typeof item === 'boolean') return undefined;
    if (typeof item === 'number') {
      if (Object.is(item, -0)) return ' is -0';
      return Number.isFinite(item) ? undefined : ` is ${item}`;
    }
    if (typeof item !== 'object') return item === undefined ? ' is undefined' : ` is a ${typeof item}`;
    if (ancestors.has(item)) return ' is a circular reference';
    const isArray = Array.isArray(item);
    if (!isArray && !isPlainObject(item)) return ` is a ${item.constructor?.name ?? 'class instance'}`;
    const keys = Object.keys(item);
    if (isArray && keys.length !== item.length) return ' is an array with holes or named properties';
    if (Object.getOwnPropertySymbols(item).length > 0) return ' has a symbol key';

    ancestors.add(item);
    for (const key of keys) {
      const problem = visit((item as Record<string, unknown>)[key]);
      if (problem) return (isArray ? `[${key}]` : `.${key}`) + problem;
    }
    ancestors.delete(item);
    return undefined;
  }

  const problem = visit(value);
  return problem && `value${problem}`;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonicalJson(value: Json): string {
  return JSON.stringify(value, (_, item: unknown) =>
    isPlainObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** `undefined` for text that is not JSON. */
export function tryParseJson(text: string): unknown {
  return orUndefined((): unknown => JSON.parse(text));
}
