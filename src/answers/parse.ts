import type { Json } from '../common/steps.ts';
import { truncate } from '../common/text/format.ts';

const MAX_DEPTH = 256;

export type Parsed = { json: Json } | { issue: string };

/** The index after the JSON string that opens at `start`, or -1 when it never closes. */
export function endOfString(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '"') return at + 1;
    if (text[at] === '\\') at++;
  }
  return -1;
}

/** `JSON.parse`, but it refuses whatever parsing would silently change. */
export function parseExactly(source: string): Parsed {
  // Checked first, so that no endless nesting is ever built.
  const issue = findLoss(source);
  if (issue) return { issue };
  try {
    return { json: JSON.parse(source) as Json };
  } catch {
    // The engine's own message differs between Node versions, and corrections are part of recordings.
    return { issue: `This is not valid JSON: ${truncate(source, 120)}` };
  }
}

interface Container {
  members?: Map<string, string>;
  key?: string;
  valueStart: number;
}

const TOKEN = /["{}[\]:,]|-?\d[\d.]*(?:e[+-]?\d+)?/gi;

function findLoss(source: string): string | undefined {
  const open: Container[] = [];
  let lastString = '';
  TOKEN.lastIndex = 0;
  for (let match; (match = TOKEN.exec(source));) {
    const [token] = match;
    const container = open.at(-1);
    if (token === '"') {
      const end = endOfString(source, match.index);
      if (end < 0) return undefined;
      lastString = source.slice(match.index, end);
      TOKEN.lastIndex = end;
    } else if (token === '{' || token === '[') {
      if (open.push({ valueStart: 0 }) > MAX_DEPTH) return `The JSON is nested more than ${MAX_DEPTH} levels deep.`;
    } else if (token === ':') {
      if (!container) return undefined;
      container.key = keyOf(lastString);
      container.valueStart = TOKEN.lastIndex;
      lastString = '';
    } else if (token === ',' || token === '}' || token === ']') {
      if (container?.key !== undefined) {
        const { key, valueStart } = container;
        const value = source.slice(valueStart, match.index).trim();
        container.members ??= new Map();
        if ((container.members.get(key) ?? value) !== value) return `The key "${key}" has two different values.`;
        container.members.set(key, value);
        container.key = undefined;
      }
      if (token !== ',') open.pop();
    } else if (Math.abs(Number(token)) > (/e/i.test(token) ? Number.MAX_VALUE : Number.MAX_SAFE_INTEGER)) {
      return `The number ${truncate(token, 40)} is too large to be read exactly.`;
    }
  }
  return undefined;
}

function keyOf(literal: string): string | undefined {
  if (literal === '') return undefined;
  // Escapes are made comparable, since "a" and "\u0061" are one key.
  return literal.slice(1, -1).replace(/\\(?:u([\da-fA-F]{4})|(.))/g, (_, code?: string, letter?: string) => {
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    return '\b\f\n\r\t'['bfnrt'.indexOf(letter!)] ?? letter!;
  });
}
