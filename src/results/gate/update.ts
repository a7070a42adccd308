import { type FlowId, flowKey } from '../report/identity.ts';
import type { FlowResult, Report } from '../report/model.ts';
import { sumCounts } from '../stats/rate.ts';
import { Baseline, type BaselineEntry } from './baseline.ts';
import { goneEntries } from './gate.ts';
import { testFlow } from './regression.ts';

export interface BaselineUpdate {
  baseline: Baseline;
  saved: BaselineEntry[];
  /** Those of `saved` that are clearly worse than the entry that they replace, and those with fewer trials than it. */
  lowered: BaselineEntry[];
  thinned: BaselineEntry[];
  /** Entries whose flows are gone. */
  removed: BaselineEntry[];
  /** Flows that ran, but whose counts would mislead the gate. Their earlier entries stay. */
  refused: (FlowId & { reason: string })[];
}

/** Lays a report's counts over a baseline. The entry of a flow that did not run stays as it is. */
export function updateBaseline(earlier: Baseline, { flows, scope }: Report): BaselineUpdate {
  const saved: BaselineEntry[] = [];
  const refused: BaselineUpdate['refused'] = [];
  const ran = flows.filter(flow => flow.outcome !== 'skipped');
  for (const sameName of Map.groupBy(ran, flowKey).values()) {
    const { file, name, cell, sources } = sameName[0]!;
    const source = sources.includes('scripted') ? 'scripted' : 'live';
    const entry: BaselineEntry = { file, name, cell, ...sumCounts(sameName.map(flow => flow.rate)), source };
    const reason = sameName.map(flow => whyUnfit(flow, entry, earlier.get(entry))).find(Boolean);
    if (reason) refused.push({ file, name, cell, reason });
    else saved.push(entry);
  }

  const removed = new Set(goneEntries(earlier, flows, scope));
  const kept = earlier.entries.filter(entry => !removed.has(entry));
  const replacing = (test: (before: BaselineEntry, now: BaselineEntry) => boolean): BaselineEntry[] =>
    saved.filter(entry => earlier.has(entry) && test(earlier.get(entry)!, entry));
  return {
    baseline: new Baseline([...kept, ...saved]),
    saved,
    lowered: replacing((before, now) => testFlow({ before, now, unknown: 0 }, 1).outcome === 'failed'),
    thinned: replacing((before, now) => now.counted < before.counted),
    removed: [...removed],
    refused,
  };
}

function whyUnfit(flow: FlowResult, entry: BaselineEntry, earlier: BaselineEntry | undefined): string | undefined {
  if (flow.sources.includes('replayed')) return 'replayed';
  if (flow.rate.counted === 0) return 'no trial counted';
  if (flow.trials.length < flow.planned) return 'stopped before all trials had run';
  // Retrying until the trials pass picks the luckiest of several samples.
  if (flow.retries) return 'retried, which hides failed trials; measure with --retry=0';
  if (flow.trials.some(trial => trial.fatal)) return 'ended by a fault of the suite, not of the agent';
  if (earlier?.source === 'live' && entry.source === 'scripted') return 'scripted, and the entry is from a live run';
  if (earlier && flow.inconclusive > 0 && entry.counted < earlier.counted) {
    return 'inconclusive trials left fewer than the entry has';
  }
  return undefined;
}
