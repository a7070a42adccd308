import { dirname, isAbsolute, relative, sep } from 'node:path';

/** With forward slashes on every system. */
export function relativePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, '/');
}

/** Without the `../` at its start, which no glob matches. */
export function withoutParents(path: string): string {
  return path.replace(/^(?:\.\.\/)+/, '');
}

/** `path` and each folder above it, innermost first. */
export function ancestorsOf(path: string): string[] {
  return path === dirname(path) ? [path] : [path, ...ancestorsOf(dirname(path))];
}

/** The way from `root` down to `path`, with forward slashes. `undefined` when `path` is outside. */
export function pathWithin(root: string, path: string): string | undefined {
  const way = relative(root, path);
  return way === '..' || way.startsWith(`..${sep}`) || isAbsolute(way) ? undefined : way.replaceAll(sep, '/');
}
