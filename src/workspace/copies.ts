import { rename, rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { within } from '../common/waiting.ts';
import type { Earlier, Filled } from './fill.ts';
import { type FolderKind, makeFolder } from './folders.ts';
import { type Snapshot, countOf } from './listing.ts';
import type { Pool } from './pool.ts';
import type { Tree } from './tree.ts';

/** A smaller folder is copied anew in no time. */
export const MIN_REUSED_FILES = 500;
const MAX_SPARES = 16;
/** About what it costs to copy a file and later remove it, and so how long a spare is worth waiting for. */
const MS_PER_NEW_FILE = 0.05;

export interface Copy extends Filled {
  root: string;
  /** Copies with the same key can take each other's place. */
  key: string;
}

/** Makes copies of trees. A large one that is no longer needed is kept as a spare, and reset for its next user. */
export class Copies {
  readonly #pool: Pool;
  readonly #spares: { root: string; key: string; contents: Snapshot }[] = [];
  readonly #expected = new Map<Copy, Promise<unknown>>();

  constructor(pool: Pool) {
    this.#pool = pool;
  }

  async make(tree: Tree, key: string, kind: FolderKind, parent: string, stateDir?: string): Promise<Copy> {
    await this.#waitForSpare(key);
    const index = this.#spares.findLastIndex(spare => spare.key === key && dirname(spare.root) === parent);
    const [spare] = index < 0 ? [] : this.#spares.splice(index, 1);
    let root = spare?.root;
    try {
      // Under a new name, since tools and CLIs remember things by a folder's path.
      root = await (root ? moveToNewName(root, kind, stateDir) : makeFolder(kind, parent, stateDir));
      const earlier = await (spare ? this.#inspect(spare.contents, tree, root) : this.#fillInShares(tree, root));
      return { root, key, ...(await this.#pool.run('fill', tree, root, earlier)) };
    } catch (error) {
      if (root) await this.#pool.run('removeTree', root);
      // The spare's last user may have left it beyond repair.
      if (spare) return this.make(tree, key, kind, parent, stateDir);
      throw error;
    }
  }

  /** With `holdsHidden`, what was added to the copy goes at once, and not only before its next use. */
  async release({ root, key, contents }: Copy, holdsHidden: boolean): Promise<void> {
    if (countOf(contents) < MIN_REUSED_FILES) return this.#pool.run('removeTree', root);
    try {
      if (holdsHidden) await this.#pool.run('prune', root, contents, await this.#pool.findSuspects(root, contents));
      this.#spares.push({ root: await moveToNewName(root, 'temporary'), key, contents });
    } catch {
      await this.#pool.run('removeTree', root);
    }
    if (this.#spares.length > MAX_SPARES) await this.#pool.run('removeTree', this.#spares.shift()!.root);
  }

  /** The copy is about to be released. */
  expect(copy: Copy, released: Promise<unknown>): void {
    if (countOf(copy.contents) < MIN_REUSED_FILES) return;
    this.#expected.set(
      copy,
      Promise.allSettled([released]).then(() => this.#expected.delete(copy)),
    );
  }

  async clear(): Promise<void> {
    await Promise.all(this.#spares.splice(0).map(({ root }) => this.#pool.run('removeTree', root)));
  }

  async #inspect(contents: Snapshot, { root: source, filledWith }: Tree, root: string): Promise<Earlier> {
    const suspects = await this.#pool.findSuspects(root, contents);
    return { contents, suspects, suspectsInTree: filledWith && (await this.#pool.findSuspects(source, filledWith)) };
  }

  /** Only what `setup` made, or a copy of a large workspace, is likely to be worth more threads. */
  async #fillInShares(tree: Tree, root: string): Promise<Earlier> {
    const files = tree.filledWith ? countOf(tree.filledWith) : tree.holdsOwnPath && tree.finishedAt ? Infinity : 0;
    return {
      shares: await this.#pool.inShares(files, (part, parts) => this.#pool.run('fillShare', tree, root, part, parts)),
    };
  }

  /** One trial's agent is still being closed when the next trial starts. */
  async #waitForSpare(key: string): Promise<void> {
    const [copy, released] = [...this.#expected].find(([each]) => each.key === key) ?? [];
    if (!copy || this.#spares.some(spare => spare.key === key)) return;
    this.#expected.delete(copy);
    await within(countOf(copy.contents) * MS_PER_NEW_FILE, released!);
  }
}

async function moveToNewName(folder: string, kind: FolderKind, stateDir?: string): Promise<string> {
  const name = await makeFolder(kind, dirname(folder), stateDir);
  await rmdir(name);
  await rename(folder, name);
  return name;
}
