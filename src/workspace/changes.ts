import { hash } from 'node:crypto';
import type { Change } from '../common/steps.ts';
import { type Entry, type Folders, contentOf, isLink } from './entry.ts';
import { seenFrom } from './paths.ts';
import { type Difference, MAX_SAVED_BYTES } from './scan.ts';

/** A difference whose `before` was at the path `from`, if it is a rename. */
export interface Edit extends Difference {
  from?: string;
}

/** Pairs each deleted file with an added one of the same content, and sorts by path. */
export function findRenames(folders: Folders, differences: Difference[]): Edit[] {
  const sorted = differences.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  const added = sorted.filter(({ before }) => !before);
  const addedSizes = new Set(added.map(({ after }) => after!.size));
  const deleted = sorted.filter(({ before, after }) => !after && addedSizes.has(before!.size));
  const deletedSizes = new Set(deleted.map(({ before }) => before!.size));
  const byContent = Map.groupBy(deleted.reverse(), ({ path, before }) => contentId(folders, path, before!));
  byContent.delete(undefined);

  const renamed = new Map<Difference, Edit | undefined>();
  for (const addition of added.filter(({ after }) => deletedSizes.has(after!.size))) {
    const deletion = byContent.get(contentId(folders, addition.path, addition.after!))?.pop();
    if (!deletion) continue;
    renamed.set(addition, { ...addition, from: deletion.path, before: deletion.before });
    renamed.set(deletion, undefined);
  }
  return sorted.flatMap(difference => (renamed.has(difference) ? (renamed.get(difference) ?? []) : difference));
}

/** Empty files are all alike, so they get no identity. */
function contentId(folders: Folders, path: string, entry: Entry): string | undefined {
  const content = entry.size > 0 && entry.size <= MAX_SAVED_BYTES ? contentOf(folders, path, entry) : undefined;
  return content && `${isLink(entry)} ${hash('sha256', content)}`;
}

export function toChange({ path, from, before, after }: Edit, subfolder: string): Change {
  const shown = seenFrom(subfolder, path);
  if (from !== undefined) return { path: shown, kind: 'renamed', from: seenFrom(subfolder, from) };
  return { path: shown, kind: before && after ? 'modified' : after ? 'added' : 'deleted' };
}
