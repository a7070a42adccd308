import {
  type AnyMessage,
  type ClientApp,
  type ClientContext,
  type SessionNotification,
} from '@agentclientprotocol/sdk';
import type { DriverHost, Launch } from '../../common/driver.ts';
import { AgentProcess, childEnv } from '../../process/index.ts';
import { carriesOutput } from './extensions.ts';
import { askingVariables } from './habits.ts';

interface Message {
  jsonrpc?: string;
  id?: string | number | null;
  method?: string;
  params?: unknown;
}

interface Listener {
  onUpdate(notification: SessionNotification): void;
  /** The response to `session/prompt` has arrived, so what follows belongs to no turn. */
  onPromptEnd(): void;
}

export interface Connection {
  process: AgentProcess<Message>;
  /** Its requests reject with the process's own error when that ends. */
  agent: ClientContext;
}

/**
 * Starts the agent, and lets the SDK make and answer requests. Updates go to `listener` directly: the SDK would
 * queue a flood of them without limit, and print an error for each kind that is newer than itself.
 */
export function connect(app: ClientApp, launch: Launch, host: DriverHost, listener: Listener): Connection {
  const pending = new Map<Message['id'], string>();
  let incoming!: ReadableStreamDefaultController<AnyMessage>;
  let hasEnded = false;
  // An error would discard what is still queued, such as the answer of an agent that exits right after it.
  const failWhenRead = (): void => {
    if (hasEnded && incoming.desiredSize === 1) incoming.error(process.error);
  };
  const readable = new ReadableStream<AnyMessage>({ start: queue => void (incoming = queue), pull: failWhenRead });

  const process = new AgentProcess<Message>({
    argv: [...launch.command!, ...launch.extraArgs],
    cwd: launch.cwd,
    env: childEnv({ ...askingVariables(launch), ...launch.inheritedEnv }, launch.env),
    host,
    isUnlogged: isFragment,
    onMessage(message) {
      const { jsonrpc, id, method, params } = message;
      if (jsonrpc !== '2.0') return;
      if (method === 'session/update') return listener.onUpdate(params as SessionNotification);
      if (method === undefined) {
        if (pending.get(id) === 'session/prompt') listener.onPromptEnd();
        if (!pending.delete(id)) return;
      }
      if (id !== undefined) incoming.enqueue(message as AnyMessage);
    },
    onEnd() {
      hasEnded = true;
      failWhenRead();
    },
  });

  const writable = new WritableStream<AnyMessage>({
    write(message) {
      if ('method' in message && 'id' in message) pending.set(message.id, message.method);
      process.send(message);
    },
  });
  return { process, agent: app.connect({ readable, writable }).agent };
}

function isFragment({ method, params }: Message): boolean {
  const update = method === 'session/update' ? (params as Partial<SessionNotification> | null)?.update : undefined;
  if (!update) return false;
  if (update.sessionUpdate === 'tool_call_update' && update.status !== 'completed' && update.status !== 'failed')
    return true;
  return String(update.sessionUpdate).endsWith('_chunk') || carriesOutput(update);
}
