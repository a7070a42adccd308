// A model object can't cross threads. So its driver runs on the flow's thread, and the host calls it there.
import { randomUUID } from 'node:crypto';
import { BroadcastChannel } from 'node:worker_threads';
import type { Capabilities, Driver, DriverHost, Launch, Reply, Session, Turn } from '../common/driver.ts';
import { ConfigError } from '../common/errors.ts';
import type { DriverEvent, StepEvent } from '../common/events.ts';
import type { Caller } from '../common/host.ts';
import type { LanguageModel, Provider } from '../common/options.ts';
import { loadDriver } from '../drivers/index.ts';
import { directLauncher } from '../process/direct.ts';
import { Client } from './client.ts';
import { Server } from './server.ts';

interface DriverApi {
  turn(request: { launch: Launch; turn: Turn }, caller: Caller): Promise<{ reply: Reply; sessionId?: string }>;
}

/** On the flow's thread: offers one session with `model`, until the returned `close` is called. */
export function offerDriver(provider: Provider, model: LanguageModel): { channel: string; close: () => void } {
  const channel = `agenttaskflow:driver:${randomUUID()}`;
  let session: Session | undefined;
  let current: Caller = {};
  const host: DriverHost = {
    launcher: directLauncher,
    emit: event => current.event?.(event as StepEvent),
    touch() {},
    approve: async () => 'deny',
    answer: async () => undefined,
    refused() {},
    privateCopy: () => Promise.reject(new ConfigError('A model has no folder to copy.')),
    load: async () => undefined,
  };
  const api: DriverApi = {
    async turn({ launch, turn }, caller) {
      current = caller;
      session ??= await (await loadDriver(provider)).open({ ...launch, model }, host);
      return { reply: await session.turn(turn, caller.signal!), sessionId: session.sessionId };
    },
  };
  const server = new Server(new BroadcastChannel(channel).unref(), [api]);
  return {
    channel,
    close() {
      server.close();
      void session?.close();
    },
  };
}

/** On the host's thread: the driver that was offered on `channel`. */
export function remoteDriver(channel: string, capabilities: Capabilities): Driver {
  return {
    capabilities,
    async open(launch, host) {
      const port = new BroadcastChannel(channel);
      const client = new Client<DriverApi>(port);
      const event = (received: StepEvent): void => host.emit(received as DriverEvent);
      const session = {
        pid: undefined,
        sessionId: launch.sessionId,
        async turn(turn: Turn, signal: AbortSignal): Promise<Reply> {
          const { reply, sessionId } = await client.async('turn', { launch, turn }, { event, signal }).catch(error => {
            throw signal.aborted ? signal.reason : error;
          });
          session.sessionId = sessionId;
          return reply;
        },
        close: async (): Promise<void> => port.close(),
      };
      return session;
    },
  };
}
