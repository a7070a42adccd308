import { createHash } from 'node:crypto';
import type { z } from 'zod';
import { canonicalJson, findNonJson } from '../../shared/json.ts';
import type { Json } from '../../shared/steps.ts';
import { SceneError } from './errors.ts';

/** What passes between calls: JSON, or nothing at all. */
export type Value = Json | undefined;

/** A frozen copy. `what` names the value in the error for one that JSON would change. */
export function fixJson(value: unknown, what: string): Json {
  const problem = findNonJson(value);
  if (problem) throw new SceneError('value', `${what} is not plain JSON: ${problem}. Convert it first.`);
  return deepFreeze(JSON.parse(JSON.stringify(value)) as Json);
}

export function fixValue(value: unknown, what: string): Value {
  return value === undefined ? undefined : fixJson(value, what);
}

/**
 * What the schema makes of a fixed value. Storage keeps the value as it was given, because a schema
 * with a transform need not accept its own result.
 */
export async function conform(value: Value, schema: z.ZodType | undefined, what: string): Promise<Value> {
  if (!schema) return value;
  const result = await schema.safeParseAsync(value);
  if (result.success) return fixValue(result.data, what);
  const issues = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message,
  );
  throw new SceneError('value', `${what} does not fit its schema: ${issues.join('; ')}`);
}

export function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  for (const item of Object.values(value)) deepFreeze(item);
  return Object.freeze(value);
}

/** Key order is no difference. */
export function sameValue(a: Value, b: Value): boolean {
  return a === undefined || b === undefined ? a === b : canonicalJson(a) === canonicalJson(b);
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

/** `undefined` for text that is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
