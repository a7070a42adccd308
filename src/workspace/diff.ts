import { isUtf8 } from 'node:buffer';
import { plural } from '../common/text/format.ts';
import type { Edit } from './changes.ts';
import { renderHunks } from './hunks.ts';
import { ignoredFinder, isInstalled } from './ignored.ts';
import { type Entry, type Folders, contentOf, isLink } from './entry.ts';
import { seenFrom } from './paths.ts';

export const MAX_DIFF_LENGTH = 512 * 1024;
const MAX_FILE_DIFF_LENGTH = 64 * 1024;
const MAX_COMPARED_BYTES = 4 * 1024 * 1024;

/** A diff in git's format, with every cut marked. */
export function renderDiff(folders: Folders, edits: Edit[], subfolder: string): string {
  // A package install must not push out the agent's own work, here or where a judge's prompt cuts the diff again.
  const isIgnored = ignoredFinder(folders.root);
  const groups = Object.groupBy(edits, ({ path }) =>
    isInstalled(path) ? 'installed' : isIgnored(path) ? 'ignored' : 'own',
  );
  const inOrder = [groups.own ?? [], groups.ignored ?? [], groups.installed ?? []];
  const byImportance = inOrder.flatMap(group => group.toSorted((a, b) => Number(!a.before) - Number(!b.before)));
  const sections = new Map<Edit, string>();
  let length = 0;
  for (const edit of byImportance) {
    const section = renderEdit(folders, edit, subfolder);
    length += section.length;
    if (length > MAX_DIFF_LENGTH) break;
    sections.set(edit, section);
  }
  const left = edits.length - sections.size;
  const note = left > 0 ? `[The diff is cut here: it leaves out ${plural(left, 'changed file')}.]\n` : '';
  return (
    inOrder
      .flat()
      .map(edit => sections.get(edit) ?? '')
      .join('') + note
  );
}

function renderEdit(folders: Folders, edit: Edit, subfolder: string): string {
  const { before, after } = edit;
  const [from, to] = [seenFrom(subfolder, edit.from ?? edit.path), seenFrom(subfolder, edit.path)];
  const [a, b] = [quote(`a/${from}`), quote(`b/${to}`)];
  const head = [`diff --git ${a} ${b}`];
  if (!before) head.push(`new file mode ${modeOf(after!)}`);
  else if (!after) head.push(`deleted file mode ${modeOf(before)}`);
  else if (before.mode !== after.mode) head.push(`old mode ${modeOf(before)}`, `new mode ${modeOf(after)}`);
  if (edit.from === undefined)
    head.push(...renderBody(folders, edit, before ? a : '/dev/null', after ? b : '/dev/null'));
  else head.push('similarity index 100%', `rename from ${quote(from)}`, `rename to ${quote(to)}`);
  return `${head.join('\n')}\n`;
}

function renderBody(folders: Folders, { path, before, after }: Edit, a: string, b: string): string[] {
  if (Math.max(before?.size ?? 0, after?.size ?? 0) > MAX_COMPARED_BYTES) return ['[The file is too large to show.]'];
  const [old, now] = [before, after].map(entry => (entry ? contentOf(folders, path, entry) : Buffer.alloc(0)));
  if (!old || !now) return ['[No diff: the file is unreadable, or its original changed while the flow ran.]'];
  if (old.equals(now)) return [];
  if (!isText(old) || !isText(now)) return [`Binary files ${a} and ${b} differ`];
  return [`--- ${a}`, `+++ ${b}`, cut(renderHunks(old.toString(), now.toString()))];
}

function cut(hunks: string): string {
  if (hunks.length <= MAX_FILE_DIFF_LENGTH) return hunks;
  const rest = plural(hunks.length - MAX_FILE_DIFF_LENGTH, 'more character');
  return `${hunks.slice(0, MAX_FILE_DIFF_LENGTH).toWellFormed()}\n[This file's diff is cut here: ${rest}.]`;
}

function isText(content: Buffer): boolean {
  return isUtf8(content) && !content.includes(0);
}

function modeOf(entry: Entry): string {
  return isLink(entry) ? '120000' : entry.mode.toString(8);
}

/** A name with a line break in it could otherwise pose as more of the diff. */
function quote(name: string): string {
  const quoted = JSON.stringify(name);
  return quoted === `"${name}"` ? name : quoted;
}
