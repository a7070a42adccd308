import { truncate } from '../../src/common/text/format.ts';
import { describeBaseline, describeMeasures } from '../../src/results/report/baseline-phrases.ts';
import type { CellSummary, FlowSummary } from '../../src/results/report/model.ts';
import {
  describeResult,
  formatCost,
  formatRate,
  headingOf,
  ISOLATION_NAMES,
  join,
  markOf,
} from '../../src/results/report/phrases.ts';
import { type FlowRow, report, rows } from './data.ts';
import { type Child, html } from './dom.ts';
import { icon, quiet, rateBar, sourceTags } from './parts.ts';
import { flowRoute, type Route, toHref } from './route.ts';
import { marked, mentions } from './search.ts';

const PAGE_ROWS = 100;

/** A row per flow and a column per cell, with the rows that need attention first. */
export function renderMatrix({ search = '', outcome }: Route): Child {
  const isWanted = (flow: FlowSummary): boolean => (!outcome || markOf(flow) === outcome) && mentions(flow, search);
  const found = rows.filter(row => [...row.cells.values()].some(isWanted));
  if (found.length === 0) return html('p', { class: 'empty' }, rows.length > 0 ? 'No flow matches.' : 'No flow ran.');

  const body = html('tbody');
  const more = html('button', { class: 'more' });
  const addPage = (): void => {
    body.append(
      ...found.slice(body.rows.length, body.rows.length + PAGE_ROWS).map(row => renderRow(row, search, isWanted)),
    );
    more.textContent = `Show more (${found.length - body.rows.length} left)`;
    more.hidden = body.rows.length === found.length;
  };
  more.addEventListener('click', addPage);
  addPage();

  const head = html('tr', {}, html('th', { scope: 'col' }, 'Flow'), report.cells.map(renderHead));
  return [html('table', { class: 'matrix' }, html('thead', {}, head), body), more];
}

function renderHead(cell: CellSummary): HTMLElement {
  return html(
    'th',
    { scope: 'col' },
    html('div', { class: 'line' }, html('strong', {}, headingOf(cell)), sourceTags(cell)),
    quiet(join([cell.models.join(', '), cell.isolation.map(kind => ISOLATION_NAMES[kind]).join(', ')])),
    cell.cost.trials > 0 && [
      html('div', {}, formatRate(cell.rate)),
      rateBar(cell.rate),
      quiet(`${formatCost(cell.cost)} in all`),
    ],
  );
}

function renderRow(row: FlowRow, search: string, isWanted: (flow: FlowSummary) => boolean): HTMLElement {
  const boxes = report.cells.map(({ name }) => {
    const flow = row.cells.get(name);
    return html(
      'td',
      { class: flow && !isWanted(flow) && 'unwanted' },
      flow && renderResult(flow, { ...flowRoute(row, name), search }),
    );
  });
  return html(
    'tr',
    {},
    html('th', { scope: 'row' }, html('div', {}, marked(row.name)), quiet(marked(row.file))),
    boxes,
  );
}

function renderResult(flow: FlowSummary, route: Route): HTMLElement {
  const { baseline, cell, note, perTrial, planned, rate, warnings } = flow;
  return html(
    'a',
    { class: `result ${markOf(flow)}`, href: toHref(route) },
    report.cells.length > 1 && html('div', { class: 'cell-name' }, cell),
    html(
      'div',
      { class: 'line' },
      icon(markOf(flow)),
      html('span', {}, describeResult(flow)),
      baseline && html('span', { class: 'quiet' }, describeBaseline(flow)),
      sourceTags(flow),
    ),
    (planned > 1 || baseline) && rateBar(rate, baseline),
    describeMeasures(flow).map(text => html('div', { class: 'measure' }, text)),
    quiet(perTrial ? formatCost(perTrial) : note),
    warnings && html('div', { class: 'warning' }, truncate(warnings[0]!, 100)),
  );
}
