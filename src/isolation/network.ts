// A network of a box's own. A small process holds it, opens ports in it and hands them out, so no relay runs inside.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import { type AddressInfo, connect, type Server, type Socket } from 'node:net';
import { proxyVariables } from '../process/env.ts';
import { isExecutable, placesOf } from '../process/search-path.ts';
import { ConfigError } from '../common/errors.ts';
import type { Launcher } from '../common/launcher.ts';
import type { Environment } from '../common/options.ts';
import { Queue } from '../common/waiting.ts';

// It ends when its channel to us closes, however we end.
const HOLDER = `
process.on('message', port => {
  const server = require('node:net').createServer().on('error', error => process.send(error.message));
  server.listen(port, '127.0.0.1', () => process.send(port, server, () => server.close()));
});
process.send(process.pid);`;

const PROXY_VARIABLE = /^(?:(?:https?|all|no)_proxy|npm_config_(?:https_|no)?proxy)$/i;

// Node's HTTP and TLS take longer to load than a box takes to start.
const loadProxy = () => import('./proxy.ts');

export class PrivateNetwork {
  /** The id of a process in the network. */
  pid = 0;
  readonly #holder: ChildProcess;
  readonly #ended: Promise<never>;
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #forwarded = new Map<number, Promise<unknown>>();
  readonly #queue = new Queue();

  /** `prefix` is the start of a command line that runs a program in a new network, or in a container's. */
  static async open(prefix: readonly string[]): Promise<PrivateNetwork> {
    const network = new PrivateNetwork(prefix);
    [network.pid] = (await network.#reply()) as [number];
    return network;
  }

  private constructor([command = '', ...args]: readonly string[]) {
    this.#holder = spawn(command, [...args, process.execPath, '-e', HOLDER], {
      env: {},
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let said = '';
    this.#holder.stderr!.on('data', (chunk: Buffer) => (said += chunk.toString()));
    const fail = (error: unknown): never => {
      throw new ConfigError(`isolation.network: a private network could not be made here. ${said || String(error)}`);
    };
    this.#ended = once(this.#holder, 'close').then(fail, fail);
    this.#ended.catch(() => {});
  }

  /** `launcher` for programs in this network. They reach this machine's `ports`, and the world through a proxy. */
  async connect(launcher: Launcher, env: Environment, ports: readonly number[]): Promise<Launcher> {
    await Promise.all(ports.map(port => this.#forward(port)));
    const proxy = (await loadProxy()).createProxy(env);
    const url = `http://127.0.0.1:${await this.#listen(0, socket => proxy.emit('connection', socket))}`;
    const ours = proxyVariables(url);
    return {
      ...launcher,
      reach: port => this.#forward(port),
      wrap(program) {
        // A proxy that a driver has set, as for a scripted model, stays.
        const kept = Object.entries(program.env).filter(
          ([name, value]) => !PROXY_VARIABLE.test(name) || value !== env[name],
        );
        return launcher.wrap({ ...program, env: { ...ours, NODE_USE_ENV_PROXY: '1', ...Object.fromEntries(kept) } });
      },
    };
  }

  async close(): Promise<void> {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
    if (this.#holder.connected) this.#holder.disconnect();
    if (this.#holder.exitCode === null && this.#holder.signalCode === null) await once(this.#holder, 'exit');
  }

  async #forward(port: number): Promise<unknown> {
    const { splice } = await loadProxy();
    const relay = (socket: Socket): void => splice(socket, connect({ port, host: 'localhost', allowHalfOpen: true }));
    if (!this.#forwarded.has(port)) this.#forwarded.set(port, this.#listen(port, relay));
    return this.#forwarded.get(port)!;
  }

  #listen(port: number, onSocket: (socket: Socket) => void): Promise<number> {
    return this.#queue.add(async () => {
      this.#holder.send(port);
      const [message, server] = (await this.#reply()) as [unknown, Server | undefined];
      if (!server)
        throw new ConfigError(`isolation.network: port ${port} can't lead out of the box. ${String(message)}`);
      this.#servers.push(server);
      server.on('connection', socket => {
        this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
        onSocket(socket);
      });
      return (server.address() as AddressInfo).port;
    });
  }

  #reply(): Promise<unknown[]> {
    return Promise.race([once(this.#holder, 'message').catch(() => this.#ended), this.#ended]);
  }
}

/** The start of a command line that runs a program in the network of the process `pid`. */
export function enterNetwork(pid: number, env: Environment): string[] {
  const nsenter = [...placesOf('nsenter', env), '/usr/bin/nsenter'].find(isExecutable);
  if (!nsenter) throw new ConfigError('isolation.network: a private network needs nsenter. Install util-linux.');
  const isOurs = readlinkSync(`/proc/${pid}/ns/user`) === readlinkSync('/proc/self/ns/user');
  return [nsenter, '-t', String(pid), '-n', ...(isOurs ? [] : ['-U', '--preserve-credentials'])];
}
