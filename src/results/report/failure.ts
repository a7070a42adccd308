import type { TrialRecord } from '../../common/report.ts';
import { isProgramStep, type StepInfo } from '../../common/steps.ts';
import type { FlowResult, Problem } from './model.ts';

/** The index of the trial that best explains a flow's result: the first that failed, else the first inconclusive one. */
export function trialToShow({ trials }: Pick<FlowResult, 'trials'>): number {
  const indexes = ['failed', 'inconclusive'].map(outcome => trials.findIndex(trial => trial.outcome === outcome));
  return indexes.find(index => index >= 0) ?? 0;
}

export function asProblem({ name, message, location }: NonNullable<TrialRecord['error']>): Problem {
  return { message: `${name}: ${message}`, location };
}

/** The index of the step at which a trial went wrong, or -1. */
export function failingStep({ error, steps }: TrialRecord): number {
  // A test may use several agents, each of which numbers its steps from the start.
  return steps.findLastIndex(step => step.id === error?.stepId);
}

/** A turn of an agent under test, as opposed to a program or a judge. */
export function isAgentTurn({ kind }: StepInfo): boolean {
  return !isProgramStep(kind) && kind !== 'judge';
}

/** A trial met a fault of the suite, such as a bad option, which no bad luck explains. */
export function isBroken({ trials }: Pick<FlowResult, 'trials'>): boolean {
  return trials.some(trial => trial.fatal);
}
