import { correctionPrompt } from '../answers/index.ts';
import type { Capabilities, Reply, ToolCall, Turn } from '../common/driver.ts';
import { CheckError, ResultValidationError } from '../common/errors.ts';
import type { AskRequest, Caller } from '../common/host.ts';
import type { Attempt } from '../common/steps.ts';
import { plural, truncate } from '../common/text/format.ts';
import type { Workspace } from '../workspace/index.ts';
import { AgentListener } from './agent-listener.ts';
import type { BudgetTracker } from './budget.ts';
import type { Step } from './step.ts';

/** What a step needs of the agent that takes it. */
export interface SteppingAgent {
  readonly provider: string;
  readonly capabilities: Capabilities;
  readonly workspace: Workspace | undefined;
  /** What the agent does and asks goes to `listener`, until the returned function is called. */
  attach(listener: AgentListener, request: AskRequest): () => void;
  /** Starts the agent, unless an earlier step has. */
  ready(step: Step): Promise<void>;
  takeTurn(step: Step, turn: Turn): Promise<Reply>;
}

export interface AgentStep {
  step: Step;
  agent: SteppingAgent;
  request: AskRequest;
  caller: Caller;
  budgets: readonly BudgetTracker[];
}

/** One step of an agent, from its budget to its changes. Gives the calls that the answer makes to the flow's tools. */
export async function takeAgentStep(parts: AgentStep): Promise<ToolCall[] | undefined> {
  const { step, agent, request, caller, budgets } = parts;
  const { record } = step;
  const releases: (() => void)[] = [];
  let before: Awaited<ReturnType<Workspace['mark']>> | undefined;
  let reply: Reply;

  assertMeasurable(parts, agent.capabilities.usage);
  try {
    for (const budget of budgets) releases.push(budget.admit(step.stop));
    releases.push(agent.attach(new AgentListener(step, request, caller, budgets, agent.capabilities), request));
    before = await agent.workspace?.mark();
    await agent.ready(step);

    for (let { input } = request; ; record.corrections++) {
      const attempt: Attempt = { input: typeof input === 'string' ? input : JSON.stringify(input) };
      record.attempts.push(attempt);
      step.emit({ type: 'input', attempt: record.corrections, text: attempt.input });
      reply = await agent.takeTurn(step, { input, schema: request.schema, tools: request.tools });
      record.text = attempt.output = reply.text;
      step.emit({ type: 'output', attempt: record.corrections, text: reply.text });
      if (!caller.read) break;

      const checked = await step.race(caller.read(reply.text));
      if (checked.ok) {
        record.value = checked.json;
        if (checked.reason !== undefined) record.reason = checked.reason;
        if (checked.failure !== undefined) throw new CheckError(checked.failure);
        break;
      }
      attempt.issues = checked.issues;
      if (record.corrections >= request.maxCorrections) throw noValidAnswer(step, checked.issues);
      step.emit({ type: 'correction', attempt: record.corrections + 1, issues: checked.issues });
      input = correctionPrompt(checked.issues, request.format ?? '');
      // An instant agent on the caller's own thread would otherwise starve the step's timeout.
      await step.race(new Promise(setImmediate));
    }
  } finally {
    try {
      if (before) Object.assign(record, await agent.workspace?.changesSince(before));
    } finally {
      for (const release of releases) release();
    }
  }
  assertMeasurable(parts, record.usage !== undefined);
  step.signal.throwIfAborted();
  return reply.calls;
}

function assertMeasurable({ agent, request, budgets }: AgentStep, tokens: boolean): void {
  const usd = tokens && (agent.capabilities.cost || request.prices !== undefined);
  for (const budget of budgets) budget.assertMeasurable(agent.provider, { tokens, usd });
}

function noValidAnswer(step: Step, issues: string[]): ResultValidationError {
  const { name, attempts, corrections, text = '' } = step.record;
  const message = [
    `Step "${name}" got no answer in the requested form after ${plural(corrections, 'correction')}:`,
    ...issues.map(issue => `  - ${issue}`),
    `The last answer was: ${truncate(step.mask(text), 1000) || '(empty)'}`,
    'Make the prompt or the schema clearer, or raise maxCorrections.',
  ].join('\n');
  const answers = attempts.map(attempt => attempt.output ?? '');
  return new ResultValidationError(message, issues, answers);
}
