// Any library's schema, through the Standard Schema interface. Zod's have more to offer, which `zod.ts` uses.
import { messageOf } from '../common/error-data.ts';
import { ConfigError } from '../common/errors.ts';
import { isSchema, type Schema } from '../common/schema.ts';
import type { Awaitable, JsonSchema } from '../common/steps.ts';
import type { Validation } from './format.ts';
import * as zod from './zod.ts';

interface Standard<T> {
  vendor: string;
  validate(value: unknown): Awaitable<Result<T>>;
  jsonSchema?: { input(options: { target: string; libraryOptions?: object }): JsonSchema };
}

type Result<T> =
  | { value: T; issues?: undefined }
  | { issues: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[] };

/** By default Valibot refuses to describe a schema with a custom check. We leave the check out, and still run it. */
const VALIBOT_OPTIONS = {
  overrideAction: ({ errors, jsonSchema }: { errors?: unknown; jsonSchema: JsonSchema }) => errors && jsonSchema,
};

const standardOf = <T>(schema: Schema<T>): Standard<T> => schema['~standard'] as Standard<T>;

export function assertSchema(schema: unknown): asserts schema is Schema {
  if (zod.isZod(schema) || (isSchema(schema) && standardOf(schema).jsonSchema)) return;
  if (typeof schema === 'object' && schema !== null && '_def' in schema) {
    throw new ConfigError("The schema is from Zod 3. Use Zod 4, or import { z } from 'zod/v4'.");
  }
  if (!isSchema(schema)) {
    throw new ConfigError(
      'The schema must be a Zod schema, such as z.object({ passed: z.boolean() }), or another Standard Schema.',
    );
  }
  const { vendor } = standardOf(schema);
  const advice =
    vendor === 'valibot'
      ? 'Wrap it in toStandardJsonSchema() from @valibot/to-json-schema.'
      : 'Use a version or an adapter that implements Standard JSON Schema.';
  throw new ConfigError(`This ${vendor} schema has no JSON Schema to show the agent. ${advice}`);
}

/** Describes what the schema takes in, which is what the agent must write. */
export function describeInput(schema: Schema): JsonSchema {
  const { vendor, jsonSchema } = standardOf(schema);
  const libraryOptions = zod.isZod(schema) ? zod.DESCRIBING : vendor === 'valibot' ? VALIBOT_OPTIONS : undefined;
  try {
    const { $schema: _, ...described } =
      jsonSchema?.input({ target: 'draft-2020-12', libraryOptions }) ?? zod.describeWithCore(schema);
    return described;
  } catch (cause) {
    throw new ConfigError(
      `The schema has no JSON form: ${messageOf(cause)}. Ask for strings, numbers, lists or objects, and convert them with a transform.`,
      { cause },
    );
  }
}

export function validate<T>(schema: Schema<T>, json: unknown): Validation<T> {
  if (zod.isZod<T>(schema)) return zod.validate(schema, json);
  const result = standardOf(schema).validate(json);
  if (!(result instanceof Promise)) return validationOf(result as Result<T>);
  result.catch(() => {});
  throw zod.needsAsync();
}

export async function validateAsync<T>(schema: Schema<T>, json: unknown): Promise<Validation<T>> {
  return zod.isZod<T>(schema) ? zod.validateAsync(schema, json) : validationOf(await standardOf(schema).validate(json));
}

function validationOf<T>(result: Result<T>): Validation<T> {
  if (!result.issues) return { value: result.value };
  // Not `map`, since ArkType's lists are classes of its own.
  const issues = Array.from(result.issues, ({ message, path = [] }) => ({
    message,
    path: Array.from(path, part => (typeof part === 'object' ? part.key : part)),
  }));
  return { issues };
}
