import { describeComparedCosts, describeComparison } from '../../src/results/report/phrases.ts';
import { renderChart } from './chart.ts';
import { report, trialsLoaded } from './data.ts';
import { type Child, html, setChildren } from './dom.ts';
import { renderMatrix } from './matrix.ts';
import { errorBox, icon, quiet } from './parts.ts';
import { type Route, toHref } from './route.ts';

const KEYS = [
  ['/', 'search'],
  ['↑ ↓ ← →', 'move'],
  ['Enter', 'open'],
  ['Esc', 'back'],
  ['[ ]', 'trials'],
];

/** The first view: the matrix with its filters, and beside it what the run as a whole showed. */
export class Overview {
  readonly element: HTMLElement;
  readonly #search = html('input', {
    type: 'search',
    'aria-label': 'Search',
    placeholder: 'Search names, prompts, answers, diffs',
  });
  readonly #filters = html('nav', { class: 'tabs', 'aria-label': 'Outcome' });
  readonly #matrix = html('div', { class: 'card table' });
  #route: Route | undefined;

  constructor() {
    this.#search.addEventListener('input', () => {
      const route = { ...this.#route, search: this.#search.value };
      history.replaceState(null, '', toHref(route));
      void this.show(route);
    });
    this.element = html(
      'div',
      { class: 'overview' },
      html(
        'div',
        {},
        report.problems.map(problem => errorBox('failed', problem)),
        html('div', { class: 'toolbar' }, this.#search, this.#filters),
        this.#matrix,
      ),
      html('aside', {}, renderGate(), renderChart(), renderComparisons(), renderLegend()),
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
    setChildren(this.#filters, renderFilters(this.#route));
    if (search) await trialsLoaded;
    setChildren(this.#matrix, renderMatrix(this.#route));
  }
}

function renderFilters(route: Route): Child {
  return [undefined, 'failed', 'inconclusive', 'passed', 'skipped'].map(outcome => {
    const count = report.flows.filter(flow => !outcome || flow.outcome === outcome).length;
    const attributes = { href: toHref({ ...route, outcome }), 'aria-current': outcome === route.outcome };
    return count > 0 && html('a', attributes, outcome ?? 'all', ' ', html('span', { class: 'quiet' }, String(count)));
  });
}

function renderGate(): Child {
  const { gate } = report;
  if (!gate) return undefined;
  const title = html('h2', {}, html('span', { class: 'line' }, icon(gate.outcome), 'Baseline'));
  return html(
    'section',
    { class: `card gate ${gate.outcome}` },
    title,
    gate.messages.map(message => html('p', {}, message)),
  );
}

function renderComparisons(): Child {
  const pairs = report.comparisons.map(pair => [
    html('p', {}, describeComparison(pair)),
    quiet(describeComparedCosts(pair)),
  ]);
  return pairs.length > 0 && html('section', { class: 'card' }, html('h2', {}, 'Cells compared'), pairs);
}

function renderLegend(): HTMLElement {
  const tick = report.gate ? ', and the tick the baseline' : '';
  return html(
    'section',
    { class: 'legend quiet' },
    html('p', {}, `The dot is the pass rate, the band its 95% interval${tick}. A flow’s time and cost are per trial.`),
    html(
      'p',
      { class: 'keys' },
      KEYS.map(([key, action]) => html('span', {}, html('kbd', {}, key), ' ', action)),
    ),
  );
}
