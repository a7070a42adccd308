export interface Span {
  start: number;
  end: number;
}

interface Shape {
  /** What must come before the secret, as a lookbehind. */
  after?: string;
  whole: string;
  /** Matches, up to the end of the text, whatever more text could still turn into this shape or lengthen. */
  unfinished: string;
}

/** Where a text was cut short. */
export const ELLIPSIS = '…';

/** No shape looks further back than this. */
export const LOOKBEHIND = 160;

// The letter or digit that ends an escape or a colour code is no part of the next word.
const WORD_START = String.raw`(?<=^|[^A-Za-z\d]|\\[nrt]|%[\dA-Fa-f]{2}|\\u[\dA-Fa-f]{4}|\[[\d;]{0,12}m)`;
const BASE64URL = String.raw`[\w-]`;
const ALPHANUMERIC = String.raw`[A-Za-z\d]`;

/** Matches a start of `prefix`, or all of it and then `rest`. */
function startOf(prefix: string, rest: string): string {
  return prefix.split('').reduceRight((tail, character) => `${character}(?:${tail})?`, rest);
}

const TOKENS: [prefixes: string[], body: string, shortest: number][] = [
  [['sk-', 'glpat-', 'xai-'], BASE64URL, 20],
  [['AIza', 'pypi-AgE'], BASE64URL, 30],
  [['xoxb-', 'xoxp-', 'xoxa-', 'xoxs-', 'xapp-'], BASE64URL, 10],
  [['ghp_', 'gho_', 'ghu_', 'ghs_', 'ghr_', 'github_pat_'], '\\w', 20],
  [['sk_live_', 'sk_test_', 'rk_live_', 'whsec_'], ALPHANUMERIC, 16],
  [['npm_', 'hf_', 'gsk_'], ALPHANUMERIC, 30],
  [['AKIA', 'ASIA'], '[A-Z\\d]', 16],
];

const JWT_START = `${WORD_START}(?<![_-])`;
const SPACE = '(?: |%20|\\+)';
const KEY_LABEL = `${SPACE}(?:[A-Z\\d]{1,12}${SPACE}){0,2}PRIVATE${SPACE}KEY(?:${SPACE}BLOCK)?-----`;
const UNFINISHED_KEY_LABEL = '[A-Z\\d %+]{0,60}-{0,4}';
const KEY_CHARACTER = '(?:(?!-----(?:BEGIN|END))[^])';
const CUT_OFF_KEY = String.raw`(?:(?:\s|\\{1,2}[rn]){0,8}[A-Za-z\d+/=]{16,128}){1,100}`;

const SHAPES: Shape[] = [
  {
    after: WORD_START,
    whole: TOKENS.map(
      ([prefixes, body, shortest]) =>
        `(?:${prefixes.join('|')})(?:${body}{${shortest}}${body}*|${body}{6,${shortest}}(?=${ELLIPSIS}))`,
    ).join('|'),
    unfinished: TOKENS.flatMap(([prefixes, body]) => prefixes.map(prefix => startOf(prefix, `${body}*`))).join('|'),
  },
  {
    whole: String.raw`eyJ(?<=${JWT_START}eyJ)[\w-]{8,512}\.eyJ[\w-]+\.[\w-]*`,
    unfinished: JWT_START + startOf('eyJ', String.raw`[\w-]{0,512}(?:\.[\w-]*(?:\.[\w-]*)?)?`),
  },
  {
    whole: `-----BEGIN${KEY_LABEL}(?:${KEY_CHARACTER}{0,16384}-----END${KEY_LABEL}|${CUT_OFF_KEY})`,
    unfinished: startOf(
      '-----BEGIN',
      `${UNFINISHED_KEY_LABEL}|${KEY_LABEL}${KEY_CHARACTER}{0,16400}(?:-----END${UNFINISHED_KEY_LABEL})?`,
    ),
  },
  {
    // A password in a URL. Digits that a query or a sentence follows are a port.
    after: String.raw`(?<=:\\{0,3}/\\{0,3}/[^\s:/"]{0,128}:)(?!\d{1,5}[?#,)\]${ELLIPSIS}\u3000-\uffff])`,
    whole: String.raw`[^\s/"<>]{1,4096}(?=@)|[^\s/"<>${ELLIPSIS}]{1,4096}(?=${ELLIPSIS})`,
    unfinished: String.raw`[^\s/"<>]{1,4097}`,
  },
  {
    after: String.raw`(?<=%3A%2F%2F[\w.-]{0,128}%3A)`,
    whole: String.raw`(?:(?!%2F)[\w.~%!*-]){1,256}(?=%40)`,
    unfinished: String.raw`(?:(?!%2F)[\w.~%!*-]){1,260}`,
  },
];

function anyShape(part: 'whole' | 'unfinished'): string {
  return SHAPES.map(shape => `${shape.after ?? ''}(?:${shape[part]})`).join('|');
}

const WHOLE = new RegExp(anyShape('whole'), 'g');
const UNFINISHED_OR_WHOLE = new RegExp(`(${anyShape('unfinished')})$|${WHOLE.source}`, 'g');

// Compiling and running the patterns above costs far more than these checks, which rule out most text.
const MARKERS = [...TOKENS.flatMap(([prefixes]) => prefixes), 'eyJ', '-----BEGIN'];
const MARKED = new RegExp([...MARKERS, '/[^\\s:/"]{0,128}:', '%3A%2F%2F'].join('|'));
const LONGEST_MARKER = Math.max(...MARKERS.map(marker => marker.length));
const MARKER_STARTS = new Set(MARKERS.flatMap(marker => marker.split('').map((_, end) => marker.slice(0, end + 1))));

function endsInMarker(text: string): boolean {
  for (let length = 1; length <= LONGEST_MARKER; length++) if (MARKER_STARTS.has(text.slice(-length))) return true;
  return false;
}

/** Where `text` holds well-known tokens, private keys and passwords in URLs. */
export function findShapes(text: string, from = 0): Span[] {
  const spans: Span[] = [];
  if (!MARKED.test(text)) return spans;
  WHOLE.lastIndex = from;
  for (let match; (match = WHOLE.exec(text));) spans.push({ start: match.index, end: WHOLE.lastIndex });
  return spans;
}

/** Where a shape starts that depends on what follows `text`, or the text's length. */
export function unfinishedShapeAt(text: string, from: number): number {
  if (!MARKED.test(text) && !endsInMarker(text)) return text.length;
  UNFINISHED_OR_WHOLE.lastIndex = from;
  for (let match; (match = UNFINISHED_OR_WHOLE.exec(text));) if (match[1] !== undefined) return match.index;
  return text.length;
}
