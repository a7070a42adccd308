import { plainLine } from '../common/text/plain.ts';

/** `✓` is fine, `!` needs a look, and `✗` doesn't work. */
export type Finding = [mark: '✓' | '!' | '✗', subject: string, text: string];

/** Rows of text in columns that line up. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map(row => row.map(plainLine));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map(row => line(row).trimEnd()).join('\n');
}
