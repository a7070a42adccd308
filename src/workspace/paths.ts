import { isUtf8 } from 'node:buffer';
import { readdirSync, realpathSync } from 'node:fs';
import { isAbsolute, posix, relative, sep } from 'node:path';
import { errorCode } from '../shared/error-data.ts';
import { WorkspaceError } from '../shared/errors.ts';

const ESCAPED_BYTE = 0xdc00;

/** The names in a folder. One that isn't UTF-8 has its bytes as lone surrogates, which `nativePath` turns back. */
export function namesIn(dir: string): string[] {
  const names = readdirSync(nativePath(dir));
  if (!names.some(name => name.includes('\ufffd'))) return names;
  return readdirSync(nativePath(dir), 'buffer').map(bytes =>
    isUtf8(bytes)
      ? bytes.toString()
      : String.fromCharCode(...Array.from(bytes, byte => (byte < 0x80 ? byte : ESCAPED_BYTE + byte))),
  );
}

/** A path as the file system takes it. */
export function nativePath(path: string): string | Buffer {
  if (path.isWellFormed()) return path;
  return Buffer.concat(
    Array.from(path, char => (char.isWellFormed() ? Buffer.from(char) : Buffer.of(char.charCodeAt(0) - ESCAPED_BYTE))),
  );
}

/** The way from `root` down to `path`, with forward slashes. `undefined` when `path` is outside. */
export function pathWithin(root: string, path: string): string | undefined {
  const way = relative(root, path);
  return way === '..' || way.startsWith(`..${sep}`) || isAbsolute(way) ? undefined : way.replaceAll(sep, '/');
}

/** A path as seen from the agent's folder, which is `subfolder` of the workspace's root. */
export function seenFrom(subfolder: string, path: string): string {
  return (subfolder ? posix.relative(`/${subfolder}`, `/${path}`) : path).toWellFormed();
}

/** Joins two parts of a relative path, either of which may be empty. */
export function joinRelative(parent: string, name: string): string {
  return parent && name ? `${parent}/${name}` : parent || name;
}

/** Where a path leads. `undefined` when that is nowhere, as for a dangling link or a loop. */
export function destinationOf(path: string): string | undefined {
  return unlessGone(() => realpathSync.native(nativePath(path)));
}

export function requireRoot(root: string): void {
  if (destinationOf(root) !== root) throw new WorkspaceError(`The workspace ${root} has been removed or replaced.`);
}

/** What `read` gives, or `undefined` when its path leads nowhere. */
export function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}
