import { ConfigError } from '../common/errors.ts';
import { isPlainObject } from '../common/json.ts';
import type { Schema } from '../common/schema.ts';
import type { Json, JsonSchema, Judgement } from '../common/steps.ts';
import { type AnswerFormat, defineFormat, type Issue, type Validation } from './format.ts';
import { objectOf, referenced, wrap } from './schema.ts';
import { assertSchema, describeInput, validate, validateAsync } from './standard-schema.ts';

export { MAX_ANSWER_LENGTH } from './candidates.ts';
export type { AnswerFormat } from './format.ts';
export { validateAsync } from './standard-schema.ts';
export { assertSynchronous } from './zod.ts';

// These words are part of every recording. Changing them makes all recordings outdated.
const ASK = 'Reply with one JSON object and nothing else';

export function correctionPrompt(issues: readonly string[], instructions: string): string {
  return [
    'Your last answer could not be used:',
    ...issues.map(issue => `- ${issue}`),
    '',
    'Do not redo any work. Give the answer again, in the right format.',
    instructions,
  ].join('\n');
}

function oneOf<T extends Json>(options: readonly T[], answer: JsonSchema): AnswerFormat<T> {
  const listed = options.map(option => JSON.stringify(option)).join(' | ');
  return defineFormat<T>({
    schema: objectOf({ reason: { type: 'string' }, answer }),
    wrapped: true,
    instructions: `${ASK}: {"reason": string, "answer": ${listed}}`,
    validate: json =>
      options.includes(json as T) ? { value: json as T } : { issues: [{ path: [], message: `Expected ${listed}` }] },
  });
}

const CHECK = oneOf([true, false], { type: 'boolean' });

export function checkFormat(): AnswerFormat<boolean> {
  return CHECK;
}

export function chooseFormat<const T extends string>(options: readonly T[]): AnswerFormat<T> {
  const given: unknown = options;
  if (
    !Array.isArray(given) ||
    given.length === 0 ||
    [...given].some(item => typeof item !== 'string' || !item.trim())
  ) {
    throw new ConfigError("The options of step.choose must be a list of non-empty strings, such as ['low', 'high'].");
  }
  if (new Set(options).size < options.length) {
    const repeated = options.find((option, index) => options.indexOf(option) < index);
    throw new ConfigError(`step.choose has the option ${JSON.stringify(repeated)} twice. Remove one.`);
  }
  return oneOf([...options], { type: 'string', enum: [...options] });
}

const JUDGE = defineFormat({
  schema: objectOf({
    reason: { type: 'string' },
    score: { type: 'number', minimum: 0, maximum: 1 },
    pass: { type: 'boolean' },
  }),
  wrapped: false,
  instructions: `${ASK}: {"reason": string, "score": number from 0 to 1, "pass": true | false}`,
  validate: validateJudgement,
});

function validateJudgement(json: Json): Validation<Judgement> {
  const { pass, score, reason }: Record<string, unknown> = isPlainObject(json) ? json : {};
  const issues: Issue[] = [];
  if (typeof reason !== 'string') issues.push({ path: ['reason'], message: 'Expected a string' });
  if (typeof score !== 'number' || score < 0 || score > 1) {
    issues.push({ path: ['score'], message: 'Expected a number from 0 to 1' });
  }
  if (typeof pass !== 'boolean') issues.push({ path: ['pass'], message: 'Expected true | false' });
  if (pass === true && score === 0) {
    issues.push({ path: ['pass'], message: 'A score of 0 says that the rubric is not met, which is no pass' });
  }
  return issues.length > 0 ? { issues } : { value: { pass, score, reason } as Judgement, reason: reason as string };
}

export function judgeFormat(): AnswerFormat<Judgement> {
  return JUDGE;
}

const dataFormats = new WeakMap<object, AnswerFormat>();

export function dataFormat<T>(given: Schema<T>): AnswerFormat<T> {
  assertSchema(given);
  let format = dataFormats.get(given) as AnswerFormat<T> | undefined;
  if (format) return format;

  const root = inputSchema(given);
  const wrapped = root.type !== 'object';
  const schema = wrapped ? wrap(root) : root;
  format = defineFormat({
    schema,
    wrapped,
    instructions: `${ASK}. It must match this JSON Schema:\n${JSON.stringify(schema)}`,
    validate: json => validate(given, json),
    validateAsync: json => validateAsync(given, json),
  });
  dataFormats.set(given, format);
  return format;
}

/** The JSON Schema of what `given` takes in, with no wrapper. */
export function inputSchema(given: unknown): JsonSchema {
  assertSchema(given);
  const described = describeInput(given);
  // A schema with an id is described as a reference to itself.
  const { $ref: _, ...root } = { ...referenced(described, described), ...described };
  return root;
}
