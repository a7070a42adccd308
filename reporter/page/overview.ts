import { describeSuiteCosts } from '../../src/results/report/baseline-phrases.ts';
import { describePrices, describeRanking } from '../../src/results/report/comparison-phrases.ts';
import { formatRate, markOf, MARKS } from '../../src/results/report/phrases.ts';
import { renderChart } from './chart.ts';
import { report, trialsLoaded } from './data.ts';
import { type Child, html, setChildren } from './dom.ts';
import { renderMatrix } from './matrix.ts';
import { errorBox, icon, quiet } from './parts.ts';
import { amendRoute, type Route, toHref } from './route.ts';
import { mentions } from './search.ts';
import { renderVerdict } from './verdict.ts';

const KEYS = [
  ['/', 'search'],
  ['↑ ↓ ← →', 'move'],
  ['Enter', 'open'],
  ['Esc', 'back'],
  ['[ ]', 'trials'],
];

/** The first view: the verdict, the matrix with its filters, and beside it what the run as a whole showed. */
export class Overview {
  readonly element: HTMLElement;
  readonly #search = html('input', {
    type: 'search',
    'aria-label': 'Search',
    placeholder: 'Search names, prompts, answers, diffs',
  });
  /** A link for all results and one for each mark. They are only ever updated, so that they keep the focus. */
  readonly #filters = [undefined, ...MARKS.filter(mark => report.flows.some(flow => markOf(flow) === mark))].map(
    outcome => ({ outcome, link: html('a') }),
  );
  readonly #matrix = html('div', { class: 'card table' });
  #route: Route | undefined;

  constructor() {
    this.#search.addEventListener('input', () => {
      const route = { ...this.#route, search: this.#search.value };
      amendRoute(route);
      void this.show(route);
    });
    const filters = html(
      'nav',
      { class: 'tabs', 'aria-label': 'Outcome' },
      this.#filters.map(({ link }) => link),
    );
    this.element = html(
      'div',
      { class: 'overview' },
      renderVerdict(),
      html(
        'div',
        {},
        report.problems.map(problem => errorBox(problem.outcome ?? 'failed', problem)),
        html('div', { class: 'toolbar' }, this.#search, filters),
        this.#matrix,
      ),
      html('aside', {}, renderGate(), renderRanking(), renderChart(), renderLegend()),
    );
  }

  /** The address of this view with its present filters. */
  get href(): string {
    return toHref(this.#route ?? {});
  }

  async show({ search = '', outcome }: Route): Promise<void> {
    // Coming back from a flow finds the table as it was left.
    if (this.#route && this.href === toHref({ search, outcome })) return;
    this.#route = { search, outcome };
    this.#search.value = search;
    if (search) await trialsLoaded;
    this.#updateFilters(this.#route);
    setChildren(this.#matrix, renderMatrix(this.#route));
  }

  #updateFilters(route: Route): void {
    const found = report.flows.filter(flow => mentions(flow, route.search ?? ''));
    for (const { outcome, link } of this.#filters) {
      const count = found.filter(flow => !outcome || markOf(flow) === outcome).length;
      link.href = toHref({ ...route, outcome });
      link.ariaCurrent = outcome === route.outcome ? 'true' : null;
      setChildren(link, outcome ?? 'all', ' ', html('span', { class: 'quiet' }, String(count)));
    }
  }
}

function renderGate(): Child {
  const { gate } = report;
  if (!gate) return undefined;
  const remarks = [...(gate.findings ? [] : gate.messages), ...describeSuiteCosts(gate)];
  const findings = [...(gate.findings ?? []), ...remarks.map(message => ({ message, outcome: 'passed' }))];
  const items = findings.map(({ message, outcome }) => {
    // A finding reads "what was found: in which flows".
    const [finding, details] = message.split(/: (.*)/s) as [string, string?];
    return html('li', { class: outcome === 'passed' ? 'skipped' : outcome }, finding, details && quiet(details));
  });
  const title = html('h2', {}, html('span', { class: 'line' }, icon(gate.outcome), 'Baseline'));
  return html('section', { class: `card gate ${gate.outcome}` }, title, html('ul', {}, items));
}

function renderRanking(): Child {
  const { ranking } = report;
  if (!ranking) return undefined;
  const places = ranking.standings.map(standing =>
    html(
      'li',
      {},
      html('strong', {}, standing.cell),
      ` ${formatRate(standing.rate)}`,
      quiet(describePrices(standing, ranking.measure)),
    ),
  );
  return html(
    'section',
    { class: 'card ranking' },
    html('h2', {}, 'Cells compared'),
    describeRanking(ranking).map(sentence => html('p', {}, sentence)),
    places.length > 2 && html('ol', {}, places),
  );
}

function renderLegend(): HTMLElement {
  const tick = report.gate ? ', and the tick the baseline' : '';
  return html(
    'section',
    { class: 'legend quiet' },
    html(
      'p',
      {},
      `The dot is the pass rate, the band its 95% interval${tick}. A flow’s time and cost are per counted trial.`,
    ),
    html(
      'p',
      { class: 'keys' },
      KEYS.map(([key, action]) => html('span', {}, html('kbd', {}, key), ' ', action)),
    ),
  );
}
