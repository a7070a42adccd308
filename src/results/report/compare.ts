import { exactTest, holm } from '../stats/exact.ts';
import { type Row, toRows } from './identity.ts';
import type { Comparison, FlowSummary } from './model.ts';
import { sumCosts } from './summarize.ts';

const LEVEL = 0.05;

/** Says for each pair of cells whether their pass rates differ by more than noise. */
export function compareCells(cells: readonly string[], flows: readonly FlowSummary[]): Comparison[] {
  if (cells.length < 2) return [];
  const rows = toRows(flows);
  const comparisons = cells.flatMap((first, index) =>
    cells.slice(index + 1).flatMap(second => comparePair(rows, [first, second]) ?? []),
  );
  return holm(comparisons.map(comparison => comparison.pValue)).map((pValue, index) => {
    const { better, ...comparison } = comparisons[index]!;
    return { ...comparison, pValue, ...(pValue <= LEVEL && { better }) };
  });
}

function comparePair(rows: readonly Row<FlowSummary>[], cells: [string, string]): Comparison | undefined {
  const pairs = rows.flatMap(row => {
    const [first, second] = cells.map(cell => row.cells.get(cell));
    return isComparable(first) && isComparable(second) ? [[first, second] as const] : [];
  });
  if (pairs.length === 0) return undefined;

  const firsts = pairs.map(([first]) => first);
  const seconds = pairs.map(([, second]) => second);
  const { lower, higher, twoSided } = exactTest(pairs.map(([first, second]) => [first.rate, second.rate]));
  return {
    cells,
    flows: pairs.length,
    rates: [meanRate(firsts), meanRate(seconds)],
    costs: [sumCosts(firsts.map(flow => flow.cost)), sumCosts(seconds.map(flow => flow.cost))],
    pValue: twoSided,
    better: cells[lower < higher ? 0 : 1],
  };
}

/** The test takes the number of trials as fixed in advance, which under `stopEarly` it is not. */
function isComparable(flow: FlowSummary | undefined): flow is FlowSummary {
  return flow !== undefined && flow.rate.counted > 0 && !flow.stopEarly;
}

function meanRate(flows: readonly FlowSummary[]): number {
  return flows.reduce((sum, { rate }) => sum + rate.passed / rate.counted, 0) / flows.length;
}
