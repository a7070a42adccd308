import { hash } from 'node:crypto';
import type { Hashes } from './format.ts';

/** A recording names up to this many files, and beyond that their folders. */
const MAX_LISTED = 200;

const folded = new WeakMap<Hashes, Hashes>();

export function digest(content: string | Uint8Array): string {
  return hash('sha256', content).slice(0, 16);
}

/** Ignores CRLF, since git may check a file out with either line ending. */
export function digestAnyLineEndings(content: Buffer): string {
  const isText = content.includes('\r\n') && !content.includes(0);
  return digest(isText ? Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1') : content);
}

export function sorted(entries: Iterable<readonly [string, string]>): Hashes {
  return Object.fromEntries([...entries].sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Puts one hash for a folder in place of its files, from the deepest folders up, until the list is short. */
export function fold(hashes: Hashes): Hashes {
  let short = folded.get(hashes);
  if (!short) folded.set(hashes, (short = foldEntries(Object.entries(hashes))));
  return short;
}

function foldEntries(entries: [string, string][]): Hashes {
  let depth = entries.reduce((deepest, [path]) => Math.max(deepest, path.split('/').length), 0);
  while (entries.length > MAX_LISTED) {
    depth--;
    const groups = Map.groupBy(entries, ([path]) => {
      const names = path.replace(/\/$/, '').split('/');
      return names.length > depth ? `${names.slice(0, depth).join('/') || '.'}/` : path;
    });
    entries = [...groups].map(([path, group]) =>
      group[0]![0] === path ? group[0]! : [path, digest(group.join('\0'))],
    );
  }
  return Object.fromEntries(entries);
}

/** The paths at which `now` differs from `earlier`, with what is there now. */
export function changedSince(earlier: Hashes, now: Hashes): Hashes {
  if (earlier === now) return {};
  const paths = Object.keys({ ...earlier, ...now }).filter(path => earlier[path] !== now[path]);
  return sorted(paths.map(path => [path, Object.hasOwn(now, path) ? now[path]! : 'deleted']));
}
