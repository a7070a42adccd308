import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryPath } from '../src/common/entries.ts';
import { fitReport, toJson } from '../src/results/report/fit.ts';
import { toRows } from '../src/results/report/identity.ts';
import type { FlowSummary, Report } from '../src/results/report/model.ts';
import { REPORT_FILES } from '../src/results/report/read.ts';
import { byUrgency } from '../src/results/report/rows.ts';

const PAGE_HEAD = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Flows</title>
<body>
<noscript>This report needs JavaScript. The same results are in summary.md and report.json.</noscript>
`;

/** Writes `report.json`, `report.html` and `summary.md`. It cuts the report's trials to fit. */
export function writeReports(dir: string, report: Report, markdown: string): void {
  fitReport(report.flows);
  // Trials are nearly all of a report's bytes. They are serialised once for both files, and never into one string.
  const trials = report.flows.map(flow => toJson(flow.trials));
  const summary: Report<FlowSummary> = { ...report, flows: report.flows.map(flow => ({ ...flow, trials: undefined })) };

  writePieces(join(dir, REPORT_FILES.json), jsonPieces(summary, trials));
  writePieces(join(dir, REPORT_FILES.html), pagePieces(summary, trials));
  writePieces(join(dir, REPORT_FILES.markdown), [markdown]);
}

function* jsonPieces({ flows, ...run }: Report<FlowSummary>, trials: readonly string[]): Iterable<string> {
  const leftOpen = (object: object): string => JSON.stringify(object).slice(0, -1);
  yield `${leftOpen(run)},"flows":[`;
  for (const [index, flow] of flows.entries())
    yield `${index > 0 ? ',' : ''}\n${leftOpen(flow)},"trials":${trials[index]}}`;
  yield '\n]}\n';
}

/** The program comes first and the trials follow in the matrix's order, so the page works while the browser still reads. */
function* pagePieces(summary: Report<FlowSummary>, trials: readonly string[]): Iterable<string> {
  const data = (id: string, json: string): string => `<script type="application/json" id="${id}">${json}</script>\n`;
  const shown = {
    ...summary,
    comparisons: [],
    flows: summary.flows.map(flow => ({ ...flow, costSamples: undefined })),
  };
  yield PAGE_HEAD + data('report', toJson(shown));
  yield `<script>${readFileSync(entryPath('page'), 'utf8')}</script>\n`;
  for (const { cells } of byUrgency(toRows(summary.flows.map((flow, index) => ({ ...flow, index }))))) {
    for (const { index } of cells.values()) yield data(`trials-${index}`, trials[index]!);
  }
}

function writePieces(path: string, pieces: Iterable<string>): void {
  const descriptor = openSync(path, 'w');
  try {
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
}
