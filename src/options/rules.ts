// Checked by hand, not with Zod, because loading Zod would add a tenth to the start-up of every run.
import { inspect } from 'node:util';
import { ConfigError } from '../common/errors.ts';
import { isPlainObject } from '../common/json.ts';

/** Node's timers fire at once when given more. */
export const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export interface Rule {
  expected: string;
  accepts: (value: unknown) => boolean;
  /** For an object of options. */
  keys?: Record<string, Rule>;
  /** The value may hold secrets, so a message names only its type. */
  confidential?: boolean;
}

export type Rules<T> = Record<keyof T, Rule>;

const rule = (expected: string, accepts: Rule['accepts']): Rule => ({ expected, accepts });
const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '' && !value.includes('\0');

export const text = rule('a non-empty string', isText);
export const flag = rule('true or false', value => typeof value === 'boolean');
export const object = rule('an object', isPlainObject);
export const texts = listOf('an array of non-empty strings', isText);
export const label = rule('a non-empty string', value => typeof value === 'string' && value !== '');
export const strings = {
  ...listOf('an array of strings', item => typeof item === 'string' && !item.includes('\0')),
  confidential: true,
};
export const callback = rule('a function', value => typeof value === 'function');
const amount = rule('a number, 0 or more', value => Number.isFinite(value) && (value as number) >= 0);
export const duration = rule('a number of milliseconds above 0', value => typeof value === 'number' && value > 0);
export const corrections = rule('a whole number, 0 or more', value => value === Infinity || whole(0).accepts(value));
export const environment: Rule = {
  ...rule('an object whose values are strings', value =>
    isRecordOf(value, item => item === undefined || strings.accepts([item])),
  ),
  confidential: true,
};

export const budget = shape({ steps: whole(0), tokens: whole(0), usd: amount });
export const prices = shape({ input: amount, cachedInput: amount, output: amount }, ['input', 'output']);
export const signal = rule('an AbortSignal', value => value instanceof AbortSignal);
export const command: Rule = {
  ...rule(
    'an executable or an argv array',
    value => isText(value) || (strings.accepts(value) && isText((value as string[])[0])),
  ),
  confidential: true,
};
export const model = rule("a model's name, or a model object", value => isText(value) || 'modelId' in Object(value));
export const approvals = rule(
  "'deny', 'auto' or a function",
  value => value === 'deny' || value === 'auto' || callback.accepts(value),
);
export const display = rule('a Console or false', value => value === false || callback.accepts(Object(value).handle));
export const version = rule('a number or a string', value => Number.isFinite(value) || isText(value));
export const isolation: Rule = {
  ...rule('true, false or an object', value => flag.accepts(value) || isPlainObject(value)),
  keys: {
    read: texts,
    write: texts,
    hide: texts,
    network: oneOf(['host', 'private']),
    image: rule("an image's name", value => isText(value) && !(value as string).startsWith('-')),
    dockerfile: text,
    workdir: rule('an absolute path other than /', value => isText(value) && /^\/[^/:][^:]*$/.test(value as string)),
    engine: command,
  },
};

/** Throws a `ConfigError` that names the first unknown key or bad value. `path` is where `options` sits in larger ones. */
export function validate<T>(options: unknown, rules: Rules<T>, path = ''): asserts options is T {
  const known: Record<string, Rule | undefined> = rules;
  if (!isPlainObject(options)) {
    throw new ConfigError(
      `${path ? `The option "${path}"` : 'The options'} must be an object, but got ${typeName(options)}.`,
    );
  }
  for (const [key, value] of Object.entries(options)) {
    const name = path ? `${path}.${key}` : key;
    const found = Object.hasOwn(known, key) ? known[key] : undefined;
    if (!found) throw new ConfigError(`Unknown option "${name}". ${suggest(key, Object.keys(known))}`);
    if (value !== undefined) validateValue(`The option "${name}"`, value, found);
    if (isPlainObject(value) && found.keys) validate(value, found.keys, name);
  }
}

export function validateValue(subject: string, value: unknown, { accepts, expected, confidential }: Rule): void {
  if (accepts(value)) return;
  const shown = confidential
    ? typeName(value)
    : inspect(value, { depth: 1, maxStringLength: 80, breakLength: Infinity });
  throw new ConfigError(`${subject} must be ${expected}, but got ${shown}.`);
}

export function whole(min: number, max = Infinity): Rule {
  const range = max === Infinity ? `, ${min} or more` : ` from ${min} to ${max}`;
  return rule(
    `a whole number${range}`,
    value => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
  );
}

export function oneOf(values: readonly string[]): Rule {
  return rule(`one of ${values.map(value => `'${value}'`).join(', ')}`, value => values.includes(value as string));
}

export function orNull({ expected, accepts }: Rule): Rule {
  return rule(`${expected}, or null`, value => value === null || accepts(value));
}

function listOf(expected: string, accepts: Rule['accepts']): Rule {
  return rule(expected, value => Array.isArray(value) && value.every(accepts));
}

function shape(keys: Record<string, Rule>, required: string[] = []): Rule {
  const accepts = (value: unknown): boolean => isPlainObject(value) && required.every(key => value[key] !== undefined);
  return { ...rule(`{ ${Object.keys(keys).join(', ')} }`, accepts), keys };
}

function isRecordOf(value: unknown, accepts: Rule['accepts']): boolean {
  // Not `isPlainObject`, which `process.env` is not.
  return typeName(value) === 'an object' && !(value instanceof Map) && Object.values(value as object).every(accepts);
}

function typeName(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value !== 'object') return `a ${typeof value}`;
  return Array.isArray(value) ? 'an array' : 'an object';
}

function suggest(key: string, known: string[]): string {
  const stem = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
  const alike = known.find(
    name => stem(key).length > 2 && (stem(name).startsWith(stem(key)) || stem(key).startsWith(stem(name))),
  );
  return alike ? `Did you mean "${alike}"?` : `The options are: ${known.toSorted().join(', ')}.`;
}
