// What `atf baseline` makes of a run.
import { hash } from 'node:crypto';
import { isBroken } from '../report/failure.ts';
import { type FlowId, flowKey } from '../report/identity.ts';
import type { FlowResult, Report } from '../report/model.ts';
import { countPasses, plannedTrials, scoreSamples } from '../report/samples.ts';
import { sumCounts } from '../stats/rate.ts';
import { Baseline, type BaselineEntry, MAX_SAMPLES } from './baseline.ts';
import { DEFAULT_MAX_TRIALS } from './demand.ts';
import { agentOf, gateFlows } from './flows.ts';
import { goneEntries } from './gate.ts';
import { hasCollapsed, isLower } from './pass-rate.ts';
import { testSuite } from './suite.ts';

export interface UpdateOptions {
  /** Pool the run's trials with those of the entries, in place of replacing them. */
  add?: boolean;
  /** Save a flow even if that makes the gate notice less. */
  force?: boolean;
}

export interface BaselineUpdate {
  baseline: Baseline;
  saved: BaselineEntry[];
  /** Entries whose flows are gone. */
  removed: BaselineEntry[];
  /** Flows that ran, but were not saved. Their earlier entries stay. */
  refused: (FlowId & { reason: string; needsForce?: true })[];
  /** Flows that were saved only because of `force`. */
  forced: (FlowId & { reason: string })[];
}

/** Lays a report's flows over a baseline. The entry of a flow that did not run stays as it is. */
export function updateBaseline(
  earlier: Baseline,
  { flows, scope, gate }: Report,
  options: UpdateOptions = {},
): BaselineUpdate {
  const { saved = [], refused = [], forced = [] }: Partial<BaselineUpdate> = {};
  const ran = flows.filter(flow => flow.outcome !== 'skipped');
  const worse = clearlyWorse(ran, earlier, gate?.costs?.some(cost => cost.worse) ?? false);
  for (const [key, sameName] of Map.groupBy(ran, flowKey)) {
    const entry = toEntry(sameName);
    const { file, name, cell } = entry;
    const before = earlier.get(entry);
    const pooled = options.add && before?.source === entry.source ? before : undefined;
    const unfit = sameName.map(flow => whyUnfit(flow, entry, before)).find(Boolean);
    const repeated = pooled && pooled.lastRun === entry.lastRun ? 'this run is in the baseline already' : undefined;
    const loss = before && whyWeaker(entry, before, pooled !== undefined, worse.has(key));
    const reason = unfit ?? repeated;

    if (reason) refused.push({ file, name, cell, reason });
    else if (loss && !options.force) refused.push({ file, name, cell, reason: loss, needsForce: true });
    else {
      saved.push(pooled ? pool(pooled, entry) : entry);
      if (loss) forced.push({ file, name, cell, reason: loss });
    }
  }

  const removed = new Set(goneEntries(earlier, flows, scope));
  const kept = earlier.entries.filter(entry => !removed.has(entry));
  return { baseline: new Baseline([...kept, ...saved]), saved, removed: [...removed], refused, forced };
}

function toEntry(sameName: readonly FlowResult[]): BaselineEntry {
  const first = sameName[0]!;
  const { file, name, cell, sources } = first;
  const trials = sameName.flatMap(plannedTrials);
  const identities = trials.map(({ runId, durationMs }) => [runId, durationMs]);
  return {
    file,
    name,
    cell,
    ...countPasses(trials),
    source: sources.includes('scripted') ? 'scripted' : 'live',
    ...agentOf(first),
    sharedName: sameName.length > 1 || undefined,
    lastRun: hash('sha256', JSON.stringify(identities)).slice(0, 8),
    scores: joinSamples(Object.fromEntries(scoreSamples(trials))),
    costs: joinSamples(...sameName.map(flow => flow.costSamples)),
  };
}

function pool(earlier: BaselineEntry, entry: BaselineEntry): BaselineEntry {
  return {
    ...entry,
    ...sumCounts([earlier, entry]),
    scores: joinSamples(earlier.scores, entry.scores),
    costs: joinSamples(earlier.costs, entry.costs),
  };
}

/** The latest values under each name, sorted by name. */
function joinSamples(...all: (Record<string, number[]> | undefined)[]): Record<string, number[]> | undefined {
  const byName = Map.groupBy(
    all.flatMap(samples => Object.entries(samples ?? {})),
    ([name]) => name,
  );
  const latest = (name: string): number[] =>
    byName
      .get(name)!
      .flatMap(([, values]) => values)
      .slice(-MAX_SAMPLES);
  return byName.size > 0 ? Object.fromEntries([...byName.keys()].sort().map(name => [name, latest(name)])) : undefined;
}

/** Why the flow's figures would mislead the gate. */
function whyUnfit(flow: FlowResult, entry: BaselineEntry, earlier: BaselineEntry | undefined): string | undefined {
  if (flow.sources.includes('replayed')) return 'replayed';
  if (countPasses(plannedTrials(flow)).counted === 0) return 'no trial counted';
  if (flow.trials.length < flow.planned) return 'stopped before all trials had run';
  // Retrying until the trials pass picks the luckiest of several samples.
  if (flow.retries) return 'retried, which hides failed trials; measure with --retry=0';
  if (isBroken(flow)) return 'ended by a fault of the suite, not of the agent';
  if (earlier?.source === 'live' && entry.source === 'scripted') return 'scripted, and the entry is from a live run';
  return undefined;
}

/** Why the gate would notice less once the flow is saved. */
function whyWeaker(
  entry: BaselineEntry,
  before: BaselineEntry,
  isPooled: boolean,
  isWorse: boolean,
): string | undefined {
  if (isWorse || (!isPooled && hasCollapsed({ before, now: entry }))) return 'clearly worse than before';
  if (isPooled)
    return before.model && entry.model && before.model !== entry.model ? 'run with another model' : undefined;
  return entry.counted < before.counted ? 'fewer trials than before' : undefined;
}

/**
 * The keys of the flows that the gate fails, alone or as part of a suite that fell. A stricter test would keep out
 * unlucky runs and let in lucky ones, and the baseline would drift upwards.
 */
function clearlyWorse(ran: readonly FlowResult[], earlier: Baseline, costsTooMuch: boolean): Set<string> {
  const asGated = ran.map(flow => ({ ...flow, pass: undefined, maxTrials: flow.maxTrials ?? DEFAULT_MAX_TRIALS }));
  const { groups } = gateFlows(asGated, earlier);
  const suiteFell = costsTooMuch || testSuite(groups, earlier).findings.some(finding => finding.outcome === 'failed');
  const worse = groups.filter(({ state, flows, entry, baseline }) => {
    // Only the run knew its `maxIncrease`.
    if (state === 'worse' || flows.some(flow => flow.worse)) return true;
    const rate = sumCounts(flows.map(flow => flow.rate));
    return (
      suiteFell && (costsTooMuch || isLower(entry, rate) || baseline.scores?.some(({ before, now }) => now < before))
    );
  });
  return new Set(worse.map(group => flowKey(group.entry)));
}
