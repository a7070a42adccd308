// What a flow is held to, and how its function runs.
import { Connection } from '../../src/flow/connection.ts';
import type { FlowDefinition, Runtime } from '../../src/flow/runtime.ts';
import { runBody } from '../../src/flow/step.ts';
import type { Task } from '../../src/flow/task.ts';
import { identityKey } from '../../src/options/identity.ts';
import { validateValue } from '../../src/options/rules.ts';
import type { Settings } from '../../src/options/settings.ts';
import { AGENT_RULES } from '../../src/options/table.ts';
import { ConfigError } from '../../src/common/errors.ts';
import type { Attempt, FlowPlan } from './attempt.ts';
import type { FlowAgents } from './flow-agents.ts';
import { settingsIn } from './pinning.ts';

export function planFlow(flow: FlowDefinition, runtime: Runtime): FlowPlan {
  const settings = settingsIn(flow, runtime);
  if (settings.runId !== undefined) settings.runId = runtime.runIdOf(settings.runId);
  const { planned, pass, auto } = countTrials(settings);
  const loginKey = runtime.cell + identityKey('login', settings);
  const hasTrials = planned > 1 || auto === true;
  const { each, concurrent } = flow;
  const hasOwnAgent = hasTrials || concurrent === true || [each, settings.workspace, settings.trials].some(Boolean);
  const runsElsewhere = hasTrials || (hasOwnAgent && Boolean(concurrent));
  const required = pass ?? planned;
  return {
    planned,
    pass,
    auto,
    required,
    stopEarly: false,
    loginKey,
    hasOwnAgent,
    runsElsewhere,
    item: each?.item,
    settings,
  };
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
function countTrials({ trials, pass, runId, sessionId }: Settings): Pick<FlowPlan, 'planned' | 'pass' | 'auto'> {
  const { ATF_TRIALS } = process.env;
  const wanted = /^\d+$/.test(ATF_TRIALS ?? '') ? Number(ATF_TRIALS) : ATF_TRIALS || trials;
  if (ATF_TRIALS) validateValue('ATF_TRIALS', wanted, AGENT_RULES.trials);
  if (trials === 'auto' && pass) {
    throw new ConfigError(`With trials: 'auto' the baseline gives the verdict, so "pass" can only be 0.`);
  }
  // A flow with a "pass" of its own keeps its own number of trials.
  const auto = (wanted === 'auto' && !pass) || undefined;
  const given = trials === 'auto' ? undefined : trials;
  const planned = typeof wanted === 'number' ? wanted : auto ? 1 : (given ?? 1);
  const outOf = given ?? (pass !== undefined && pass > 1 ? planned : 1);
  if (pass !== undefined && pass > outOf)
    throw new ConfigError(`The option "pass" is ${pass}, but "trials" is only ${outOf}.`);
  if ((planned > 1 || auto) && (runId !== undefined || sessionId !== undefined)) {
    throw new ConfigError('Each trial starts afresh, so a flow with trials takes no "runId" and no "sessionId".');
  }
  return { planned, auto, pass: pass && Math.ceil((pass * planned) / outOf) };
}
