import { availableParallelism } from 'node:os';
import { MessageChannel, type MessagePort, type Worker } from 'node:worker_threads';
import type { PoolOptions, TestProject, WorkerRequest } from 'vitest/node';
import { sharedInteger } from '../../src/host/client.ts';
import type { SuiteSetup, ThreadData } from '../protocol.ts';
import { watchIdleCores } from './idle-cores.ts';
import { startThread } from './start-thread.ts';

const LOOK_EVERY_MS = 30;
/** A core, or a machine, counts as idle from this share of the time. */
const MOSTLY = 0.7;
/** An agent that answers sooner is instant, and gains nothing from more threads. */
const INSTANT_MS = 15;
/** A turn that lasts this long is waiting for a model, so more threads help however busy the machine is. */
const LONG_TURN_MS = 600;
/** When no file has begun or ended for this long, flows are waiting for something else, such as `setup`. */
const STALL_MS = 1000;
/** How long a worker waits for a thread while agents take quick turns on a busy machine. */
const WAIT_FOR_AGENTS_MS = 3000;
/** Vitest gives up on a worker that takes 90 s to start. */
const LONGEST_WAIT_MS = 10_000;

export interface ThreadUser {
  readonly options: PoolOptions;
  /** The latest of each that Vitest sent, from which trials are started. */
  readonly requests: { start?: WorkerRequest & { type: 'start' }; run?: WorkerRequest & { type: 'run' } };
  stopped(): Promise<void>;
  died(event: 'error' | 'exit', detail: unknown): void;
}

export interface Thread {
  worker: Worker;
  vite: TestProject['vite'];
  user?: ThreadUser;
}

export interface ThreadHooks {
  suite: SuiteSetup;
  cancelled: Int32Array;
  /** How many threads start without a sign that flows wait. */
  initialCount: number;
  /** How long the oldest running turn has lasted, or 0. */
  longestTurnMs(): number;
  /** Serves a new thread's calls, and gives what to do when the thread has ended. */
  connect(thread: Thread, port: MessagePort, wakeSignal: Int32Array): () => void;
}

interface Waiter {
  options: PoolOptions;
  since: number;
  resolve(thread: Thread): void;
}

/**
 * Starts threads only when they would help. A flow that waits for a model blocks its thread, so each agent at work
 * needs one. But a thread costs more than dozens of quick flows, so more start only while flows wait: at once
 * where cores are idle, and otherwise when it is clear that they wait for more than the CPU.
 */
export class Threads {
  readonly #hooks: ThreadHooks;
  readonly #all = new Set<Thread>();
  readonly #idle: Thread[] = [];
  readonly #waiting: Waiter[] = [];
  /** The threads that only wait for trials, each with how many flows it waits for. */
  readonly #parked = new Map<ThreadUser, number>();
  #limit: number;
  #progressedAt = 0;
  #growthTimer: NodeJS.Timeout | undefined;

  constructor(hooks: ThreadHooks) {
    this.#hooks = hooks;
    this.#limit = hooks.initialCount;
  }

  /** Trials go first, since starting another file may only add more trials to the queue. */
  acquire(options: PoolOptions, isTrial: boolean): Promise<Thread> {
    return new Promise(resolve => {
      this.#waiting[isTrial ? 'unshift' : 'push']({ options, since: Date.now(), resolve });
      this.#dispatch();
    });
  }

  release(thread: Thread): void {
    if (this.#all.has(thread)) this.#idle.push(thread);
    this.progressed();
    this.#dispatch();
  }

  async discard(thread: Thread): Promise<void> {
    await thread.worker.terminate();
  }

  /** A file was begun or finished. */
  progressed(): void {
    this.#progressedAt = Date.now();
  }

  /** Runs `work`, during which the thread of `user` doesn't count towards the limit. */
  async parked<T>(user: ThreadUser, work: () => Promise<T>): Promise<T> {
    this.#parked.set(user, (this.#parked.get(user) ?? 0) + 1);
    // By then the first trials are in the queue.
    setImmediate(() => this.#dispatch());
    return work().finally(() => {
      const flows = this.#parked.get(user)! - 1;
      if (flows > 0) this.#parked.set(user, flows);
      else this.#parked.delete(user);
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#growthTimer);
    await Promise.all([...this.#all].map(async thread => thread.user?.stopped()));
    await Promise.all([...this.#all].map(thread => this.discard(thread)));
  }

  #dispatch(): void {
    while (this.#waiting.length > 0 && (this.#idle.length > 0 || this.#all.size - this.#parked.size < this.#limit)) {
      const waiter = this.#waiting.shift()!;
      waiter.resolve(this.#reuse(waiter.options) ?? this.#start(waiter.options));
    }
    if (this.#waiting.length > 0) {
      this.#growthTimer ??= this.#growWhileWaiting();
    } else {
      clearInterval(this.#growthTimer);
      this.#growthTimer = undefined;
    }
  }

  #reuse({ project }: PoolOptions): Thread | undefined {
    const thread = this.#idle.pop();
    if (!thread || thread.vite === project.vite || !project.vitest.config.watch) return thread;
    // On Vitest 4 each cell has its own server, which watches only the modules that a thread has asked it for.
    void this.discard(thread);
    return undefined;
  }

  #growWhileWaiting(): NodeJS.Timeout {
    const idleCores = watchIdleCores();
    return setInterval(() => {
      const { idle, all } = idleCores();
      const waitedMs = Date.now() - Math.min(...this.#waiting.map(({ since }) => since));
      const stillMs = Math.min(waitedMs, Date.now() - this.#progressedAt);
      const turnMs = this.#hooks.longestTurnMs();
      if (stillMs > STALL_MS || waitedMs > LONGEST_WAIT_MS) {
        this.#limit = Infinity;
      } else if (turnMs > INSTANT_MS) {
        const wantsAll =
          idle > all * MOSTLY || turnMs > LONG_TURN_MS || (turnMs > 4 * INSTANT_MS && waitedMs > WAIT_FOR_AGENTS_MS);
        const oneForEachCore = Math.max(availableParallelism(), 2);
        this.#limit = wantsAll ? Infinity : Math.max(this.#limit + Math.floor(idle / MOSTLY), oneForEachCore);
      }
      this.#dispatch();
    }, LOOK_EVERY_MS);
  }

  #start(options: PoolOptions): Thread {
    const { project, env } = options;
    const { port1, port2 } = new MessageChannel();
    const { suite, cancelled } = this.#hooks;
    const data: ThreadData = { suite, cancelled, env, port: port2, wakeSignal: sharedInteger() };
    const thread: Thread = { worker: startThread(options), vite: project.vite };
    thread.worker.postMessage(data, [port2]);
    const { outputStream, errorStream } = project.vitest.logger;
    const disconnect = this.#hooks.connect(thread, port1, data.wakeSignal);
    thread.worker.stdout.on('data', (chunk: Buffer) => outputStream.write(chunk));
    thread.worker.stderr.on('data', (chunk: Buffer) => errorStream.write(chunk));
    thread.worker.on('error', error => thread.user?.died('error', error));
    thread.worker.on('exit', code => {
      this.#all.delete(thread);
      if (this.#idle.includes(thread)) this.#idle.splice(this.#idle.indexOf(thread), 1);
      disconnect();
      thread.user?.died('exit', code);
      this.#dispatch();
    });
    this.#all.add(thread);
    return thread;
  }
}
