import { join, relative } from 'node:path';
import type { Outcome, TrialRecord } from '../../src/common/report.ts';
import type { Source, StepRecord } from '../../src/common/steps.ts';
import { isScripted } from '../../src/options/settings.ts';
import type { TakenStep } from '../../src/flow/runtime.ts';
import type { Masker } from '../../src/common/secrets/index.ts';
import { isAgentTurn } from '../../src/results/report/failure.ts';
import { fitTrial } from '../../src/results/report/fit.ts';
import { scoreOf } from '../../src/results/report/samples.ts';
import { mean } from '../../src/results/stats/numbers.ts';
import type { Attempt } from './attempt.ts';
import { addContext, locate } from './failure.ts';
import { stopsSameLogin } from './faults.ts';

interface Ending {
  outcome: Outcome;
  /** The step whose error ended the try. */
  thrown: TakenStep | undefined;
  keepsWorkspace: boolean;
  masker: Masker;
  root: string;
}

/** Gives the record of a try. The test's first error is also told which step it is about. */
export function describeTrial(attempt: Attempt, ending: Ending): TrialRecord {
  const record = describeInFull(attempt, ending);
  fitTrial(record, attempt.plan?.planned ?? 1);
  return record;
}

function describeInFull(attempt: Attempt, { outcome, thrown, keepsWorkspace, masker, root }: Ending): TrialRecord {
  const { run, replayed, durationMs } = attempt;
  const infoOf = ({ agent }: TakenStep): TrialRecord['agent'] =>
    agent && masker.value({ provider: agent.provider, ...agent.state.info });
  const lastTurn = attempt.steps.findLast(step => step.agent && step.record.kind !== 'judge');
  const steps = attempt.steps.map(step => ({
    ...masker.value(step.record),
    ...('error' in step && step !== thrown && { handled: true }),
    ...(step.agent && step.agent !== lastTurn?.agent && { agent: infoOf(step) }),
  }));
  const record: TrialRecord = {
    runId: run?.runId ?? '',
    outcome,
    source: sourceOf(attempt),
    durationMs,
    steps,
    scores: scoresOf(steps, masker.value(attempt.scores)),
    agent: lastTurn && infoOf(lastTurn),
    isolation: isolationOf(attempt),
    logs: run && relative(root, run.dir),
  };
  // Live, the flow would have taken its own time as well as the agent's.
  if (replayed) record.recording = { ...replayed, durationMs: replayed.durationMs + durationMs };

  const [error] = attempt.errors;
  if (!error) return record;
  const step = thrown ? steps[attempt.steps.indexOf(thrown)] : steps.at(-1);
  const location = locate(error, attempt.task.file.filepath, root);
  record.error = { name: error.name ?? 'Error', message: error.message, stepId: step?.id, location };
  if (keepsWorkspace && run?.hasWorkspace) record.workspace = run.cwd;

  // Vitest prints equal errors once, and a bad login is the same for all flows that it stops.
  if (!stopsSameLogin(error)) {
    addContext(error, step, {
      Logs: run && (step ? join(run.dir, 'steps', step.id) : run.dir),
      Workspace: record.workspace,
    });
  }
  // On GitHub, Vitest annotates each error that has a line, where only failures belong.
  if (stopsSameLogin(error) || (outcome === 'inconclusive' && process.env.GITHUB_ACTIONS)) {
    error.stack = `${error.name}: ${error.message}`;
  }
  return record;
}

/** The mean under each name, of the flow's own scores and those of its judges and `verify` steps. */
function scoresOf(steps: readonly StepRecord[], own: Attempt['scores']): TrialRecord['scores'] {
  const ofSteps = steps.flatMap((step): Attempt['scores'] => {
    const figure = scoreOf(step);
    return figure === undefined ? [] : [[step.name, figure]];
  });
  const byName = [...Map.groupBy([...ofSteps, ...own], ([name]) => name)];
  if (byName.length === 0) return undefined;
  return Object.fromEntries(byName.map(([name, all]) => [name, mean(all.map(([, value]) => value))]));
}

function isolationOf({ steps }: Attempt): TrialRecord['isolation'] {
  const kinds = steps.flatMap(({ agent, record }) =>
    agent && isAgentTurn(record) ? (agent.state.isolation ?? 'none') : [],
  );
  return (['none', 'sandbox', 'container'] as const).find(kind => kinds.includes(kind)) ?? 'none';
}

/** A trial is live only if all of it was. */
function sourceOf({ steps, plan }: Attempt): Source {
  const sources = steps.map(step => step.source);
  if (sources.length === 0) return plan && isScripted(plan.settings) ? 'scripted' : 'live';
  return sources.includes('replayed') ? 'replayed' : sources.includes('scripted') ? 'scripted' : 'live';
}
