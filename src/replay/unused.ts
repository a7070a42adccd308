import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { unlessGone } from '../common/files.ts';
import { type FileUse, folderOf, RECORDINGS_FOLDER } from '../common/replay.ts';
import { foldersAbove, isBehindLink, stemOf } from './files.ts';

/** Only a file that is named as we name them is ever listed or removed. */
const NAME = /^([a-z\d-]+-[\da-f]{8})(?:\.\w+)*\.json$/;

export function findUnused(uses: readonly FileUse[], used: ReadonlySet<string>): string[] {
  return uses.flatMap(use => {
    const folder = folderOf(use);
    const kept = new Set(use.unsure.map(stemOf));
    return (unlessGone(() => readdirSync(folder, { withFileTypes: true })) ?? [])
      .flatMap(entry => (entry.isFile() ? entry.name : []))
      .filter(name => NAME.test(name) && !kept.has(NAME.exec(name)![1]!))
      .map(name => join(folder, name))
      .filter(path => !used.has(path));
  });
}

/** The recordings of files that are gone, and of cells that the matrix no longer has. */
export async function findOrphans(
  root: string,
  files: ReadonlySet<string>,
  cells: readonly string[],
  exclude: readonly string[],
): Promise<string[]> {
  const options = { cwd: root, absolute: true, followSymbolicLinks: false, ignore: exclude };
  return (await glob(`**/${RECORDINGS_FOLDER}/*/*/*.json`, options))
    .map(path => resolve(path))
    .filter(path => {
      const [cell, source, recordings] = foldersAbove(path).map(folder => resolve(folder)) as [string, string, string];
      const file = join(dirname(recordings), basename(source));
      return NAME.test(basename(path)) && (files.has(file) ? !cells.includes(basename(cell)) : !existsSync(file));
    });
}

export function removeRecording(path: string): void {
  if (isBehindLink(path)) return;
  rmSync(path, { force: true });
  for (const folder of foldersAbove(path)) if (readdirSync(folder).length === 0) rmdirSync(folder);
}
