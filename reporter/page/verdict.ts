// The top of the first screen: why the run has its outcome, what to do, and the flows to look at.
import { truncate } from '../../src/common/text/format.ts';
import { describeChange } from '../../src/results/report/baseline-phrases.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import { markOf, notesOn } from '../../src/results/report/phrases.ts';
import { report, rows } from './data.ts';
import { type Child, disclosure, html } from './dom.ts';
import { icon, tag } from './parts.ts';
import { flowRoute, toHref } from './route.ts';

const MAX_SHOWN = 5;

export function renderVerdict(): HTMLElement {
  const { causes, nextStep, worse, failed } = report.verdict;
  const flows = [...worse, ...failed].map(index => report.flows[index]!);
  const rest = flows.slice(MAX_SHOWN);
  return html(
    'section',
    { class: `card verdict ${report.outcome}`, 'aria-label': 'Verdict' },
    html('div', {}, html('p', { class: 'cause' }, causes[0]), html('p', {}, html('strong', {}, 'Next: '), nextStep)),
    flows.length > 0 &&
      html(
        'div',
        { class: 'changes' },
        flows.slice(0, MAX_SHOWN).map(renderChange),
        rest.length > 0 && disclosure({}, `${rest.length} more`, () => rest.map(renderChange)),
      ),
    html(
      'footer',
      {},
      causes.slice(1).map(cause => html('p', {}, html('strong', {}, 'Also: '), cause)),
      notesOn(report).map(note => html('p', { class: 'note' }, note)),
    ),
  );
}

function renderChange(flow: FlowSummary): Child {
  const row = rows.find(({ cells }) => cells.get(flow.cell) === flow)!;
  return html(
    'a',
    { class: 'change', href: toHref(flowRoute(row, flow.cell)), title: flow.file },
    icon(markOf(flow)),
    html('span', {}, truncate(flow.name, 120), ' ', report.cells.length > 1 && tag(flow.cell)),
    html('span', { class: 'quiet' }, describeChange(flow)),
  );
}
