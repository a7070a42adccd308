// What a flow is held to, and how its function runs.
import { Connection } from '../../src/flow/connection.ts';
import type { FlowDefinition, Runtime } from '../../src/flow/runtime.ts';
import { runBody } from '../../src/flow/step.ts';
import type { Task } from '../../src/flow/task.ts';
import { identityKey } from '../../src/options/identity.ts';
import { validateValue } from '../../src/options/rules.ts';
import type { Settings } from '../../src/options/settings.ts';
import { AGENT_RULES } from '../../src/options/table.ts';
import { ConfigError } from '../../src/shared/errors.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import type { FlowAgents } from './flow-agents.ts';
import { settingsIn } from './pinning.ts';

export function planFlow(flow: FlowDefinition, runtime: Runtime): FlowPlan {
  const settings = settingsIn(flow, runtime);
  if (settings.runId !== undefined) settings.runId = runtime.runIdOf(settings.runId);
  const { planned, pass } = countTrials(settings);
  const loginKey = runtime.cell + identityKey('login', settings);
  const hasOwnAgent = flow.each !== undefined || settings.workspace !== undefined || settings.trials !== undefined;
  return { planned, pass, required: pass ?? planned, stopEarly: false, loginKey, hasOwnAgent, settings };
}

/** Runs the flow's function on this thread. */
export function* runFlowHere(flow: FlowDefinition, attempt: Attempt, runtime: Runtime, agents: FlowAgents): Task<void> {
  const { settings, hasOwnAgent } = attempt.plan!;
  const connection = new Connection(runtime, settings, !flow.async);
  const agent = yield* agents.open(connection, attempt, hasOwnAgent);
  const earlierSteps = attempt.steps.length;
  yield* runBody(connection, agent, flow.body, () => true);
  if (attempt.steps.length === earlierSteps) {
    throw new ConfigError('This flow took no step, so it tested nothing. To leave a flow out, use flow.skip.');
  }
}

/** `ATF_TRIALS` keeps the share of trials that must pass, since 4 of 5 must not become 4 of 20. */
function countTrials({ trials, pass, runId, sessionId }: Settings): { planned: number; pass?: number } {
  const { ATF_TRIALS } = process.env;
  if (ATF_TRIALS)
    validateValue('ATF_TRIALS', /^\d+$/.test(ATF_TRIALS) ? Number(ATF_TRIALS) : ATF_TRIALS, AGENT_RULES.trials);
  const planned = ATF_TRIALS ? Number(ATF_TRIALS) : (trials ?? 1);
  const outOf = trials ?? (pass !== undefined && pass > 1 ? planned : 1);
  if (pass !== undefined && pass > outOf)
    throw new ConfigError(`The option "pass" is ${pass}, but "trials" is only ${outOf}.`);
  if (planned > 1 && (runId !== undefined || sessionId !== undefined)) {
    throw new ConfigError('Each trial starts afresh, so a flow with trials takes no "runId" and no "sessionId".');
  }
  return { planned, pass: pass && Math.ceil((pass * planned) / outOf) };
}
