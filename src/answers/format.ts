import type { Awaitable, Json, JsonSchema, Reading } from '../common/steps.ts';
import { truncate } from '../common/text/format.ts';
import { type Candidate, candidateFinder, type Findings, type Shape } from './candidates.ts';

/** How a typed answer is asked for and read. */
export interface AnswerFormat<T = unknown> {
  /** Of the JSON object that the agent is asked for. Its root is always an object. */
  schema: JsonSchema;
  /** Follows the prompt. */
  instructions: string;
  read(text: string): Reading<T>;
  readAsync(text: string): Promise<Reading<T>>;
}

export interface Issue {
  path: readonly PropertyKey[];
  message: string;
}

export type Validation<T> = { value: T; reason?: string } | { issues: readonly Issue[] };

interface Definition<T> extends Shape {
  instructions: string;
  validate: (json: Json) => Validation<T>;
  validateAsync?: (json: Json) => Awaitable<Validation<T>>;
}

const MAX_ISSUES = 10;
const MAX_ISSUE_LENGTH = 500;

export function defineFormat<T>(definition: Definition<T>): AnswerFormat<T> {
  const { schema, instructions, validate, validateAsync = validate } = definition;
  const find = candidateFinder(definition);
  return {
    schema,
    instructions,
    read(text) {
      const findings = find(text);
      return conclude(
        findings,
        findings.candidates.map(({ json }) => validate(json)),
      );
    },
    async readAsync(text) {
      const findings = find(text);
      const validations: Validation<T>[] = [];
      for (const { json } of findings.candidates) validations.push(await validateAsync(json));
      return conclude(findings, validations);
    },
  };
}

function conclude<T>({ candidates, issue }: Findings, validations: Validation<T>[]): Reading<T> {
  const fitting: Reading<T>[] = [];
  let issues = [truncate(issue, MAX_ISSUE_LENGTH)];
  validations.forEach((validation, index) => {
    const { json, reason } = candidates[index]!;
    if ('issues' in validation) issues = describe(validation.issues, candidates[index]!);
    else fitting.push({ ok: true, json, ...(reason !== undefined && { reason }), ...validation });
  });
  if (fitting.length > 1)
    issues = [`The answer holds ${fitting.length} different JSON objects that fit. Give only one.`];
  return fitting.length === 1 ? fitting[0]! : { ok: false, issues };
}

function describe(issues: readonly Issue[], { wrapped }: Candidate): string[] {
  const lines = issues.slice(0, MAX_ISSUES).map(({ path, message }) => {
    const place = formatPath(wrapped ? ['answer', ...path] : path);
    return truncate(place ? `${truncate(place, 200)}: ${message}` : message, MAX_ISSUE_LENGTH);
  });
  return issues.length > MAX_ISSUES ? [...lines, `And ${issues.length - MAX_ISSUES} more.`] : lines;
}

export function formatPath(path: readonly PropertyKey[]): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : (index ? '.' : '') + String(key))).join('');
}
