import type { TrialRecord } from '../../src/common/report.ts';
import { type Row, toRows } from '../../src/results/report/identity.ts';
import type { FlowSummary, Report } from '../../src/results/report/model.ts';
import { byUrgency } from '../../src/results/report/rows.ts';

export type FlowRow = Row<FlowSummary>;

export const report = readData<Report<FlowSummary>>('report');
export const rows: FlowRow[] = byUrgency(toRows(report.flows));

/** Trials follow this program in the file, so all can be read only once this has resolved. */
export const trialsLoaded = new Promise(resolve => document.addEventListener('DOMContentLoaded', resolve));

const indexes = new Map(report.flows.map((flow, index) => [flow, index]));

/** Resolves once the browser has read the trials of one row, which in a large report is well before the rest. */
export function rowLoaded(row: FlowRow): Promise<void> {
  // The parser may still be adding to the last element.
  const isRead = (flow: FlowSummary): boolean => Boolean(document.getElementById(idOf(flow))?.nextElementSibling);
  return new Promise(resolve => {
    const observer = new MutationObserver(check);
    function check(): void {
      if (document.readyState === 'loading' && ![...row.cells.values()].every(isRead)) return;
      observer.disconnect();
      resolve();
    }
    observer.observe(document.body, { childList: true });
    void trialsLoaded.then(check);
    check();
  });
}

export function trialsOf(flow: FlowSummary): TrialRecord[] {
  return readData(idOf(flow));
}

function idOf(flow: FlowSummary): string {
  return `trials-${indexes.get(flow)}`;
}

function readData<Data>(id: string): Data {
  return JSON.parse(document.getElementById(id)!.textContent) as Data;
}
