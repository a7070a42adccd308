import sequences from '@jest/diff-sequences';

// The package's types describe its CommonJS build, while we get its module.
const diffSequences = sequences as unknown as typeof sequences.default;

const CONTEXT = 3;
/** The shortest diff of two shuffled files takes the square of their length to find. */
const MAX_COMPARISONS = 3_000_000;
const TOO_COSTLY = new Error('too many comparisons');

/** Lines `a` to `aEnd` of the old text gave way to lines `b` to `bEnd` of the new one. */
interface Replacement {
  a: number;
  aEnd: number;
  b: number;
  bEnd: number;
}

/** The hunks of a unified diff, without a line break at the end. */
export function renderHunks(oldText: string, newText: string): string {
  const [old, now] = [linesOf(oldText), linesOf(newText)];
  const hunks: Replacement[][] = [];
  for (const replacement of findReplacements(old, now)) {
    const hunk = hunks.at(-1);
    if (hunk && replacement.a - hunk.at(-1)!.aEnd <= 2 * CONTEXT) hunk.push(replacement);
    else hunks.push([replacement]);
  }
  return hunks
    .map(hunk => renderHunk(old, now, hunk))
    .join('')
    .slice(0, -1);
}

/** With their line breaks, so that a missing one at the end is a difference. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function findReplacements(old: string[], now: string[]): Replacement[] {
  const replacements: Replacement[] = [];
  let [a, b] = [0, 0];
  for (const [aEnd, bEnd] of [...findCommonLines(old, now), [old.length, now.length] as const]) {
    if (aEnd > a || bEnd > b) replacements.push({ a, aEnd, b, bEnd });
    [a, b] = [aEnd + 1, bEnd + 1];
  }
  return replacements;
}

/** The positions, in both texts, of the lines that stay. */
function findCommonLines(old: string[], now: string[]): [number, number][] {
  // As git does, first set aside the lines that only one side has. Of a rewritten file, little is then left to compare.
  const idsOf = new Map(old.map((line, index) => [line, index]));
  const [oldIds, newIds] = [old.map(line => idsOf.get(line)), now.map(line => idsOf.get(line))];
  const shared = new Set(newIds);
  const aLines = [...old.keys()].filter(index => shared.has(oldIds[index]));
  const bLines = [...now.keys()].filter(index => newIds[index] !== undefined);
  const [aIds, bIds] = [aLines.map(index => oldIds[index]!), bLines.map(index => newIds[index]!)];

  const common: [number, number][] = [];
  let budget = MAX_COMPARISONS + 10 * (aIds.length + bIds.length);
  const isCommon = (a: number, b: number): boolean => {
    if (budget-- === 0) throw TOO_COSTLY;
    return aIds[a] === bIds[b];
  };
  try {
    diffSequences(aIds.length, bIds.length, isCommon, (count, a, b) => {
      for (let step = 0; step < count; step++) common.push([aLines[a + step]!, bLines[b + step]!]);
    });
  } catch (error) {
    // Lines are found in order, so the rest of the file shows as replaced.
    if (error !== TOO_COSTLY) throw error;
  }
  return common;
}

function renderHunk(old: string[], now: string[], hunk: Replacement[]): string {
  const [first, last] = [hunk[0]!, hunk.at(-1)!];
  const [above, below] = [Math.min(CONTEXT, first.a), Math.min(CONTEXT, old.length - last.aEnd)];
  const range = (start: number, end: number): string => `${end > start ? start + 1 : start},${end - start}`;
  let text = `@@ -${range(first.a - above, last.aEnd + below)} +${range(first.b - above, last.bEnd + below)} @@\n`;
  let at = first.a - above;
  for (const { a, aEnd, b, bEnd } of hunk) {
    text += marked(' ', old.slice(at, a)) + marked('-', old.slice(a, aEnd)) + marked('+', now.slice(b, bEnd));
    at = aEnd;
  }
  return text + marked(' ', old.slice(at, at + below));
}

function marked(sign: string, lines: string[]): string {
  if (lines.length === 0) return '';
  return sign + lines.join(sign) + (lines.at(-1)!.endsWith('\n') ? '' : '\n\\ No newline at end of file\n');
}
