import type { Baseline } from './gate/baseline.ts';
import { applyGate, applyShardGate } from './gate/gate.ts';
import type { GateOptions } from './gate/levels.ts';
import { worstOf } from './verdict.ts';
import { compareCells } from './report/compare.ts';
import { explain } from './report/explain.ts';
import type { Problem, Report, Scope } from './report/model.ts';
import { type RanFlow, summarizeCell, summarizeFlow, summarizeReplay } from './report/summarize.ts';

/** What happened in a run, whoever ran it. */
export interface SuiteResults {
  flows: RanFlow[];
  problems: Problem[];
  scope: Scope;
  shard?: Report['shard'];
  /** This is a shard whose results will be merged with the others'. */
  awaitsMerge?: boolean;
}

export function buildReport(run: SuiteResults, baseline?: Baseline, options: GateOptions = {}): Report {
  const { scope, shard, problems } = run;
  const cellNames = [...new Set([...scope.matrix, ...run.flows.map(flow => flow.cell)])];
  // Files end in any order, and the report must not depend on it. The sort is stable, so a file's flows keep theirs.
  const measured = run.flows
    .map(summarizeFlow)
    .sort((a, b) => compareText(a.file, b.file) || cellNames.indexOf(a.cell) - cellNames.indexOf(b.cell));

  const gated = baseline && (run.awaitsMerge ? applyShardGate : applyGate)(measured, baseline, options, scope);
  const { flows, gate } = gated ?? { flows: measured, gate: undefined };

  const byCell = Map.groupBy(flows, flow => flow.cell);
  const cells = cellNames.filter(cell => byCell.has(cell));
  const outcomes = flows.map(flow => flow.outcome);
  for (const problem of problems) outcomes.push(problem.outcome ?? 'failed');
  if (gate && gate.outcome !== 'deferred') outcomes.push(gate.outcome);
  const findings: Omit<Report, 'verdict'> = {
    format: 1,
    outcome: worstOf(outcomes),
    date: new Date().toISOString(),
    shard,
    cells: cells.map(cell => summarizeCell(cell, byCell.get(cell) ?? [])),
    scope,
    problems,
    ...compareCells(cells, flows),
    gate,
    replay: summarizeReplay(flows),
    flows,
  };
  return { ...findings, verdict: explain(findings) };
}

function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}
