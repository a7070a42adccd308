import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverHost } from '../../common/driver.ts';
import { AgentProcessError, type AgentTaskFlowError, ProtocolError } from '../../common/errors.ts';
import type { DriverEvent } from '../../common/events.ts';
import type { Environment } from '../../common/options.ts';
import type { Launcher } from '../../common/launcher.ts';
import { AgentProcess } from '../../process/index.ts';
import { isOwnHook } from './hooks.ts';
import type { RequestId, RpcMessage } from './protocol.ts';

export interface ServerOptions {
  launcher: Launcher;
  argv: readonly string[];
  cwd: string;
  env: Environment;
  /** It may serve several conversations, so each message must be routed to its own. */
  shared: boolean;
}

/** One conversation's end of an app-server. */
export interface Client {
  readonly host: Pick<DriverHost, 'launcher' | 'emit' | 'touch'>;
  readonly threadId: string | undefined;
  /** Whether a message about a thread is about this conversation's, or one of its sub-agents'. */
  owns(message: RpcMessage): boolean;
  /** A notification, or a request that the client must reply to. */
  receive(message: RpcMessage): void;
  ended(error: AgentTaskFlowError): void;
}

/** Codex answered a request with an error. */
export class RequestRefused extends ProtocolError {
  readonly reason: string;
  readonly isUnknownMethod: boolean;

  constructor(method: string, { code, message }: NonNullable<RpcMessage['error']>) {
    super(`Codex refused ${method}: ${message}`);
    this.reason = message;
    this.isUnknownMethod = code === METHOD_NOT_FOUND;
  }
}

interface ServerInfo {
  codexHome?: string;
  /** It starts with `agenttaskflow/` and Codex's version. */
  userAgent?: string;
}

interface Pending extends PromiseWithResolvers<unknown> {
  method: string;
  client: Client | undefined;
}

const INITIALIZE = {
  clientInfo: { name: 'agenttaskflow', version: '1' },
  capabilities: {
    experimentalApi: true,
    optOutNotificationMethods: [
      'account/rateLimits/updated',
      'remoteControl/status/changed',
      'thread/readState/changed',
      'thread/status/changed',
      'turn/diff/updated',
    ],
  },
};

// Their results hold the user's tokens and e-mail address, or base64, in which no secret can be masked.
const PRIVATE_RESULTS = new Set(['config/read', 'account/read', 'fs/readFile']);
const HOME_IN_USE = /sqlite|database is locked|state (?:db|runtime)/i;
const MAX_STARTS = 5;
const METHOD_NOT_FOUND = -32601;

/** A `codex app-server` process, and JSON-RPC with it. */
export class AppServer {
  readonly clients = new Set<Client>();
  /** Resolves after the handshake. */
  readonly ready: Promise<ServerInfo>;
  readonly #options: ServerOptions;
  readonly #pending = new Map<RequestId, Pending>();
  #process!: AgentProcess<RpcMessage>;
  #nextId = 1;
  #started = false;
  #closed = false;
  #error: AgentTaskFlowError | undefined;

  constructor(options: ServerOptions, client: Client) {
    this.#options = options;
    this.clients.add(client);
    this.ready = this.#start();
    this.ready.catch((error: AgentTaskFlowError) => this.#end(error));
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get isAlive(): boolean {
    return !this.#error && !this.#closed;
  }

  request<Result>(client: Client | undefined, method: string, params: object): Promise<Result> {
    if (this.#process.error) return Promise.reject(this.#process.error);
    const id = this.#nextId++;
    const pending = { ...Promise.withResolvers(), method, client };
    this.#pending.set(id, pending);
    this.#send(client, { id, method, params });
    return pending.promise as Promise<Result>;
  }

  reply(client: Client, id: RequestId, result: object): void {
    this.#send(client, { id, result });
  }

  refuse(client: Client | undefined, id: RequestId): void {
    this.#send(client, { id, error: { code: METHOD_NOT_FOUND, message: 'This client does not serve that request.' } });
  }

  keepAlive(on: boolean): void {
    this.#process.keepAlive(on);
  }

  close(busy = false): Promise<void> {
    this.#closed = true;
    return this.#process.close({ busy: busy || !this.#started });
  }

  async #start(): Promise<ServerInfo> {
    for (let starts = 1; ; starts++) {
      this.#spawn();
      try {
        const info = await this.request<ServerInfo>(undefined, 'initialize', INITIALIZE);
        this.#started = true;
        this.#send(undefined, { method: 'initialized' });
        return info;
      } catch (error) {
        // Simultaneous starts on one home can lose its database's lock. No prompt has been sent yet.
        const collided = error instanceof AgentProcessError && HOME_IN_USE.test(error.stderr ?? '');
        if (!collided || starts === MAX_STARTS) throw error;
        await sleep(starts * (100 + Math.random() * 200));
        if (this.#closed) throw error;
      }
    }
  }

  #spawn(): void {
    const { launcher, argv, cwd, env, shared } = this.#options;
    this.#process = new AgentProcess<RpcMessage>({
      argv,
      cwd,
      env,
      host: {
        launcher,
        // JSON messages are logged as they are routed.
        emit: event => {
          if (typeof event.message === 'string') this.#emit(undefined, event);
        },
        touch: () => {
          if (!shared) for (const client of this.clients) client.host.touch();
        },
      },
      onMessage: (message, logged) =>
        message.method === undefined ? this.#settle(message) : this.#route(message, logged),
      onEnd: error => {
        for (const pending of this.#pending.values()) pending.reject(error);
        this.#pending.clear();
        if (this.#started) this.#end(error);
      },
    });
  }

  #end(error: AgentTaskFlowError): void {
    this.#error ??= error;
    for (const client of this.clients) client.ended(this.#error);
  }

  #send(client: Client | undefined, message: object): void {
    this.#emit(client, { type: 'raw', direction: 'sent', message });
    this.#process.send(message);
  }

  #emit(client: Client | undefined, event: DriverEvent): void {
    for (const { host } of client ? [client] : this.clients) host.emit(event);
  }

  #settle(message: RpcMessage): void {
    const pending = message.id === undefined ? undefined : this.#pending.get(message.id);
    const isPrivate = pending && PRIVATE_RESULTS.has(pending.method) && !message.error;
    const logged = isPrivate ? { id: message.id, result: '(left out)' } : message;
    this.#emit(pending?.client, { type: 'raw', direction: 'received', message: logged });
    if (!pending) return;
    this.#pending.delete(message.id!);
    pending.client?.host.touch();
    if (message.error) pending.reject(new RequestRefused(pending.method, message.error));
    else pending.resolve(message.result ?? {});
  }

  #route(message: RpcMessage, logged: unknown): void {
    const clients = [...this.clients];
    const client = this.#options.shared ? clients.find(each => each.owns(message)) : clients[0];
    if (!client) {
      if (message.id !== undefined) this.refuse(undefined, message.id);
      // It may be about a thread whose start has not been answered yet.
      else for (const each of clients) if (each.threadId === undefined) each.receive(message);
      return;
    }
    client.host.touch();
    if (isWorthLogging(message)) client.host.emit({ type: 'raw', direction: 'received', message: logged });
    client.receive(message);
  }
}

/** A secret can't be masked in a delta or in our hook's base64. The model's raw items repeat all but the tool calls. */
function isWorthLogging({ method = '', params }: RpcMessage): boolean {
  if (method === 'rawResponseItem/completed') return params?.item?.type.includes('_call') ?? false;
  if (params?.run) return !isOwnHook(params.run);
  return !/delta$|^rawResponse\//i.test(method);
}
