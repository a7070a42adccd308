import { type BroadcastChannel, MessagePort } from 'node:worker_threads';
import type { ErrorData } from '../common/error-data.ts';
import type { Caller } from '../common/host.ts';

export type Port = MessagePort | BroadcastChannel;

export type CallbackName = Exclude<keyof Caller, 'signal'>;

/** Callbacks whose result nobody waits for. */
export const LISTENERS: readonly CallbackName[] = ['event', 'raw'];

export type Settlement = { value: unknown } | { error: ErrorData };

export type ClientMessage =
  | { type: 'call'; id: number; method: string; request: unknown; callbacks: CallbackName[]; aborted: boolean }
  /** A call that can't fail, and whose end nobody waits for. */
  | { type: 'notice'; method: string; request: unknown }
  | { type: 'abort'; id: number }
  | { type: 'reply'; question: number; settlement: Settlement };

export type ServerMessage =
  | { type: 'done'; id: number; settlement: Settlement }
  /** `question` is set when the server waits for the callback's result. */
  | { type: 'callback'; id: number; name: CallbackName; argument: unknown; question?: number }
  /** The server's thread is ending, and will answer nothing more. */
  | { type: 'gone'; error: ErrorData };

export function onMessage<T>(port: Port, listener: (message: T) => void): void {
  // The first `MessageEvent` of a thread loads Node's HTTP client, which takes 30 ms.
  if (port instanceof MessagePort) port.on('message', listener);
  else port.onmessage = event => listener((event as MessageEvent).data as T);
}
