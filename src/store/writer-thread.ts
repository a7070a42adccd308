import { Worker } from 'node:worker_threads';
import { entryPath } from '../common/entries.ts';
import type { Batch } from './batch.ts';

type Failures = (string | undefined)[];

const STALL_MS = 10_000;

/** Writes batches in the order given, off the calling thread. It keeps the process alive only while it has work. */
export class WriterThread {
  readonly #written = new Int32Array(new SharedArrayBuffer(4));
  readonly #waiting: { count: number; resolve: (failures: Failures) => void }[] = [];
  readonly #worker: Worker;
  #sent = 0;
  #crash: string | undefined;

  constructor() {
    this.#worker = new Worker(entryPath('writer'), { workerData: this.#written, execArgv: [], env: {} });
    this.#worker.on('message', (failures: Failures) => {
      this.#waiting.shift()?.resolve(failures);
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    this.#worker.on('error', (error: Error) => {
      this.#crash = error.message;
      for (const { count, resolve } of this.#waiting.splice(0)) resolve(Array(count).fill(this.#crash));
    });
    this.#worker.unref();
  }

  write(batches: Batch[]): Promise<Failures> {
    if (this.#crash) return Promise.resolve(batches.map(() => this.#crash));
    this.#sent++;
    this.#worker.ref();
    this.#worker.postMessage(batches);
    return new Promise(resolve => this.#waiting.push({ count: batches.length, resolve }));
  }

  /** Blocks until at most `backlog` calls of `write` are unfinished. */
  catchUp(backlog: number): void {
    for (let written; (written = Atomics.load(this.#written, 0)) < this.#sent - backlog;) {
      if (this.#crash || Atomics.wait(this.#written, 0, written, STALL_MS) === 'timed-out') return;
    }
  }
}
