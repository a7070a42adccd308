// Cells are compared on equal work: of each flow that counts for all of them, the same number of counted trials.
// So an outage on the hard flows flatters nobody, in rate or in cost.
import type { TrialRecord } from '../../common/report.ts';
import { exactTest, holm } from '../stats/exact.ts';
import { type Counts, sumCounts } from '../stats/rate.ts';
import { costOf, divideCost, sumCosts } from './cost.ts';
import { toRows } from './identity.ts';
import type { Comparison, Cost, FlowResult, Ranking, Standing } from './model.ts';
import { toRate } from './summarize.ts';

const LEVEL = 0.05;

interface Sample extends Counts {
  cost: Cost;
}

/** For one flow: the trials of each cell that may be compared. */
type SampleRow = Map<string, Sample[]>;

export function compareCells(
  cells: readonly string[],
  flows: readonly FlowResult[],
): { comparisons: Comparison[]; ranking?: Ranking } {
  if (cells.length < 2) return { comparisons: [] };
  const rows = toRows(flows).map(row => new Map([...row.cells].map(([cell, flow]) => [cell, samplesOf(flow)])));
  const pairs = cells.flatMap((first, index) =>
    cells.slice(index + 1).flatMap(second => comparePair(rows, [first, second]) ?? []),
  );
  const comparisons = holm(pairs.map(pair => pair.pValue)).map((pValue, index) => {
    const { better, ...comparison } = pairs[index]!;
    return { ...comparison, pValue, ...(pValue <= LEVEL && { better }) };
  });
  return { comparisons, ranking: rank(rows, cells, comparisons) };
}

/** The test needs a number of trials that was fixed in advance, which leaves out `stopEarly` and trials added on demand. */
function samplesOf({ trials, stopEarly, planned }: FlowResult): Sample[] {
  return (stopEarly ? [] : trials.slice(0, planned))
    .filter(trial => trial.outcome !== 'inconclusive')
    .map(trial => ({ passed: Number(trial.outcome === 'passed'), counted: 1, cost: liveCostOf(trial) }));
}

/** A replay costs nothing, which says nothing of its agent's cost. */
function liveCostOf(trial: TrialRecord): Cost {
  if (trial.source !== 'replayed') return costOf(trial);
  const { durationMs = trial.durationMs, tokens } = trial.recording ?? {};
  return { trials: 1, durationMs, tokens: tokens === undefined ? undefined : { value: tokens } };
}

/** For each flow that counts for all of `cells`, one sample per cell, all of the same size. */
function matchTrials(rows: readonly SampleRow[], cells: readonly string[]): Sample[][] {
  return rows.flatMap(row => {
    const size = Math.min(...cells.map(cell => row.get(cell)?.length ?? 0));
    return size > 0 ? [cells.map(cell => sumSamples(row.get(cell)!.slice(0, size)))] : [];
  });
}

function sumSamples(samples: readonly Sample[]): Sample {
  return { ...sumCounts(samples), cost: sumCosts(samples.map(sample => sample.cost)) };
}

function totalOf(matched: readonly Sample[][], cellIndex: number): Sample {
  return sumSamples(matched.map(samples => samples[cellIndex]!));
}

function comparePair(rows: readonly SampleRow[], cells: [string, string]): Comparison | undefined {
  const matched = matchTrials(rows, cells);
  if (matched.length === 0) return undefined;
  const [first, second] = [totalOf(matched, 0), totalOf(matched, 1)];
  const { lower, higher, twoSided } = exactTest(matched as [Sample, Sample][]);
  return {
    cells,
    flows: matched.length,
    rates: [first.passed / first.counted, second.passed / second.counted],
    costs: [first.cost, second.cost],
    pValue: twoSided,
    better: cells[lower < higher ? 0 : 1],
  };
}

function rank(rows: readonly SampleRow[], all: readonly string[], comparisons: Comparison[]): Ranking | undefined {
  // Where no flow counts for all cells, those with the fewest flows are left out until one does.
  const flowsOf = new Map(all.map(cell => [cell, matchTrials(rows, [cell]).length]));
  const cells = all.toSorted((a, b) => flowsOf.get(b)! - flowsOf.get(a)!);
  while (cells.length > 1 && matchTrials(rows, cells).length === 0) cells.pop();
  if (cells.length < 2) return undefined;

  const ranked = all.filter(cell => cells.includes(cell));
  const matched = matchTrials(rows, ranked);
  const standings = ranked.map((cell, index): Standing => {
    const { cost, ...counts } = totalOf(matched, index);
    const perSolved = counts.passed > 0 ? divideCost(cost, counts.passed) : undefined;
    return { cell, rate: toRate(counts), perTrial: divideCost(cost, counts.counted), perSolved };
  });
  const measure = (['usd', 'tokens'] as const).find(name =>
    standings.every(({ perTrial }) => perTrial[name]?.value && !perTrial[name].partial),
  );
  const price = ({ perTrial }: Standing): number => (measure ? perTrial[measure]!.value : 0);
  standings.sort((a, b) => b.rate.passed - a.rate.passed || price(a) - price(b));

  const leader = standings[0]!.cell;
  for (const standing of standings.slice(1)) {
    const pair = comparisons.find(({ cells }) => cells.includes(leader) && cells.includes(standing.cell))!;
    Object.assign(standing, { pValue: pair.pValue }, pair.better === leader && { behind: true });
  }
  return { flows: matched.length, standings, measure, leftOut: all.filter(cell => !ranked.includes(cell)) };
}
