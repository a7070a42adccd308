// Lays text out in a terminal's columns, where a CJK character or an emoji takes two.
import { styleText } from 'node:util';
import stringWidth from 'string-width';

export type Style = Parameters<typeof styleText>[0];

/** One entry of a table: its text, and a dimmed detail. */
export interface Entry {
  text: string;
  style?: Style;
  detail?: string;
}

const MIN_NAME_WIDTH = 24;
const GAP = '   ';
// Asked once, because `styleText` would look at the stream and the environment for every piece of text.
const HAS_COLOR = styleText('red', 'x') !== 'x';

/** Puts each detail beside its text or, where `columns` is too narrow for that, under it. Only the first column is cut. */
export function layOutTable(table: readonly Entry[][], columns: number): string[] {
  const detailOf = ({ detail }: Entry, indent = ''): Entry => ({ text: detail ? indent + detail : '', style: 'dim' });
  const beside = table.map(row => row.flatMap(entry => [entry, detailOf(entry)]));
  const below = table.flatMap(row => [row, row.map(entry => detailOf(entry, '  '))]);
  const excess = (rows: readonly Entry[][]): number =>
    widthsOf(rows).reduce((sum, width) => sum + GAP.length + width) - columns;

  const rows = excess(beside) <= 0 ? beside : below;
  const widths = widthsOf(rows);
  widths[0] = Math.min(widths[0]!, Math.max(MIN_NAME_WIDTH, widths[0]! - excess(rows)));
  const lines = rows.map(row => row.map((entry, column) => pad(entry, widths[column]!)).join(GAP));
  return lines.map(line => line.trimEnd()).filter(Boolean);
}

export function paint(text: string, style?: Style): string {
  return HAS_COLOR && style && text ? styleText(style, text, { validateStream: false }) : text;
}

/** Lines of at most `width` characters. A longer word gets a line of its own. */
export function wrapWords(text: string, width: number): string[] {
  return text.match(new RegExp(`\\S.{0,${Math.max(0, width - 1)}}(?= |$)|\\S+`, 'g')) ?? [];
}

/** At most `width` columns, ending in an ellipsis where it was cut. */
export function cutToWidth(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  const characters = Array.from(text.slice(0, 2 * width));
  while (characters.length > 0 && stringWidth(characters.join('')) >= width) characters.pop();
  return `${characters.join('').toWellFormed()}…`;
}

/** Exactly `width` columns. */
export function pad({ text, style }: Entry, width: number): string {
  const shown = cutToWidth(text, width);
  return paint(shown, style) + ' '.repeat(Math.max(0, width - stringWidth(shown)));
}

function widthsOf(rows: readonly Entry[][]): number[] {
  return rows[0]!.map((_, column) => Math.max(...rows.map(row => stringWidth(row[column]!.text))));
}
