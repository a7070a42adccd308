import { createRequire } from 'node:module';
import type * as core from 'zod/v4/core';
import { ConfigError } from '../common/errors.ts';
import { isPlainObject } from '../common/json.ts';
import type { JsonSchema } from '../common/steps.ts';
import { formatPath, type Validation } from './format.ts';

/** A schema of `zod` or `zod/mini`. It brings its own methods, so we needn't load Zod. */
interface ZodSchema<T> {
  _zod: { def: Definition };
  safeParse(value: unknown): core.util.SafeParseResult<T>;
  safeParseAsync(value: unknown): Promise<core.util.SafeParseResult<T>>;
}

type Definition = { type: string; coerce?: boolean; values?: unknown[] };

export function isZod<T>(schema: unknown): schema is ZodSchema<T> {
  return typeof schema === 'object' && schema !== null && '_zod' in schema && 'safeParse' in schema;
}

const WITHOUT_JSON_FORM = new Set('bigint custom date file function map nan set symbol undefined void'.split(' '));
const COERCED_FROM: Record<string, JsonSchema> = {
  date: { type: 'string', format: 'date-time' },
  bigint: { type: 'string', pattern: '^-?\\d+$' },
};

function override({ zodSchema, jsonSchema, path = [] }: OverrideContext): void {
  const { type, coerce, values } = zodSchema._zod.def;
  // Zod gives every integer these bounds, which tell the agent nothing.
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (coerce && COERCED_FROM[type]) {
    Object.assign(jsonSchema, COERCED_FROM[type]);
  } else if (WITHOUT_JSON_FORM.has(type) || (type === 'literal' && values?.some(item => typeof item === 'bigint'))) {
    const place = formatPath(path.filter(key => key !== 'properties'));
    throw new Error(`z.${type}()${place && ` at ${place}`} is nothing that JSON can hold`);
  }
}

interface OverrideContext {
  zodSchema: ZodSchema<unknown>;
  jsonSchema: JsonSchema;
  path?: (string | number)[];
}

export const DESCRIBING: object = { unrepresentable: 'any', override };

/** For `zod/mini` and Zod before 4.2, whose schemas can't describe themselves. */
export function describeWithCore(schema: unknown): JsonSchema {
  const { toJSONSchema, globalRegistry } = createRequire(import.meta.url)('zod/v4/core') as typeof core;
  // An older Zod keeps descriptions in a registry of its own, which only its schemas can reach.
  const get = (part: core.$ZodType & { meta?(): object }): unknown => part.meta?.() ?? globalRegistry.get(part);
  const metadata = { get } as typeof globalRegistry;
  return toJSONSchema(schema as core.$ZodType, { ...DESCRIBING, metadata, io: 'input' });
}

export function validate<T>(schema: ZodSchema<T>, json: unknown): Validation<T> {
  try {
    return validationOf(schema.safeParse(json));
  } catch (error) {
    if (error instanceof Error && error.message.startsWith('Encountered Promise')) throw needsAsync();
    throw error;
  }
}

export async function validateAsync<T>(schema: ZodSchema<T>, json: unknown): Promise<Validation<T>> {
  return validationOf(await schema.safeParseAsync(json));
}

function validationOf<T>(result: core.util.SafeParseResult<T>): Validation<T> {
  return result.success ? { value: result.data } : { issues: result.error.issues.flatMap(closestIssues) };
}

/** A union says only "Invalid input". Its branch with the fewest issues names the failing paths. */
function closestIssues(issue: core.$ZodIssue): core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const [closest] = issue.errors
    .filter(branch => branch.some(({ path }) => path.length > 0))
    .sort((a, b) => a.length - b.length);
  if (closest) return closest.flatMap(inner => closestIssues({ ...inner, path: [...issue.path, ...inner.path] }));
  return [{ ...issue, message: issue.errors.map(branch => branch[0]?.message).join(', or ') || issue.message }];
}

export function needsAsync(): ConfigError {
  return new ConfigError(
    'The schema has an async refinement or transform, which a synchronous step cannot wait for. Use flow.async or withAsyncAgent, or make it synchronous.',
  );
}

const synchronous = new WeakSet<object>();

/** Throws a `ConfigError` for an `async` function in a Zod schema. Any other shows when it runs. */
export function assertSynchronous(schema: object): void {
  if (!isZod(schema) || synchronous.has(schema)) return;
  const parts = new Set<unknown>([schema]);
  for (const part of parts) {
    if (typeof part === 'function' && part.constructor.name === 'AsyncFunction') throw needsAsync();
    if (typeof part !== 'object' || part === null) continue;
    const internals = (part as { _zod?: { def: object; innerType?: object; check?: unknown } })._zod;
    if (internals) parts.add(internals.def).add(internals.innerType).add(internals.check);
    else if (Array.isArray(part) || isPlainObject(part)) addMembers(part, parts);
    // A lazy schema may build new parts without end.
    if (parts.size > 20_000) break;
  }
  synchronous.add(schema);
}

function addMembers(container: object, parts: Set<unknown>): void {
  // Reading a default would call the user's function.
  for (const key of Object.keys(container)) if (key !== 'defaultValue') parts.add(Reflect.get(container, key));
}
