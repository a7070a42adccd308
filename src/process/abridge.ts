import { isPlainObject } from '../common/json.ts';
import { MAX_LOGGED_CHARS } from './limits.ts';

/**
 * A protocol message for the log. A CLI repeats a long answer several times, and each copy would be masked and written.
 * A long text goes altogether, because a cut could leave half a secret.
 */
export function abridge(value: unknown): unknown {
  if (typeof value === 'string') return value.length > MAX_LOGGED_CHARS ? `(${value.length} characters)` : value;
  if (Array.isArray(value)) return value.map(abridge);
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, abridge(item)]));
}
