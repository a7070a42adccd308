import type { Capabilities } from '../common/driver.ts';
import { ApprovalError } from '../common/errors.ts';
import type { DriverEvent } from '../common/events.ts';
import type { AskRequest, Caller } from '../common/host.ts';
import type { ApprovalRequest, Decision, Question } from '../common/steps.ts';
import { addUsage, NO_USAGE } from '../common/usage.ts';
import { type BudgetTracker, priced } from './budget.ts';
import { EvidenceLog } from './evidence-log.ts';
import type { Step } from './step.ts';

/** Takes in what an agent does during one step, and answers what it asks. */
export class AgentListener {
  readonly step: Step;
  readonly #request: AskRequest;
  readonly #caller: Caller;
  readonly #budgets: readonly BudgetTracker[];
  readonly #evidence: EvidenceLog;

  constructor(
    step: Step,
    request: AskRequest,
    caller: Caller,
    budgets: readonly BudgetTracker[],
    capabilities: Capabilities,
  ) {
    this.step = step;
    this.#request = request;
    this.#caller = caller;
    this.#budgets = budgets;
    this.#evidence = new EvidenceLog(step.record);
    if (capabilities.evidence) Object.assign(step.record, { commands: [], tools: [] });
    if (capabilities.skillsAndHooks) Object.assign(step.record, { skills: [], hooks: [] });
  }

  observe(event: DriverEvent): void {
    const { record } = this.step;
    this.step.touch();
    if (event.type === 'usage') {
      const usage = priced(event.usage, this.#request.prices);
      record.usage = addUsage(record.usage ?? NO_USAGE, usage);
      this.step.emit({ type: 'usage', usage });
      for (const budget of this.#budgets) budget.charge(usage);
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
    if (answer === undefined) return undefined;
    (this.step.record.questions ??= []).push({ ...question, answer });
    this.step.emit({ type: 'question', question, answer });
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
}
