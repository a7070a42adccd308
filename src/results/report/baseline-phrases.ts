// How every report words a flow's figures against the baseline. It also runs in the browser.
import { formatDuration, formatTokens, truncate } from '../../common/text/format.ts';
import type { CostFigure, FlowSummary, GateResult, Shift } from './model.ts';
import { formatCounts, formatScore, formatUsd, join, markOf } from './phrases.ts';

export const COST_FORMATS: Record<CostFigure, (value: number) => string> = {
  tokens: value => `${formatTokens(value)} tokens`,
  usd: formatUsd,
  durationMs: formatDuration,
};

const MAX_SCORES = 3;

/** Such as `was 19/20`, for a flow that the gate compared. */
export function describeBaseline({ baseline }: FlowSummary): string {
  return baseline ? `was ${formatCounts(baseline)}` : '';
}

/** For a table: a flow's first scores, and each cost that is over its limit. */
export function describeMeasures({ scores = [], baseline }: FlowSummary): string[] {
  const described = scores.slice(0, MAX_SCORES).map(({ name, mean }) => {
    const shift = baseline?.scores?.find(score => score.name === name);
    return shift ? describeScoreShift(shift) : `${truncate(name, 30)} ${formatScore(mean)}`;
  });
  return [...described, ...(baseline?.costs ?? []).filter(isOverLimit).map(describeCostShift)];
}

/** For the verdict's list: what fell or rose, such as `1/6, was 5/6`. */
export function describeChange(flow: FlowSummary): string {
  const { rate, baseline, planned, outcome } = flow;
  if (!baseline || rate.counted === 0) return planned > 1 && rate.counted > 0 ? formatCounts(rate) : outcome;
  const scores = (baseline.scores ?? []).filter(
    score => score.worse ?? (outcome !== 'failed' && formatScore(score.now) < formatScore(score.before)),
  );
  const others = [
    ...scores.slice(0, MAX_SCORES).map(describeScoreShift),
    ...(baseline.costs ?? []).filter(isOverLimit).map(describeCostShift),
  ];
  const hasFallen = rate.passed / rate.counted < baseline.passed / baseline.counted;
  const counts = (hasFallen || others.length === 0) && `${formatCounts(rate)}, ${describeBaseline(flow)}`;
  return join(
    [counts, ...others, markOf(flow) === 'lower' && 'within chance', outcome === 'inconclusive' && 'in doubt'],
    ', ',
  );
}

export function describeSuiteCosts({ costs = [] }: GateResult): string[] {
  return costs.length > 0 ? [`One trial of each flow takes: ${costs.map(describeCostShift).join(', ')}.`] : [];
}

/** Such as `+150%`. Empty where there was nothing to grow from. */
export function formatGrowth({ before, now }: Shift): string {
  if (before === 0) return '';
  const percent = Math.round((now / before - 1) * 100);
  return `${percent < 0 ? '−' : '+'}${Math.abs(percent)}%`;
}

function describeScoreShift({ name, before, now }: Shift): string {
  return `${truncate(name, 30)} ${formatScore(now)} (was ${formatScore(before)})`;
}

function describeCostShift(shift: Shift<CostFigure>): string {
  const format = COST_FORMATS[shift.name];
  return `${format(shift.now)} (${join([`was ${format(shift.before)}`, formatGrowth(shift)], ', ')})`;
}

function isOverLimit({ before, now, limit }: Shift): boolean {
  return limit !== undefined && now > before * (1 + limit);
}
