import { setImmediate } from 'node:timers/promises';

export interface JournalOptions<Entry> {
  /** Changes the state in memory. It is called as each entry is written. */
  apply(this: void, entry: Entry): void;
  /** Resolves once the entries would survive a crash. Calls never overlap. */
  save(this: void, entries: Entry[]): Promise<void>;
  onFailure?(this: void, error: unknown): void;
}

/**
 * Saves changes to a run's state in order: a script's checkpoints, or a scene's calls. Entries that arrive together
 * are saved together, so a fan-out needs few writes. After a failure nothing more is saved.
 */
export class Journal<Entry> {
  readonly #options: JournalOptions<Entry>;
  readonly #waiting: Entry[] = [];
  #saved = Promise.resolve();

  constructor(options: JournalOptions<Entry>) {
    this.#options = options;
  }

  write(entry: Entry): void {
    const { apply, save, onFailure = () => {} } = this.#options;
    apply(entry);
    if (this.#waiting.push(entry) > 1) return;
    this.#saved = this.#saved.then(() => setImmediate()).then(() => save(this.#waiting.splice(0)));
    this.#saved.catch(onFailure);
  }

  /** Resolves once everything written so far is saved. */
  flush(): Promise<void> {
    return this.#saved;
  }
}
