import { canonicalJson, isPlainObject } from '../common/json.ts';
import type { Json, JsonSchema } from '../common/steps.ts';
import { type Parsed, parseExactly } from './parse.ts';
import { scan } from './scan.ts';
import { branchesOf, propertyNames } from './schema.ts';

export const MAX_ANSWER_LENGTH = 32_000_000;
const MAX_OBJECTS = 10_000;

/** How an answer is asked for. */
export interface Shape {
  /** Of the whole JSON object, with its wrapper. */
  schema: JsonSchema;
  /** The value is the object's `answer`. */
  wrapped: boolean;
}

export type Candidate = { json: Json; reason?: string; /** It was found under `answer`. */ wrapped?: boolean };

export interface Findings {
  /** Distinct values that the answer may mean, which have yet to be validated. */
  candidates: Candidate[];
  /** Why there may be none. */
  issue: string;
}

const THINKING = /^<(think|thinking)>/;
const JSON_START = /^(?:["[\d-]|\{\s*\}$|(?:true|false|null)$)/;

/** Gives a function that lists what an answer's text may mean. */
export function candidateFinder({ schema, wrapped }: Shape): (text: string) => Findings {
  const keys = propertyNames(schema);
  const branches = branchesOf(wrapped ? (schema.properties as { answer: JsonSchema }).answer : schema, schema);
  const objectBranches = branches.filter(branch => branch.type === 'object');
  const words = wordsOf(branches);

  function fromObject(object: Record<string, Json>): Candidate | string {
    if (isEcho(object, schema, keys)) return 'This is the schema itself. Give a value that matches it.';
    if (wrapped && Object.hasOwn(object, 'answer')) {
      return { json: object.answer!, wrapped, ...(typeof object.reason === 'string' && { reason: object.reason }) };
    }
    // A schema whose keys are all optional would take any object that the agent quotes, and strip it bare.
    if (objectBranches.some(branch => concerns(object, branch))) return { json: object };
    return `The JSON object has none of the expected keys: ${(wrapped ? ['answer'] : keys).join(', ')}.`;
  }

  return text => {
    if (text.length > MAX_ANSWER_LENGTH) return none(`The answer is longer than ${MAX_ANSWER_LENGTH} characters.`);
    const answer = afterThinking(text.trim());
    if (answer === undefined) return none('The answer ends inside its <think> block.');
    if (answer === '') return none('The answer is empty.');

    const whole = unfenced(answer);
    const word = words(whole);
    const bare: Parsed | undefined =
      word === undefined ? (JSON_START.test(whole) ? parseExactly(whole) : undefined) : { json: word };
    if (bare && 'json' in bare) return { candidates: [bare], issue: '' };

    const { objects, cutOff } = scan(answer, MAX_OBJECTS);
    if (objects.length > MAX_OBJECTS) return none(`The answer holds more than ${MAX_OBJECTS} JSON objects.`);
    // What was cut off may have been about to replace an earlier object.
    if (cutOff && (objects.length === 0 || keys.some(key => cutOff.includes(JSON.stringify(key))))) {
      return none('The JSON is cut off, or a bracket or a quote is not closed.');
    }

    let issue = bare && whole.startsWith('[') ? bare.issue : 'The answer holds no JSON object.';
    const distinct = new Map<string, Candidate>();
    for (const source of objects) {
      const parsed = parseExactly(source);
      if ('issue' in parsed) {
        issue = parsed.issue;
        continue;
      }
      const candidate = fromObject(parsed.json as Record<string, Json>);
      if (typeof candidate === 'string') issue = candidate;
      else distinct.set(objects.length > 1 ? canonicalJson(parsed.json) : '', candidate);
    }
    return { candidates: [...distinct.values()], issue };
  };
}

function none(issue: string): Findings {
  return { candidates: [], issue };
}

function afterThinking(text: string): string | undefined {
  for (let tag; (tag = THINKING.exec(text)?.[1]);) {
    const end = text.indexOf(`</${tag}>`);
    if (end < 0) return undefined;
    text = text.slice(end + `</${tag}>`.length).trimStart();
  }
  return text;
}

function unfenced(text: string): string {
  const [opening, fence] = /^(`{3,10}|~{3,10})[\w ]*\r?\n/.exec(text) ?? /^(`{1,3})/.exec(text) ?? [];
  return opening && fence && text.endsWith(fence) ? text.slice(opening.length, -fence.length).trim() : text;
}

/** Reads an answer that is just one of the schema's options, or yes or no. */
function wordsOf(branches: JsonSchema[]): (text: string) => Json | undefined {
  const options = new Set(branches.flatMap(branch => (branch.enum as unknown[] | undefined) ?? [branch.const]));
  const takesBoolean = branches.some(branch => branch.type === 'boolean');
  return text => {
    if (options.has(text)) return text;
    const word = text.endsWith('.') ? text.slice(0, -1) : text;
    if (options.has(word)) return word;
    if (takesBoolean && /^(?:true|yes|false|no)$/i.test(word)) return /^[ty]/i.test(word);
    return undefined;
  };
}

function isEcho(object: Record<string, Json>, schema: JsonSchema, keys: string[]): boolean {
  if (object.type !== 'object') return false;
  const { properties } = object;
  if (keys.length === 0) return Object.keys(schema).every(key => Object.hasOwn(object, key));
  return isPlainObject(properties) && keys.every(key => Object.hasOwn(properties, key));
}

function concerns(object: Record<string, Json>, branch: JsonSchema): boolean {
  const keys = propertyNames(branch);
  return keys.length === 0 || Boolean(branch.additionalProperties) || keys.some(key => Object.hasOwn(object, key));
}
