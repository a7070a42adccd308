import { type Row, toRows } from './identity.ts';
import type { FlowSummary } from './model.ts';

/** How much a row needs attention: 3 for a failure, 2 for an inconclusive flow, 1 for a failed trial, else 0. */
function urgencyOf(row: Row<FlowSummary>): number {
  const urgencies = [...row.cells.values()].map(({ outcome, rate }) => {
    if (outcome === 'failed') return 3;
    return outcome === 'inconclusive' ? 2 : Number(rate.passed < rate.counted);
  });
  return Math.max(...urgencies);
}

/** The rows of a table that has room for `max`: all if they fit, else those that need attention most. */
export function rowsToShow(flows: readonly FlowSummary[], max: number): { rows: Row<FlowSummary>[]; hidden: number } {
  // A flow that a filter left out of every cell says nothing.
  const all = toRows(flows).filter(row =>
    [...row.cells.values()].some(flow => flow.outcome !== 'skipped' || flow.note),
  );
  if (all.length <= max) return { rows: all, hidden: 0 };
  const rows = byUrgency(all.filter(row => urgencyOf(row) > 0)).slice(0, max);
  return { rows, hidden: all.length - rows.length };
}

export function byUrgency<Flow extends FlowSummary>(rows: readonly Row<Flow>[]): Row<Flow>[] {
  return rows.toSorted((a, b) => urgencyOf(b) - urgencyOf(a));
}
