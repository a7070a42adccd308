// The figures that statistics are computed from, read off a flow's trials.
import type { TrialRecord } from '../../common/report.ts';
import type { StepRecord } from '../../common/steps.ts';
import type { Counts } from '../stats/rate.ts';
import { costOf } from './cost.ts';
import type { CostFigure, CostSamples, FlowResult } from './model.ts';

export const COST_FIGURES: readonly CostFigure[] = ['tokens', 'usd', 'durationMs'];

/** The score of a judge or a `verify` step. */
export function scoreOf({ kind, score, value }: StepRecord): number | undefined {
  return kind === 'judge' ? (value as { score?: number } | undefined)?.score : score;
}

export function isCounted(trial: TrialRecord): boolean {
  return trial.outcome !== 'inconclusive';
}

/** Trials are added where results are bad, until they look good. So only these give an unbiased estimate. */
export function plannedTrials({ trials, planned }: Pick<FlowResult, 'trials' | 'planned'>): TrialRecord[] {
  return trials.slice(0, planned);
}

export function countPasses(trials: readonly TrialRecord[]): Counts {
  return {
    passed: trials.filter(trial => trial.outcome === 'passed').length,
    counted: trials.filter(isCounted).length,
  };
}

/** Rounded as a baseline stores them, so that rounding is never a difference. */
export function scoreSamples(trials: readonly TrialRecord[]): Map<string, number[]> {
  const scores = trials.filter(isCounted).flatMap(trial => Object.entries(trial.scores ?? {}));
  const byName = Map.groupBy(scores, ([name]) => name);
  return new Map([...byName].map(([name, all]) => [name, all.map(([, value]) => Math.round(value * 1000) / 1000)]));
}

/** Rounded in the same way. A replay costs nothing, and a figure that some turn did not report is unknown. */
export function costSamples(trials: readonly TrialRecord[]): CostSamples {
  const samples: CostSamples = {};
  for (const trial of trials) {
    if (!isCounted(trial) || trial.source === 'replayed') continue;
    const { durationMs, tokens, usd } = costOf(trial);
    (samples.durationMs ??= []).push(Math.round(durationMs));
    if (tokens && !tokens.partial) (samples.tokens ??= []).push(tokens.value);
    if (usd && !usd.partial) (samples.usd ??= []).push(Math.round(usd.value * 1e6) / 1e6);
  }
  return samples;
}
