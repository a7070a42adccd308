import type { TrialRecord } from '../../common/report.ts';
import { isProgramStep, type Usage } from '../../common/steps.ts';
import { totalTokens } from '../../common/usage.ts';
import type { Cost, Total } from './model.ts';

export function costOf(trial: TrialRecord): Cost {
  // A replayed step may carry the usage of its recording, which was paid for when that was made.
  const turns = trial.source === 'replayed' ? [] : trial.steps.filter(step => !isProgramStep(step.kind));
  const total = (figure: (usage: Usage) => number | undefined): Total | undefined =>
    sumTotals(turns.map(({ usage }) => usage && toTotal(figure(usage))));
  return { trials: 1, durationMs: trial.durationMs, tokens: total(totalTokens), usd: total(usage => usage.usd) };
}

export function sumCosts(costs: readonly Cost[]): Cost {
  return {
    trials: costs.reduce((sum, cost) => sum + cost.trials, 0),
    durationMs: costs.reduce((sum, cost) => sum + cost.durationMs, 0),
    tokens: sumTotals(costs.map(cost => cost.tokens)),
    usd: sumTotals(costs.map(cost => cost.usd)),
  };
}

export function divideCost({ durationMs, tokens, usd }: Cost, divisor: number): Cost {
  return {
    trials: 1,
    durationMs: durationMs / divisor,
    tokens: tokens && { ...tokens, value: tokens.value / divisor },
    usd: usd && { ...usd, value: usd.value / divisor },
  };
}

export function toTotal(value: number | undefined): Total | undefined {
  return value === undefined ? undefined : { value };
}

export function sumTotals(totals: readonly (Total | undefined)[]): Total | undefined {
  const value = totals.reduce((sum, total) => sum + (total?.value ?? 0), 0);
  if (totals.every(total => total && !total.partial)) return { value };
  return value > 0 ? { value, partial: true } : undefined;
}
