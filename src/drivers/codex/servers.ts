import type { Launch } from '../../common/driver.ts';
import { comparableVariables, identityKey } from '../../options/identity.ts';
import { childEnv } from '../../process/index.ts';
import { AppServer, type Client } from './app-server.ts';
import { appServerArgv } from './command.ts';

/** A conversation's use of an app-server. */
export interface ServerHandle {
  readonly server: AppServer;
  release(busy: boolean): Promise<void>;
}

/** How to start a shared server, and what to clear away after it. */
export type SharedStart = () => { launch: Launch; clear?: () => void };

/** How long a shared server waits for another conversation. */
const IDLE_MS = 5000;
const sharedServers = new Map<string, SharedServer>();

export function ownServer(launch: Launch, client: Client): ServerHandle {
  const env = childEnv(launch.inheritedEnv, launch.env);
  const server = new AppServer(
    { launcher: client.host.launcher, argv: appServerArgv(launch, env), cwd: launch.cwd, env, shared: false },
    client,
  );
  return { server, release: busy => server.close(busy) };
}

/** Joins the server that other conversations with the options of `launch` use, or starts it. */
export function sharedServer(launch: Launch, client: Client, start: SharedStart = () => ({ launch })): ServerHandle {
  // Each box has a folder of its own.
  const key = sharingKey(launch) + client.host.launcher.tempDir;
  let shared = sharedServers.get(key);
  if (!shared?.server.isAlive) sharedServers.set(key, (shared = new SharedServer(key, start(), client)));
  return shared.join(client);
}

function sharingKey(launch: Launch): string {
  const { cwd, inWorkspace, inheritedEnv, env, script } = launch;
  const variables = comparableVariables(childEnv(inheritedEnv, env));
  return JSON.stringify([identityKey('process', launch), inWorkspace || cwd, variables, script === undefined]);
}

class SharedServer {
  readonly server: AppServer;
  readonly #key: string;
  readonly #clear: (() => void) | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(key: string, { launch, clear }: ReturnType<SharedStart>, client: Client) {
    const env = childEnv(launch.inheritedEnv, launch.env);
    const argv = [...appServerArgv(launch, env), '-c', 'thread_unload_delay_secs=0'];
    // A workspace is removed when its flow ends, which the server may outlive.
    const cwd = launch.inWorkspace ? client.host.launcher.tempDir : launch.cwd;
    this.server = new AppServer({ launcher: client.host.launcher, argv, cwd, env, shared: true }, client);
    this.#key = key;
    this.#clear = clear;
    if (clear) process.once('exit', clear);
  }

  join(client: Client): ServerHandle {
    this.#stopWaiting();
    this.server.clients.add(client);
    this.server.keepAlive(true);
    return { server: this.server, release: busy => this.#release(client, busy) };
  }

  async #release(client: Client, isStuck: boolean): Promise<void> {
    this.server.clients.delete(client);
    // A server that doesn't answer takes no new conversation, and ends with the last of those that it has.
    if (isStuck) this.#retire();
    if (this.server.clients.size > 0) return;
    if (!this.server.isAlive || sharedServers.get(this.#key) !== this) return this.#close(true);
    this.server.keepAlive(false);
    this.#idleTimer = setTimeout(this.#closeIdle, IDLE_MS).unref();
    process.once('beforeExit', this.#closeIdle);
  }

  readonly #closeIdle = (): void => void this.#close(false);

  async #close(busy: boolean): Promise<void> {
    this.#stopWaiting();
    this.#retire();
    await this.server.close(busy);
    if (!this.#clear) return;
    process.off('exit', this.#clear);
    this.#clear();
  }

  #retire(): void {
    if (sharedServers.get(this.#key) === this) sharedServers.delete(this.#key);
  }

  #stopWaiting(): void {
    clearTimeout(this.#idleTimer);
    process.off('beforeExit', this.#closeIdle);
  }
}
