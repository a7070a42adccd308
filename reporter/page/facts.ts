// The top of a flow's pane: its result, and the facts of the trial that is shown.
import type { TrialRecord } from '../../src/common/report.ts';
import { plural, truncate } from '../../src/common/text/format.ts';
import { COST_FORMATS, formatGrowth } from '../../src/results/report/baseline-phrases.ts';
import { costOf } from '../../src/results/report/cost.ts';
import { isAgentTurn } from '../../src/results/report/failure.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import {
  describeAgent,
  describeRecording,
  describeResult,
  formatCost,
  formatCounts,
  formatPercent,
  formatPValue,
  formatScore,
  headingOf,
  join,
  markOf,
} from '../../src/results/report/phrases.ts';
import { type Child, html } from './dom.ts';
import { errorBox, icon, quiet, rateBar, sourceTags } from './parts.ts';

const COST_NAMES = { tokens: 'Tokens', usd: 'Dollars', durationMs: 'Time' };
const SHOWN_K = [1, 2, 3, 5, 10];

export function renderFlowResult(flow: FlowSummary, trials: readonly TrialRecord[]): HTMLElement {
  const { added, baseline, note, outcome, pass, planned, rate, stopEarly, warnings = [] } = flow;
  const terms = [
    pass !== undefined && planned > 1 && (pass > 0 ? `${pass} of ${planned} must pass` : 'Only measured'),
    stopEarly && 'Stops early, so it has no interval',
    added && `${plural(added, 'trial')} added on demand after the first ${planned}`,
    baseline && `Baseline ${formatCounts(baseline)}${rate.counted > 0 ? ` (${formatPValue(baseline.pValue)})` : ''}`,
  ];
  // A trial's own error is shown at its step, so here it would only be repeated.
  const errors = flow.errors.filter(
    ({ message, diff }) => diff || !trials.some(({ error }) => error && message.includes(error.message)),
  );
  const title = `${headingOf({ name: flow.cell })}: ${describeResult(flow)}`;
  return html(
    'header',
    { class: markOf(flow) },
    html(
      'div',
      {},
      html('h3', { class: 'line' }, icon(markOf(flow)), title, sourceTags(flow)),
      (planned > 1 || baseline) && rateBar(rate, baseline),
      quiet(join(terms)),
      note && html('p', {}, note),
      markOf(flow) === 'lower' && html('p', {}, 'Lower than the baseline, but within chance.'),
      warnings.map(warning => html('p', { class: 'warning' }, warning)),
    ),
    renderMeasures(flow),
    renderReliability(flow),
    errors.map(error => errorBox(outcome === 'failed' ? outcome : 'inconclusive', error)),
  );
}

export function renderFacts(trial: TrialRecord): Child {
  const { agent, cut, logs, recording, runId, source, steps, stepsLeftOut, workspace } = trial;
  const roles = new Map(
    steps.flatMap(step => (step.role && isAgentTurn(step) ? [[step.role, step.agent ?? agent] as const] : [])),
  );
  const facts: (readonly [string, string | false | undefined])[] = [
    ['Agent', roles.size === 0 && describeAgent(agent, trial)],
    ...[...roles].map(([role, player]) => [role, describeAgent(player, trial)] as const),
    ['Isolation', source !== 'replayed' && trial.isolation],
    ['Resumed', trial.resumed && 'from an earlier run'],
    ['Answers', recording ? `${source}, ${describeRecording(recording)}` : source],
    [
      'Scores',
      Object.entries(trial.scores ?? {})
        .map(([name, score]) => `${truncate(name, 30)} ${formatScore(score)}`)
        .join(', '),
    ],
    ['Took', !stepsLeftOut && formatCost(costOf(trial))],
    logs ? ['Logs', logs] : ['Run', runId],
    ['Workspace', workspace],
  ];
  const items = facts.map(([term, text]) => text && html('div', {}, html('dt', {}, term), html('dd', {}, text)));
  const loss = stepsLeftOut
    ? `The first ${plural(stepsLeftOut, 'step')} did not fit`
    : 'Long texts and lists were cut to fit';
  return [
    html('dl', { class: 'facts' }, items),
    cut && html('p', { class: 'warning' }, `${loss} in this report. The logs have everything.`),
  ];
}

/** Scores and costs, beside the baseline's. */
function renderMeasures({ scores = [], baseline }: FlowSummary): Child {
  const rows = [
    ...scores.map(({ name, mean }) => {
      const shift = baseline?.scores?.find(score => score.name === name);
      const figures = [shift?.now ?? mean, ...(shift ? [shift.before] : [])].map(formatScore);
      return figureRow(truncate(name, 30), figures, name, shift?.worse);
    }),
    ...(baseline?.costs ?? []).map(shift => {
      const figures = [...[shift.now, shift.before].map(COST_FORMATS[shift.name]), formatGrowth(shift)];
      return figureRow(COST_NAMES[shift.name], figures, undefined, shift.worse);
    }),
  ];
  const head = figureRow('Per trial', baseline ? ['now', 'baseline'] : ['mean']);
  return rows.length > 0 && html('table', { class: 'figures' }, head, rows);
}

function renderReliability({ passAtK = [], passHatK = [] }: FlowSummary): Child {
  const ks = SHOWN_K.filter(k => k <= passAtK.length);
  const percents = (chances: number[]): string[] => ks.map(k => formatPercent(chances[k - 1]!));
  return (
    ks.length > 1 &&
    html(
      'table',
      { class: 'figures' },
      figureRow('k', ks.map(String), 'The number of attempts'),
      figureRow('pass@k', percents(passAtK), 'The chance that at least one of k attempts passes'),
      figureRow('pass^k', percents(passHatK), 'The chance that all of k attempts pass'),
    )
  );
}

function figureRow(name: string, texts: readonly string[], title?: string, isWorse = false): HTMLElement {
  return html(
    'tr',
    { title, class: isWorse && 'failed' },
    html('th', { scope: 'row' }, name),
    texts.map(text => html('td', {}, text)),
  );
}
