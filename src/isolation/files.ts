import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { orUndefined } from '../common/error-data.ts';
import { kindOf, realPath } from './view.ts';

/** Empty for a file that is missing or that this user may not read. */
export function textOf(path: string): string {
  return (kindOf(path) === 'file' && orUndefined(() => new TextDecoder().decode(readFileSync(path)))) || '';
}

export function entriesOf(folder: string): string[] {
  return (kindOf(folder) === 'folder' && orUndefined(() => readdirSync(folder))) || [];
}

/** People link their skills from a repository of their own. */
export function linkedEntries(folder: string): string[] {
  const real = realPath(folder);
  return entriesOf(folder).flatMap(name => {
    const target = realPath(join(folder, name));
    return target && dirname(target) !== real ? target : [];
  });
}

export function madeFolder(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** The absolute paths that a command line, a setting or a message seems to name. */
export function pathsIn(text: string, home = ''): string[] {
  const expanded = text
    .replace(/(?<![\w/])(?:~|\$(?:HOME|\{HOME\})\\?"?)(?=\/)/g, () => home)
    .replace(/\b(?:file|unix):\/\/|\.(?=\s|$)/g, '');
  // A path may hold spaces, so each run of words that starts with a slash is a candidate.
  return [...expanded.matchAll(/(?<![\w/.:~-])(?=(\/[^\n\0\\"'`:,;()[\]]{1,500}))/g)].flatMap(([, rest = '']) => {
    const words = rest.split(' ', 8);
    const candidates = words.map((_, count) => words.slice(0, words.length - count).join(' '));
    return candidates
      .filter(kindOf)
      .slice(0, 1)
      .map(path => resolve(path));
  });
}
