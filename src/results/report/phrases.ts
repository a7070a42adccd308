// The wording that the terminal, the Markdown summary and the HTML page share. It also runs in the browser.
import type { Source } from '../../shared/steps.ts';
import type { Counts } from '../stats/rate.ts';
import { formatDuration, formatTokens, plural, truncate } from '../../shared/text/format.ts';
import { type FlowId, toRows } from './identity.ts';
import type { CellSummary, Comparison, Cost, FlowSummary, Rate, Report, Total } from './model.ts';

/** The one cell of a run without a matrix. */
export const DEFAULT_CELL = 'default';

export const SYMBOLS = { passed: '✓', failed: '✗', inconclusive: '?', skipped: '–', deferred: '…' } as const;

const MAX_LISTED = 5;

export function formatPercent(share: number): string {
  const percent = Math.round(share * 100);
  // Rounding must not turn "nearly always" into "always".
  return `${share > 0 && share < 1 ? Math.min(99, Math.max(1, percent)) : percent}%`;
}

export function formatCounts({ passed, counted }: Counts): string {
  return `${passed}/${counted}`;
}

export function formatInterval({ low, high }: Rate): string {
  return low === undefined || high === undefined ? '' : `${formatPercent(low).slice(0, -1)}–${formatPercent(high)}`;
}

/** Such as `4/5 (38–96%)`. */
export function formatRate(rate: Rate): string {
  const interval = formatInterval(rate);
  return interval ? `${formatCounts(rate)} (${interval})` : formatCounts(rate);
}

export function formatPValue(pValue: number): string {
  return pValue < 0.0001 ? 'p < 0.0001' : `p = ${Number(pValue.toPrecision(2))}`;
}

export function formatUsd(usd: number): string {
  return `$${usd >= 0.1 || usd === 0 ? usd.toFixed(2) : Number(usd.toPrecision(2))}`;
}

function formatTotal(total: Total, format: (value: number) => string): string {
  return `${total.partial ? '≥' : ''}${format(total.value)}`;
}

function formatTokenTotal(tokens: Total | undefined): string {
  return tokens ? `${formatTotal(tokens, formatTokens)} tokens` : 'tokens unknown';
}

/** Time and tokens, and dollars where they are known. */
export function formatCost({ durationMs, tokens, usd }: Cost): string {
  const dollars = usd?.value ? [formatTotal(usd, formatUsd)] : [];
  return [formatDuration(durationMs), formatTokenTotal(tokens), ...dollars].join(' · ');
}

export function perTrial({ trials, durationMs, tokens, usd }: Cost): Cost {
  const mean = (sum: number): number => sum / Math.max(1, trials);
  return {
    trials: 1,
    durationMs: mean(durationMs),
    tokens: tokens && { ...tokens, value: mean(tokens.value) },
    usd: usd && { ...usd, value: mean(usd.value) },
  };
}

/** The sources that a reader must not take for a live model. */
export function marksOf({ sources }: { sources: readonly Source[] }): Source[] {
  return sources.filter(source => source !== 'live');
}

export function headingOf({ name }: { name: string }): string {
  return name === DEFAULT_CELL ? 'Result' : name;
}

export function describeRecording({ model, date }: NonNullable<FlowSummary['recording']>): string {
  return `recorded ${date.slice(0, 10)}${model ? ` with ${model}` : ''}`;
}

/** A flow's result after its symbol: the rate where there were several trials, else the outcome. */
export function describeResult(flow: FlowSummary): string {
  const { retries } = flow;
  return describeLastAttempt(flow) + (retries ? ` after ${retries} ${retries === 1 ? 'retry' : 'retries'}` : '');
}

function describeLastAttempt(flow: FlowSummary): string {
  if (flow.planned <= 1 || flow.rate.counted === 0) {
    return flow.outcome === 'passed' && flow.rate.passed === 0 ? formatCounts(flow.rate) : flow.outcome;
  }
  return formatRate(flow.rate) + (flow.inconclusive > 0 ? `, ${flow.inconclusive} inconclusive` : '');
}

/** Such as `was 19/20`, for a flow that the gate compared. */
export function describeBaseline({ baseline }: FlowSummary): string {
  return baseline ? `was ${formatCounts(baseline)}` : '';
}

/** pass@k and pass^k at a k that is small enough for the trials to estimate. */
export function describeReliability({ passAtK = [], passHatK = [] }: FlowSummary): string {
  const k = Math.min(3, passAtK.length);
  return k < 2 ? '' : `pass@${k} ${formatPercent(passAtK[k - 1]!)}, pass^${k} ${formatPercent(passHatK[k - 1]!)}`;
}

export function describeFlow({ file, name, cell }: FlowId): string {
  return `${file} > ${truncate(name, 200)}${cell === DEFAULT_CELL ? '' : ` [${cell}]`}`;
}

/** A flow counts once, in however many cells it ran. */
export function countFlows(flows: readonly FlowId[]): string {
  return plural(toRows(flows).length, 'flow');
}

export function listFlows(flows: readonly FlowId[]): string {
  const listed = flows.slice(0, MAX_LISTED).map(describeFlow).join(', ');
  return flows.length > MAX_LISTED ? `${listed} and ${flows.length - MAX_LISTED} more` : listed;
}

/** Such as `1 failed, 12 passed`. */
export function describeOutcomes(cells: readonly CellSummary[]): string {
  const parts = (['failed', 'inconclusive', 'passed', 'skipped'] as const).flatMap(outcome => {
    const count = cells.reduce((sum, cell) => sum + cell.outcomes[outcome], 0);
    return count > 0 ? `${count} ${outcome}` : [];
  });
  return parts.join(', ') || 'none ran';
}

export function describeComparison({ cells, flows, rates, pValue, better }: Comparison): string {
  const finding = better === undefined ? 'the difference is within noise' : `${better} is better by more than noise`;
  const sides = cells.map((cell, side) => `${cell} ${formatPercent(rates[side]!)}`).join(' against ');
  return `${sides} on ${plural(flows, 'flow')}: ${finding} (${formatPValue(pValue)}).`;
}

export function describeComparedCosts({ cells, costs }: Comparison): string {
  return `Per trial: ${cells.map((cell, side) => `${cell} ${formatCost(perTrial(costs[side]!))}`).join('; ')}.`;
}

/** What a reader should know before trusting the figures. */
export function notesOn({ cells, flows, replay, shard }: Report<FlowSummary>): string[] {
  const notes: string[] = [];
  if (shard) notes.push(`This is shard ${shard.index} of ${shard.count}.`);

  const scripted = flows.filter(flow => flow.sources.includes('scripted'));
  if (scripted.length > 0) notes.push(`${plural(scripted.length, 'flow')} ran on a scripted model, not a live one.`);

  const retried = flows.filter(flow => flow.retries);
  if (retried.length > 0) notes.push(`Retried, so the figures are of the last attempt alone: ${listFlows(retried)}.`);

  if (replay) {
    const recordings = [...new Set(flows.flatMap(flow => (flow.recording ? describeRecording(flow.recording) : [])))];
    const origin = recordings.sort().slice(0, MAX_LISTED).join('; ') + (recordings.length > MAX_LISTED ? '; …' : '');
    const tokens = replay.savedTokens ? formatTokenTotal(replay.savedTokens) : 'an unknown number of tokens';
    const saving = `Replay saved ${formatDuration(replay.savedMs)} and ${tokens}.`;
    notes.push(`${plural(replay.trials, 'trial')} replayed${origin && ` (${origin})`}. ${saving}`);
  }

  const instructions = new Set(cells.flatMap(cell => cell.unavoidableInstructions));
  if (instructions.size > 0) notes.push(`Loaded despite "instructionFiles": ${[...instructions].join(', ')}.`);
  return notes;
}
