import type { DriverHost } from '../../common/driver.ts';
import type { AsyncQuestion } from './protocol.ts';

export const ANSWERS_HEADING = 'My answers to your questions:';

/**
 * Codex's newer models ask without waiting, and expect the answer as a message from the user.
 * It joins the running turn or, if that has ended, starts another within the same step.
 */
export class AsyncQuestions {
  readonly #host: DriverHost;
  readonly #steer: (text: string) => Promise<unknown>;
  readonly #undelivered: string[] = [];
  #asking = Promise.resolve();

  /** `steer` rejects when the turn has ended. */
  constructor(host: DriverHost, steer: (text: string) => Promise<unknown>) {
    this.#host = host;
    this.#steer = steer;
  }

  ask(questions: AsyncQuestion[]): void {
    this.#asking = this.#asking.then(() => this.#answer(questions));
  }

  /** Waits for the flow, and gives the answers that came too late for the turn, as a prompt. */
  async takeUndelivered(): Promise<string | undefined> {
    await this.#asking;
    return this.#undelivered.splice(0).join('\n\n') || undefined;
  }

  async #answer(questions: AsyncQuestion[]): Promise<void> {
    const lines = [ANSWERS_HEADING];
    for (const { title, options } of questions) {
      const answer = await this.#host.answer({ question: title, options: options ?? [] });
      if (answer === undefined) return;
      lines.push(`- ${title}\n  ${answer}`);
    }
    const text = lines.join('\n');
    await this.#steer(text).catch(() => this.#undelivered.push(text));
  }
}
