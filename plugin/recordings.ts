import { relative } from 'node:path';
import type { Recordings } from '../src/replay/index.ts';
import { plural } from '../src/common/text/format.ts';
import { plainText } from '../src/common/text/plain.ts';
import type { Plan } from './options.ts';
import type { RecordingNotes } from './protocol.ts';

const MAX_LISTED = 20;

export interface SuiteEnd {
  root: string;
  /** Vitest was asked to update snapshots. */
  update: boolean;
  passed: boolean;
  /** No filter or shard left out a flow file, a cell or a test. */
  isWhole(): Promise<boolean>;
}

/** Gives the lines that end a run in which flows were recorded or replayed, and with `-u` removes what is unused. */
export async function reviewRecordings(
  { used, saved }: Recordings,
  reports: readonly RecordingNotes[],
  { cells, exclude }: Plan,
  end: SuiteEnd,
): Promise<string[]> {
  const { findOrphans, findUnused, removeRecording } = await import('../src/replay/unused.ts');
  const lines = [...new Set(reports.flatMap(({ notes = [] }) => notes))];
  if (saved.size > 0) lines.push(`Recorded ${plural(saved.size, 'conversation')}.`);

  const uses = reports.flatMap(({ use }) => use ?? []);
  const isWhole = !reports.some(({ isFiltered }) => isFiltered) && (await end.isWhole());
  const files = new Set(uses.map(({ file }) => file));
  const names = cells.map(({ name }) => name);
  const orphans = isWhole ? await findOrphans(end.root, files, names, exclude) : [];
  const unused = [...findUnused(uses, used), ...orphans].sort();
  if (unused.length > 0) {
    const removes = end.update && isWhole && end.passed;
    if (removes) unused.forEach(removeRecording);
    const count = plural(unused.length, 'unused recording');
    lines.push(
      removes ? `Removed ${count}:` : `${count}, which -u removes on a full run that passes:`,
      ...unused.slice(0, MAX_LISTED).map(path => `  ${relative(end.root, path)}`),
      ...(unused.length > MAX_LISTED ? [`  and ${unused.length - MAX_LISTED} more`] : []),
    );
  }
  return lines.flatMap(line => plainText(line).split('\n'));
}
