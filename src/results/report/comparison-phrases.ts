// How every report words the comparison of cells. It also runs in the browser.
import { plural } from '../../common/text/format.ts';
import type { Cost, Ranking, Standing } from './model.ts';
import { formatMeasure, formatPValue, formatShare, listSome } from './phrases.ts';

/** Which cell is better, which is cheaper, and which could not be compared. */
export function describeRanking(ranking: Ranking): string[] {
  const { leftOut } = ranking;
  const unranked = leftOut.length > 0 ? [`Not compared, for lack of counted trials: ${listSome(leftOut)}.`] : [];
  return [describeRates(ranking), describeCosts(ranking), ...unranked];
}

/** Such as `$0.05 per trial, $0.06 per solved task`. */
export function describePrices({ perTrial, perSolved }: Standing, measure: Ranking['measure']): string {
  if (!measure) return '';
  const solved = perSolved ? `${formatMeasure(perSolved, measure)} per solved task` : 'no task solved';
  return `${formatMeasure(perTrial, measure)} per trial, ${solved}`;
}

function describeRates({ flows, standings }: Ranking): string {
  const [first, second, ...rest] = standings as [Standing, Standing, ...Standing[]];
  const basis = `On the ${plural(flows, 'flow')} and ${plural(first.rate.counted, 'trial')} counted for`;
  if (rest.length === 0) {
    const finding = second.behind ? `${first.cell} is better by more than noise` : 'the difference is within noise';
    const sides = `${first.cell} passed ${formatShare(first.rate)} and ${second.cell} ${formatShare(second.rate)}`;
    return `${basis} both, ${sides}: ${finding} (${formatPValue(second.pValue!)}).`;
  }
  const best = standings.filter(({ rate }) => rate.passed === first.rate.passed).map(({ cell }) => cell);
  const behind = standings.filter(standing => standing.behind).map(({ cell }) => cell);
  const finding =
    behind.length > 0 ? `Behind by more than noise: ${listSome(behind)}.` : 'No cell is behind by more than noise.';
  const lead = best.length === standings.length ? 'each passed' : `${listSome(best)} passed the most,`;
  return `${basis} all ${standings.length} cells, ${lead} ${formatShare(first.rate)}. ${finding}`;
}

function describeCosts({ standings, measure }: Ranking): string {
  if (!measure) {
    const unknown = standings.filter(({ perTrial: { tokens } }) => !tokens?.value || tokens.partial);
    return `Costs can't be compared: usage is missing for ${listSome(unknown.map(({ cell }) => cell))}.`;
  }
  const cheapest = (costOf: (standing: Standing) => Cost | undefined): { cell?: string; figures: string } => {
    const price = (standing: Standing): number => costOf(standing)?.[measure]?.value ?? Number.MAX_VALUE;
    const [low, next] = standings.toSorted((a, b) => price(a) - price(b)) as [Standing, Standing];
    const [lowText, nextText] = [low, next].map(costOf).map(cost => cost && formatMeasure(cost, measure));
    if (lowText === nextText) return { figures: lowText ?? '' };
    const against = nextText ? ` against ${nextText}${standings.length > 2 ? ` for ${next.cell}` : ''}` : '';
    return { cell: low.cell, figures: lowText + against };
  };
  const cheaper = standings.length > 2 ? 'cheapest' : 'cheaper';
  const perTrial = cheapest(standing => standing.perTrial);
  const perSolved = cheapest(standing => standing.perSolved);
  const first = `${perTrial.cell ? `${perTrial.cell} is ${cheaper}` : 'It is a tie'} per trial (${perTrial.figures})`;
  if (!perSolved.figures) return `${first}, and none solved a task.`;
  const other = `, and ${perSolved.cell ? `${perSolved.cell} is ${cheaper}` : 'it is a tie'}`;
  return `${first}${perSolved.cell === perTrial.cell ? ' and' : other} per solved task (${perSolved.figures}).`;
}
