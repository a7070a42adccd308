// One flow: a cell's trials, and beside them those of another cell.
import type { TrialRecord } from '../../src/common/report.ts';
import { plural } from '../../src/common/text/format.ts';
import { trialToShow } from '../../src/results/report/failure.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import { markOf } from '../../src/results/report/phrases.ts';
import { type FlowRow, trialsOf } from './data.ts';
import { type Child, html, select } from './dom.ts';
import { renderFacts, renderFlowResult } from './facts.ts';
import { icon, quiet } from './parts.ts';
import { amendRoute, currentRoute, flowRoute, type Route, toHref } from './route.ts';
import { findStep } from './search.ts';
import { renderTimeline } from './timeline.ts';

/** The fields of the address that each of the two panes reads. */
const MAIN = { trial: 'trial', step: 'step' } as const;
const BESIDE = { trial: 'besideTrial', step: 'besideStep' } as const;

export function renderFlow(row: FlowRow, route: Route, backHref: string): HTMLElement {
  const flow = row.cells.get(route.cell ?? '') ?? (route.cell ? undefined : [...row.cells.values()][0]);
  const other = row.cells.get(route.beside ?? '');
  return html(
    'div',
    { class: 'flow' },
    html('a', { class: 'back', href: backHref }, '← All flows'),
    html('h2', { tabindex: -1 }, row.name),
    quiet(row.file),
    (row.cells.size > 1 || !flow) && renderCellChoice(row, flow, route),
    html(
      'div',
      { class: 'panes' },
      flow ? renderPane(row, flow, route, MAIN) : missing(`This flow has no cell "${route.cell}".`),
      route.beside &&
        (other ? renderPane(row, other, route, BESIDE) : missing(`This flow has no cell "${route.beside}".`)),
    ),
  );
}

function missing(message: string): HTMLElement {
  return html('p', { class: 'empty', role: 'alert' }, message);
}

function renderCellChoice(row: FlowRow, shown: FlowSummary | undefined, route: Route): HTMLElement {
  const flows = [...row.cells.values()];
  const tabs = flows.map(flow => {
    const beside = route.beside === flow.cell ? shown?.cell : route.beside;
    const href = toHref({ ...flowRoute(row, flow.cell), beside, search: route.search });
    return html('a', { href, 'aria-current': flow === shown }, icon(markOf(flow)), flow.cell);
  });
  const others = flows.filter(flow => flow !== shown).map(({ cell }) => [cell, `Beside ${cell}`] as const);
  const chooser = select('Compare with', [['', 'Compare with…'], ...others], route.beside ?? '', beside => {
    location.hash = toHref({ ...currentRoute(), beside, besideTrial: undefined, besideStep: undefined });
  });
  return html('div', { class: 'toolbar' }, html('nav', { class: 'tabs', 'aria-label': 'Cell' }, tabs), chooser);
}

function renderPane(row: FlowRow, flow: FlowSummary, route: Route, keys: typeof MAIN | typeof BESIDE): HTMLElement {
  const trials = trialsOf(flow);
  const named = route[keys.trial];
  const shown = named ? Number(named) - 1 : chooseTrial(trials, route.search);
  const trial = trials[shown];
  const tabs = trials.map((each, index) => {
    const href = toHref({ ...route, [keys.trial]: String(index + 1), [keys.step]: undefined });
    return renderTrialTab(each, index + 1, href, index === shown, index >= flow.planned);
  });
  const numbers = route[keys.step]?.split(',').filter(number => number !== 'none');
  const unknownStep = numbers?.find(number => !trial?.steps[Number(number) - 1]);
  const found = trial ? findStep(trial, route.search).index : -1;
  return html(
    'section',
    { class: 'card pane' },
    renderFlowResult(flow, trials),
    (trials.length > 1 || !trial) && html('nav', { class: 'tabs trials', 'aria-label': 'Trial' }, tabs),
    named && !trial && missing(`This flow has no trial ${named}.`),
    trial && [
      renderFacts(trial),
      unknownStep && missing(`This trial has no step ${unknownStep}.`),
      renderTimeline(trial, {
        open: numbers?.map(number => Number(number) - 1) ?? (found >= 0 ? [found] : undefined),
        hrefOf: index => toHref({ ...flowRoute(row, flow.cell), trial: String(shown + 1), step: String(index + 1) }),
        onToggle(open) {
          const step = open.map(index => index + 1).join() || 'none';
          amendRoute({ [keys.trial]: String(shown + 1), [keys.step]: step });
        },
      }),
    ],
  );
}

function renderTrialTab(trial: TrialRecord, number: number, href: string, isShown: boolean, isAdded: boolean): Child {
  const corrections = trial.steps.reduce((sum, step) => sum + step.corrections, 0);
  return html(
    'a',
    {
      href,
      'aria-current': isShown,
      class: isAdded && 'added',
      title: `Trial ${number}${isAdded ? ', added on demand' : ''}`,
    },
    icon(trial.outcome),
    String(number),
    corrections > 0 &&
      html('span', { class: 'corrections', title: plural(corrections, 'correction') }, `↻${corrections}`),
  );
}

/** Of those that match the search best, the one that explains the result. */
function chooseTrial(trials: TrialRecord[], search: string | undefined): number {
  const matches = trials.map(trial => findStep(trial, search).words);
  const best = Math.max(...matches);
  const candidates = trials.filter((_, index) => matches[index] === best);
  return trials.indexOf(candidates[trialToShow({ trials: candidates })]!);
}
