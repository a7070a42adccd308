import { EventEmitter } from 'node:events';
import { MessageChannel } from 'node:worker_threads';
import type { PoolOptions, PoolWorker, TestProject, WorkerRequest } from 'vitest/node';
import type { Assignment } from '../protocol.ts';
import type { Thread, Threads, ThreadUser } from './threads.ts';

export const POOL_NAME = 'agenttaskflow';

/** What Vitest takes for a worker: the use of one of our threads, over a channel of its own. */
export class FlowWorker implements PoolWorker, ThreadUser {
  readonly name = POOL_NAME;
  readonly options: PoolOptions;
  readonly requests: ThreadUser['requests'] = {};
  readonly #threads: Threads;
  readonly #trial: Omit<Assignment, 'port'>;
  // Made at once, because `--bail` sends before `start()` has resolved.
  readonly #channel = new MessageChannel();
  readonly #events = new EventEmitter();
  #thread: Thread | undefined;
  /** Set once the worker is asked to stop, which a forced stop skips. */
  #stopping: PromiseWithResolvers<void> | undefined;

  constructor(threads: Threads, options: PoolOptions, trial: Omit<Assignment, 'port'> = {}) {
    this.#threads = threads;
    this.options = options;
    this.#trial = trial;
    this.#channel.port1.on('message', message => this.#events.emit('message', message));
  }

  get project(): TestProject {
    return this.options.project;
  }

  /** Vitest ends a run without waiting for its workers to stop, but it does wait for them before it exits. */
  async stopped(): Promise<void> {
    await this.#stopping?.promise;
  }

  async start(): Promise<void> {
    this.#thread = await this.#threads.acquire(this.options, this.#trial.trial !== undefined);
    this.#thread.user = this;
    const message: Assignment = { port: this.#channel.port2, ...this.#trial };
    this.#thread.worker.postMessage(message, [message.port]);
  }

  async stop(): Promise<void> {
    const thread = this.#thread;
    this.#thread = undefined;
    this.#channel.port1.close();
    if (!thread) return;
    thread.user = undefined;
    this.#stopping?.resolve();
    // On stopping, Vitest has shut down the thread's OpenTelemetry SDK, which can't be started again.
    const isTraced = [this.project, this.project.vitest].some(
      ({ config }) => config.experimental.openTelemetry?.enabled,
    );
    if (this.#stopping && !this.project.config.isolate && !isTraced) this.#threads.release(thread);
    else await this.#threads.discard(thread);
  }

  send(message: WorkerRequest): void {
    if (message.type === 'start') this.requests.start = message;
    else if (message.type === 'run') this.requests.run = message;
    else if (message.type === 'stop') this.#stopping = Promise.withResolvers();
    if (message.type === 'run' || message.type === 'collect') this.#threads.progressed();
    this.#channel.port1.postMessage(message);
  }

  on(event: string, listener: (argument: never) => void): void {
    this.#events.on(event, listener as () => void);
  }

  off(event: string, listener: (argument: never) => void): void {
    this.#events.off(event, listener as () => void);
  }

  deserialize(data: unknown): unknown {
    return data;
  }

  died(event: 'error' | 'exit', detail: unknown): void {
    if (this.#events.listenerCount(event) > 0) this.#events.emit(event, detail);
  }
}
