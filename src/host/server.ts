import { fromErrorData, toErrorData } from '../common/error-data.ts';
import type { Caller } from '../common/host.ts';
import {
  type ClientMessage,
  LISTENERS,
  onMessage,
  type Port,
  type ServerMessage,
  type Settlement,
} from './messages.ts';

type Method = (request: unknown, caller: Caller) => Promise<unknown>;

/** Answers the calls of one `Client` from another thread. */
export class Server {
  readonly #port: Port;
  readonly #apis: readonly object[];
  readonly #wakeSignal: Int32Array | undefined;
  readonly #calls = new Map<number, AbortController>();
  readonly #questions = new Map<number, PromiseWithResolvers<unknown>>();
  #lastQuestion = 0;
  #cancelled = false;
  #closed = false;

  /** The first of `apis` that has a method serves it. `wakeSignal` wakes a client that is blocked. */
  constructor(port: Port, apis: readonly object[], wakeSignal?: Int32Array) {
    this.#port = port;
    this.#apis = apis;
    this.#wakeSignal = wakeSignal;
    onMessage<ClientMessage>(port, message => this.#receive(message));
  }

  /** Fires the signal of every call, now and from now on. */
  cancel(): void {
    this.#cancelled = true;
    for (const call of this.#calls.values()) call.abort();
  }

  /** Hangs up. With `error`, the client's calls fail with it. */
  close(error?: unknown): void {
    if (error !== undefined) this.#send({ type: 'gone', error: toErrorData(error) });
    this.#closed = true;
    this.cancel();
    this.#port.close();
  }

  #receive(message: ClientMessage): void {
    if (message.type === 'call') {
      void this.#call(message);
    } else if (message.type === 'notice') {
      void this.#invoke(message.method, message.request, {});
    } else if (message.type === 'abort') {
      this.#calls.get(message.id)?.abort();
    } else {
      const { question, settlement } = message;
      if ('error' in settlement) this.#questions.get(question)?.reject(fromErrorData(settlement.error));
      else this.#questions.get(question)?.resolve(settlement.value);
      this.#questions.delete(question);
    }
  }

  async #call({ id, method, request, callbacks, aborted }: ClientMessage & { type: 'call' }): Promise<void> {
    const controller = new AbortController();
    if (aborted || this.#cancelled) controller.abort();
    this.#calls.set(id, controller);
    const caller: Record<string, unknown> = { signal: controller.signal };
    for (const name of callbacks) {
      caller[name] = (argument: unknown): Promise<unknown> | void => {
        if (LISTENERS.includes(name)) return this.#send({ type: 'callback', id, name, argument });
        const reply = Promise.withResolvers();
        this.#questions.set(++this.#lastQuestion, reply);
        this.#send({ type: 'callback', id, name, argument, question: this.#lastQuestion });
        return reply.promise;
      };
    }
    const settle = (settlement: Settlement): void => this.#send({ type: 'done', id, settlement });
    try {
      settle({ value: await this.#invoke(method, request, caller) });
    } catch (error) {
      settle({ error: toErrorData(error) });
    }
    this.#calls.delete(id);
  }

  #invoke(method: string, request: unknown, caller: Caller): Promise<unknown> {
    const api = this.#apis.find(candidate => method in candidate) as Record<string, Method>;
    return api[method]!(request, caller);
  }

  #send(message: ServerMessage): void {
    if (this.#closed) return;
    this.#port.postMessage(message);
    if (!this.#wakeSignal) return;
    Atomics.add(this.#wakeSignal, 0, 1);
    Atomics.notify(this.#wakeSignal, 0);
  }
}
