import { plural, truncate } from '../src/common/text/format.ts';
import { plainLine, plainText } from '../src/common/text/plain.ts';
import {
  describeBaseline,
  describeChange,
  describeMeasures,
  describeSuiteCosts,
} from '../src/results/report/baseline-phrases.ts';
import { describePrices, describeRanking } from '../src/results/report/comparison-phrases.ts';
import type { CellSummary, FlowSummary, Ranking, Report } from '../src/results/report/model.ts';
import {
  DEFAULT_CELL,
  describeFlow,
  describeOutcomes,
  describeResult,
  formatCost,
  formatRate,
  headingOf,
  join,
  markOf,
  notesOn,
  sourcesToFlag,
  SYMBOLS,
} from '../src/results/report/phrases.ts';
import { rowsToShow } from '../src/results/report/rows.ts';
import { type Entry, layOutTable, paint, type Style, wrapWords } from './columns.ts';

const COLORS = {
  passed: 'green',
  lower: 'yellow',
  failed: 'red',
  inconclusive: 'yellow',
  skipped: 'dim',
  deferred: 'dim',
} as const;
const MAX = { rows: 50, cells: 6, listed: 10, ranked: 20, problemLines: 60 };
/** A summary longer than this repeats its verdict at the end, since the start may have left the screen. */
const SCREEN_LINES = 40;
const LABEL_WIDTH = 11;
const INDENT = LABEL_WIDTH + 2;

interface TerminalOptions {
  columns: number;
  /** Breaks sentences between words to fit `columns`. In a log they stay whole, to be searched for. */
  wrap?: boolean;
}

/** The end of a run: the verdict, then the matrix, the comparison of its cells and what the gate found. */
export function renderTerminal(report: Report, { columns, wrap }: TerminalOptions): string {
  const { cells, flows, gate, outcome, problems, ranking, verdict } = report;
  const say = (text: string, style?: Style): string[] =>
    (wrap ? wrapWords(line(text), columns - INDENT) : [line(text)]).map(part => paint(part, style));
  const list = (indexes: readonly number[]): string[] =>
    firstOf(indexes, MAX.listed, index => {
      const flow = flows[index]!;
      return say(`${SYMBOLS[markOf(flow)]} ${describeFlow(flow)}: ${describeChange(flow)}`, COLORS[markOf(flow)]);
    });

  const headline = { Flows: [`${line(outcome, ['bold', COLORS[outcome]])} (${describeOutcomes(report)})`] };
  const head = labelled({
    ...headline,
    Cause: verdict.causes.flatMap(cause => say(cause)),
    Next: say(verdict.nextStep, 'bold'),
    Worse: list(verdict.worse),
    Failed: list(verdict.failed),
  });
  const hasMatrix = cells.some(cell => cell.name !== DEFAULT_CELL);
  const hasTable = cells.length <= MAX.cells && (hasMatrix || flows.some(flow => flow.planned > 1 || flow.added));
  const problemLines = problems.flatMap(({ message }) => plainText(message).split('\n'));
  const details = labelled({
    Compared: ranking
      ? [...describeRanking(ranking).flatMap(text => say(text)), ...renderRanking(ranking, columns)]
      : [],
    Baseline: gate
      ? [
          line(gate.outcome, COLORS[gate.outcome]),
          ...[...gate.messages, ...describeSuiteCosts(gate)].flatMap(text => say(text)),
        ]
      : [],
    // A problem of one short line is the cause, above.
    Problems:
      problemLines.join() === verdict.causes[0]
        ? []
        : firstOf(problemLines, MAX.problemLines, text => [paint(truncate(text, 1000), 'red')]),
    Note: notesOn(report).flatMap(note => say(note, 'yellow')),
  });
  const table = hasTable ? renderTable(report, columns) : [];
  const lines = [...head, ...(table.length > 0 ? ['', ...table, ''] : []), ...details];
  return [...lines, ...(lines.length > SCREEN_LINES ? labelled(headline) : [])].join('\n');
}

/** One more line for the summary. */
export function renderRow(label: string, text: string, style?: Style): string {
  return labelled({ [label]: [line(text, style)] }).join();
}

function firstOf<Item>(items: readonly Item[], max: number, render: (item: Item, index: number) => string[]): string[] {
  const rest = items.length > max ? [line(`and ${items.length - max} more in the report`, 'dim')] : [];
  return [...items.slice(0, max).flatMap(render), ...rest];
}

function line(text: string, style?: Style): string {
  return paint(truncate(plainLine(text), 1000), style);
}

/** In the column layout of Vitest's own summary. */
function labelled(sections: Record<string, readonly string[]>): string[] {
  return Object.entries(sections).flatMap(([label, lines]) =>
    lines.map((text, index) => `${paint((index === 0 ? label : '').padStart(LABEL_WIDTH), 'dim')}  ${text}`),
  );
}

/** Two cells need no list: their sentences hold every figure. */
function renderRanking({ standings, measure }: Ranking, columns: number): string[] {
  if (standings.length < 3) return [];
  const table = standings.slice(0, MAX.ranked).map((standing, index): Entry[] => [
    { text: `${index + 1}. ${plainLine(standing.cell)}` },
    {
      text: formatRate(standing.rate),
      style: standing.behind && 'yellow',
      details: [describePrices(standing, measure)],
    },
  ]);
  return [...layOutTable(table, columns - INDENT), ...firstOf(standings, MAX.ranked, () => [])];
}

function renderTable({ cells, flows }: Report, columns: number): string[] {
  const { rows, hidden } = rowsToShow(flows, MAX.rows);
  if (rows.length + hidden === 0) return [];
  const table: Entry[][] = [
    [{ text: 'Flow', style: 'bold' }, ...cells.map(headEntry)],
    ...rows.map(row => [
      { text: plainLine(row.name), details: [plainLine(row.file)] },
      ...cells.map(cell => flowEntry(row.cells.get(cell.name), cell)),
    ]),
    [{ text: 'All trials', style: 'bold' }, ...cells.map(totalEntry)],
  ];
  return [
    ...layOutTable(table, columns - 2),
    ...(hidden > 0 ? [line(`${plural(hidden, 'more flow')} in the report`, 'dim')] : []),
  ].map(text => ` ${text}`);
}

function headEntry(cell: CellSummary): Entry {
  return {
    text: plainLine(headingOf(cell)),
    style: 'bold',
    details: cell.sources.length === 1 ? sourcesToFlag(cell) : [],
  };
}

function flowEntry(flow: FlowSummary | undefined, cell: CellSummary): Entry {
  if (!flow) return { text: '' };
  // Where a whole cell has one source, its heading carries the mark.
  const sources = cell.sources.length > 1 ? sourcesToFlag(flow) : [];
  return {
    text: `${SYMBOLS[markOf(flow)]} ${describeResult(flow)}`,
    style: COLORS[markOf(flow)],
    details: [
      join([describeBaseline(flow), ...sources]),
      ...describeMeasures(flow).map(plainLine),
      flow.perTrial ? formatCost(flow.perTrial) : '',
    ],
  };
}

function totalEntry({ rate, cost }: CellSummary): Entry {
  return { text: `  ${formatRate(rate)}`, style: 'bold', details: cost.trials > 0 ? [formatCost(cost)] : [] };
}
