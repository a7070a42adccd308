import { correctionPrompt } from '../answers/index.ts';
import type { Capabilities, Reply, Turn } from '../shared/driver.ts';
import { ApprovalError, CheckError, ResultValidationError } from '../shared/errors.ts';
import type { DriverEvent } from '../shared/events.ts';
import type { AskRequest, Caller } from '../shared/host.ts';
import type { ApprovalRequest, Attempt, Decision, Question } from '../shared/steps.ts';
import { addUsage, NO_USAGE } from '../shared/usage.ts';
import { plural, truncate } from '../shared/text/format.ts';
import { type Ledger, priced } from './budget.ts';
import { EvidenceLog } from './evidence-log.ts';
import type { Step } from './step.ts';

/** What is said within one agent step: the prompt, its corrections, and what the agent does and asks on the way. */
export class Dialogue {
  readonly step: Step;
  readonly #request: AskRequest;
  readonly #caller: Caller;
  readonly #ledgers: readonly Ledger[];
  readonly #evidence: EvidenceLog;

  constructor(step: Step, request: AskRequest, caller: Caller, ledgers: readonly Ledger[], capabilities: Capabilities) {
    this.step = step;
    this.#request = request;
    this.#caller = caller;
    this.#ledgers = ledgers;
    this.#evidence = new EvidenceLog(step.record);
    if (capabilities.evidence) Object.assign(step.record, { commands: [], tools: [] });
  }

  /** Takes turns until an answer fits. */
  async hold(takeTurn: (turn: Turn) => Promise<Reply>): Promise<Reply> {
    const { schema, tools, format = '', maxCorrections } = this.#request;
    const { record } = this.step;
    for (let { input } = this.#request; ; record.corrections++) {
      const attempt: Attempt = { input: typeof input === 'string' ? input : JSON.stringify(input) };
      record.attempts.push(attempt);
      this.step.emit({ type: 'input', attempt: record.corrections, text: attempt.input });
      const reply = await takeTurn({ input, schema, tools });
      record.text = attempt.output = reply.text;
      this.step.emit({ type: 'output', attempt: record.corrections, text: reply.text });
      if (!this.#caller.read) return reply;

      const verdict = await this.step.race(this.#caller.read(reply.text));
      if (verdict.ok) {
        record.value = verdict.json;
        if (verdict.reason !== undefined) record.reason = verdict.reason;
        if (verdict.failure !== undefined) throw new CheckError(verdict.failure);
        return reply;
      }
      attempt.issues = verdict.issues;
      if (record.corrections >= maxCorrections) throw this.#validationError(verdict.issues);
      this.step.emit({ type: 'correction', attempt: record.corrections + 1, issues: verdict.issues });
      input = correctionPrompt(verdict.issues, format);
      // An instant agent on the caller's own thread would otherwise starve the step's timeout.
      await this.step.race(new Promise(setImmediate));
    }
  }

  observe(event: DriverEvent): void {
    const { record } = this.step;
    this.step.touch();
    if (event.type === 'usage') {
      const usage = priced(event.usage, this.#request.prices);
      record.usage = addUsage(record.usage ?? NO_USAGE, usage);
      this.step.emit({ type: 'usage', usage });
      for (const ledger of this.#ledgers) ledger.charge(usage);
      return;
    }
    this.#evidence.add(event);
    this.step.emit(event);
  }

  async approve(request: ApprovalRequest): Promise<Decision> {
    const { approvals } = this.#request;
    let decision: Decision = approvals === 'auto' && !this.step.signal.aborted ? 'allow' : 'deny';
    if (approvals === 'ask') decision = (await this.#consult(() => this.#caller.approve?.(request))) ?? 'deny';
    (this.step.record.approvals ??= []).push({ ...request, decision });
    this.step.emit({ type: 'approval', request, decision });
    if (approvals === 'deny') {
      this.refuse(
        `The agent needs approval for: ${request.summary}. To allow it, set approvals to 'auto' or to a function.`,
      );
    }
    return decision;
  }

  async answer(question: Question): Promise<string | undefined> {
    if (!this.#caller.answer) {
      this.refuse(`The agent asked: "${question.question}". To reply, set answers to a function.`);
      return undefined;
    }
    const answer = await this.#consult(() => this.#caller.answer?.(question));
    if (answer !== undefined) this.step.emit({ type: 'question', question, answer });
    return answer;
  }

  refuse(message: string): void {
    this.step.stop(new ApprovalError(message));
  }

  /** Asks the flow. A callback that throws ends the step, and gives no reply. */
  async #consult<T>(callback: () => T | Promise<T>): Promise<T | undefined> {
    try {
      this.step.signal.throwIfAborted();
      return await this.step.notListening(() => this.step.race(callback()));
    } catch (error) {
      this.step.stop(error);
      return undefined;
    }
  }

  #validationError(issues: string[]): ResultValidationError {
    const { name, attempts, corrections, text = '' } = this.step.record;
    const message = [
      `Step "${name}" got no answer in the requested form after ${plural(corrections, 'correction')}:`,
      ...issues.map(issue => `  - ${issue}`),
      `The last answer was: ${truncate(this.step.mask(text), 1000) || '(empty)'}`,
      'Make the prompt or the schema clearer, or raise maxCorrections.',
    ].join('\n');
    const answers = attempts.map(attempt => attempt.output ?? '');
    return new ResultValidationError(message, issues, answers);
  }
}
