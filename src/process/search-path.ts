import { accessSync, constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { isFile } from '../common/files.ts';
import type { Environment } from '../common/options.ts';

/** The places where a shell would look for `program`. */
export function placesOf(program: string, env: Environment, cwd = '/'): string[] {
  const folders = program.includes('/') ? [''] : (env.PATH ?? '/usr/bin:/bin').split(delimiter);
  return folders.map(folder => resolve(cwd, folder, program));
}

export function isExecutable(path: string): boolean {
  try {
    if (!isFile(path)) return false;
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
