// Says, line by line, how what happens now differs from what was recorded. No lines means no difference.
import { diffArrays } from 'diff';
import { plural, truncate } from '../common/text/format.ts';
import type { Fingerprint, Hashes, Options } from './format.ts';

const MAX_LINES = 20;
const MAX_WIDTH = 200;
/** Options that are stored as a hash, which would tell a reader nothing. */
const HASHED = /^(?:env\.|file )|^script$/;

export function compareFingerprints(recorded: Fingerprint, now: Fingerprint): string[] {
  // An older recording has a fixture's git-ignored instructions among its files.
  const files = Object.entries(recorded.files).filter(([path]) => recorded.local || !now.local?.[path]);
  return [
    ...compareOptions(recorded.options, now.options),
    ...compareFiles(Object.fromEntries(files), now.files),
    ...compareFiles(recorded.tools ?? now.tools, now.tools),
    ...compareLocal(recorded.local, now.local),
  ];
}

/** What is absent now, as in CI, is no change. */
export function compareLocal(recorded: Hashes | undefined, now: Hashes = {}): string[] {
  return recorded ? compareFiles(recorded, { ...recorded, ...now }) : [];
}

export function compareOptions(recorded: Partial<Options>, now: Partial<Options>): string[] {
  const show = (value: unknown): string => (value === undefined ? 'not set' : JSON.stringify(value));
  return Object.keys({ ...recorded, ...now }).flatMap(key => {
    const [was, is] = [show(recorded[key]), show(now[key])];
    if (was === is) return [];
    if (HASHED.test(key)) return `${key} ${verb(key in recorded, key in now)}`;
    return [`- ${key}: ${truncate(was, 1000)}`, `+ ${key}: ${truncate(is, 1000)}`];
  });
}

export function compareFiles(recorded: Hashes = {}, now: Hashes = {}): string[] {
  const paths = Object.keys({ ...recorded, ...now }).filter(path => recorded[path] !== now[path]);
  return shorten(paths.map(path => `${path} ${verb(Object.hasOwn(recorded, path), Object.hasOwn(now, path))}`));
}

export function compareTexts(recorded: string, now: string): string[] {
  if (recorded === now) return [];
  const [was, is] = [recorded.split('\n'), now.split('\n')];
  const parts = diffArrays(was, is, { maxEditLength: 1000 });
  const removed = parts?.flatMap(part => (part.removed ? part.value : [])) ?? was;
  const added = parts?.flatMap(part => (part.added ? part.value : [])) ?? is;
  return [
    ...shorten(removed.map((line, index) => `- ${excerpt(line, added[index])}`)),
    ...shorten(added.map((line, index) => `+ ${excerpt(line, removed[index])}`)),
  ];
}

/** Of a long line, such as a schema, the part where it first differs from `other`. */
function excerpt(line: string, other = ''): string {
  if (line.length <= MAX_WIDTH) return line;
  let same = 0;
  while (same < line.length && line[same] === other[same]) same++;
  const start = Math.max(0, same - MAX_WIDTH / 2);
  return (start > 0 ? '…' : '') + truncate(line.slice(start), MAX_WIDTH);
}

function verb(was: boolean, is: boolean): string {
  return was && is ? 'changed' : is ? 'is new' : 'is gone';
}

function shorten(lines: string[]): string[] {
  if (lines.length <= MAX_LINES) return lines;
  return [...lines.slice(0, MAX_LINES), `and ${plural(lines.length - MAX_LINES, 'more line')}`];
}
