import type { ToolCall, ToolResult } from '../../common/driver.ts';
import type { SharedAgent } from '../../flow/shared-run.ts';
import { SceneError } from '../values/errors.ts';

/** One session of a role. Calls take their turns in the order of arrival, but open tool calls hold it for their owner. */
export class RoleSession {
  readonly #role: string;
  readonly #open: () => Promise<SharedAgent>;
  readonly #queue: { callId: string; admit(): void }[] = [];
  #agent: Promise<SharedAgent> | undefined;
  #busy = false;
  #held: { callId: string; calls: readonly ToolCall[] } | undefined;
  #abandoned: readonly ToolCall[] = [];

  constructor(role: string, open: () => Promise<SharedAgent>) {
    this.#role = role;
    this.#open = open;
  }

  /** Opening it starts no process. */
  agent(): Promise<SharedAgent> {
    return (this.#agent ??= this.#open());
  }

  /** `results` are what the turn brings for the open tool calls, if it is no prompt. */
  async take<T>(
    callId: string,
    results: readonly ToolResult[] | undefined,
    turn: (answered: readonly ToolCall[]) => Promise<T>,
  ): Promise<T> {
    await new Promise<void>(admit => {
      this.#queue.push({ callId, admit });
      this.#admitNext();
    });
    try {
      const answered = this.#held?.calls ?? [];
      this.#closeToolCalls(callId, results);
      return await turn(answered);
    } finally {
      this.#busy = false;
      this.#admitNext();
    }
  }

  hold(callId: string, calls: readonly ToolCall[]): void {
    if (calls.length > 0) this.#held = { callId, calls };
  }

  /** The call has ended, perhaps with tool calls still open. */
  leave(callId: string): void {
    if (this.#held?.callId !== callId) return;
    this.#abandoned = this.#held.calls;
    this.#held = undefined;
    this.#admitNext();
  }

  /** The tool calls that were left open, which the agent has yet to hear about. */
  takeAbandoned(): readonly ToolCall[] {
    const calls = this.#abandoned;
    this.#abandoned = [];
    return calls;
  }

  async close(): Promise<void> {
    const agent = await this.#agent?.catch(() => undefined);
    await agent?.close();
  }

  #admitNext(): void {
    if (this.#busy) return;
    const owner = this.#held?.callId;
    // The owner may be waiting for its children. They are admitted and get an error, which avoids a deadlock.
    const index = this.#queue.findIndex(({ callId }) => !owner || callId === owner || callId.startsWith(`${owner}/`));
    if (index < 0) return;
    this.#busy = true;
    this.#queue.splice(index, 1)[0]!.admit();
  }

  #closeToolCalls(callId: string, results: readonly ToolResult[] | undefined): void {
    const open = this.#held?.calls.map(call => call.id) ?? [];
    if (open.length === 0 && !results) return;
    const given = results?.map(result => result.id) ?? [];
    if (this.#held?.callId === callId && given.length === open.length && open.every(id => given.includes(id))) {
      this.#held = undefined;
      return;
    }
    throw new SceneError(
      'conflict',
      this.#held
        ? `"${this.#role}" waits for ${this.#held.callId} to give exactly one result for each of: ${open.join(', ')}.`
        : `"${this.#role}" has no open tool calls to take results for. Send a prompt.`,
    );
  }
}
