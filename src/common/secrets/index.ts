import { isPlainObject } from '../json.ts';
import type { Environment } from '../options.ts';
import { ELLIPSIS, findShapes, LOOKBEHIND, type Span, unfinishedShapeAt } from './shapes.ts';
import { secretsOf, SHORTEST_SECRET } from './variables.ts';

export { isSecretVariable } from './variables.ts';

const MASK = '***';

export interface Masker {
  text(text: string): string;
  /** Masks strings and keys in arrays and plain objects, at any depth. What doesn't change is not copied. */
  value<T>(data: T): T;
  stream(): MaskingStream;
  /** Whether `text` holds a secret. */
  finds(text: string): boolean;
}

/** What `push` and `flush` return, joined, is the masked whole. */
export interface MaskingStream {
  /** Holds back only what may turn out to be a secret. */
  push(delta: string): string;
  /** Gives what was held back, and starts afresh. */
  flush(): string;
}

/** Secrets that are in no environment that a masker is given, such as those of `.env` files. */
const remembered = new Set<string>();

/** From now on, every masker of this thread masks `secrets` too. */
export function rememberSecrets(secrets: readonly string[]): void {
  for (const secret of secrets) remembered.add(secret);
}

let last: { key: string; masker: Masker } | undefined;

/** Masks the secrets of `envs`, passwords in URLs and well-known token shapes. */
export function createMasker(...envs: Environment[]): Masker {
  return maskerFor([...envs.flatMap(secretsOf), ...remembered]);
}

/** Without the secrets that this thread has come across, so that it masks alike on every thread and in every run. */
export function createStableMasker(...envs: Environment[]): Masker {
  return maskerFor(envs.flatMap(secretsOf));
}

function maskerFor(secrets: string[]): Masker {
  const key = secrets.join('\0');
  if (last?.key !== key) last = { key, masker: maskerOf([...new Set(secrets.flatMap(spellings))]) };
  return last.masker;
}

function spellings(secret: string): string[] {
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const json = escaped(secret);
  const asciiJson = json.replace(/[\x7f-\uffff]/g, unit => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const inJson = [json, asciiJson, json.replaceAll('/', '\\/')];
  const inUrl = [
    encodeURIComponent(secret.toWellFormed()),
    encodeURI(secret.toWellFormed()),
    new URLSearchParams({ '': secret }).toString().slice(1),
  ];
  const inLowerCaseUrl = inUrl.map(text => text.replace(/%../g, code => code.toLowerCase()));
  return [secret, ...inJson, ...inJson.map(escaped), ...inUrl, ...inLowerCaseUrl];
}

function maskerOf(literals: readonly string[]): Masker {
  const text = (input: string): string => {
    if (input.length < SHORTEST_SECRET) return input;
    return hide(input, findSecrets(literals, input, 0), 0, input.length);
  };
  return {
    text,
    value: data => mapStrings(data, text),
    stream: () => maskingStream(literals),
    finds: input => findSecrets(literals, input, 0).length > 0,
  };
}

/** In order, with secrets that overlap joined into one. */
function findSecrets(literals: readonly string[], text: string, from: number): Span[] {
  const spans = findShapes(text, from);
  for (const literal of literals) {
    for (let start = text.indexOf(literal, from); start >= 0; start = text.indexOf(literal, start + literal.length)) {
      spans.push({ start, end: start + literal.length });
    }
  }
  if (text.includes(ELLIPSIS, from)) for (const literal of literals) findCutShort(literal, text, from, spans);
  if (spans.length < 2) return spans;

  const joined: Span[] = [];
  for (const span of spans.sort((a, b) => a.start - b.start)) {
    const previous = joined.at(-1);
    if (previous && span.start < previous.end) previous.end = Math.max(previous.end, span.end);
    else joined.push(span);
  }
  return joined;
}

/** Adds each start of `literal` that ends at an ellipsis. Chai, for one, cuts a long string before we can mask it. */
function findCutShort(literal: string, text: string, from: number, spans: Span[]): void {
  const head = literal.slice(0, SHORTEST_SECRET);
  let end = -1;
  for (let start = text.indexOf(head, from); start >= 0; start = text.indexOf(head, start + 1)) {
    if (end < start + head.length) end = text.indexOf(ELLIPSIS, start + head.length);
    if (end < 0) return;
    if (end - start < literal.length && literal.startsWith(text.slice(start, end))) {
      spans.push({ start, end });
      start = end;
    }
  }
}

function hide(text: string, spans: readonly Span[], from: number, to: number): string {
  let shown = '';
  for (const { start, end } of spans) {
    if (end > to) break;
    shown += text.slice(from, start) + MASK;
    from = end;
  }
  return shown + text.slice(from, to);
}

function unfinishedLiteralAt(literal: string, text: string, from: number): number {
  const first = literal.charAt(0);
  let start = text.indexOf(first, Math.max(from, text.length - literal.length + 1));
  while (start >= 0 && !literal.startsWith(text.slice(start))) start = text.indexOf(first, start + 1);
  return start < 0 ? text.length : start;
}

function maskingStream(literals: readonly string[]): MaskingStream {
  let before = '';
  let held = '';
  let nextLook = 0;

  return {
    push(delta) {
      held += delta;
      if (held.length < nextLook) return '';
      const text = before + held;
      const from = before.length;
      const spans = findSecrets(literals, text, from);
      let cut = unfinishedShapeAt(text, from);
      for (const literal of literals) cut = Math.min(cut, unfinishedLiteralAt(literal, text, from));
      cut = spans.find(({ start, end }) => start < cut && cut < end)?.start ?? cut;

      before = text.slice(Math.max(0, cut - LOOKBEHIND), cut);
      held = text.slice(cut);
      // A long candidate is looked at less often as it grows, which keeps the time linear.
      nextLook = held.length > 256 ? held.length * 1.25 : 0;
      return hide(text, spans, from, cut);
    },
    flush() {
      const text = before + held;
      const rest = hide(text, findSecrets(literals, text, before.length), before.length, text.length);
      before = held = '';
      nextLook = 0;
      return rest;
    },
  };
}

/** Well below the depth at which the call stack ends. Anything deeper is hidden whole. */
const DEEPEST = 1000;

/** Maps strings and keys at any depth. What doesn't change is not copied. */
export function mapStrings<T>(data: T, map: (text: string) => string, depth?: number): T;
export function mapStrings(data: unknown, map: (text: string) => string, depth = 0): unknown {
  if (typeof data === 'string') return map(data);
  if (typeof data !== 'object' || data === null) return data;
  if (depth > DEEPEST) return MASK;
  if (Array.isArray(data)) {
    const items = data.map((item: unknown) => mapStrings(item, map, depth + 1));
    return items.some((item, index) => !Object.is(item, data[index])) ? items : data;
  }
  if (!isPlainObject(data)) return data;

  let changed = false;
  const entries = Object.entries(data);
  for (const entry of entries) {
    const [key, item] = entry;
    entry[0] = map(key);
    entry[1] = mapStrings(item, map, depth + 1);
    changed ||= entry[0] !== key || !Object.is(entry[1], item);
  }
  return changed ? Object.fromEntries(entries) : data;
}
