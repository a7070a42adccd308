import type { ReportedStep } from '../src/common/report.ts';
import type { StepInfo } from '../src/common/steps.ts';
import { formatDuration, plural, truncate } from '../src/common/text/format.ts';
import { plainLine } from '../src/common/text/plain.ts';

/** A step that takes longer than this is announced before it ends. */
export const ANNOUNCE_MS = 1000;

export function stepPath({ groups = [] }: StepInfo): string[] {
  return groups.map(plainLine);
}

export function stepTitle({ role, kind, name }: StepInfo): string {
  const prefix =
    role === undefined
      ? ({ exec: '$ ', verify: 'verify: ', serve: 'serve: ', judge: 'judge: ' } as Record<string, string>)[kind]
      : `${role}: `;
  return plainLine((prefix ?? '') + name);
}

/** What came of a step, in a few words. Empty for a plain answer. */
export function stepResult({ kind, value, error, handled, tests }: ReportedStep): string {
  if (error) return handled ? `${error.name}, handled` : error.name;
  if (value === undefined || kind === 'assert') return '';
  if (kind === 'serve') return `port ${(value as { port: number }).port}`;
  if (tests)
    return `${plural(tests.passed.length, 'test')} passed${tests.failed.length > 0 ? `, ${tests.failed.length} failed` : ''}`;
  if (kind === 'exec' || kind === 'verify') return `exit ${(value as { exitCode: number }).exitCode}`;
  return plainLine(truncate(JSON.stringify(value), 60));
}

export function stepCost({ durationMs, corrections }: ReportedStep): string {
  return formatDuration(durationMs) + (corrections > 0 ? `, ${plural(corrections, 'correction')}` : '');
}

/** A finished step as one line of plain text. */
export function describeStep(step: ReportedStep, path: readonly string[]): string {
  const result = stepResult(step);
  const title = [...path, stepTitle(step)].join(' › ');
  return `${step.status === 'failed' ? '×' : '✓'} ${title}${result && ` → ${result}`} (${stepCost(step)})`;
}
