import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode } from '../common/error-data.ts';

export const PRIVATE_FOLDER = { mode: 0o700 };
export const PRIVATE_FILE = { mode: 0o600, encoding: 'utf8' } as const;

/** Stores a whole file durably, unless it exists. Of several processes that race, exactly one gets `true`. */
export function createOnce(path: string, text: string): boolean {
  const folder = dirname(path);
  const draft = join(folder, `.${randomUUID()}.tmp`);
  fs.mkdirSync(folder, { recursive: true, ...PRIVATE_FOLDER });
  try {
    fs.writeFileSync(draft, text, { ...PRIVATE_FILE, flush: true });
    // Unlike a rename, a link never replaces its target.
    fs.linkSync(draft, path);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  } finally {
    fs.rmSync(draft, { force: true });
  }
  flushFolder(folder);
  return true;
}

/** Makes a new name in the folder survive a power cut. Windows has no such call. */
export function flushFolder(folder: string): void {
  if (process.platform === 'win32') return;
  const descriptor = fs.openSync(folder, 'r');
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Without a byte order mark. */
export function readIfPresent(path: string): string | undefined {
  return ifPresent(() => new TextDecoder().decode(fs.readFileSync(path)));
}

export function namesIn(folder: string): string[] {
  return ifPresent(() => fs.readdirSync(folder)) ?? [];
}

export function ifPresent<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}
