// The wording that the terminal, the Markdown summary and the HTML page share. It also runs in the browser.
import type { TrialRecord } from '../../common/report.ts';
import type { Source } from '../../common/steps.ts';
import type { Counts } from '../stats/rate.ts';
import { formatDuration, formatTokens, plural, truncate } from '../../common/text/format.ts';
import { type FlowId, toRows } from './identity.ts';
import type { Cost, FlowSummary, Rate, Report, Total } from './model.ts';

/** The one cell of a run without a matrix. */
export const DEFAULT_CELL = 'default';

/** The most urgent first. */
export const MARKS = ['failed', 'inconclusive', 'lower', 'passed', 'skipped'] as const;
export type Mark = (typeof MARKS)[number];
export const SYMBOLS = {
  passed: '✓',
  lower: '↓',
  failed: '✗',
  inconclusive: '?',
  skipped: '–',
  deferred: '…',
} as const;

const MAX_LISTED = 5;

export function formatPercent(share: number): string {
  const percent = Math.round(share * 100);
  // Rounding must not turn "nearly always" into "always".
  return `${share > 0 && share < 1 ? Math.min(99, Math.max(1, percent)) : percent}%`;
}

export function formatScore(score: number): string {
  return score.toFixed(2);
}

export function formatCounts({ passed, counted }: Counts): string {
  return `${passed}/${counted}`;
}

/** Such as `19 (95%)`. */
export function formatShare({ passed, counted }: Counts): string {
  return `${passed} (${formatPercent(passed / counted)})`;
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

/** One measure of a cost, such as `$0.12` or `27.9k tokens`. */
export function formatMeasure(cost: Cost, measure: 'usd' | 'tokens'): string {
  if (measure === 'tokens') return formatTokenTotal(cost.tokens);
  return cost.usd ? formatTotal(cost.usd, formatUsd) : 'dollars unknown';
}

/** A flow that passed with less than its baseline doesn't get the mark of a plain pass. */
export function markOf({ outcome, lower }: FlowSummary): Mark {
  return outcome === 'passed' && lower ? 'lower' : outcome;
}

/** The sources that a reader must not take for a live model. */
export function sourcesToFlag({ sources }: { sources: readonly Source[] }): Source[] {
  return sources.filter(source => source !== 'live');
}

export const ISOLATION_NAMES = { sandbox: 'sandbox', container: 'container', none: 'not isolated' };

export function headingOf({ name }: { name: string }): string {
  return name === DEFAULT_CELL ? 'Result' : name;
}

/** Such as `codex 0.177.4 gpt-5`. */
export function describeAgent(agent: TrialRecord['agent'], trial: TrialRecord): string {
  return join([agent?.provider, agent?.version, modelOfAgent(agent, trial)], ' ');
}

/** Under a script a CLI still names its usual model, which had no part in the answers. */
export function modelOfAgent(agent: TrialRecord['agent'], { source, recording }: TrialRecord): string | undefined {
  return source === 'scripted' || recording?.scripted ? undefined : (agent?.model ?? recording?.model);
}

export function describeRecording({ model, date }: NonNullable<FlowSummary['recording']>): string {
  return `recorded ${date.slice(0, 10)}${model ? ` with ${model}` : ''}`;
}

/** A flow's result after its symbol: the rate where there were several trials, else the outcome. */
export function describeResult(flow: FlowSummary): string {
  const { retries } = flow;
  return describeLastAttempt(flow) + (retries ? ` after ${retries} ${retries === 1 ? 'retry' : 'retries'}` : '');
}

function describeLastAttempt({ rate, outcome, planned, inconclusive, added, stopEarly }: FlowSummary): string {
  const ran = rate.counted + inconclusive;
  if (outcome === 'skipped' || (planned <= 1 && ran <= 1)) {
    return outcome === 'passed' && rate.passed === 0 ? formatCounts(rate) : outcome;
  }
  return join(
    [
      rate.counted > 0 ? formatRate(rate) : outcome,
      added && `${added} added`,
      inconclusive > 0 && `${inconclusive} ${rate.counted > 0 ? 'inconclusive' : 'not counted'}`,
      ran < planned && `${planned - ran} ${stopEarly ? 'not needed' : 'never started'}`,
    ],
    ', ',
  );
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

/** Names each flow once, with its cells. */
export function listFlows(flows: readonly FlowId[]): string {
  return listSome(toRows(flows).map(row => describeFlow({ ...row, cell: listSome([...row.cells.keys()]) })));
}

export function listSome(texts: readonly string[]): string {
  const listed = texts.slice(0, MAX_LISTED).join(', ');
  return texts.length > MAX_LISTED ? `${listed} and ${texts.length - MAX_LISTED} more` : listed;
}

/** Joins those of `parts` that are text. */
export function join(parts: readonly (string | false | 0 | undefined)[], separator = ' · '): string {
  return parts.filter(Boolean).join(separator);
}

/** Such as `1 failed, 12 passed`, and in a matrix `15 flows in 2 cells: 1 failed, 29 passed`. */
export function describeOutcomes({ cells, flows }: Report<FlowSummary>): string {
  const counts = MARKS.map(mark => {
    const count = flows.filter(flow => markOf(flow) === mark).length;
    return count > 0 && `${count} ${mark}`;
  });
  const size = cells.length > 1 ? `${countFlows(flows)} in ${cells.length} cells: ` : '';
  return size + (join(counts, ', ') || 'none ran');
}

/** What a reader should know before trusting the figures. */
export function notesOn({ cells, flows, replay, shard }: Report<FlowSummary>): string[] {
  const notes: string[] = [];
  if (shard) notes.push(`This is shard ${shard.index} of ${shard.count}.`);

  const scripted = flows.filter(flow => flow.sources.includes('scripted'));
  if (scripted.length > 0) notes.push(`${countFlows(scripted)} ran on a scripted model, not a live one.`);

  const extended = flows.filter(flow => flow.added);
  if (extended.length > 0) {
    const added = plural(
      extended.reduce((sum, flow) => sum + flow.added!, 0),
      'trial',
    );
    notes.push(`${added} added on demand, to ${countFlows(extended)}. The cells' pass rates leave them out.`);
  }

  const resumed = flows.reduce((sum, flow) => sum + (flow.resumed ?? 0), 0);
  if (resumed > 0) notes.push(`${plural(resumed, 'trial')} kept from the earlier run that this one resumed.`);

  const open = cells.filter(cell => cell.isolation.includes('none') && cell.sources.includes('live'));
  if (open.length > 0) {
    notes.push(
      `Agents ran without isolation${cells.length > 1 ? ` in ${listSome(open.map(cell => cell.name))}` : ''}.`,
    );
  }

  const retried = flows.filter(flow => flow.retries);
  if (retried.length > 0) notes.push(`Retried, so the figures are of the last attempt alone: ${listFlows(retried)}.`);

  if (replay) {
    const recordings = [...new Set(flows.flatMap(flow => (flow.recording ? describeRecording(flow.recording) : [])))];
    const origin = recordings.sort().slice(0, MAX_LISTED).join('; ') + (recordings.length > MAX_LISTED ? '; …' : '');
    const tokens = replay.savedTokens ? formatTokenTotal(replay.savedTokens) : 'an unknown number of tokens';
    const saving = `Replay saved ${formatDuration(replay.savedMs)} and ${tokens}.`;
    notes.push(`${plural(replay.trials, 'trial')} replayed${origin && ` (${origin})`}. ${saving}`);
  }

  const warnings = Map.groupBy(
    flows.flatMap(flow => (flow.warnings ?? []).map(text => ({ text, flow }))),
    ({ text }) => text,
  );
  for (const [text, same] of [...warnings].slice(0, MAX_LISTED)) {
    notes.push(`${text} In ${listFlows(same.map(({ flow }) => flow))}.`);
  }

  const instructions = new Set(cells.flatMap(cell => cell.unavoidableInstructions));
  if (instructions.size > 0) notes.push(`Loaded despite "instructionFiles": ${[...instructions].join(', ')}.`);
  return notes;
}
