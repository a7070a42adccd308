// What a box shows of this machine's files. Everything is readable and nothing is writable, until a rule says otherwise.
import { lstatSync, readlinkSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { destinationOf, statsOf } from '../common/files.ts';

export interface Rule {
  path: string;
  /** With `'cache'` the content can be changed, and the changes go to `from`. */
  access: 'hide' | 'read' | 'write' | 'cache';
  /** The box has this file or folder of ours at `path`, in place of the real one. */
  from?: string;
}

export const hide = (path: string): Rule => ({ path, access: 'hide' });
export const read = (path: string): Rule => ({ path, access: 'read' });
export const write = (path: string): Rule => ({ path, access: 'write' });
export const replace = (path: string, from: string): Rule => ({ path, access: 'write', from });

const EVERYTHING = read('/');

export class View {
  /** The links that must be made again in the box for the paths of its rules to lead anywhere, with their targets. */
  readonly links = new Map<string, string>();
  readonly #rules = new Map<string, Rule>();

  /** The deepest rule for a path holds, and of two for one path the later. A rule for a missing path is dropped. */
  constructor(rules: readonly Rule[]) {
    const linked: string[] = [];
    for (const rule of rules) {
      const real = realPath(rule.path);
      if (real === undefined || real === '/') continue;
      this.#rules.set(real, { ...rule, path: real });
      if (real !== rule.path && rule.access !== 'hide') linked.push(rule.path);
    }
    for (const path of linked) this.#follow(path);
  }

  /** The rules that make a difference, outermost first. */
  get rules(): Rule[] {
    return [...this.#rules.values()]
      .filter(({ path, access, from }) => {
        const outer = this.ruleFor(dirname(path));
        // A private folder shows nothing of the real one, so there is nothing to hide in it.
        return from !== undefined || (isReal(outer) ? outer.access !== access : access !== 'hide');
      })
      .sort((a, b) => a.path.length - b.path.length);
  }

  ruleFor(path: string): Rule {
    return this.#rules.get(path) ?? (path === dirname(path) ? EVERYTHING : this.ruleFor(dirname(path)));
  }

  /** Whether this machine has something at `path` that the box doesn't. */
  hides(path: string): boolean {
    const real = realPath(path);
    if (real === undefined) return false;
    return this.ruleFor(real).access === 'hide' || realPath(this.localPath(real)) === undefined;
  }

  localPath(path: string): string {
    const rule = this.ruleFor(path);
    return rule.from === undefined || rule.access === 'cache' ? path : join(rule.from, path.slice(rule.path.length));
  }

  /** Resolves `path`, and notes each link on the way that lies in a hidden or private folder. */
  #follow(path: string): string {
    if (path === dirname(path)) return path;
    const parent = this.#follow(dirname(path));
    const here = join(parent, basename(path));
    if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) return here;
    const target = this.#follow(resolve(parent, readlinkSync(here)));
    if (!isReal(this.ruleFor(parent))) this.links.set(here, target);
    return target;
  }
}

function isReal({ access, from }: Rule): boolean {
  return access === 'cache' || (access !== 'hide' && from === undefined);
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

export function realPath(path: string): string | undefined {
  return kindOf(path) && destinationOf(path);
}

/** `undefined` for a path that leads nowhere, or that this user may not follow. */
export function kindOf(path: string): 'folder' | 'file' | undefined {
  const stats = statsOf(path);
  return stats && (stats.isDirectory() ? 'folder' : 'file');
}
