import { isPlainObject } from '../../common/json.ts';
import type { JsonSchema } from '../../common/steps.ts';

const UNSUPPORTED = ['allOf', 'not', 'if', 'prefixItems', 'propertyNames', 'patternProperties'];
const KEPT = ['type', 'enum', 'const', '$ref', 'description', 'minimum', 'maximum', 'minItems', 'maxItems'];

class NotStrict extends Error {}

/**
 * `schema` as OpenAI's strict mode takes it: closed objects whose keys are all required. Limits that the mode may not
 * know are left to our own validation. Gives `undefined` where the model could then no longer give every valid answer.
 */
export function strictSchema(schema: JsonSchema): JsonSchema | undefined {
  try {
    return schema.type === 'object' ? convert(schema) : undefined;
  } catch (error) {
    if (error instanceof NotStrict) return undefined;
    throw error;
  }
}

function convert(schema: unknown): JsonSchema {
  if (!isPlainObject(schema) || UNSUPPORTED.some(keyword => keyword in schema)) throw new NotStrict();
  if (schema.$ref) return { $ref: schema.$ref };
  const strict = Object.fromEntries(Object.entries(schema).filter(([keyword]) => KEPT.includes(keyword)));
  const options = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(options)) strict.anyOf = options.map(convert);
  else if (!schema.type) throw new NotStrict();
  if (schema.$defs) strict.$defs = convertEach(schema.$defs);
  if (schema.type === 'array') strict.items = convert(schema.items);
  if (schema.type !== 'object') return strict;

  const properties = convertEach(schema.properties);
  const keys = Object.keys(properties);
  const required = new Set(schema.required as string[] | undefined);
  if (schema.additionalProperties || keys.some(key => !required.has(key))) throw new NotStrict();
  return { ...strict, properties, required: keys, additionalProperties: false };
}

function convertEach(schemas: unknown): Record<string, JsonSchema> {
  if (!isPlainObject(schemas)) throw new NotStrict();
  return Object.fromEntries(Object.entries(schemas).map(([name, schema]) => [name, convert(schema)]));
}
