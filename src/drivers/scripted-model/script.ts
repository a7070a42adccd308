import { inspect } from 'node:util';
import type { DriverHost } from '../../common/driver.ts';
import { orUndefined } from '../../common/error-data.ts';
import { ConfigError } from '../../common/errors.ts';
import { isPlainObject } from '../../common/json.ts';
import type { Script, ScriptRequest } from '../../common/script.ts';
import { truncate } from '../../common/text/format.ts';
import { hasQuestions, isQuestionTool } from './questions.ts';

/** A script's reply once it is checked, with every form in one shape. */
export interface CheckedReply {
  text?: string;
  exec?: string;
  tool?: string;
  input?: unknown;
  skill?: string;
  stop?: 'output-limit' | 'refusal';
  model?: string;
  status?: number;
  message?: string;
  headers?: Record<string, string>;
  hang?: true;
  drop?: true;
  delayMs?: number;
  usage: { input: number; output: number };
}

/** How often a temporary API error is retried under a script: enough to show a retry, and few enough to fail fast. */
export const SCRIPTED_RETRIES = 2;

const DEFAULT_USAGE = { input: 10, output: 5 };
const LONGEST_DELAY_MS = 2 ** 31 - 1;
const FORMS = 'a string, { text }, { exec }, { tool, input }, { skill }, { status, message } or { hang: true }';

const isString = (value: unknown): boolean => typeof value === 'string';
const isName = (value: unknown): boolean => isString(value) && value !== '';
const isBetween = (value: unknown, min: number, max: number): boolean =>
  typeof value === 'number' && value >= min && value <= max;

const FIELDS = new Map<string, [expected: string, fits: (value: unknown) => boolean]>([
  ['text', ['a string', isString]],
  ['exec', ['a shell command', isName]],
  ['tool', ["a tool's name", isName]],
  ['skill', ["a skill's name", isName]],
  ['stop', ["'output-limit' or 'refusal'", value => value === 'output-limit' || value === 'refusal']],
  ['model', ["a model's name", value => isString(value) && /^[!-~]+$/.test(value as string)]],
  ['headers', ['an object of strings', value => isPlainObject(value) && Object.values(value).every(isString)]],
  ['input', ['a value that JSON can express', hasJsonForm]],
  ['status', ['an HTTP status from 400 to 599', value => Number.isInteger(value) && isBetween(value, 400, 599)]],
  ['message', ['a string', isString]],
  ['hang', ['true', value => value === true]],
  ['drop', ['true', value => value === true]],
  ['delayMs', ['a number of milliseconds', value => isBetween(value, 0, LONGEST_DELAY_MS)]],
  ['usage', ['{ input, output } in whole tokens', isUsage]],
]);

export async function loadScript(path: string, host: Pick<DriverHost, 'load'>): Promise<Script> {
  let script: unknown;
  try {
    script = await host.load(path);
  } catch (cause) {
    throw cause instanceof ConfigError ? cause : scriptError(`The script ${path} could not be loaded`, cause);
  }
  if (typeof script === 'function') return script as Script;
  throw new ConfigError(
    `The script ${path} has no function as its default export. Write: export default ({ text }) => 'an answer'`,
  );
}

/** Asks the script once. Whatever goes wrong is the script's fault, and so a `ConfigError` that starts with `label`. */
export async function askScript<Request extends ScriptRequest>(
  script: (request: Request) => unknown,
  request: Request,
  label: string,
): Promise<CheckedReply> {
  let reply: unknown;
  try {
    reply = await script(request);
  } catch (cause) {
    throw scriptError(`${label} threw`, cause);
  }
  if (typeof reply === 'string') return { text: reply, usage: DEFAULT_USAGE };

  const problem = findProblem(reply);
  if (problem) {
    const shown = truncate(inspect(reply, { breakLength: Infinity }), 200);
    const prompt = JSON.stringify(truncate(request.text, 80));
    throw new ConfigError(`${label} answered ${prompt} with ${shown}, but ${problem}. A reply is ${FORMS}.`);
  }
  const { usage, ...rest } = reply as Partial<CheckedReply>;
  return {
    ...rest,
    usage: { input: usage?.input ?? DEFAULT_USAGE.input, output: usage?.output ?? DEFAULT_USAGE.output },
  };
}

function findProblem(reply: unknown): string | undefined {
  if (typeof reply !== 'object' || reply === null || Array.isArray(reply)) return 'that is no reply';
  const given = new Map(Object.entries(reply).filter(([, value]) => value !== undefined));
  for (const [key, value] of given) {
    const field = FIELDS.get(key);
    if (!field) return `"${key}" is no part of a reply (give a JSON answer as a string)`;
    if (!field[1](value)) return `"${key}" must be ${field[0]}`;
  }
  const actions = ['exec', 'tool', 'skill', 'stop', 'status', 'hang', 'drop'].filter(key => given.has(key));
  if (actions.length > 1) return `"${actions[0]}" and "${actions[1]}" don't go together`;
  if (isQuestionTool(given.get('tool')) && !hasQuestions(given.get('input'))) {
    return "a question tool takes the input { questions: [{ question: 'Which?', options: ['a', 'b'] }] }";
  }
  return actions.length === 0 && !given.has('text') ? 'that neither says nor does anything' : undefined;
}

function isUsage(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).every(
    ([key, count]) =>
      (key === 'input' || key === 'output') && (count === undefined || (Number.isSafeInteger(count) && count >= 0)),
  );
}

function hasJsonForm(value: unknown): boolean {
  return orUndefined(() => JSON.stringify(value)) !== undefined;
}

function scriptError(what: string, cause: unknown): ConfigError {
  const error = new ConfigError(`${what}: ${cause instanceof Error ? cause.message : inspect(cause)}`);
  return Object.assign(error, { cause });
}
