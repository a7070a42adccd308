// Holds one flow's trials against its entry in the baseline. The plugin asks this between trials, and the gate at the end.
import type { TrialRecord } from '../../common/report.ts';
import type { CostFigure } from '../report/model.ts';
import { COST_FIGURES, costSamples, countPasses, isCounted, scoreSamples } from '../report/samples.ts';
import type { FlowTrials } from '../report/summarize.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import type { Finding } from './finding.ts';
import { levelsFor, type MaxIncrease } from './levels.ts';
import { type Measure, type MeasureFinding, testMeasure } from './measures.ts';
import { MIN_AUTO_TRIALS, type RateSample, testRate } from './pass-rate.ts';

export interface FlowComparison {
  /** Those of the pass rate, of each score, and of each cost that has a limit. */
  findings: Finding[];
  rate: Finding;
  scores: MeasureFinding[];
  limitedCosts: MeasureFinding<CostFigure>[];
  /** What the test of the whole suite takes. It needs a number of trials that neither the run nor the baseline chose. */
  fixed: { trials: number; rate?: RateSample; scores: Measure[]; costs: Measure<CostFigure>[] };
}

export function compareFlow(
  flow: FlowTrials,
  entry: BaselineEntry,
  baseline: Baseline,
  maxIncrease: MaxIncrease = {},
): FlowComparison {
  const { trials, planned, pass } = flow;
  const levels = levelsFor(baseline, maxIncrease);
  const count = Math.max(planned, trials.length);
  const maxTrials = pass === undefined && !entry.sharedName ? (flow.maxTrials ?? planned) : planned;
  const looks = { first: flow.auto ? Math.min(MIN_AUTO_TRIALS, planned) : planned, last: Math.max(count, maxTrials) };

  const rateIn = (size: number): RateSample => {
    const now = countPasses(trials.slice(0, size));
    return { before: { passed: entry.passed, counted: entry.counted }, now, unknown: size - now.counted };
  };
  const rate = testRate(rateIn(count), looks, levels.rate.flow);

  const scoresIn = bySize(trials, scoreSamples);
  const scores = Object.entries(entry.scores ?? {})
    .map(([name, before]): Measure => ({ name, before, valuesIn: size => scoresIn(size).get(name) ?? [] }))
    .filter(score => score.valuesIn(count).length > 0);
  const costsIn = bySize(trials, costSamples);
  const costs = COST_FIGURES.flatMap((name): Measure<CostFigure>[] => {
    const before = entry.costs?.[name];
    const valuesIn = (size: number): number[] => costsIn(size)[name] ?? [];
    return before && valuesIn(count).length > 0 ? [{ name, before, valuesIn, limit: maxIncrease[name] }] : [];
  });

  const scoreFindings = scores.map(score => testMeasure(score, count, looks, levels.score.flow));
  const limitedCosts = costs
    .filter(cost => cost.limit !== undefined)
    .map(cost => testMeasure(cost, count, looks, levels.cost.flow));
  // A flow's own `pass` takes the place of the test of its rate.
  const gatesRate = pass === undefined;
  return {
    findings: [...(gatesRate ? [rate] : []), ...scoreFindings, ...limitedCosts],
    rate,
    scores: scoreFindings,
    limitedCosts,
    fixed: { trials: looks.first, rate: gatesRate ? rateIn(looks.first) : undefined, scores, costs },
  };
}

/** A recording is a sample of the run that it was made from. One of format 1 doesn't say which kind that was. */
export function isComparable(trials: readonly TrialRecord[], entry: BaselineEntry): boolean {
  return trials.filter(isCounted).every(({ source, recording }) => {
    if (source !== 'replayed') return source === entry.source;
    return recording?.scripted === undefined || recording.scripted === (entry.source === 'scripted');
  });
}

/** Reads the first trials once for each size. */
function bySize<T>(trials: readonly TrialRecord[], read: (trials: TrialRecord[]) => T): (size: number) => T {
  const known: T[] = [];
  return size => (known[size] ??= read(trials.slice(0, size)));
}
