import type { DriverHost } from '../../common/driver.ts';
import { RECONNECT_MS } from '../faults.ts';
import type { Activity } from './activity.ts';
import type { AsyncQuestions } from './async-questions.ts';
import { describe, isUnreachable, statusOf } from './failures.ts';
import type { Item, MessageItem, Notification, TurnError, TurnState } from './protocol.ts';

export type TurnEnd = { answer: string } | { failure: TurnError };

/** Codex retries a refused connection without limit. This is time for two or three attempts. */
const UNREACHABLE_AFTER_MS = 2500;

/** How long to wait for `turn/completed` after an error that Codex won't retry. */
const FAILED_TURN_ENDS_MS = 2000;

/** Follows one of Codex's turns to its end. It is given the notifications of that turn alone. */
export class TurnReader {
  readonly #host: DriverHost;
  readonly #activity: Activity;
  readonly #giveUp: (error: TurnError) => void;
  readonly #messages = new Map<string, 'started' | 'streamed' | 'completed'>();
  readonly #questions: AsyncQuestions | undefined;
  #answer = '';
  #failure: TurnError | undefined;
  #failingSince: number | undefined;

  /** `giveUp` is called for a turn that can't succeed and goes on all the same. It may come after the end. */
  constructor(host: DriverHost, activity: Activity, giveUp: (error: TurnError) => void, questions?: AsyncQuestions) {
    this.#questions = questions;
    this.#host = host;
    this.#activity = activity;
    this.#giveUp = giveUp;
  }

  /** Gives the turn's end when this notification is it. */
  read({ method, params }: Notification): TurnEnd | undefined {
    if (method === 'turn/completed') return this.#end(params.turn);
    if (method === 'error') this.#onError(params.error, params.willRetry);
    else this.#failingSince = undefined;

    if (method === 'item/agentMessage/delta') {
      this.#messages.set(params.itemId, 'streamed');
      this.#host.emit({ type: 'text', text: params.delta });
    } else if (method === 'item/started') {
      if (params.item.type === 'agentMessage') this.#messages.set(params.item.id, 'started');
      // What was said before a tool call is no answer.
      else if (this.#activity.started(params.item)) this.#answer = '';
    } else if (method === 'item/completed' && params.item.type === 'agentMessage') {
      this.#onMessage(params.item);
    } else if (method === 'rawResponseItem/completed' && params.item.type.endsWith('_call')) {
      this.#answer = '';
    } else if (method === 'model/rerouted') {
      this.#host.emit({ type: 'fallback', model: params.toModel });
    }
    return undefined;
  }

  #onMessage(item: MessageItem): void {
    if (typeof item.text !== 'string') throw new TypeError('an agentMessage has no text');
    if (this.#messages.get(item.id) !== 'streamed' && item.text) this.#host.emit({ type: 'text', text: item.text });
    this.#messages.set(item.id, 'completed');
    if (item.questions?.length) this.#questions?.ask(item.questions);
    if (item.phase !== 'commentary' && item.delivery !== 'async') this.#answer = item.text;
  }

  #onError(error: TurnError, willRetry: boolean): void {
    if (this.#failure) return;
    if (!willRetry) {
      this.#failure = error;
      setTimeout(() => this.#giveUp(error), FAILED_TURN_ENDS_MS).unref();
      return;
    }
    if (statusOf(error)) this.#failingSince = undefined;
    const failingFor = performance.now() - (this.#failingSince ??= performance.now());
    const patienceMs = this.#activity.callCount > 0 ? RECONNECT_MS : UNREACHABLE_AFTER_MS;
    if (statusOf(error) === 401 || (isUnreachable(error) && failingFor > patienceMs)) {
      this.#failure = error;
      return this.#giveUp(error);
    }
    // The message that was streaming is dropped, and the model starts it again.
    for (const [id, state] of this.#messages) if (state !== 'completed') this.#messages.delete(id);
    this.#host.emit({ type: 'retry', message: describe(error) });
  }

  #end({ status, error, items = [] }: TurnState): TurnEnd {
    const failure = this.#failure ?? error;
    if (failure) return { failure };
    if (status === 'failed' || status === 'interrupted')
      return { failure: { message: `The turn ended as ${status}.` } };
    if (status !== 'completed') throw new TypeError(`a turn ended with the status ${status}`);

    // If a line was lost, an earlier message must not stand in for the last one.
    const last = items.findLast((item: Item) => item.type === 'agentMessage');
    if (last && this.#messages.get(last.id) !== 'completed') this.#onMessage(last);
    if (!last && ![undefined, 'completed'].includes([...this.#messages.values()].at(-1))) {
      throw new TypeError('a turn ended in the middle of its last message');
    }
    return { answer: this.#answer };
  }
}
