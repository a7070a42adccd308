import {
  describeBaseline,
  describeChange,
  describeMeasures,
  describeSuiteCosts,
} from '../src/results/report/baseline-phrases.ts';
import { describePrices, describeRanking } from '../src/results/report/comparison-phrases.ts';
import { failingStep, trialToShow } from '../src/results/report/failure.ts';
import type { CellSummary, FlowResult, FlowSummary, Ranking, Report } from '../src/results/report/model.ts';
import {
  describeFlow,
  describeOutcomes,
  describeReliability,
  describeResult,
  formatCost,
  formatRate,
  headingOf,
  join,
  markOf,
  notesOn,
  sourcesToFlag,
} from '../src/results/report/phrases.ts';
import { rowsToShow } from '../src/results/report/rows.ts';
import { plural, truncate } from '../src/common/text/format.ts';
import { plainLine, plainText } from '../src/common/text/plain.ts';

// Together these stay under the 65,536 characters of a pull request's comment, and far under a job summary's 1 MiB.
const ROOM = {
  causes: 3000,
  listed: 2500,
  problems: 5000,
  gate: 5000,
  notes: 3000,
  table: 18_000,
  ranking: 3000,
  failures: 18_000,
};
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\n': '&#10;' };
const MAX = { rows: 50, cells: 8, listed: 10 };
const ICONS = { passed: '✅', lower: '🔻', failed: '❌', inconclusive: '⚠️', skipped: '➖', deferred: '⏳' };

/** `summary.md`, for a pull request or a job summary. */
export function renderMarkdown(report: Report): string {
  const { flows, gate, outcome, problems, ranking, verdict } = report;
  const failures = (['failed', 'inconclusive'] as const).flatMap(kind => flows.filter(flow => flow.outcome === kind));
  const list = (indexes: readonly number[]): string =>
    fit(
      indexes.slice(0, MAX.listed),
      index => renderChange(flows[index]!),
      ROOM.listed,
      Math.max(0, indexes.length - MAX.listed),
    );
  const blocks = [
    `## ${ICONS[outcome]} Flows ${outcome}`,
    fit(verdict.causes, cause => `${inline(cause, 500)}\n`, ROOM.causes).trimEnd(),
    `**Next:** ${inline(verdict.nextStep, 300)}`,
    list(verdict.worse),
    list(verdict.failed),
    `${describeOutcomes(report)}.`,
    fit(notesOn(report), note => `> ${inline(note)}\n>`, ROOM.notes),
    section(
      'Problems',
      fit(problems, ({ message }) => bullet(message), ROOM.problems),
    ),
    gate &&
      section(`Baseline: ${gate.outcome}`, fit([...gate.messages, ...describeSuiteCosts(gate)], bullet, ROOM.gate)),
    renderTable(report),
    ranking && section('Cells compared', renderRanking(ranking)),
    section('What went wrong', fit(failures, renderFailure, ROOM.failures)),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function section(title: string, body: string): string {
  return body && `### ${title}\n\n${body}`;
}

function bullet(text: string): string {
  return `- ${inline(text)}`;
}

/** As many items as `room` bytes hold, a line each, and then how many were left out. */
function fit<Item>(items: readonly Item[], render: (item: Item) => string, room: number, leftOut = 0): string {
  const lines: string[] = [];
  for (const item of items) {
    const line = render(item);
    room -= Buffer.byteLength(line) + 1;
    if (room < 0) break;
    lines.push(line);
  }
  const rest = leftOut + items.length - lines.length;
  return [...lines, ...(rest > 0 ? ['', `${rest} more in the HTML report.`] : [])].join('\n');
}

function renderChange(flow: FlowSummary): string {
  return `- ${ICONS[markOf(flow)]} ${inline(describeFlow(flow), 300)}: ${inline(describeChange(flow))}`;
}

function renderRanking(ranking: Ranking): string {
  const { standings, measure } = ranking;
  const places = standings.map(
    (standing, index) =>
      `${index + 1}. ${inline(standing.cell, 100)}: ${inline(join([formatRate(standing.rate), describePrices(standing, measure)]))}`,
  );
  const sentences = fit(describeRanking(ranking), bullet, ROOM.ranking);
  return standings.length < 3 ? sentences : `${sentences}\n\n${fit(places, String, ROOM.ranking)}`;
}

function renderTable({ cells, flows }: Report): string {
  const { rows, hidden } = rowsToShow(flows, MAX.rows);
  if (rows.length + hidden === 0 || cells.length > MAX.cells) return '';
  const table = [
    ['Flow', ...cells.map(cell => inline(headingOf(cell), 100) + renderSources(cell))],
    ['---', ...cells.map(() => '---')],
    ['**All trials**', ...cells.map(renderTotal)],
    ...rows.map(({ file, name, cells: results }) => [
      `${inline(name, 200)}<br><sub>${inline(file, 200)}</sub>`,
      ...cells.map(cell => renderResult(results.get(cell.name))),
    ]),
  ];
  return fit(table, entries => `| ${entries.join(' | ')} |`, ROOM.table, hidden);
}

function renderSources(item: CellSummary | FlowSummary): string {
  return sourcesToFlag(item)
    .map(source => ` _${source}_`)
    .join('');
}

function renderTotal({ rate, cost }: CellSummary): string {
  return `**${formatRate(rate)}**<br><sub>${formatCost(cost)} in ${plural(cost.trials, 'trial')}</sub>`;
}

function renderResult(flow: FlowSummary | undefined): string {
  if (!flow) return '';
  const details =
    flow.cost.trials > 0
      ? [
          describeBaseline(flow),
          ...describeMeasures(flow).map(text => inline(text)),
          flow.perTrial && formatCost(flow.perTrial),
          describeReliability(flow),
        ]
      : [inline(flow.note ?? '', 200)];
  const small = details.map(detail => (detail ? `<br><sub>${detail}</sub>` : '')).join('');
  return `${ICONS[markOf(flow)]} ${describeResult(flow)}${renderSources(flow)}${small}`;
}

function renderFailure(flow: FlowResult): string {
  const trial = flow.trials[trialToShow(flow)];
  const step = trial?.steps[failingStep(trial)];
  const location = trial?.error?.location ?? flow.errors[0]?.location;
  const facts = [
    flow.note,
    step && `Step: ${step.name}`,
    location && `At ${location.file}:${location.line}`,
    ...flow.errors.slice(0, 3).flatMap(error => [error.message, error.diff]),
  ];
  const text = facts.flatMap(fact => (fact ? truncate(plainText(fact), 1000) : [])).join('\n');
  // Each stays on one line, because a blank line would end the HTML block and start Markdown.
  const title = escapeHtml(plainLine(truncate(describeFlow(flow), 400)));
  return `<details><summary>${ICONS[flow.outcome]} <code>${title}</code></summary><pre>${escapeHtml(text)}</pre></details>`;
}

function escapeHtml(text: string): string {
  return text.replace(/[&<>\n]/g, character => ENTITIES[character]!);
}

/** Text that stays text: no markup, no end of a table's entry, and no link, mention or reference to an issue. */
function inline(text: string, max = 1000): string {
  return truncate(plainLine(text), max)
    .replace(/[\\`*_[\]|~$]|^[-+#]|(?<=^\d+)[.)](?= )/g, '\\$&')
    .replace(/[&<>]/g, escapeHtml)
    .replace(/@|#(?=\d)|:(?=\/\/)|www(?=\.)/gi, '$&&#8203;');
}
