import type { ContentChunk, SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk';
import type { DriverHost } from '../../shared/driver.ts';
import type { ApprovalRequest } from '../../shared/steps.ts';
import { retryOf, signalsFailure } from './extensions.ts';
import { ToolCall } from './tool-calls.ts';

/** What the agent says and does between a prompt and its response. */
export class RunningTurn {
  /** The last message so far. */
  text = '';
  /** The agent reported a failure outside the response. */
  hasFailed = false;
  readonly signal: AbortSignal;
  readonly #host: DriverHost;
  readonly cwd: string;
  readonly #calls = new Map<string, ToolCall>();
  #messageId: string | undefined;

  constructor(host: DriverHost, cwd: string, signal: AbortSignal) {
    this.#host = host;
    this.cwd = cwd;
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
        this.hasFailed ||= signalsFailure(update);
        const message = retryOf(update);
        if (message !== undefined) this.#host.emit({ type: 'retry', message });
      }
    }
  }

  callOf({ toolCallId }: ToolCallUpdate): ToolCall {
    let call = this.#calls.get(toolCallId);
    if (!call) {
      this.#calls.set(toolCallId, (call = new ToolCall(this.#host, this.cwd)));
      this.text = '';
    }
    return call;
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
  }

  #onChunk({ content, messageId }: ContentChunk): void {
    if (content.type !== 'text') return;
    if (typeof content.text !== 'string') throw new TypeError('a chunk of text has no text');
    if (messageId && messageId !== this.#messageId) {
      this.#messageId = messageId;
      this.text = '';
    }
    this.text += content.text;
    if (!this.hasFailed) this.#host.emit({ type: 'text', text: content.text });
  }
}
