import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverHost, Reply, Session, Turn } from '../shared/driver.ts';
import { fromErrorData, messageOf } from '../shared/error-data.ts';
import type { ReplayError } from '../shared/errors.ts';
import type { AskRequest } from '../shared/host.ts';
import { compareFiles, compareTexts } from './difference.ts';
import type { RecordedEvent, RecordedStep, RecordedTrial, RecordedTurn } from './format.ts';
import type { Portable } from './portable.ts';
import type { Surroundings } from './surroundings.ts';

/** How much later than in the recording a flow may cancel a step. */
const CANCEL_GRACE_MS = 2000;

/** A step that is being taken, its recording, and how many of its turns have been played. */
export interface Cue {
  request: AskRequest;
  step: RecordedStep;
  turns: number;
}

export interface Playback {
  readonly surroundings: Surroundings;
  readonly trial: RecordedTrial;
  /** Notes that the recording no longer fits, and gives the error for that. */
  depart(reason: string, difference?: readonly string[]): ReplayError;
}

/** An agent that is only its recording. Approvals and questions still go to the flow, which must reply as it did. */
export class ReplaySession implements Session {
  readonly pid = undefined;
  readonly sessionId = undefined;
  readonly #playback: Playback;
  readonly #cue: () => Cue;
  readonly #host: DriverHost;
  readonly #portable: Portable;
  readonly #isJudge: boolean;

  constructor(playback: Playback, cue: () => Cue, host: DriverHost, judgeFolder: string | undefined) {
    const { portable } = playback.surroundings;
    this.#playback = playback;
    this.#cue = cue;
    this.#host = host;
    this.#isJudge = judgeFolder !== undefined;
    this.#portable = this.#isJudge ? portable.with({ judge: judgeFolder }) : portable;
    const info = playback.trial.agent;
    if (info && !this.#isJudge) host.emit({ type: 'agent', info: portable.restore(info) });
  }

  async turn({ input }: Turn, signal: AbortSignal): Promise<Reply> {
    const cue = this.#cue();
    const { name } = cue.request;
    const turn = await this.#match(cue, input);
    const startedAt = Date.now();
    for (const event of turn.events ?? []) {
      await this.#play('at' in event ? { ...event, at: startedAt + event.at! } : event, name, signal);
    }
    if (turn.changes) await this.#playback.surroundings.restore(turn.changes).catch(this.#cannot);
    const text = this.#portable.restore(turn.answer);
    const last = turn.events?.at(-1);
    if (text && !(last?.type === 'text' && last.text.endsWith(turn.answer!))) this.#host.emit({ type: 'text', text });
    if (turn.usage) this.#host.emit({ type: 'usage', usage: turn.usage });

    if (turn.interrupted === 'CancelledError') {
      await sleep(cue.step.durationMs + CANCEL_GRACE_MS, undefined, { signal }).catch(() => {});
    }
    if (signal.aborted) {
      if (turn.interrupted === undefined)
        this.#playback.depart(`step "${name}" was stopped: ${messageOf(signal.reason)}`);
      throw signal.reason;
    }
    if (turn.error) {
      const { fault, ...error } = this.#portable.restore(turn.error);
      throw fromErrorData({ ...error, fields: fault ? { fault } : {} });
    }
    if (text === undefined) throw this.#playback.depart(`step "${name}" is no longer ended by ${turn.interrupted}`);
    return { text };
  }

  async close(): Promise<void> {}

  async #match(cue: Cue, input: Turn['input']): Promise<RecordedTurn> {
    const playback = this.#playback;
    const { name, kind } = cue.request;
    const turn = cue.step.turns[cue.turns++];
    const prompt = playback.surroundings.promptOf(input, kind);
    if (turn?.prompt !== prompt) {
      const what = cue.turns === 1 ? 'the prompt or schema' : 'a correction';
      throw playback.depart(`${what} of step "${name}" changed`, compareTexts(turn?.prompt ?? '', prompt));
    }
    if (this.#isJudge) return turn;
    const files = compareFiles(turn.before, await playback.surroundings.sinceLastTurn().catch(this.#cannot));
    if (files.length > 0) throw playback.depart(`other files were written before step "${name}"`, files);
    return turn;
  }

  async #play(recorded: RecordedEvent, name: string, signal: AbortSignal): Promise<void> {
    const playback = this.#playback;
    const event = this.#portable.restore(recorded);
    if (!this.#isJudge) playback.surroundings.noteEvent(event);
    if (event.type === 'approval') {
      const decision = await this.#host.approve(event.request);
      if (decision === event.decision) return;
      const difference = [`- ${event.decision}`, `+ ${signal.aborted ? messageOf(signal.reason) : decision}`];
      throw playback.depart(`in step "${name}", approvals decides otherwise on "${event.request.summary}"`, difference);
    } else if (event.type === 'question') {
      const answer = await this.#host.answer({ question: event.question, options: event.options });
      const masked = playback.surroundings.masker.value(answer);
      if (masked === event.answer) return;
      const difference = compareTexts(event.answer ?? '(no answer)', masked ?? '(no answer)');
      throw playback.depart(`in step "${name}", answers replies otherwise to "${event.question}"`, difference);
    } else if (event.type === 'refused') {
      this.#host.refused(event.request);
    } else {
      this.#host.emit(event.type === 'tool' ? { input: undefined, ...event } : event);
    }
  }

  readonly #cannot = (error: unknown): never => {
    throw this.#playback.depart(
      messageOf(error).replace(/^The recording can't be replayed: |(?:\. Record .*)?\.$/g, ''),
    );
  };
}
