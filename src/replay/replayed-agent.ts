import { setTimeout as sleep } from 'node:timers/promises';
import type { DriverHost, Reply, Session, Turn } from '../common/driver.ts';
import { fromErrorData, messageOf } from '../common/error-data.ts';
import type { AskRequest } from '../common/host.ts';
import type { RecordingContext } from './context.ts';
import { compareFiles, compareTexts } from './difference.ts';
import type { RecordedEvent, RecordedStep, RecordedTurn } from './format.ts';
import { withoutRunNoise } from './program-output.ts';

/** How much later than in the recording a flow may cancel a step. */
const CANCEL_GRACE_MS = 2000;

/** A step that is being taken, its recording, and how many of its turns have been played. */
export interface ReplayedStep {
  request: AskRequest;
  recorded: RecordedStep;
  turns: number;
}

/** Answers from a recording. Approvals and questions still go to the flow, which must reply as it did. */
export class ReplayedAgent implements Session {
  readonly pid = undefined;
  readonly sessionId = undefined;
  readonly #context: RecordingContext;
  readonly #currentStep: () => ReplayedStep;
  readonly #host: DriverHost;
  readonly #portable;
  readonly #isJudge: boolean;

  constructor(context: RecordingContext, currentStep: () => ReplayedStep, host: DriverHost, judgeFolder?: string) {
    this.#context = context;
    this.#currentStep = currentStep;
    this.#host = host;
    this.#isJudge = judgeFolder !== undefined;
    this.#portable = this.#isJudge ? context.portable.with({ judge: judgeFolder }) : context.portable;
  }

  async turn({ input }: Turn, signal: AbortSignal): Promise<Reply> {
    const step = this.#currentStep();
    const { name } = step.request;
    const turn = await this.#match(step, input);
    for (const event of turn.events ?? []) await this.#play(event, name, signal);
    if (turn.changes) await this.#context.restore(turn.changes).catch(this.#workspaceFailed);
    const text = this.#portable.restore(turn.answer);
    const last = turn.events?.at(-1);
    if (text && !(last?.type === 'text' && last.text.endsWith(turn.answer!))) this.#host.emit({ type: 'text', text });
    if (turn.usage) this.#host.emit({ type: 'usage', usage: turn.usage });

    if (turn.interrupted === 'CancelledError') {
      await sleep(step.recorded.durationMs + CANCEL_GRACE_MS, undefined, { signal }).catch(() => {});
    }
    if (signal.aborted) {
      if (turn.interrupted === undefined)
        this.#context.outdated(`step "${name}" was stopped: ${messageOf(signal.reason)}`);
      throw signal.reason;
    }
    if (turn.error) {
      const { fault, ...error } = this.#portable.restore(turn.error);
      throw fromErrorData({ ...error, fields: fault ? { fault } : {} });
    }
    if (text === undefined) throw this.#context.outdated(`step "${name}" is no longer ended by ${turn.interrupted}`);
    return { text };
  }

  async close(): Promise<void> {}

  async #match(step: ReplayedStep, input: Turn['input']): Promise<RecordedTurn> {
    const context = this.#context;
    const { name, kind } = step.request;
    const turn = step.recorded.turns[step.turns++];
    const prompt = context.promptOf(input, kind);
    const recorded = turn && (kind === 'judge' ? withoutRunNoise(turn.prompt) : turn.prompt);
    if (!turn || recorded !== prompt) {
      const what = step.turns === 1 ? 'the prompt or schema' : 'a correction';
      throw context.outdated(`${what} of step "${name}" changed`, compareTexts(recorded ?? '', prompt));
    }
    if (this.#isJudge) return turn;
    const written = await context.sinceLastTurn().catch(this.#workspaceFailed);
    const files = compareFiles(context.withoutCaches(turn.before), written);
    if (files.length > 0) throw context.outdated(`other files were written before step "${name}"`, files);
    return turn;
  }

  async #play(recorded: RecordedEvent, name: string, signal: AbortSignal): Promise<void> {
    const context = this.#context;
    const event = this.#portable.restore(recorded);
    if (!this.#isJudge) context.noteEvent(event);
    if (event.type === 'approval') {
      const decision = await this.#host.approve(event.request);
      if (decision === event.decision) return;
      const difference = [`- ${event.decision}`, `+ ${signal.aborted ? messageOf(signal.reason) : decision}`];
      throw context.outdated(
        `in step "${name}", approvals decides otherwise on "${event.request.summary}"`,
        difference,
      );
    } else if (event.type === 'question') {
      const answer = await this.#host.answer({ question: event.question, options: event.options });
      const masked = context.masker.value(answer);
      if (masked === event.answer) return;
      const difference = compareTexts(event.answer ?? '(no answer)', masked ?? '(no answer)');
      throw context.outdated(`in step "${name}", answers replies otherwise to "${event.question}"`, difference);
    } else if (event.type === 'refused') {
      this.#host.refused(event.request);
    } else {
      this.#host.emit(event.type === 'tool' ? { input: undefined, ...event } : event);
    }
  }

  readonly #workspaceFailed = (error: unknown): never => {
    throw this.#context.outdated(messageOf(error).replace(/\.$/, ''));
  };
}
