import type { Cost, Rate, Total } from '../../src/results/report/model.ts';
import { formatCost, formatPercent, formatRate, formatUsd } from '../../src/results/report/phrases.ts';
import { formatDuration, formatTokens, truncate } from '../../src/common/text/format.ts';
import { report } from './data.ts';
import { type Child, html, select, setChildren, svg } from './dom.ts';
import { quiet } from './parts.ts';

interface Point {
  name: string;
  rate: Rate;
  /** Per trial. */
  cost: Cost;
}

interface Measure {
  name: string;
  key?: 'usd' | 'tokens';
  of: (cost: Cost) => Total | undefined;
  format: (value: number) => string;
}

const MEASURES: Measure[] = [
  { name: 'Dollars', key: 'usd', of: cost => cost.usd, format: formatUsd },
  { name: 'Tokens', key: 'tokens', of: cost => cost.tokens, format: formatTokens },
  { name: 'Time', of: cost => ({ value: cost.durationMs }), format: formatDuration },
];
const PLOT = { left: 42, right: 280, top: 10, bottom: 170 };
const TICKS = [0, 0.25, 0.5, 0.75, 1];
const MAX_LABELS = 8;
const LABEL_HEIGHT = 13;

/** Cost against pass rate: a point per cell or, without a matrix, per flow. */
export function renderChart(): Child {
  const { ranking } = report;
  const points = pointsOf(report);
  const measures = MEASURES.filter(({ of }) => points.some(({ cost }) => of(cost)?.value));
  // An unknown cost is not a cost of zero, so start with a measure that every point has in full.
  const isExact = ({ of }: Measure): boolean => points.every(({ cost }) => of(cost) && !of(cost)!.partial);
  const first = measures.find(measure => (ranking ? measure.key === ranking.measure : isExact(measure)));
  if (!first || points.length < 2) return undefined;

  const figure = html('figure', {}, plot(points, first));
  const options = measures.map(({ name }) => [name, name] as const);
  const chooser = select('Measure of cost', options, first.name, chosen =>
    setChildren(
      figure,
      plot(
        points,
        measures.find(({ name }) => name === chosen)!,
      ),
    ),
  );
  return html(
    'section',
    { class: 'card chart' },
    html('h2', {}, 'Cost and pass rate', chooser),
    figure,
    ranking && quiet('On the same trials as the comparison.'),
  );
}

function pointsOf({ cells, flows, ranking }: typeof report): Point[] {
  if (cells.length > 1)
    return ranking?.standings.map(({ cell, rate, perTrial }) => ({ name: cell, rate, cost: perTrial })) ?? [];
  return flows.flatMap(({ name, rate, perTrial, sources }) =>
    perTrial && !sources.includes('replayed') ? { name, rate, cost: perTrial } : [],
  );
}

function plot(all: readonly Point[], { name, of, format }: Measure): Child {
  const points = all.filter(({ cost }) => of(cost) !== undefined);
  const limit = roundUp(points.reduce((most, { cost }) => Math.max(most, of(cost)!.value), 0));
  const marks = points.map(point => ({
    ...point,
    isLowerBound: of(point.cost)!.partial,
    x: xOf(of(point.cost)!.value / limit),
    y: yOf(point.rate.passed / point.rate.counted),
  }));
  const unknown = all.filter(({ cost }) => of(cost) === undefined).map(point => point.name);
  return [
    svg(
      'svg',
      { viewBox: '0 0 300 208', role: 'img', 'aria-label': `${name} per trial against pass rate` },
      TICKS.map(share => [
        svg('line', { class: 'grid', x1: PLOT.left, x2: PLOT.right, y1: yOf(share), y2: yOf(share) }),
        svg('text', { x: PLOT.left - 6, y: yOf(share) + 4, 'text-anchor': 'end' }, formatPercent(share)),
      ]),
      [0, 0.5, 1].map(share =>
        svg('text', { x: xOf(share), y: PLOT.bottom + 16, 'text-anchor': 'middle' }, format(share * limit)),
      ),
      svg('text', { x: xOf(0.5), y: PLOT.bottom + 33, 'text-anchor': 'middle' }, `${name} per trial`),
      marks.map(({ name, rate, cost, isLowerBound, x, y }) =>
        svg(
          'g',
          { class: isLowerBound ? 'point at-least' : 'point' },
          svg('title', {}, `${name}: ${formatRate(rate)}, ${formatCost(cost)}`),
          rate.low !== undefined && svg('line', { x1: x, x2: x, y1: yOf(rate.low), y2: yOf(rate.high!) }),
          isLowerBound && svg('path', { d: `M${x} ${y}h16l-4 -4m4 4l-4 4` }),
          svg('circle', { cx: x, cy: y, r: 4.5 }),
        ),
      ),
      marks.length <= MAX_LABELS && labels(marks),
    ),
    marks.some(mark => mark.isLowerBound) && quiet('A hollow point with an arrow cost at least this much.'),
    unknown.length > 0 && quiet(`${name} unknown for ${truncate(unknown.join(', '), 200)}.`),
  ];
}

/** Beside their points, each moved as far as it takes to clear the one above and the axis below. */
function labels(marks: readonly { name: string; x: number; y: number }[]): Child {
  let line = -Infinity;
  return marks
    .toSorted((a, b) => a.y - b.y)
    .map(({ name, x, y }, index) => {
      const lowest = PLOT.bottom - (marks.length - 1 - index) * LABEL_HEIGHT;
      line = Math.min(lowest, Math.max(y + 4, line + LABEL_HEIGHT));
      const side = x > xOf(0.5) ? { x: x - 9, 'text-anchor': 'end' } : { x: x + 9 };
      return svg('text', { class: 'label', y: line, ...side }, truncate(name, 20));
    });
}

/** The next of 1, 2, 4, 6, 8, 10, 20 …, whose half is a round number too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value));
  return 2 * Math.ceil(value / unit / 2) * unit;
}

function xOf(share: number): number {
  return PLOT.left + share * (PLOT.right - PLOT.left);
}

function yOf(share: number): number {
  return PLOT.bottom - share * (PLOT.bottom - PLOT.top);
}
