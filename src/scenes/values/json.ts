import { validateAsync } from '../../answers/index.ts';
import type { Schema } from '../../common/schema.ts';
import { canonicalJson, findNonJson } from '../../common/json.ts';
import type { Json } from '../../common/steps.ts';
import { deepFreeze, type Value } from '../../store/json.ts';
import { SceneError } from './errors.ts';

export { deepFreeze, sha256, type Value } from '../../store/json.ts';

/** A frozen copy. `what` names the value in the error for one that JSON would change. */
export function frozenJson(value: unknown, what: string): Json {
  const problem = findNonJson(value);
  if (problem) throw new SceneError('value', `${what} is not plain JSON: ${problem}. Convert it first.`);
  return deepFreeze(JSON.parse(JSON.stringify(value)) as Json);
}

export function frozenValue(value: unknown, what: string): Value {
  return value === undefined ? undefined : frozenJson(value, what);
}

/**
 * What the schema makes of a frozen value. Storage keeps the value as it was given, because a schema
 * with a transform need not accept its own result.
 */
export async function conform(value: Value, schema: Schema | undefined, what: string): Promise<Value> {
  if (!schema) return value;
  const result = await validateAsync(schema, value);
  if ('value' in result) return frozenValue(result.value, what);
  const issues = result.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.map(String).join('.')}: ${message}` : message,
  );
  throw new SceneError('value', `${what} does not fit its schema: ${issues.join('; ')}`);
}

/** Key order is no difference. */
export function sameValue(a: Value, b: Value): boolean {
  return a === undefined || b === undefined ? a === b : canonicalJson(a) === canonicalJson(b);
}
