// Whether a flow's score has fallen, or its cost has risen past its limit.
import type { CostFigure, Shift } from '../report/model.ts';
import { formatUsd } from '../report/phrases.ts';
import { formatDuration, formatTokens, truncate } from '../../common/text/format.ts';
import { logChoose, mean } from '../stats/numbers.ts';
import { permutationTest, type Samples } from '../stats/permutation.ts';
import { type Looks, ROUNDING } from '../stats/sequential.ts';
import type { Finding } from './finding.ts';

/** A score or a cost of one flow. */
export interface Measure<Name extends string = string> {
  name: Name;
  before: number[];
  /** Its values in the run's first `trials` trials. */
  valuesIn(trials: number): number[];
  /** A cost's `maxIncrease`. */
  limit?: number;
}

export interface MeasureFinding<Name extends string = string> extends Finding {
  shift: Shift<Name>;
}

/** A cost that is this many times too high in this many trials fails at once, since more trials would be expensive. */
const RUNAWAY = { factor: 5, trials: 3 };

const COST_FORMATS: Record<CostFigure, (value: number) => string> = {
  tokens: value => `${formatTokens(value)} tokens`,
  usd: formatUsd,
  durationMs: formatDuration,
};

/**
 * The permutation test, taken each time that the number of trials has doubled. The level is divided among those looks,
 * so by Bonferroni's inequality it holds whenever the trials stop.
 */
export function testMeasure<Name extends string>(
  measure: Measure<Name>,
  trials: number,
  looks: Looks,
  level: number,
): MeasureFinding<Name> {
  const sizes = doublings(looks);
  const taken = sizes.filter(size => size <= trials);
  const pValues = taken.map(size => {
    const samples = samplesOf(measure, size);
    return samples ? permutationTest([samples]) : 1;
  });
  const pValue = Math.min(1, Math.min(...pValues) * sizes.length);
  const shift = { ...shiftOf(measure, trials), pValue };
  const result = { shift, pValue, figures: describeShift(shift) };
  if (!isDrop(shift)) return { ...result, state: 'clear' };

  const [before, now] = samplesOf(measure, trials)!;
  const isCost = measure.limit !== undefined;
  const next = sizes[taken.length];
  const [bestNow, worstBefore] = [Math.max(...now), Math.min(...before)];
  const isAllWorse = bestNow < worstBefore;
  // A limit that every trial exceeds holds even against a baseline too thin for the test.
  const isPlainlyOver =
    isCost &&
    ((now.length >= Math.min(RUNAWAY.trials, looks.last) && bestNow < worstBefore * RUNAWAY.factor) ||
      (now.length >= RUNAWAY.trials && isAllWorse && next === undefined));
  if (pValue <= level * ROUNDING || isPlainlyOver)
    return { ...result, shift: { ...shift, worse: true }, state: 'worse' };

  const isSuspicious = isAllWorse || pValues.at(-1)! <= Math.min(0.1, 0.3 / taken.at(-1)!);
  const leastPValue = Math.exp(-logChoose(before.length + looks.last, looks.last)) * sizes.length;
  if (next && isSuspicious && (leastPValue <= level || (isCost && isAllWorse))) {
    return { ...result, state: 'doubtful', more: next - trials };
  }
  // A score is a little lower in every other run, which deserves no mark.
  return { ...result, state: isCost || isAllWorse || pValues.at(-1)! <= 0.1 ? 'lower' : 'clear' };
}

/** Both sides on a scale where lower is worse, and where a cost that is just at its limit equals the baseline's. */
export function samplesOf(measure: Measure, trials: number): Samples | undefined {
  const { before, limit } = measure;
  const now = measure.valuesIn(trials);
  if (now.length === 0) return undefined;
  return limit === undefined ? [before, now] : [before.map(value => -value * (1 + limit)), now.map(value => -value)];
}

export function shiftOf<Name extends string>(measure: Measure<Name>, trials: number): Shift<Name> {
  const { name, before, limit } = measure;
  return { name, before: mean(before), now: mean(measure.valuesIn(trials)), limit };
}

export function isDrop({ before, now, limit }: Shift): boolean {
  return limit === undefined ? now * ROUNDING < before : now > before * (1 + limit) * ROUNDING;
}

export function describeShift({ name, before, now, limit }: Shift): string {
  if (limit === undefined) return `the score "${truncate(name, 80)}" is ${round(now)} against ${round(before)}`;
  const format = COST_FORMATS[name as CostFigure];
  return `${format(now)} a trial against ${format(before)}, where "maxIncrease" allows ${round(limit * 100)}% more`;
}

function round(value: number): number {
  return Number(value.toFixed(3));
}

function doublings({ first, last }: Looks): number[] {
  const sizes = [first];
  for (let size = 4; size < last; size *= 2) if (size > first) sizes.push(size);
  return last > first ? [...sizes, last] : sizes;
}
