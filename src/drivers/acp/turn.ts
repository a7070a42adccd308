import type { ContentChunk, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { DriverHost } from '../../common/driver.ts';
import type { ApprovalRequest } from '../../common/steps.ts';
import { retryOf, signalsFailure, usageOf } from './extensions.ts';
import type { Habits } from './habits.ts';
import { ToolCall } from './tool-calls.ts';

/** What the agent says and does between a prompt and its response. */
export class RunningTurn {
  /** The last message so far. */
  text = '';
  /** Tokens came with the pieces of the answer, so the response has nothing to add. */
  hasUsage = false;
  readonly signal: AbortSignal;
  readonly #host: DriverHost;
  readonly cwd: string;
  readonly #calls = new Map<string, ToolCall>();
  readonly habits: Habits;
  #messageId: string | undefined;
  #hasFailed = false;
  #lastChunk = '';

  constructor(host: DriverHost, { cwd, habits }: { cwd: string; habits: Habits }, signal: AbortSignal) {
    this.#host = host;
    this.cwd = cwd;
    this.habits = habits;
    this.signal = signal;
  }

  onUpdate(update: SessionUpdate): void {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return this.#onChunk(update);
      case 'tool_call':
        return this.callOf(update).update(update);
      case 'tool_call_update':
        // An unknown one is left from an earlier turn, unless it says what it is.
        if (this.#calls.has(update.toolCallId) || update.kind) this.callOf(update).update(update);
        return;
      case 'session_info_update': {
        this.#hasFailed ||= signalsFailure(update);
        const message = retryOf(update);
        if (message !== undefined) this.#host.emit({ type: 'retry', message });
      }
    }
  }

  callOf(update: ToolCallUpdate): ToolCall {
    const { toolCallId } = update;
    let call = this.#calls.get(toolCallId);
    if (!call) {
      this.#calls.set(
        toolCallId,
        (call = new ToolCall(this.#host, this.cwd, { toolCallId, name: this.habits.toolName?.(update) })),
      );
      this.text = this.#lastChunk = '';
    }
    return call;
  }

  /** An error that the agent sent as its answer, in a turn that it ended as usual. */
  get failure(): string | undefined {
    if (this.#hasFailed) return this.text;
    return this.habits.noticesInAnswer && this.#lastChunk.startsWith('Error: ') ? this.#lastChunk : undefined;
  }

  get hasCalls(): boolean {
    return this.#calls.size > 0;
  }

  /** Whether one of the agent's own tools edits this file, and may. */
  edits(path: string): boolean {
    return [...this.#calls.values()].some(call => call.decision !== 'deny' && call.action.paths?.includes(path));
  }

  get wasDenied(): boolean {
    return [...this.#calls.values()].some(call => call.decision === 'deny');
  }

  /** The edits that went through without approval. */
  get unapprovedEdits(): ApprovalRequest[] {
    const done = [...this.#calls.values()].filter(call => call.isCompleted && call.decision !== 'allow');
    return done.map(call => call.action).filter(({ kind }) => kind === 'edit');
  }

  end(): void {
    for (const call of this.#calls.values()) call.end();
    const reason = this.habits.hidesCommands;
    if (reason) this.#host.emit({ type: 'gap', of: 'commands', reason });
  }

  #onChunk(chunk: ContentChunk): void {
    const { content, messageId } = chunk;
    const usage = usageOf(chunk);
    if (usage) this.#host.emit({ type: 'usage', usage });
    this.hasUsage ||= usage !== undefined;
    if (content.type !== 'text' || content.text === '') return;
    if (typeof content.text !== 'string') throw new TypeError('a chunk of text has no text');
    if (this.habits.noticesInAnswer && content.text.startsWith('Info: ') && this.text === '') {
      if (content.text.endsWith('Retrying...')) this.#host.emit({ type: 'retry', message: content.text.slice(6) });
      return;
    }
    this.#lastChunk = content.text;
    if (messageId && messageId !== this.#messageId) {
      this.#messageId = messageId;
      this.text = '';
    }
    this.text += content.text;
    if (!this.#hasFailed) this.#host.emit({ type: 'text', text: content.text });
  }
}
