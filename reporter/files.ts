import { closeSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryPath } from '../src/shared/entries.ts';
import { toRows } from '../src/results/report/identity.ts';
import type { FlowSummary, Report } from '../src/results/report/model.ts';
import { REPORT_FILES } from '../src/results/report/read.ts';
import { byUrgency } from '../src/results/report/rows.ts';
import { prepareStateDir } from '../src/store/folders.ts';

const PAGE_HEAD = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Flows</title>
<body>
<noscript>This report needs JavaScript. The same results are in summary.md and report.json.</noscript>
`;

/** Writes `report.json`, `report.html` and `summary.md`. */
export function writeReports(stateDir: string, report: Report, markdown: string): void {
  // Trials are nearly all of a report's bytes. They are serialised once for both files, and never into one string.
  const trials = report.flows.map(flow => toJson(flow.trials));
  const summary: Report<FlowSummary> = { ...report, flows: report.flows.map(flow => ({ ...flow, trials: undefined })) };

  prepareStateDir(stateDir);
  replaceFile(join(stateDir, REPORT_FILES.json), jsonPieces(summary, trials));
  replaceFile(join(stateDir, REPORT_FILES.html), pagePieces(summary, trials));
  replaceFile(join(stateDir, REPORT_FILES.markdown), [markdown]);
}

/** Called as a run starts, so that after a crash nobody reads the earlier run's reports by mistake. */
export function removeReports(stateDir: string): void {
  for (const name of Object.values(REPORT_FILES)) rmSync(join(stateDir, name), { force: true });
}

/** JSON without `<`, which therefore can't end a script element. */
function toJson(value: unknown): string {
  return JSON.stringify(value).replaceAll('<', '\\u003c');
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
  yield PAGE_HEAD + data('report', toJson(summary));
  yield `<script>${readFileSync(entryPath('page'), 'utf8')}</script>\n`;
  for (const { cells } of byUrgency(toRows(summary.flows.map((flow, index) => ({ ...flow, index }))))) {
    for (const { index } of cells.values()) yield data(`trials-${index}`, trials[index]!);
  }
}

/** A reader, or another run in the same folder, finds the old file or the new one, never a part. */
function replaceFile(path: string, pieces: Iterable<string>): void {
  const draft = `${path}.${process.pid}.tmp`;
  const descriptor = openSync(draft, 'w');
  try {
    for (const piece of pieces) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
  renameSync(draft, path);
}
