import type { Json } from '../../common/steps.ts';

export interface Progress {
  value: Json;
  /** How many values this reader lost just before this one. */
  dropped: number;
}

/** How often a wait looks on disk for a reply that another process has saved. */
const POLL_MS = 100;

/** A send in this process, and the newest of its progress. */
export class Sending {
  readonly #capacity: number;
  readonly #ring: Json[] = [];
  readonly #listeners = new Set<() => void>();
  #count = 0;
  #over = false;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get over(): boolean {
    return this.#over;
  }

  report(value: Json): void {
    if (this.#over) return;
    this.#ring[this.#count++ % this.#capacity] = value;
    this.#wake();
  }

  end(): void {
    this.#over = true;
    this.#wake();
  }

  /** The oldest value that is left, from the `position`th on. */
  progressFrom(position: number): Progress | undefined {
    if (position >= this.#count) return undefined;
    const oldest = Math.max(position, this.#count - this.#capacity);
    return { value: this.#ring[oldest % this.#capacity]!, dropped: oldest - position };
  }

  /** Resolves when it is worth looking again, and after `maxMs` at the latest. */
  change(signal?: AbortSignal, maxMs = POLL_MS): Promise<void> {
    return new Promise(resolve => {
      const wake = (): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        this.#listeners.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.min(maxMs, POLL_MS));
      signal?.addEventListener('abort', wake);
      this.#listeners.add(wake);
    });
  }

  #wake(): void {
    for (const listener of this.#listeners) listener();
  }
}
