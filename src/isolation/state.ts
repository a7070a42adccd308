import { chmodSync, lstatSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { folderPrefix } from '../store/temp-folders.ts';
import { isWithin } from './view.ts';

/** A folder for what is private to a box. Programs are told paths in it, so it is never in the project. */
export function makeStateFolder(project: readonly string[] = []): string {
  const parent = realpathSync(tmpdir());
  const isInProject = project.some(folder => isWithin(folder, parent));
  return mkdtempSync(join(isInProject ? realpathSync('/tmp') : parent, folderPrefix('box')));
}

export async function removeStateFolder(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(() => removeStateFolderNow(folder));
}

export function removeStateFolderNow(folder: string): void {
  unlock(folder);
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** Overlays and some tools, such as Go's, leave folders that their owner may not change. */
function unlock(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path)) unlock(join(path, name));
}
