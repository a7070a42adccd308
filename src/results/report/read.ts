import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { StateError } from '../../common/errors.ts';
import { isPlainObject } from '../../common/json.ts';
import type { Report } from './model.ts';

export const REPORT_FILES = { json: 'report.json', html: 'report.html', markdown: 'summary.md' } as const;

/** The path of one of the last run's reports. */
export function findReport(stateDir: string, kind: keyof typeof REPORT_FILES): string {
  const path = join(stateDir, REPORT_FILES[kind]);
  if (existsSync(path)) return path;
  throw new StateError(
    `There is no report at ${path}. Run "vitest run --project flows" to its end first, or name its folder with --state-dir.`,
  );
}

export function readReport(stateDir: string): Report {
  const path = findReport(stateDir, 'json');
  try {
    const data: unknown = JSON.parse(new TextDecoder().decode(readFileSync(path)));
    if (!isPlainObject(data) || data.format !== 1) throw new Error('it is not a report of format 1');
    if (!Array.isArray(data.flows) || !isPlainObject(data.scope)) throw new Error('it lacks "flows" or "scope"');
    return data as unknown as Report;
  } catch (error) {
    throw new StateError(`The report ${path} could not be read: ${(error as Error).message}. Run the flows again.`);
  }
}
