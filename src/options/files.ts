// The options that name a workspace's files.
import { isPlainObject } from '../common/json.ts';
import type { FileSource, FileSources, WorkspaceSource } from '../common/options.ts';
import { type Rule, text } from './rules.ts';

const isRelative = (path: unknown): boolean => text.accepts(path) && !/^!?(?:$|\/|\w:[/\\])/.test(path as string);
const hasOnly = (value: object, ...keys: string[]): boolean => Object.keys(value).every(key => keys.includes(key));

export const relativeGlobs: Rule = {
  expected: "an array of relative globs, such as ['coverage/**']",
  accepts: value => Array.isArray(value) && value.every(isRelative),
};

export const workspace: Rule = {
  expected: "a folder's path, { dir: path, exclude }, { files: { path: text } } or { git: revision, exclude }",
  accepts(value) {
    if (!isPlainObject(value)) return text.accepts(value);
    if (isPlainObject(value.files)) {
      return hasOnly(value, 'files') && Object.values(value.files).every(item => typeof item === 'string');
    }
    const kind = 'dir' in value ? 'dir' : 'git';
    return text.accepts(value[kind]) && hasOnly(value, kind, 'exclude') && relativeGlobs.accepts(value.exclude ?? []);
  },
};

export const fileSources: Rule = {
  expected: '{ target: source }, with relative targets, and a path, { git: revision } or null as each source',
  accepts: value =>
    isPlainObject(value) && Object.entries(value).every(([target, source]) => isRelative(target) && isSource(source)),
};

function isSource(source: unknown): boolean {
  if (!isPlainObject(source)) return source === null || text.accepts(source);
  return ['git', 'link'].some(key => hasOnly(source, key) && text.accepts(source[key]));
}

export function resolveWorkspace(source: WorkspaceSource, resolve: (path: string) => string): WorkspaceSource {
  if (typeof source === 'string') return resolve(source);
  return 'dir' in source ? { ...source, dir: resolve(source.dir) } : source;
}

export function resolveSources(sources: FileSources, resolve: (path: string) => string): FileSources {
  const resolved = (source: FileSource): FileSource =>
    typeof source === 'string' ? resolve(source) : source && 'link' in source ? { link: resolve(source.link) } : source;
  return Object.fromEntries(Object.entries(sources).map(([target, source]) => [target, resolved(source)]));
}

/** Targets are laid in order, so those of `over` come last. */
export function mergeSources(under: FileSources, over: FileSources): FileSources {
  const kept = Object.entries(under).filter(([target]) => !Object.hasOwn(over, target));
  return { ...Object.fromEntries(kept), ...over };
}
