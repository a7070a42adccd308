import { isUtf8 } from 'node:buffer';
import { chmodSync, lstatSync, readdirSync, realpathSync, rmSync, type Stats, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode, orUndefined } from './error-data.ts';

const ESCAPED_BYTE = 0xdc00;

/** Follows links. `undefined` for a path that leads nowhere, that this user may not follow, or that is no path at all. */
export function statsOf(path: string): Stats | undefined {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false }));
}

export function isFile(path: string): boolean {
  return statsOf(path)?.isFile() ?? false;
}

export function isFolder(path: string): boolean {
  return statsOf(path)?.isDirectory() ?? false;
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

/**
 * The files below `root`, by their paths in it, without following links. Node's own `recursive` fails whole when a
 * folder is closed to this user or vanishes during the walk, as another process's lock does.
 */
export function filesBelow(root: string, folder = ''): string[] {
  try {
    return readdirSync(join(root, folder), { withFileTypes: true }).flatMap(entry => {
      const name = join(folder, entry.name);
      return entry.isDirectory() ? filesBelow(root, name) : entry.isFile() ? name : [];
    });
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EACCES'].includes(errorCode(error) ?? '')) return [];
    throw error;
  }
}

/** Where a path leads. `undefined` when that is nowhere, as for a dangling link or a loop. */
export function destinationOf(path: string): string | undefined {
  return unlessGone(() => realpathSync.native(nativePath(path)));
}

/** The names in a folder. One that isn't UTF-8 has its bytes as lone surrogates, which `nativePath` turns back. */
export function readNames(dir: string): string[] {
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

/** Never follows a link. */
export function removeTree(path: string): void {
  try {
    rmSync(nativePath(path), { recursive: true, force: true, maxRetries: 2 });
  } catch {
    // Overlay mounts and some tools, such as Go's, leave read-only folders.
    unlock(path);
    rmSync(nativePath(path), { recursive: true, force: true });
  }
}

export async function removeTreeAsync(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(nativePath(path), { recursive: true, force: true });
  await remove().catch(() => {
    // The first try goes on in other folders after its error, so any path may vanish from here on.
    unlock(path);
    return remove();
  });
}

function unlock(path: string): void {
  if (!lstatSync(nativePath(path), { throwIfNoEntry: false })?.isDirectory()) return;
  unlessGone(() => chmodSync(nativePath(path), 0o700));
  for (const name of unlessGone(() => readNames(path)) ?? []) unlock(`${path}/${name}`);
}
