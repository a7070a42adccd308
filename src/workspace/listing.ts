// The entries of a folder tree. Most of a large tree never changes, so that part stays packed, and only edits cost time.
import { type Entry, ROOT, UNSURE, isLink } from './entry.ts';

/** A listing in a form that crosses threads at next to no cost. Opaque outside this folder. */
export interface Snapshot {
  readonly paths: string;
  readonly saved: string;
  readonly numbers: Float64Array;
  /** What differs from the packed entries. `undefined` for one that is gone. */
  readonly edits: ReadonlyMap<string, Entry | undefined>;
}

export const EMPTY_SNAPSHOT: Snapshot = { paths: '', saved: '', numbers: new Float64Array(), edits: new Map() };

const NUMBERS = 5;
/** More edits take longer to send between threads than to pack. */
const MAX_EDITS = 500;
/** A thread mostly goes back and forth between a workspace and its private copy. */
const MAX_INDEXES = 4;

/** Entries by path, starting from a snapshot, which it leaves as it was. */
export class Listing {
  readonly #packed: Snapshot;
  readonly #edits = new Map<string, Entry | undefined>();
  readonly #index: PathIndex;
  /** By folder, the paths that are not packed. */
  readonly #added = new Map<string, Set<string>>();
  #saved: string[] | undefined;

  constructor(snapshot = EMPTY_SNAPSHOT) {
    this.#packed = snapshot;
    this.#index = PathIndex.of(snapshot);
    for (const [path, entry] of snapshot.edits) this.set(path, entry);
  }

  get(path: string): Entry | undefined {
    if (this.#edits.has(path)) return this.#edits.get(path);
    const row = this.#index.rowOf(path);
    return row === undefined ? undefined : this.#entryAt(row);
  }

  has(path: string): boolean {
    return this.#edits.has(path) ? this.#edits.get(path) !== undefined : this.#index.rowOf(path) !== undefined;
  }

  /** `undefined` removes the entry, though not what is below it. */
  set(path: string, entry: Entry | undefined): void {
    this.#edits.set(path, entry);
    if (path === ROOT || this.#index.rowOf(path) !== undefined) return;
    const folder = folderOf(path);
    this.#added.set(folder, (this.#added.get(folder) ?? new Set()).add(path));
  }

  childrenOf(folder: string): string[] {
    return [...this.#index.childrenOf(folder), ...(this.#added.get(folder) ?? [])].filter(path => this.has(path));
  }

  /** `path` and all that is below it, each folder before its content. */
  subtreeOf(path: string): string[] {
    return [path, ...this.childrenOf(path).flatMap(child => this.subtreeOf(child))];
  }

  /** All entries, or one of `parts` equal shares of them. */
  *entries(part = 0, parts = 1): Generator<[string, Entry]> {
    const { paths } = this.#index;
    const [from, to] = [part, part + 1].map(edge => Math.floor((paths.length * edge) / parts)) as [number, number];
    for (let row = from; row < to; row++) if (!this.#edits.has(paths[row]!)) yield [paths[row]!, this.#entryAt(row)];
    if (part === 0) for (const [path, entry] of this.#edits) if (entry) yield [path, entry];
  }

  /** An entry that changed in the tick `since` or later could change again and keep its time, so it is marked unsure. */
  toSnapshot(since: number): Snapshot {
    if (this.#edits.size > MAX_EDITS || this.#index.paths.length === 0) return pack(this.entries(), since);
    const edits = [...this.#edits].map(([path, entry]) => [path, entry && checked(entry, since)] as const);
    return { ...this.#packed, edits: new Map(edits) };
  }

  #entryAt(row: number): Entry {
    const { numbers, saved } = this.#packed;
    const at = row * NUMBERS;
    return {
      mode: numbers[at]!,
      size: numbers[at + 1]!,
      inode: numbers[at + 2]!,
      changedAt: numbers[at + 3]!,
      savedAt: numbers[at + 4]!,
      saved: (this.#saved ??= saved.split('\0'))[row]!,
    };
  }
}

export function pack(entries: Iterable<[string, Entry]>, since: number): Snapshot {
  const rows = [...entries];
  const numbers = new Float64Array(new SharedArrayBuffer(rows.length * NUMBERS * Float64Array.BYTES_PER_ELEMENT));
  let at = 0;
  for (const [, entry] of rows) {
    numbers[at++] = entry.mode;
    numbers[at++] = entry.size;
    numbers[at++] = entry.inode;
    numbers[at++] = checked(entry, since).changedAt;
    numbers[at++] = entry.savedAt;
  }
  const [paths, saved] = [rows.map(([path]) => path), rows.map(([, entry]) => entry.saved)];
  return { paths: paths.join('\0'), saved: saved.join('\0'), numbers, edits: new Map() };
}

/** Near enough to tell a large tree from a small one. */
export function countOf({ numbers }: Snapshot): number {
  return numbers.length / NUMBERS;
}

/** Tells whether a snapshot has a path. */
export function pathsOf(snapshot: Snapshot): (path: string) => boolean {
  const listing = new Listing(snapshot);
  return path => listing.has(path);
}

/** Tells whether a snapshot has a link at a path that has this target. */
export function linksOf(snapshot: Snapshot): (path: string, target: string) => boolean {
  const listing = new Listing(snapshot);
  return (path, target) => {
    const entry = listing.get(path);
    return entry !== undefined && isLink(entry) && entry.saved === target;
  };
}

function checked(entry: Entry, since: number): Entry {
  return entry.changedAt < since ? entry : { ...entry, changedAt: UNSURE };
}

function folderOf(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

/** Finds packed paths. All copies of a tree have the same ones, so a thread keeps its latest indexes. */
class PathIndex {
  static #latest: PathIndex[] = [];
  readonly paths: readonly string[];
  readonly #text: string;
  #rows: Map<string, number> | undefined;
  #children: Map<string | undefined, string[]> | undefined;

  private constructor(text: string, paths: string[]) {
    this.#text = text;
    this.paths = paths;
  }

  static of(snapshot: Snapshot): PathIndex {
    const { paths: text } = snapshot;
    // The root alone has no text either.
    if (countOf(snapshot) === 0) return new PathIndex(text, []);
    const index = this.#latest.find(each => each.#text === text) ?? new PathIndex(text, text.split('\0'));
    this.#latest = [index, ...this.#latest.filter(each => each !== index)].slice(0, MAX_INDEXES);
    return index;
  }

  rowOf(path: string): number | undefined {
    return (this.#rows ??= new Map(this.paths.map((each, row) => [each, row]))).get(path);
  }

  childrenOf(folder: string): readonly string[] {
    this.#children ??= Map.groupBy(this.paths, path => (path === ROOT ? undefined : folderOf(path)));
    return this.#children.get(folder) ?? [];
  }
}
