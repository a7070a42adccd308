// What a box shows of this machine's files. Everything is readable and nothing is writable, until a rule says otherwise.
import { lstatSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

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
  readonly #rules = new Map<string, Rule>();

  /** The deepest rule for a path holds, and of two for one path the later. A rule for a missing path is dropped. */
  constructor(rules: readonly Rule[]) {
    const linked: [string, Rule][] = [];
    for (const rule of rules) {
      const real = realPath(rule.path) ?? (rule.access === 'write' && rule.from ? rule.path : undefined);
      if (real === undefined || real === '/') continue;
      this.#rules.set(real, { ...rule, path: real });
      if (real !== rule.path) linked.push([rule.path, this.#rules.get(real)!]);
    }
    // A link that the box hides can't lead anywhere, so its destination also appears in its place.
    for (const [given, rule] of linked) {
      const path = this.#follow(given);
      if (rule.access === 'hide' || this.#rules.get(rule.path) !== rule || this.#rules.has(path)) continue;
      this.#rules.set(
        path,
        rule.access === 'cache' ? read(rule.path) : { ...rule, path, from: rule.from ?? rule.path },
      );
    }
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

  /** Resolves the links in `path` that the box shows. */
  #follow(path: string): string {
    if (path === dirname(path)) return path;
    const parent = this.#follow(dirname(path));
    const here = join(parent, path.slice(dirname(path).length));
    return isReal(this.ruleFor(parent)) && lstatSync(here).isSymbolicLink() ? realpathSync.native(here) : here;
  }
}

function isReal({ access, from }: Rule): boolean {
  return access === 'cache' || (access !== 'hide' && from === undefined);
}

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

export function realPath(path: string): string | undefined {
  return kindOf(path) && realpathSync.native(path);
}

/** `undefined` for a path that leads nowhere, or that this user may not follow. */
export function kindOf(path: string): 'folder' | 'file' | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats && (stats.isDirectory() ? 'folder' : 'file');
  } catch {
    return undefined;
  }
}
