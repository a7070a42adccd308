// What happens when Vitest runs the test that a flow declared.
import { fromErrorData } from '../../src/shared/error-data.ts';
import { CheckError, ConfigError } from '../../src/shared/errors.ts';
import { Connection } from '../../src/flow/connection.ts';
import { objectToNo } from '../../src/flow/questions.ts';
import type { Settings } from '../../src/options/settings.ts';
import { runBody } from '../../src/flow/step.ts';
import type { FlowDefinition, Runtime } from '../../src/flow/runtime.ts';
import { type Task, wait } from '../../src/flow/task.ts';
import { identityKey } from '../../src/options/identity.ts';
import { validateValue } from '../../src/options/rules.ts';
import { AGENT_RULES } from '../../src/options/table.ts';
import type { CellSetup } from '../protocol.ts';
import type { Attempt, FlowTerms } from './attempt.ts';
import type { FileReplay } from './file-replay.ts';
import type { FlowAgents } from './flow-agents.ts';
import { reasonToSkip, settingsIn } from './pinning.ts';
import { thread } from './thread.ts';
import { concludeTrials } from './trial-verdict.ts';

/** What the flows of a file share. */
export interface FileContext {
  runtime: Runtime;
  agents: FlowAgents;
  cell: CellSetup;
  replay: FileReplay;
}

export function runFlow(flow: FlowDefinition, attempt: Attempt, file: FileContext): unknown {
  return flow.site.run(flowTask(flow, attempt, file));
}

function* flowTask(flow: FlowDefinition, attempt: Attempt, { runtime, agents, cell, replay }: FileContext): Task<void> {
  const { host, trial } = thread();
  const { task } = attempt;
  const skipped = reasonToSkip(flow, cell);
  if (skipped) task.context.skip(skipped);

  const settings = settingsIn(flow, runtime);
  if (settings.runId !== undefined) settings.runId = runtime.runIdOf(settings.runId);
  const { planned, pass } = countTrials(settings);
  const { script, workspace } = settings;
  const launchKey = cell.name + identityKey('login', settings);
  const filepath = task.file.filepath;
  const watch = [script, workspace].filter(path => typeof path === 'string');
  const isVisible = trial === undefined;

  // A flow that is run by its trials takes no seat, or it could starve them.
  const needsSeat = isVisible && planned === 1;
  const begin = { cell: cell.name, file: task.file.name, name: attempt.name, filepath, launchKey, watch, needsSeat };
  // Set before the wait for a seat, so that the seat is given back even if the test ends during that wait.
  const terms: FlowTerms = (attempt.terms = {
    planned,
    pass,
    required: planned,
    stopEarly: false,
    launchKey,
    settings,
  });
  attempt.secretEnvs.add(settings.env);
  const { halt, gated } = yield* wait(host.async('beginFlow', begin));
  attempt.signal.throwIfAborted();
  const required = (terms.required = pass ?? (gated ? 0 : planned));
  // With nothing required, the verdict would be settled after one trial, and nothing measured.
  const stopEarly = (terms.stopEarly = settings.stopEarly === true && required > 0 && planned > 1);
  if (halt) throw fromErrorData(halt);

  if (isVisible && planned > 1) {
    const recordings = replay.planTrials(attempt, settings, { planned, stopEarly });
    const request = { filepath, testId: task.id, planned, required, stopEarly, replay: recordings };
    const results = yield* wait(host.async('runTrials', request, { signal: attempt.signal }));
    replay.adoptTrials(attempt, results);
    return concludeTrials(attempt, request, results);
  }
  const needsOwnAgent =
    flow.each !== undefined || workspace !== undefined || settings.trials !== undefined || !isVisible;
  const connection = new Connection(runtime, settings, !flow.async);
  const agent = yield* agents.open(connection, attempt, needsOwnAgent);
  if ((yield* runBody(connection, agent, flow.body)) === false) {
    const check = attempt.steps.findLast(({ record }) => record.kind === 'check');
    if (check?.record.value !== false) throw new CheckError('The flow returned false.');
    throw check.site.blame(new CheckError(objectToNo(check.record.prompt, check.record)));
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
