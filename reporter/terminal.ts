import { relative } from 'node:path';
import type { CellSummary, FlowSummary, Report } from '../src/results/report/model.ts';
import {
  DEFAULT_CELL,
  describeBaseline,
  describeComparedCosts,
  describeComparison,
  describeFlow,
  describeOutcomes,
  describeResult,
  formatCost,
  formatRate,
  headingOf,
  marksOf,
  notesOn,
  perTrial,
  SYMBOLS,
} from '../src/results/report/phrases.ts';
import { rowsToShow } from '../src/results/report/rows.ts';
import { plural, truncate } from '../src/shared/text/format.ts';
import { plainLine, plainText } from '../src/shared/text/plain.ts';
import { type Entry, layOutTable, paint, type Style, wrapWords } from './columns.ts';

const COLORS = { passed: 'green', failed: 'red', inconclusive: 'yellow', skipped: 'dim', deferred: 'dim' } as const;
const MAX_ROWS = 50;
const LABEL_WIDTH = 11;
const INDENT = LABEL_WIDTH + 2;

interface TerminalOptions {
  reportPath: string;
  columns: number;
  /** Breaks sentences between words to fit `columns`. In a log they stay whole, to be searched for. */
  wrap?: boolean;
}

/** The end of a run: the matrix, the comparison of its cells, the verdicts and where the report is. */
export function renderTerminal(report: Report, { reportPath, columns, wrap }: TerminalOptions): string {
  const { cells, comparisons, flows, gate, outcome, problems } = report;
  const hasTable = cells.some(cell => cell.name !== DEFAULT_CELL) || flows.some(flow => flow.planned > 1);
  const overruled = flows.filter(flow => flow.outcome === 'failed' && flow.note);
  const say = (text: string, style?: Style): string[] =>
    (wrap ? wrapWords(line(text), columns - INDENT) : [line(text)]).map(part => paint(part, style));

  const findings = {
    Compared: comparisons.flatMap(pair => [
      ...say(describeComparison(pair)),
      ...say(describeComparedCosts(pair), 'dim'),
    ]),
    Baseline: gate ? [line(gate.outcome, COLORS[gate.outcome]), ...gate.messages.flatMap(text => say(text))] : [],
    Failed: overruled.flatMap(flow =>
      say(`${describeFlow(flow)}: ${flow.note} ${flow.errors[0]?.message ?? ''}`, 'red'),
    ),
    Problems: problems.flatMap(({ message }) => plainText(message).split('\n')).map(text => paint(text, 'red')),
    Note: notesOn(report).flatMap(note => say(note, 'yellow')),
    Flows: [`${line(outcome, ['bold', COLORS[outcome]])} (${describeOutcomes(cells)})`],
    Report: [line(relative(process.cwd(), reportPath))],
  };
  const sections = [hasTable ? renderTable(report, columns) : [], Object.entries(findings).flatMap(labelled)];
  return sections.flatMap(lines => (lines.length > 0 ? [...lines, ''] : [])).join('\n');
}

function line(text: string, style?: Style): string {
  return paint(truncate(plainLine(text), 1000), style);
}

/** In the column layout of Vitest's own summary. */
function labelled([label, lines]: [string, readonly string[]]): string[] {
  return lines.map((text, index) => `${paint((index === 0 ? label : '').padStart(LABEL_WIDTH), 'dim')}  ${text}`);
}

function renderTable({ cells, flows }: Report, columns: number): string[] {
  const { rows, hidden } = rowsToShow(flows, MAX_ROWS);
  if (rows.length + hidden === 0) return [];
  const table: Entry[][] = [
    [{ text: 'Flow', style: 'bold' }, ...cells.map(headEntry)],
    ...rows.map(row => [
      { text: plainLine(row.name), detail: plainLine(row.file) },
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
    detail: cell.sources.length === 1 ? marksOf(cell).join() : '',
  };
}

function flowEntry(flow: FlowSummary | undefined, cell: CellSummary): Entry {
  if (!flow) return { text: '' };
  // Where a whole cell has one source, its heading carries the mark.
  const marks = cell.sources.length > 1 ? marksOf(flow) : [];
  const cost = flow.cost.trials > 0 ? [formatCost(perTrial(flow.cost))] : [];
  return {
    text: `${SYMBOLS[flow.outcome]} ${describeResult(flow)}`,
    style: COLORS[flow.outcome],
    detail: [describeBaseline(flow), ...cost, ...marks].filter(Boolean).join(' · '),
  };
}

function totalEntry({ rate, cost }: CellSummary): Entry {
  return { text: `  ${formatRate(rate)}`, style: 'bold', detail: cost.trials > 0 ? formatCost(cost) : '' };
}
