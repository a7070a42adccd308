import { type Batch, type Write, writeBatch } from './batch.ts';
import { WriterThread } from './writer-thread.ts';

const DELAY_MS = 5;
/** Once a thread has taken over, most steps start and end within one batch, and each of their files is written once. */
const BUSY_DELAY_MS = 30;
/** A thread costs more to start than a short run's logs do to write, so it takes over only past this much work. */
const INLINE_BUDGET_MS = 25;
const INLINE_SHARE_OF_TIME = 0.005;
/** Handing this much text to a thread costs as much time as writing it, and several copies in memory. */
const BULK_CHARS = 1 << 20;
/** How many batches may wait in memory for a slow disk. */
const MAX_BACKLOG = 64;

const dirty = new Set<WriteBehind>();
let queuedChars = 0;
let inlineMs = 0;
let timer: NodeJS.Timeout | undefined;
let thread: WriterThread | undefined;

/** For a host that knows it will log a lot, and has time to spare now. */
export function startWriterThread(): void {
  thread ??= new WriterThread();
}

/** Collects a run's writes for a few milliseconds. All the runs of a thread then go to disk together. */
export class WriteBehind {
  /** Why a write failed. Nothing is written after that. */
  failure: string | undefined;
  #batch: Batch;
  readonly #deferred = new Map<string, () => string>();
  #written: Promise<void> | undefined;

  constructor(dir: string, token: string) {
    this.#batch = { dir, token, writes: new Map() };
  }

  static {
    process.on('exit', () => {
      WriteBehind.#flushAll();
      thread?.catchUp(0);
    });
  }

  makeFolder(name: string): void {
    this.#queue(name, { mode: 'folder' }, 0);
  }

  append(name: string, text: string): void {
    const earlier = this.#batch.writes.get(name);
    this.#queue(name, { mode: 'append', text: earlier?.mode === 'append' ? earlier.text + text : text }, text.length);
  }

  replace(name: string, text: string): void {
    // It moves to the end, so that a final status is on disk only after the step's other files.
    this.#batch.writes.delete(name);
    this.#deferred.delete(name);
    this.#queue(name, { mode: 'replace', text }, text.length);
  }

  /** Goes out with the writes that are waiting, unless `replace` comes first. Only then is the text made. */
  replaceLater(name: string, text: () => string): void {
    this.#deferred.set(name, text);
  }

  /** Writes without delay, unless so much is being logged that a thread has taken over. */
  hurry(): void {
    if (!thread) WriteBehind.#flushAll();
  }

  /** Resolves once everything so far is on disk, or `failure` is set. */
  async flush(): Promise<void> {
    if (dirty.has(this)) WriteBehind.#flushAll();
    await this.#written;
  }

  #queue(name: string, write: Write, chars: number): void {
    if (this.failure) return;
    this.#batch.writes.set(name, write);
    dirty.add(this);
    queuedChars += chars;
    if (queuedChars >= BULK_CHARS) WriteBehind.#flushAll();
    else timer ??= setTimeout(WriteBehind.#flushAll, thread ? BUSY_DELAY_MS : DELAY_MS);
  }

  #take(): Batch {
    const batch = this.#batch;
    for (const [name, text] of this.#deferred) batch.writes.set(name, { mode: 'replace', text: text() });
    this.#deferred.clear();
    this.#batch = { ...batch, writes: new Map() };
    return batch;
  }

  static #flushAll(this: void): void {
    const runs = [...dirty].filter(run => !run.failure);
    const isBulk = queuedChars >= BULK_CHARS;
    clearTimeout(timer);
    timer = undefined;
    dirty.clear();
    queuedChars = 0;
    if (runs.length === 0) return;

    if (isBulk || (!thread && inlineMs < INLINE_BUDGET_MS + performance.now() * INLINE_SHARE_OF_TIME)) {
      thread?.catchUp(0);
      const start = performance.now();
      for (const run of runs) run.failure = writeBatch(run.#take());
      if (!isBulk) inlineMs += performance.now() - start;
      return;
    }
    thread ??= new WriterThread();
    const written = thread.write(runs.map(run => run.#take())).then(failures => {
      for (const [index, run] of runs.entries()) run.failure ??= failures[index];
    });
    for (const run of runs) run.#written = written;
    thread.catchUp(MAX_BACKLOG);
  }
}
