import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, extname, join, posix, resolve } from 'node:path';
import { ConfigError } from '../common/errors.ts';
import { destinationOf, nativePath, removeTree, unlessGone } from '../common/files.ts';
import { type PathTest, globMatcher } from '../common/globs.ts';
import { pathWithin } from '../common/paths.ts';
import { cacheFinder } from './caches.ts';
import { createItem } from './copy.ts';
import { isInstalled } from './ignored.ts';
import { isLink } from './entry.ts';
import { type Snapshot, linksOf, pathsOf } from './listing.ts';
import { joinRelative, requireRoot, seenFrom } from './paths.ts';
import { type TreeItem, staysWithin, walkTree } from './tree.ts';

/** A file, or a link whose content is its target. Its path starts in the agent's folder. */
export interface LayerFile {
  path: string;
  mode: number;
  content: Uint8Array;
}

/** The file or folder `from` is laid over the target. With `files`, the target is removed, and they take its place. */
export type Layer = { target: string } & ({ from: string } | { files: LayerFile[] } | { link: string });

export interface LayOverJob {
  root: string;
  /** Where targets start. */
  subfolder: string;
  /** What the user wrote, for messages. */
  option: string;
  layers: Layer[];
  /** For files that the agent must not have seen: the folder that its workspace was copied from, and what it got. */
  seen?: { source?: string; start: Snapshot };
}

/** Paths from the root. */
export interface Laid {
  written: string[];
  removed: string[];
}

export function isGlob(target: string): boolean {
  return target.includes('*');
}

/** Lays files over whatever the agent left there, and never writes through a link that leads out. */
export function layOver(job: LayOverJob): Laid {
  requireRoot(job.root);
  const laid: Laid = { written: [], removed: [] };
  const wasSeen = job.seen?.source === undefined ? undefined : pathsOf(job.seen.start);
  const wasLink = job.seen && linksOf(job.seen.start);
  // A link of the agent's could send hidden tests to a folder where the runner doesn't look.
  const follows: PathTest | undefined = wasLink && (link => wasLink(pathWithin(job.root, link)!, readlinkSync(link)));
  for (const layer of job.layers) {
    if ('from' in layer) layPath(job, layer, laid, { wasSeen, follows });
    else if ('link' in layer) linkPackages(job, layer.link, locate(job, layer.target));
    else replace(job, layer, laid, follows);
  }
  return laid;
}

function layPath(
  job: LayOverJob,
  { target, from }: Layer & { from: string },
  laid: Laid,
  { wasSeen, follows }: { wasSeen?: PathTest; follows?: PathTest },
): void {
  const { root, option } = job;
  const source = destinationOf(from);
  if (source === undefined) throw new ConfigError(`${option}: ${from} does not exist.`);
  const stats = statSync(source);
  const goesInside = !stats.isDirectory() && namesFolder(join(root, job.subfolder), target, from);
  const path = locate(job, goesInside ? `${target}/${basename(from)}` : target);
  if (pathWithin(source, join(root, path)) !== undefined) {
    throw new ConfigError(`${option}: ${from} can't be copied onto or into itself.`);
  }
  const lay = (item: TreeItem): void => {
    if (item.type === 'folder') return void ensureFolder(root, item.path, follows);
    if (item.type === 'file' && wasSeen) requireUnseen(job, source, item, wasSeen);
    const file = nativePath(makeRoom(root, item.path, follows));
    createItem(item, file);
    // An older time would let a build tool keep what it made from the file that was there.
    if (item.type === 'file') utimesSync(file, new Date(), new Date());
    laid.written.push(item.path);
  };
  if (!stats.isDirectory()) return lay({ type: 'file', path, source, stats });
  ensureFolder(root, path, follows);
  walkTree({ root: source }, item => lay({ ...item, path: joinRelative(path, item.path) }));
}

/** Refuses a hidden file that the agent could read in its workspace. Restoring a file at its own path is allowed. */
function requireUnseen(job: LayOverJob, from: string, file: { source: string; path: string }, wasSeen: PathTest): void {
  const source = job.seen!.source!;
  const copiedTo = pathWithin(source, file.source);
  if (copiedTo === undefined || copiedTo === file.path || !wasSeen(copiedTo)) return;
  const toExclude = JSON.stringify(seenFrom(job.subfolder, pathWithin(source, from) || copiedTo));
  throw new ConfigError(
    `${job.option}: ${from} is not hidden, since the workspace is a copy of ${source} and had ${copiedTo} all along. ` +
      `Leave it out with workspace: { git, exclude: [${toExclude}] } or { dir, exclude: [${toExclude}] }.`,
  );
}

function replace(
  job: LayOverJob,
  { target, files }: Layer & { files: LayerFile[] },
  laid: Laid,
  follows?: PathTest,
): void {
  const { root, subfolder, option } = job;
  const matches = globMatcher([target]);
  const paths = isGlob(target)
    ? findFiles(root, '', path => matches(seenFrom(subfolder, path)))
    : [locate(job, target)];
  if (paths[0] === '') throw new ConfigError(`${option}: "${target}" is the whole workspace. Name a path inside it.`);
  for (const path of paths) if (unlessGone(() => lstatSync(join(root, path)))) makeRoom(root, path);
  laid.removed = laid.removed.concat(paths);

  for (const { path: shown, mode, content } of files) {
    const path = pathWithin(root, resolve(root, subfolder, shown));
    if (!path || /(?:^|\/)\.git(?:\/|$)/i.test(path)) continue;
    const file = makeRoom(root, path, follows);
    const text = isLink({ mode }) && Buffer.from(content).toString();
    if (text === false) writeFileSync(file, content, { flag: 'wx', mode: mode & 0o100 ? 0o755 : 0o644 });
    // A commit may be a stranger's, whose link must not bring in the user's private files.
    else if (staysWithin(root, file, text)) symlinkSync(text, file);
    laid.written.push(path);
  }
}

/** A folder of links takes no time to make, and tools can still put their caches in it. */
function linkPackages(job: LayOverJob, from: string, path: string): void {
  const source = destinationOf(from);
  if (source === undefined)
    throw new ConfigError(`${job.option}: ${from} does not exist. Install the project's packages.`);
  const isCache = cacheFinder(source);
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const [original, target] = [join(source, entry.name), joinRelative(path, entry.name)];
    if (entry.isDirectory() && entry.name.startsWith('@')) linkPackages(job, original, target);
    // A monorepo's link to one of its own packages must lead to the workspace's copy of it.
    else if (entry.isSymbolicLink()) symlinkSync(readlinkSync(original), makeRoom(job.root, target));
    else if (!isCache(`node_modules/${entry.name}/`)) symlinkSync(original, makeRoom(job.root, target));
  }
}

/** The project's own files, without those of installed packages. */
function findFiles(root: string, folder: string, isWanted: PathTest): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap(entry => {
    const path = joinRelative(folder, entry.name);
    if (entry.name === '.git' || isInstalled(path)) return [];
    return entry.isDirectory() ? findFiles(root, path, isWanted) : isWanted(path) ? path : [];
  });
}

function locate({ root, subfolder, option }: LayOverJob, target: string): string {
  const path = pathWithin(root, resolve(root, subfolder, target));
  if (path !== undefined) return path;
  throw new ConfigError(`${option}: "${target}" is outside the workspace. Give a path relative to step.cwd.`);
}

/** An agent could make a folder under a hidden test's name, so a folder counts only where `to` reads like one. */
function namesFolder(dir: string, to: string, from: string): boolean {
  if (/(?:^|[/\\])\.{0,2}$/.test(to)) return true;
  if (extname(to) !== '' || basename(to) === basename(from)) return false;
  const existing = destinationOf(resolve(dir, to));
  return existing !== undefined && statSync(existing).isDirectory();
}

/** Removes what is at `path`, makes its folders, and gives where the new file goes. */
export function makeRoom(root: string, path: string, follows?: PathTest): string {
  const file = `${ensureFolder(root, posix.dirname(path), follows)}/${posix.basename(path)}`;
  removeTree(file);
  return file;
}

/** Gives a real folder inside `root` for `path`. It replaces a file, and a link that leads out or that `follows` refuses. */
function ensureFolder(root: string, path: string, follows: PathTest = () => true): string {
  let folder = root;
  for (const name of path.split('/')) {
    const next = join(folder, name);
    const real = destinationOf(next);
    const isInnerFolder = real !== undefined && pathWithin(root, real) !== undefined && statSync(real).isDirectory();
    if (isInnerFolder && (!lstatSync(nativePath(next)).isSymbolicLink() || follows(next))) {
      folder = real;
    } else {
      removeTree(next);
      mkdirSync(nativePath((folder = next)));
    }
  }
  return folder;
}
