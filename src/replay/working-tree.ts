import { createHash } from 'node:crypto';
import { createReadStream, readlinkSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { orUndefined } from '../common/error-data.ts';
import { unlessGone } from '../common/files.ts';
import type { Environment } from '../common/options.ts';
import { pathWithin, relativePath } from '../common/paths.ts';
import type { Hashes } from './format.ts';
import { digest as digestText, digestAnyLineEndings, sorted } from './hashes.ts';
import type { Inputs } from './inputs.ts';
import { listFiles } from './list-files.ts';

const MAX_FILES = 200_000;
const MAX_TEXT_BYTES = 16 * 1024 * 1024;
/** A file's times tick more coarsely than the clock, so one this young could change again and keep them. */
const UNSURE_MS = 20;
const UNSURE = 'unsure';

/** Begins the hash of an instruction file that git ignores. */
export const IGNORED = 'ignored ';
/** Begins the hash of a link that leads to no file: to a folder, or to something that a checkout lacks. */
export const LINK = 'link ';

/**
 * The files that an agent without a workspace could read. A hook or the flow may write one at any time, so they are
 * looked at before each turn, and read only when their times have changed.
 */
export class WorkingTree {
  readonly #root: string;
  readonly #cwd: string;
  readonly #inputs: Inputs;
  readonly #env: Environment;
  readonly #digests = new Map<string, { stamp: string; digest: string }>();
  #stamps: [path: string, stamp: string][] | undefined;
  #hashes: Promise<Hashes> | undefined;

  constructor(root: string, cwd: string, inputs: Inputs, env: Environment) {
    this.#root = root;
    this.#cwd = cwd;
    this.#inputs = inputs;
    this.#env = env;
  }

  /** By path from the agent's folder. It is the same object for as long as nothing changes. */
  async hashes(): Promise<Hashes> {
    const known = this.#hashes;
    await known?.catch(() => {});
    // A scan that another caller began while we waited is recent enough.
    if (this.#hashes !== known || this.#stamps?.every(([path, stamp]) => stampOf(path) === stamp)) return this.#hashes!;
    this.#stamps = undefined;
    return (this.#hashes = this.#look());
  }

  async #look(): Promise<Hashes> {
    const sureBefore = Date.now() - UNSURE_MS;
    const { listed, ignored, folders } = await listFiles(this.#root, this.#cwd, this.#inputs, this.#env);
    const files = this.#inputs.choose([...listed, ...ignored]);
    if (files.length > MAX_FILES) throw new Error(`the working tree has over ${MAX_FILES} files. Set "inputs"`);

    // Otherwise each recording that is saved would have all files listed again.
    const watched = [...folders].filter(folder => !this.#inputs.holdsOnlyOutput(folder));
    const stamps = watched.map((path): [string, string] => [path, stampOf(path, sureBefore)]);
    const hashes: [string, string][] = [];
    for (const path of files) {
      const stamp = stampOf(path, sureBefore);
      const known = this.#digests.get(path);
      const digest = stamp !== UNSURE && known?.stamp === stamp ? known.digest : await digestOf(path, this.#root);
      stamps.push([path, stamp]);
      if (digest === undefined) continue;
      this.#digests.set(path, { stamp, digest });
      hashes.push([relativePath(this.#cwd, path), (ignored.has(path) ? IGNORED : '') + digest]);
    }
    this.#stamps = stamps;
    return sorted(hashes);
  }
}

function stampOf(path: string, sureBefore = Infinity): string {
  const stats = unlessGone(() => statSync(path, { throwIfNoEntry: false }));
  if (!stats) return 'gone';
  return stats.ctimeMs < sureBefore ? `${stats.ctimeMs} ${stats.size} ${stats.ino}` : UNSURE;
}

async function digestOf(path: string, root: string): Promise<string | undefined> {
  const stats = unlessGone(() => statSync(path));
  if (!stats?.isFile()) return digestLink(path, root);
  if (stats.size <= MAX_TEXT_BYTES) return digestAnyLineEndings(await readFile(path));
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest('hex').slice(0, 16);
}

function digestLink(path: string, root: string): string | undefined {
  const target = orUndefined(() => readlinkSync(path));
  // An absolute path is this machine's, apart from what is below the project.
  return target && LINK + digestText(isAbsolute(target) ? `/${pathWithin(root, target) ?? '..'}` : target);
}
