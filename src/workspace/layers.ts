// From `{ target: source }`, as `overlay` and `hidden` take it, to what a file thread can lay over a folder.
import { lstatSync, readFileSync, readlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { ConfigError } from '../common/errors.ts';
import { unlessGone } from '../common/files.ts';
import { globMatcher } from '../common/globs.ts';
import type { FileSources } from '../common/options.ts';
import { listWorkingTree } from './check-out.ts';
import { type GitContext, Repository, WORKING_TREE } from './git.ts';
import { type Layer, type LayerFile, isGlob } from './lay-over.ts';
import { seenFrom } from './paths.ts';

/** Gives the files of one revision whose paths, as seen from `cwd`, pass a test. */
type Reader = (isWanted: (path: string) => boolean) => Promise<LayerFile[]>;

/** `option` names what the user wrote, for messages. */
export async function readLayers(sources: FileSources, option: string, context: GitContext): Promise<Layer[]> {
  const readers = new Map<string, Reader>();
  const layers: Layer[] = [];
  let repository: Repository | undefined;
  for (const [target, source] of Object.entries(sources)) {
    if (source === null || typeof source === 'string') {
      layers.push(source === null ? { target, files: [] } : { target, from: source });
      continue;
    }
    if ('link' in source) {
      layers.push({ target, link: source.link });
      continue;
    }
    const { git: revision } = source;
    repository ??= await Repository.open(
      context,
      `${option}: { git } needs a repository, and ${context.cwd} is in none.`,
    );
    if (!readers.has(revision)) readers.set(revision, await readerOf(repository, revision, option));
    const exact = posix.normalize(target).replace(/\/$/, '');
    const isWanted = isGlob(target) ? globMatcher([target]) : (path: string) => `${path}/`.startsWith(`${exact}/`);
    const files = await readers.get(revision)!(isWanted);
    if (files.length === 0 && !isGlob(target)) {
      throw new ConfigError(
        `${option}: { git: '${revision}' } has no "${target}", counted from ${context.cwd}. Correct the path, or give null to remove it.`,
      );
    }
    layers.push({ target, files });
  }
  return layers;
}

async function readerOf(repository: Repository, revision: string, option: string): Promise<Reader> {
  const shown = (path: string): string => seenFrom(repository.subfolder, path);
  if (revision === WORKING_TREE) {
    // Claude Code keeps whole checkouts there.
    const paths = [...new Set(await listWorkingTree(repository))].filter(path => !path.includes('.claude/worktrees/'));
    return async isWanted =>
      paths.filter(path => isWanted(shown(path))).flatMap(path => readFile(join(repository.top, path), shown(path)));
  }
  const all = await repository.filesAt(await repository.requireCommit(revision, option));
  return async isWanted => {
    const files = all.filter(({ path }) => isWanted(shown(path)));
    const contents = await repository.read(files);
    return files.map(({ path, mode }, index) => toFile(shown(path), Number.parseInt(mode, 8), contents[index]!));
  };
}

/** Nothing for a file that git knows and the user has deleted, nor for a submodule's folder. */
function readFile(file: string, path: string): LayerFile[] {
  const stats = unlessGone(() => lstatSync(file));
  if (stats?.isSymbolicLink()) return [toFile(path, stats.mode, readlinkSync(file, 'buffer'))];
  return stats?.isFile() ? [toFile(path, stats.mode, readFileSync(file))] : [];
}

function toFile(path: string, mode: number, content: Buffer): LayerFile {
  // A copy, because a Buffer may be a view of a larger one, all of which would cross threads.
  return { path, mode, content: new Uint8Array(content) };
}
