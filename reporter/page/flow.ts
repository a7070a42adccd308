// One flow: a cell's trials, and beside them those of another cell.
import type { TrialRecord } from '../../src/shared/report.ts';
import { failingStep, trialToShow } from '../../src/results/report/failure.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import {
  describeRecording,
  describeResult,
  formatCost,
  formatCounts,
  formatPercent,
  formatPValue,
  headingOf,
} from '../../src/results/report/phrases.ts';
import { costOf } from '../../src/results/report/cost.ts';
import { modelOf } from '../../src/results/report/summarize.ts';
import { type FlowRow, trialsOf } from './data.ts';
import { type Child, html, select } from './dom.ts';
import { errorBox, icon, quiet, rateBar, sourceTags } from './parts.ts';
import { flowRoute, type Route, toHref } from './route.ts';
import { findStep } from './search.ts';
import { renderTimeline } from './timeline.ts';

const SHOWN_K = [1, 2, 3, 5, 10];

export function renderFlow(row: FlowRow, route: Route, backHref: string): HTMLElement {
  const flow = row.cells.get(route.cell ?? '') ?? [...row.cells.values()][0]!;
  const other = row.cells.get(route.beside ?? '');
  return html(
    'div',
    { class: 'flow' },
    html('a', { class: 'back', href: backHref }, '← All flows'),
    html('h2', { tabindex: -1 }, row.name),
    quiet(row.file),
    row.cells.size > 1 && renderCellChoice(row, flow, route),
    html(
      'div',
      { class: 'panes' },
      renderPane(row, flow, route, trial => ({ ...route, trial, step: undefined })),
      other && renderPane(row, other, { trial: route.besideTrial }, besideTrial => ({ ...route, besideTrial })),
    ),
  );
}

function renderCellChoice(row: FlowRow, shown: FlowSummary, route: Route): HTMLElement {
  const flows = [...row.cells.values()];
  const tabs = flows.map(flow => {
    const beside = route.beside === flow.cell ? shown.cell : route.beside;
    const href = toHref({ ...flowRoute(row, flow.cell), beside });
    return html('a', { href, 'aria-current': flow === shown }, icon(flow.outcome), flow.cell);
  });
  const others = flows.filter(flow => flow !== shown).map(({ cell }) => [cell, `Beside ${cell}`] as const);
  const chooser = select('Compare with', [['', 'Compare with…'], ...others], route.beside ?? '', beside => {
    location.hash = toHref({ ...route, beside, besideTrial: undefined });
  });
  return html('div', { class: 'toolbar' }, html('nav', { class: 'tabs', 'aria-label': 'Cell' }, tabs), chooser);
}

function renderPane(
  row: FlowRow,
  flow: FlowSummary,
  route: Route,
  routeToTrial: (trial: string) => Route,
): HTMLElement {
  const trials = trialsOf(flow);
  const shown = chooseTrial(trials, route);
  const trial = trials[shown];
  const tabs = trials.map(({ outcome }, index) => {
    const number = String(index + 1);
    const attributes = {
      href: toHref(routeToTrial(number)),
      'aria-current': index === shown,
      title: `Trial ${number}`,
    };
    return html('a', attributes, icon(outcome), number);
  });
  const stepHref = (index: number): string =>
    toHref({ ...flowRoute(row, flow.cell), trial: String(shown + 1), step: String(index + 1) });
  return html(
    'section',
    { class: 'card pane' },
    renderVerdict(flow, trials),
    trials.length > 1 && html('nav', { class: 'tabs trials', 'aria-label': 'Trial' }, tabs),
    trial && [renderFacts(trial), renderTimeline(trial, chooseStep(trial, route), stepHref)],
  );
}

/** The one that the address names, else one that the search found, else the one that explains the result. */
function chooseTrial(trials: TrialRecord[], { trial, search }: Route): number {
  const named = Number(trial) - 1;
  if (trials[named]) return named;
  const found = trials.filter(candidate => findStep(candidate, search) >= 0);
  const candidates = found.length > 0 ? found : trials;
  return trials.indexOf(candidates[trialToShow({ trials: candidates })]!);
}

function chooseStep(trial: TrialRecord, { step, search }: Route): number {
  if (step) return Number(step) - 1;
  const found = findStep(trial, search);
  return found >= 0 ? found : failingStep(trial);
}

function renderVerdict(flow: FlowSummary, trials: readonly TrialRecord[]): HTMLElement {
  const { baseline, note, outcome, pass, planned, rate, stopEarly } = flow;
  const terms = [
    pass !== undefined && planned > 1 && (pass > 0 ? `${pass} of ${planned} must pass` : 'Only measured'),
    stopEarly && `Stops early, so it has no interval: ${trials.length} of ${planned} ran`,
    baseline && `Baseline ${formatCounts(baseline)} (${formatPValue(baseline.pValue)})`,
  ];
  // A trial's own error is shown at its step, so here it would only be repeated.
  const errors = flow.errors.filter(
    ({ message, diff }) => diff || !trials.some(({ error }) => error && message.includes(error.message)),
  );
  return html(
    'header',
    { class: outcome },
    html(
      'div',
      {},
      html(
        'h3',
        { class: 'line' },
        icon(outcome),
        `${headingOf({ name: flow.cell })}: ${describeResult(flow)}`,
        sourceTags(flow),
      ),
      (planned > 1 || baseline) && rateBar(rate, baseline),
      quiet(terms.filter(Boolean).join(' · ')),
      note && html('p', {}, note),
    ),
    renderReliability(flow),
    errors.map(error => errorBox(outcome === 'failed' ? outcome : 'inconclusive', error)),
  );
}

function renderReliability({ passAtK = [], passHatK = [] }: FlowSummary): Child {
  const ks = SHOWN_K.filter(k => k <= passAtK.length);
  const line = (name: string, title: string, texts: string[]): HTMLElement =>
    html(
      'tr',
      { title },
      html('th', { scope: 'row' }, name),
      texts.map(text => html('td', {}, text)),
    );
  const percents = (chances: number[]): string[] => ks.map(k => formatPercent(chances[k - 1]!));
  return (
    ks.length > 1 &&
    html(
      'table',
      { class: 'reliability' },
      line('k', 'The number of attempts', ks.map(String)),
      line('pass@k', 'The chance that at least one of k attempts passes', percents(passAtK)),
      line('pass^k', 'The chance that all of k attempts pass', percents(passHatK)),
    )
  );
}

function renderFacts(trial: TrialRecord): HTMLElement {
  const { agent, recording, runId, source, workspace } = trial;
  const facts = {
    Agent: [agent?.provider, agent?.version, modelOf(trial)].filter(Boolean).join(' '),
    Answers: recording ? `${source}, ${describeRecording(recording)}` : source,
    Took: formatCost(costOf(trial)),
    Run: runId,
    Workspace: workspace,
  };
  const items = Object.entries(facts).map(
    ([term, text]) => text && html('div', {}, html('dt', {}, term), html('dd', {}, text)),
  );
  return html('dl', { class: 'facts' }, items);
}
