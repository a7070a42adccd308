import { setTimeout as sleep } from 'node:timers/promises';
import type * as Ai from 'ai';
import { untilAborted } from '../../common/waiting.ts';
import type { DriverHost, Launch, Reply, Session, ToolCall, ToolSpec, Turn } from '../../common/driver.ts';
import { ConfigError, ProviderError, StateError } from '../../common/errors.ts';
import type { Json } from '../../common/steps.ts';
import { isSameModel } from '../models.ts';
import { SCRIPTED_RETRIES } from '../scripted-model/script.ts';
import { providerError, unfinishedError, waitAfter } from './failures.ts';
import type { History } from './history.ts';
import type { Model } from './load.ts';

const BACKOFF_MS = [500, 1000, 2000, 4000];
const SCRIPTED_BACKOFF_MS = Array.from({ length: SCRIPTED_RETRIES }, () => 0);

interface Request {
  messages: Ai.ModelMessage[];
  tools: Ai.ToolSet | undefined;
  abortSignal: AbortSignal;
}

interface Exchange {
  text: string;
  calls: ToolCall[];
  messages: Ai.AssistantModelMessage[];
}

export class ModelSession implements Session {
  readonly pid = undefined;
  readonly #ai: typeof Ai;
  readonly #model: Model;
  readonly #history: History;
  readonly #host: DriverHost;
  readonly #backoffMs: number[];
  readonly #closed = new AbortController();
  #isInfoSent = false;

  constructor(ai: typeof Ai, model: Model, history: History, launch: Launch, host: DriverHost) {
    this.#ai = ai;
    this.#model = model;
    this.#history = history;
    this.#host = host;
    this.#backoffMs = launch.script === undefined ? BACKOFF_MS : SCRIPTED_BACKOFF_MS;
  }

  get sessionId(): string {
    return this.#history.id;
  }

  close(): Promise<void> {
    this.#closed.abort(new StateError("The model's session was closed."));
    return Promise.resolve();
  }

  async turn({ input, tools = [] }: Turn, signal: AbortSignal): Promise<Reply> {
    const abortSignal = AbortSignal.any([signal, this.#closed.signal]);
    abortSignal.throwIfAborted();
    if (!this.#isInfoSent) this.#host.emit({ type: 'agent', info: { model: this.#model.modelId } });
    this.#isInfoSent = true;

    if (typeof input === 'string') this.#history.abandonCalls();
    const prompt = typeof input === 'string' ? input : this.#history.addResults(input);
    const messages = [...this.#history.messages];
    if (prompt !== undefined) messages.push({ role: 'user', content: prompt });

    // A provider may ignore the signal.
    const exchange = await untilAborted(this.#ask({ messages, tools: this.#declare(tools), abortSignal }), abortSignal);
    const { text, calls } = exchange;
    if (calls[0] && tools.length === 0) {
      throw new ProviderError(`The model called the tool "${calls[0].name}", but in this step it has no tools.`);
    }
    if (new Set(calls.map(({ id }) => id)).size < calls.length) {
      throw new ProviderError('The model gave two tool calls the same id, so their results could not be told apart.');
    }
    this.#history.addReply(prompt, exchange.messages);
    for (const call of calls) this.#host.emit({ type: 'tool', ...call });
    return calls.length > 0 ? { text, calls } : { text };
  }

  /** With no `execute`, since the flow runs its tools itself. */
  #declare(tools: readonly ToolSpec[]): Ai.ToolSet | undefined {
    if (tools.length === 0) return undefined;
    const { tool, jsonSchema } = this.#ai;
    return Object.fromEntries(
      tools.map(({ name, description, input }) => [name, tool({ description, inputSchema: jsonSchema(input) })]),
    );
  }

  async #ask(request: Request): Promise<Exchange> {
    for (let retries = 0; ; retries++) {
      const progress = { hasBegun: false };
      try {
        return await this.#exchange(request, progress);
      } catch (error) {
        if (error instanceof ProviderError || error instanceof ConfigError) throw error;
        const failure = providerError(error);
        const backoffMs = this.#backoffMs[retries];
        const waitMs = backoffMs === undefined || progress.hasBegun ? undefined : waitAfter(error, backoffMs);
        if (waitMs === undefined || request.abortSignal.aborted) throw failure;
        this.#host.emit({ type: 'retry', message: failure.message.split('\n', 1)[0]! });
        await sleep(waitMs, undefined, { signal: request.abortSignal });
      }
    }
  }

  async #exchange(request: Request, progress: { hasBegun: boolean }): Promise<Exchange> {
    const result = this.#ai.streamText({
      ...request,
      model: this.#model,
      instructions: this.#history.persona,
      maxRetries: 0,
      // Errors arrive as parts of the stream. By default they would be printed too.
      onError() {},
    });

    let text = '';
    const calls: ToolCall[] = [];
    let finishReason: Ai.FinishReason = 'other';
    for await (const part of result.stream) {
      request.abortSignal.throwIfAborted();
      this.#host.touch();
      if (part.type === 'error') throw part.error;
      if (part.type === 'text-start' && isFinalAnswer(part)) text = '';
      if (part.type === 'text-delta') {
        text += part.text;
        this.#host.emit({ type: 'text', text: part.text });
      } else if (part.type === 'tool-call' && !part.providerExecuted) {
        calls.push({ id: part.toolCallId, name: part.toolName, input: (part.input ?? null) as Json });
      } else if (part.type === 'finish-step') {
        finishReason = part.finishReason;
        this.#reportUsage(part.usage);
        const { modelId: model } = part.response;
        if (!isSameModel(this.#model.modelId, model)) this.#host.emit({ type: 'fallback', model });
      }
      progress.hasBegun ||= text !== '' || calls.length > 0;
    }
    if (finishReason !== 'stop' && finishReason !== 'tool-calls') throw unfinishedError(finishReason);

    // `ai` adds a result of its own for an invalid call, but every result comes from the flow.
    const messages = (await result.responseMessages).filter(message => message.role === 'assistant');
    return { text, calls, messages };
  }

  #reportUsage({ inputTokens, inputTokenDetails, outputTokens }: Ai.LanguageModelUsage): void {
    if (inputTokens === undefined || outputTokens === undefined) return;
    const cachedInputTokens = inputTokenDetails.cacheReadTokens ?? 0;
    this.#host.emit({ type: 'usage', usage: { inputTokens, cachedInputTokens, outputTokens } });
  }
}

/** OpenAI's models may comment on their work first, in the same reply. */
function isFinalAnswer({ providerMetadata = {} }: { providerMetadata?: Ai.ProviderMetadata }): boolean {
  return Object.values(providerMetadata).some(metadata => metadata.phase === 'final_answer');
}
