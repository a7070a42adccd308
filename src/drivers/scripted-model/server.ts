import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ConfigError } from '../../common/errors.ts';
import type { ScriptReply, ScriptRequest } from '../../common/script.ts';
import type { Awaitable } from '../../common/steps.ts';
import { chat } from './chat.ts';
import { awaitsAnswer, readConversation } from './conversation.ts';
import type { Dialect } from './dialect.ts';
import { gemini } from './gemini.ts';
import { messages } from './messages.ts';
import { responses } from './responses.ts';
import { askScript, type CheckedReply } from './script.ts';

/** What a script is asked when a server runs it. */
export interface ServedRequest extends ScriptRequest {
  /** `'responses'` is OpenAI's API, which Codex speaks, `'chat'` its older one, and `'messages'` is Anthropic's. */
  api: Dialect['api'];
  /** The system prompt and the context that the CLI added, such as AGENTS.md. */
  instructions: string;
  headers: Record<string, string | string[] | undefined>;
  /** The request as it arrived. */
  body: Record<string, unknown>;
}

export type ServedScript = (request: ServedRequest) => Awaitable<ScriptReply>;

export interface ModelServer {
  /** Such as `http://127.0.0.1:40123`. The APIs are under `/v1`. */
  readonly url: string;
  /** Also drops open requests. Safe to repeat. */
  close(): Promise<void>;
}

export interface ServerOptions {
  /** How errors name the script. */
  label?: string;
  /** The prompt of the running turn, so that one which looks like a CLI's own context is still found. */
  prompt?: () => string | undefined;
  /** The script threw or gave a bad reply. The client gets a 400 in any case. */
  onScriptError?: (error: ConfigError) => void;
}

const DIALECTS: [path: RegExp, Dialect][] = [
  [/^\/v1\/responses$/, responses],
  [/^\/v1\/messages$/, messages],
  [/^\/v1\/chat\/completions$/, chat],
  [/^\/v1beta\/models\/[^/]+:(?:streamG|g)enerateContent$/, gemini],
];

const ERROR_TYPES: Record<number, string> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

// For the replies that the script doesn't give, so that a step's tokens are exactly the script's.
const NO_TOKENS = { input: 0, output: 0 };

/** Serves the model APIs of OpenAI, Anthropic and Google on loopback, and answers from `script`. */
export async function startModelServer(script: ServedScript, options: ServerOptions = {}): Promise<ModelServer> {
  async function serve(request: IncomingMessage, response: ServerResponse, gone: AbortSignal): Promise<void> {
    const path = request.url?.split('?')[0] ?? '';
    if (path === '/v1/messages/count_tokens') return sendJson(response, 200, { input_tokens: 1 });
    const dialect = request.method === 'POST' ? DIALECTS.find(([pattern]) => pattern.test(path))?.[1] : undefined;
    if (!dialect) return sendError(response, 404, `The scripted model does not serve ${request.method} ${path}`);

    const body = (await json(request)) as Record<string, unknown>;
    const entries = dialect.entries(body as never);
    let reply: CheckedReply;
    if (isBackgroundRequest(request)) reply = { text: 'ok', usage: NO_TOKENS };
    else if (awaitsAnswer(entries)) reply = { usage: NO_TOKENS };
    else {
      const conversation = readConversation(entries, options.prompt?.());
      const asked = { ...conversation, api: dialect.api, headers: request.headers, body };
      reply = await askScript(script, asked, options.label ?? 'The script');
    }

    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: gone });
    if (reply.hang) return;
    if (reply.drop) return void response.destroy();
    for (const [name, value] of Object.entries(reply.headers ?? {})) response.setHeader(name, value);
    if (reply.model) response.setHeader('openai-model', reply.model);
    if (reply.status) return sendError(response, reply.status, reply.message ?? 'Scripted error');
    if (!body.stream && !path.includes(':stream')) return sendJson(response, 200, dialect.whole(reply, body as never));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of dialect.stream(reply, body as never)) {
      const hasRoom = response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
      if (!hasRoom) await once(response, 'drain', { signal: gone });
    }
    response.end(dialect.lastLine && `data: ${dialect.lastLine}\n\n`);
  }

  // An import of node:http would also load the whole of fetch.
  const server = process.getBuiltinModule('node:http').createServer((request, response) => {
    const gone = new AbortController();
    response.once('close', () => response.writableEnded || gone.abort());
    serve(request, response, gone.signal).catch((error: Error) => {
      if (gone.signal.aborted || response.headersSent) return void response.destroy();
      if (error instanceof ConfigError) options.onScriptError?.(error);
      // No client waits and retries after a 400.
      sendError(response, 400, error.message);
    });
  });
  // A client that reuses a connection just as the server drops it would see a failure that no script asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise(resolve => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** Claude Code labels the requests that belong to no turn, such as those for titles and summaries. */
function isBackgroundRequest({ headers }: IncomingMessage): boolean {
  const label = headers['x-claude-code-request-class'];
  return label === 'auxiliary' || label === 'compaction';
}

function sendJson(response: ServerResponse, status: number, value: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));
}

function sendError(response: ServerResponse, status: number, message: string): void {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  sendJson(response, status, { type: 'error', error: { type, message } });
}
