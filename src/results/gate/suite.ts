// The tests of all flows together, which see a drop that is too small in any one of them.
import type { Outcome } from '../../common/report.ts';
import type { CostFigure, GateFinding, GateResult, Shift } from '../report/model.ts';
import { countFlows, formatCounts, formatPValue } from '../report/phrases.ts';
import { COST_FIGURES } from '../report/samples.ts';
import { exactTest } from '../stats/exact.ts';
import { mean, sum } from '../stats/numbers.ts';
import { permutationTest } from '../stats/permutation.ts';
import { type Counts, sumCounts } from '../stats/rate.ts';
import { ROUNDING } from '../stats/sequential.ts';
import type { Baseline } from './baseline.ts';
import type { Group } from './flows.ts';
import { levelsFor, type MaxIncrease } from './levels.ts';
import { describeShift, isDrop, type Measure, samplesOf, shiftOf } from './measures.ts';
import { assume, type RateSample } from './pass-rate.ts';

export interface SuiteFindings extends Pick<GateResult, 'suite' | 'costs'> {
  findings: GateFinding[];
}

interface Stratum {
  flow: Group['entry'];
  measure: Measure;
  trials: number;
}

const ABOUT_RATE: Record<Outcome, string> = {
  passed: 'The suite as a whole is no worse than chance explains',
  failed: 'The suite as a whole is worse than the baseline',
  inconclusive: 'Too many inconclusive trials to compare the suite as a whole',
};

export function testSuite(groups: readonly Group[], baseline: Baseline, maxIncrease: MaxIncrease = {}): SuiteFindings {
  const levels = levelsFor(baseline, maxIncrease);
  const rates = testRates(
    groups.filter(group => group.fixed.rate),
    levels.rate.suite,
  );
  const costs = COST_FIGURES.flatMap(name => testCost(groups, name, maxIncrease[name], levels.cost.suite) ?? []);
  const aboutCosts = costs
    .filter(cost => cost.worse)
    .map((cost): GateFinding => ({
      outcome: 'failed',
      message: `The suite as a whole costs too much: ${describeShift(cost)} (${formatPValue(cost.pValue!)}).`,
    }));
  return {
    suite: rates.suite,
    costs: costs.length > 0 ? costs : undefined,
    findings: [...rates.findings, ...testScores(groups, levels.score.suite), ...aboutCosts],
  };
}

function testRates(groups: readonly Group[], level: number): SuiteFindings {
  const samples = groups.map(group => group.fixed.rate!);
  if (samples.length === 0) return { findings: [] };
  const pValueOf = (counts: (sample: RateSample) => Counts): number =>
    exactTest(samples.map(sample => [sample.before, counts(sample)])).lower;
  const pValue = pValueOf(sample => sample.now);
  const before = sumCounts(samples.map(sample => sample.before));
  const now = sumCounts(samples.map(sample => sample.now));
  const suite = { flows: samples.length, before, now, pValue };
  // With one flow in the baseline, its own test gets the whole significance level, and this one is skipped.
  if (level === 0 || now.counted === 0) return { suite, findings: [] };

  const isComplete = samples.every(sample => sample.unknown === 0);
  const isWorseIf = (result: 'pass' | 'fail'): boolean =>
    (isComplete ? pValue : pValueOf(sample => assume(sample, result))) <= level * ROUNDING;
  const outcome = isWorseIf('pass') ? 'failed' : isWorseIf('fail') ? 'inconclusive' : 'passed';
  const figures = `${formatCounts(now)} against ${formatCounts(before)} over ${countFlows(groups.map(group => group.entry))}`;
  return { suite, findings: [{ outcome, message: `${ABOUT_RATE[outcome]}: ${figures} (${formatPValue(pValue)}).` }] };
}

/** The scores of one flow rise and fall together, so each test takes one of them: every flow's first, its second, and so on. */
function testScores(groups: readonly Group[], level: number): GateFinding[] {
  const tests = Math.max(0, ...groups.map(group => group.fixed.scores.length));
  return Array.from({ length: tests }, (_, index) => strataOf(groups, group => group.fixed.scores[index])).flatMap(
    strata => {
      const pValue = Math.min(1, testStrata(strata) * tests);
      if (level === 0 || pValue > level * ROUNDING) return [];
      const shifts = strata.map(({ measure, trials }) => shiftOf(measure, trials));
      const [before, now] = (['before', 'now'] as const).map(side => mean(shifts.map(shift => shift[side])).toFixed(2));
      const figures = `${now} against ${before} over ${countFlows(strata.map(stratum => stratum.flow))} (${formatPValue(pValue)})`;
      return { outcome: 'failed', message: `The suite's scores as a whole are worse than the baseline: ${figures}.` };
    },
  );
}

function testCost(
  groups: readonly Group[],
  name: CostFigure,
  limit: number | undefined,
  level: number,
): Shift<CostFigure> | undefined {
  const shifts = groups.flatMap(group => group.baseline.costs?.find(cost => cost.name === name) ?? []);
  if (shifts.length === 0) return undefined;
  const total = {
    name,
    before: sum(shifts.map(shift => shift.before)),
    now: sum(shifts.map(shift => shift.now)),
    limit,
  };
  if (limit === undefined || level === 0 || !isDrop(total)) return total;
  const pValue = testStrata(strataOf(groups, group => group.fixed.costs.find(cost => cost.name === name)));
  return { ...total, pValue, ...(pValue <= level * ROUNDING && { worse: true }) };
}

function strataOf(groups: readonly Group[], pick: (group: Group) => Measure | undefined): Stratum[] {
  return groups.flatMap(group => {
    const [measure, { trials }] = [pick(group), group.fixed];
    return measure && measure.valuesIn(trials).length > 0 ? { flow: group.entry, measure, trials } : [];
  });
}

function testStrata(strata: readonly Stratum[]): number {
  return permutationTest(strata.map(({ measure, trials }) => samplesOf(measure, trials)!));
}
