import { randomUUID } from 'node:crypto';
import type { Reply } from '../../common/driver.ts';
import { RetryWatch } from './failures.ts';
import type { Result, StreamEvent } from './protocol.ts';

/** One prompt of ours, from when it is sent until its own result. */
export class RunningTurn {
  readonly uuid = randomUUID();
  readonly outcome = Promise.withResolvers<Reply>();
  readonly retries = new RetryWatch();
  /** It may wait behind a turn that Claude Code started by itself, whose text is not this step's. */
  isQueued: boolean;
  /** Why we interrupted it, which is reported in place of its result. */
  stopped: { reason: unknown } | undefined;
  /** The kind of API error that its last message named. */
  apiError: string | undefined;
  /** The last message, where it had to be joined. Claude Code goes on after the output limit, and its result is only the last piece. */
  joinedAnswer: string | undefined;
  #text = '';
  #cutText = '';

  /** `tracksPrompts`: Claude Code will say when this one starts. */
  constructor(tracksPrompts: boolean) {
    this.isQueued = tracksPrompts;
  }

  onStream({ event }: StreamEvent): void {
    if (event.type === 'message_start') this.#text = '';
    else if (event.type === 'content_block_delta') this.#text += event.delta.text ?? '';
    else if (event.type === 'message_delta') {
      const whole = this.#cutText + this.#text;
      this.joinedAnswer = this.#cutText ? whole : undefined;
      this.#cutText = event.delta?.stop_reason === 'max_tokens' ? whole : '';
      this.retries.hasAnswered = true;
    }
  }

  /** Where Claude Code gives no ids at all, a turn that it didn't start by itself must be ours. */
  isEndedBy({ user_message_uuid, user_message_uuids, origin }: Result, tracksPrompts: boolean): boolean {
    const uuids = [user_message_uuid ?? [], user_message_uuids ?? []].flat();
    return uuids.length > 0 ? uuids.includes(this.uuid) : !origin && !tracksPrompts;
  }
}
