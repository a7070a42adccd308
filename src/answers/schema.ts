import type { JsonSchema } from '../common/steps.ts';

export function propertyNames(schema: JsonSchema): string[] {
  return Object.keys(schema.properties ?? {});
}

/** The plain schemas that `schema` is made of, through unions, intersections and references into `root`. */
export function branchesOf(schema: JsonSchema, root: JsonSchema, seen = new Set<JsonSchema>()): JsonSchema[] {
  if (seen.has(schema)) return [];
  seen.add(schema);
  if (Array.isArray(schema.type)) return schema.type.map((type: unknown) => ({ ...schema, type }));
  const target = referenced(schema, root);
  const parts = target ? [target] : ((schema.anyOf ?? schema.oneOf ?? schema.allOf) as JsonSchema[] | undefined);
  return parts?.flatMap(part => branchesOf(part, root, seen)) ?? [schema];
}

export function referenced(schema: JsonSchema, root: JsonSchema): JsonSchema | undefined {
  if (typeof schema.$ref !== 'string') return undefined;
  return (root.$defs as Record<string, JsonSchema> | undefined)?.[schema.$ref.slice('#/$defs/'.length)];
}

export function objectOf(properties: Record<string, JsonSchema>): JsonSchema {
  return { type: 'object', properties, required: Object.keys(properties), additionalProperties: false };
}

/** The schema of `{ "answer": … }`. References to the root would now mean the wrapper, so they move with it. */
export function wrap(schema: JsonSchema): JsonSchema {
  const $ref = '#/$defs/__answer';
  let isRecursive = false;
  const { $defs, ...answer } = JSON.parse(JSON.stringify(schema), (key, value: unknown) => {
    if (key !== '$ref' || value !== '#') return value;
    isRecursive = true;
    return $ref;
  }) as JsonSchema & { $defs?: JsonSchema };

  if (isRecursive) return { ...objectOf({ answer: { $ref } }), $defs: { ...$defs, __answer: answer } };
  return { ...objectOf({ answer }), ...($defs && { $defs }) };
}
