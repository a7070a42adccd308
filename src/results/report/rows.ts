import { type Row, toRows } from './identity.ts';
import type { FlowSummary } from './model.ts';
import { markOf } from './phrases.ts';

const URGENCIES = { failed: 4, inconclusive: 3, lower: 2, passed: 0, skipped: 0 };

/** How much a row needs attention. It is 0 only if no trial in it went wrong. */
function urgencyOf(row: Row<FlowSummary>): number {
  const urgencies = [...row.cells.values()].map(
    flow => URGENCIES[markOf(flow)] || Number(flow.rate.passed < flow.rate.counted),
  );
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
