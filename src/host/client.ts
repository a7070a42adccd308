import { type MessagePort, receiveMessageOnPort } from 'node:worker_threads';
import { type ErrorData, fromErrorData, toErrorData } from '../common/error-data.ts';
import { AgentTimeoutError } from '../common/errors.ts';
import type { Caller } from '../common/host.ts';
import type { Awaitable } from '../common/steps.ts';
import {
  type CallbackName,
  type ClientMessage,
  onMessage,
  type Port,
  type ServerMessage,
  type Settlement,
} from './messages.ts';

/** How long past a call's own timeout a blocked thread waits, in case the host has died. */
const LAST_RESORT_MS = 120_000;

type RequestOf<Method> = Method extends (request: infer Request, ...rest: never[]) => unknown ? Request : never;
type ResultOf<Method> = Method extends (...args: never[]) => Promise<infer Result> ? Result : never;

/** A way to call a host. A blocking link gives results, and any other gives promises. */
export type Link<Api> = <Name extends keyof Api & string>(
  method: Name,
  request: RequestOf<Api[Name]>,
  caller?: Caller,
) => Awaitable<ResultOf<Api[Name]>>;

interface Call {
  caller: Caller;
  settle(settlement: Settlement): void;
}

/** A number that two threads can both see, even while one is blocked. */
export function sharedInteger(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4));
}

/** Calls a `Server` on another thread, and runs the callbacks of those calls on this one. */
export class Client<Api> {
  readonly #port: Port;
  readonly #wakeSignal: Int32Array | undefined;
  readonly #calls = new Map<number, Call>();
  #lastId = 0;
  #gone: ErrorData | undefined;

  /** Only a client with a `wakeSignal` can block. */
  constructor(port: Port, wakeSignal?: Int32Array) {
    this.#port = port;
    this.#wakeSignal = wakeSignal;
    onMessage<ServerMessage>(port, message => this.#receive(message));
    port.unref();
  }

  readonly async = <Name extends keyof Api & string>(
    method: Name,
    request: RequestOf<Api[Name]>,
    caller: Caller = {},
  ): Promise<ResultOf<Api[Name]>> =>
    new Promise<Settlement>(settle => this.#begin(method, request, { caller, settle })).then(
      unwrap<ResultOf<Api[Name]>>,
    );

  /** Blocks the thread until the call ends. Its events still arrive as they happen. */
  readonly blocking = <Name extends keyof Api & string>(
    method: Name,
    request: RequestOf<Api[Name]>,
    caller: Caller = {},
  ): ResultOf<Api[Name]> => {
    const wakeSignal = this.#wakeSignal!;
    const timeoutMs = ((request as { timeoutMs?: number }).timeoutMs ?? 0) + LAST_RESORT_MS;
    let result: Settlement | undefined;
    this.#begin(method, request, { caller, settle: settlement => (result = settlement) });
    while (!result) {
      const seen = Atomics.load(wakeSignal, 0);
      const received = receiveMessageOnPort(this.#port as MessagePort);
      if (received) this.#receive(received.message as ServerMessage);
      else if (Atomics.wait(wakeSignal, 0, seen, timeoutMs) === 'timed-out') {
        throw new AgentTimeoutError('The thread that runs the agents stopped answering. Does a script loop for ever?');
      }
    }
    return unwrap(result);
  };

  /** Calls without waiting. The host still gets calls in order. */
  notify<Name extends keyof Api & string>(method: Name, request: RequestOf<Api[Name]>): void {
    this.#send({ type: 'notice', method, request });
  }

  #begin(method: string, request: unknown, call: Call): void {
    if (this.#gone) return call.settle({ error: this.#gone });
    const id = ++this.#lastId;
    const { signal, ...functions } = call.caller;
    const callbacks = (Object.keys(functions) as CallbackName[]).filter(name => functions[name]);
    const abort = (): void => this.#send({ type: 'abort', id });
    this.#send({ type: 'call', id, method, request, callbacks, aborted: signal?.aborted ?? false });
    signal?.addEventListener('abort', abort);
    this.#port.ref();
    this.#calls.set(id, {
      caller: call.caller,
      settle: settlement => {
        signal?.removeEventListener('abort', abort);
        this.#calls.delete(id);
        if (this.#calls.size === 0) this.#port.unref();
        call.settle(settlement);
      },
    });
  }

  #receive(message: ServerMessage): void {
    if (message.type === 'gone') {
      this.#gone = message.error;
      for (const call of this.#calls.values()) call.settle({ error: message.error });
    } else if (message.type === 'done') {
      this.#calls.get(message.id)?.settle(message.settlement);
    } else {
      this.#callBack(message);
    }
  }

  #callBack({ id, name, argument, question }: ServerMessage & { type: 'callback' }): void {
    const reply = (settlement: Settlement): void => {
      if (question !== undefined) this.#send({ type: 'reply', question, settlement });
    };
    const fail = (error: unknown): void => reply({ error: toErrorData(error) });
    try {
      const value: unknown = this.#calls.get(id)?.caller[name]?.(argument as never);
      if (value instanceof Promise) value.then((result: unknown) => reply({ value: result })).catch(fail);
      else reply({ value });
    } catch (error) {
      fail(error);
    }
  }

  #send(message: ClientMessage): void {
    this.#port.postMessage(message);
  }
}

function unwrap<T>(settlement: Settlement): T {
  if ('error' in settlement) throw fromErrorData(settlement.error);
  return settlement.value as T;
}
