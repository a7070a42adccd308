import { availableParallelism } from 'node:os';
import type { Tinypool } from 'tinypool';
import { entryPath } from '../common/entries.ts';
import { ConfigError, ReplayError, WorkspaceError } from '../common/errors.ts';
import { type Snapshot, countOf } from './listing.ts';
import type { Outcome, Tasks } from './workspace.entry.ts';

/** The threads mostly wait for the disk, and a small task must not queue behind a large copy. */
const MAX_THREADS = Math.min(8, Math.max(4, availableParallelism()));
export const MIN_FILES_PER_THREAD = 1500;

/** Threads for file work. They start on first need, and keep no process alive while idle. */
export class Pool {
  #threads?: Promise<Tinypool>;
  readonly #running = new Set<Promise<unknown>>();

  async run<Name extends keyof Tasks>(name: Name, ...args: Parameters<Tasks[Name]>): Promise<ReturnType<Tasks[Name]>> {
    this.#threads ??= startThreads();
    const task: Promise<Outcome> = this.#threads.then(threads => threads.run({ name, args }));
    this.#running.add(task);
    const outcome = await task.finally(() => this.#running.delete(task));
    if ('value' in outcome) return outcome.value as ReturnType<Tasks[Name]>;
    if (outcome.error === 'ConfigError') throw new ConfigError(outcome.message);
    if (outcome.error === 'ReplayError') throw new ReplayError(outcome.message);
    if (outcome.error === 'WorkspaceError') throw new WorkspaceError(outcome.message);
    throw new WorkspaceError(`The workspace's files could not be read or written: ${outcome.message}`);
  }

  /** Shares the look at a large folder's inodes among the cores. `undefined` where one task had better do it all. */
  async findSuspects(root: string, snapshot: Snapshot): Promise<string[] | undefined> {
    const shares = await this.inShares(countOf(snapshot), (part, parts) =>
      this.run('findSuspects', root, snapshot, part, parts),
    );
    return shares.length > 0 ? shares.flat() : undefined;
  }

  /** Runs the shares of a job on `files` files side by side. It runs none where the job is too small to share. */
  async inShares<T>(files: number, run: (part: number, parts: number) => Promise<T>): Promise<T[]> {
    const parts = Math.min(availableParallelism(), MAX_THREADS, Math.floor(files / MIN_FILES_PER_THREAD));
    const shares = Array.from({ length: parts < 2 ? 0 : parts }, (_, part) => run(part, parts));
    // After a failure the caller removes the folder, so none may still be writing to it.
    await Promise.allSettled(shares);
    return Promise.all(shares);
  }

  /** Lets running tasks end first. A later task starts new threads. */
  async close(): Promise<void> {
    const threads = this.#threads;
    this.#threads = undefined;
    await Promise.allSettled(this.#running);
    await (await threads)?.destroy();
  }
}

async function startThreads(): Promise<Tinypool> {
  // Its loader, which every program would inherit, lies in the project and knows only the project's packages.
  if (process.versions.pnp) {
    throw new ConfigError(
      'Workspaces do not work under Yarn Plug\'n\'Play. Run "yarn config set nodeLinker node-modules", then "yarn install".',
    );
  }
  const { Tinypool } = await import('tinypool');
  return new Tinypool({
    filename: entryPath('workspace'),
    minThreads: 1,
    maxThreads: MAX_THREADS,
    idleTimeout: 60_000,
    terminateTimeout: 10_000,
    // The user's loaders and flags would only slow these threads down.
    execArgv: [],
    env: {},
  });
}
