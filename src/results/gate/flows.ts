import type { Outcome } from '../../shared/report.ts';
import { asProblem } from '../report/failure.ts';
import { flowKey } from '../report/identity.ts';
import type { FlowResult } from '../report/model.ts';
import { formatCounts, formatPValue } from '../report/phrases.ts';
import { sumCounts } from '../stats/rate.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { type Finding, type Sample, testFlow } from './regression.ts';
import { worstOf } from '../verdict.ts';

/** The flows that one entry stands for: more than one only where a file gives two flows the same name. */
export interface Group extends Sample {
  flows: FlowResult[];
  finding: Finding;
}

export interface GatedFlows {
  /** All flows, with their final verdicts. */
  flows: FlowResult[];
  /** Those that were compared. */
  groups: Group[];
  /** Those that could not be, because only one side is scripted. */
  unlike: FlowResult[];
  /** The worst verdict among both. */
  outcome: Outcome;
}

/**
 * Gives the flows that the baseline holds, and that have no `pass` of their own, their final verdicts.
 * `among` is how many flows share the false alarms: by default, those compared here.
 */
export function gateFlows(flows: readonly FlowResult[], baseline: Baseline, among?: number): GatedFlows {
  const gated = flows.filter(flow => hasRun(flow) && flow.pass === undefined && baseline.has(flow));
  const { alike = [], unlike = [] } = Object.groupBy(gated, flow =>
    isComparable(flow, baseline.get(flow)!) ? 'alike' : 'unlike',
  );
  const namesakes = [...Map.groupBy(alike, flowKey).values()];
  const groups = namesakes.map(sameName => toGroup(sameName, baseline.get(sameName[0]!)!, among ?? namesakes.length));

  const verdicts = new Map<FlowResult, FlowResult>();
  for (const flow of unlike) verdicts.set(flow, requireAllTrials(flow, baseline.get(flow)!));
  for (const group of groups) for (const flow of group.flows) verdicts.set(flow, applyFinding(flow, group));
  const outcome = worstOf([...verdicts.values()].map(flow => flow.outcome));
  return { flows: flows.map(flow => verdicts.get(flow) ?? flow), groups, unlike, outcome };
}

export function hasRun(flow: FlowResult): boolean {
  return flow.trials.length > 0 && flow.outcome !== 'skipped';
}

/** A recording is a sample of the run that it was made from, so a replayed flow is compared as that run was. */
function isComparable(flow: FlowResult, entry: BaselineEntry): boolean {
  const counted = flow.trials.filter(trial => trial.outcome !== 'inconclusive');
  return counted.every(({ source }) => source === entry.source || source === 'replayed');
}

function toGroup(flows: FlowResult[], { passed, counted }: BaselineEntry, among: number): Group {
  const now = sumCounts(flows.map(flow => flow.rate));
  const planned = flows.reduce((sum, flow) => sum + flow.planned, 0);
  const sample = { before: { passed, counted }, now, unknown: planned - now.counted };
  return { ...sample, flows, finding: testFlow(sample, among) };
}

function applyFinding(flow: FlowResult, { before, now, finding: { outcome, pValue } }: Group): FlowResult {
  const compared = { ...flow, baseline: { ...before, pValue } };
  const figures = `${formatCounts(now)} against ${formatCounts(before)}`;
  // Bad options or an outdated recording fail the flow, however low the baseline's rate.
  if (flow.trials.some(trial => trial.fatal)) return overrule(compared, 'failed');
  if (outcome === 'passed') return compared;
  return overrule(
    compared,
    outcome,
    outcome === 'failed'
      ? `Worse than the baseline: ${figures} (${formatPValue(pValue)}).`
      : `Too many inconclusive trials to compare with the baseline: ${figures}.`,
  );
}

function requireAllTrials(flow: FlowResult, entry: BaselineEntry): FlowResult {
  const { passed, counted } = flow.rate;
  const note = `Not compared with the ${entry.source} baseline, so every trial must pass.`;
  if (passed === flow.planned) return { ...flow, note };
  return overrule(flow, passed < counted ? 'failed' : 'inconclusive', note);
}

/** The gate can only make a verdict worse. Where Vitest saw no error, the first trial that went wrong is the reason. */
function overrule(flow: FlowResult, outcome: Outcome, note?: string): FlowResult {
  const error = flow.trials.find(trial => trial.outcome === outcome)?.error;
  const errors = flow.errors.length === 0 && error ? [asProblem(error)] : flow.errors;
  return { ...flow, outcome: worstOf([flow.outcome, outcome]), note, errors };
}
