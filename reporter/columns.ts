// Lays text out in a terminal's columns, where a CJK character or an emoji takes two.
import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { join } from '../src/results/report/phrases.ts';

export type Style = Parameters<typeof styleText>[0];

/** One entry of a table: its text, and dimmed details. */
export interface Entry {
  text: string;
  style?: Style;
  details?: string[];
}

const MIN_NAME_WIDTH = 24;
const GAP = '   ';
// Asked once, because `styleText` would look at the stream and the environment for every piece of text.
const HAS_COLOR = styleText('red', 'x') !== 'x';

/**
 * Puts the details beside their text, or where `columns` is too narrow for that, on one line under it, or else on a
 * line each. Only the first column is cut.
 */
export function layOutTable(table: readonly Entry[][], columns: number): string[] {
  const dim = (texts: readonly string[] = [], indent = ''): Entry => ({
    text: join(texts) && indent + join(texts),
    style: 'dim',
  });
  const beside = table.map(row => row.flatMap(entry => [entry, dim(entry.details)]));
  const below = table.flatMap(row => [row, row.map(entry => dim(entry.details, '  '))]);
  const stacked = table.flatMap(row => {
    const details = row.map(entry => entry.details?.filter(Boolean) ?? []);
    const length = Math.max(...details.map(texts => texts.length));
    return [row, ...Array.from({ length }, (_, line) => details.map(texts => dim(texts.slice(line, line + 1), '  ')))];
  });
  const excess = (rows: readonly Entry[][]): number =>
    widthsOf(rows).reduce((sum, width) => sum + GAP.length + width) - columns;

  const rows = [beside, below].find(layout => excess(layout) <= 0) ?? stacked;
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
