import { styleText } from 'node:util';
import { truncate } from '../src/shared/text/format.ts';

export type Style = Parameters<typeof styleText>[0];

/** A box of a table: its text, and a detail in a quieter tone. */
export interface Box {
  text: string;
  style?: Style;
  detail?: string;
}

const MIN_NAME_WIDTH = 24;
const GAP = '   ';

/** Puts each detail beside its text or, where `columns` is too narrow for that, under it. Only the first column is cut. */
export function layOut(table: readonly Box[][], columns: number): string[] {
  const detailOf = ({ detail }: Box, indent = ''): Box => ({ text: detail ? indent + detail : '', style: 'dim' });
  const beside = table.map(row => row.flatMap(box => [box, detailOf(box)]));
  const below = table.flatMap(row => [row, row.map(box => detailOf(box, '  '))]);
  const excess = (grid: readonly Box[][]): number =>
    widthsOf(grid).reduce((sum, width) => sum + GAP.length + width) - columns;

  const grid = excess(beside) <= 0 ? beside : below;
  const widths = widthsOf(grid);
  widths[0] = Math.min(widths[0]!, Math.max(MIN_NAME_WIDTH, widths[0]! - excess(grid)));
  const lines = grid.map(row => row.map((box, column) => pad(box, widths[column]!)).join(GAP));
  return lines.map(line => line.trimEnd()).filter(Boolean);
}

export function paint(text: string, style?: Style): string {
  return style && text ? styleText(style, text) : text;
}

/** Lines of at most `width` characters, but for a word that is longer. */
export function wrapWords(text: string, width: number): string[] {
  return text.match(new RegExp(`\\S.{0,${Math.max(0, width - 1)}}(?= |$)|\\S+`, 'g')) ?? [];
}

function widthsOf(grid: readonly Box[][]): number[] {
  return grid[0]!.map((_, column) => Math.max(...grid.map(row => row[column]!.text.length)));
}

function pad({ text, style }: Box, width: number): string {
  const shown = truncate(text, width);
  return paint(shown, style) + ' '.repeat(width - shown.length);
}
