import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { folderPrefix } from '../store/temp-folders.ts';
import { isWithin } from './view.ts';

/** A folder for what is private to a box. Programs are told paths in it, so it is never in the project. */
export function makeBoxFolder(project: readonly string[] = []): string {
  const parent = realpathSync(tmpdir());
  const isInProject = project.some(folder => isWithin(folder, parent));
  return mkdtempSync(join(isInProject ? realpathSync('/tmp') : parent, folderPrefix('box')));
}
