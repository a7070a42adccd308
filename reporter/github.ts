import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { trialToShow } from '../src/results/report/failure.ts';
import type { FlowResult, Problem, Report } from '../src/results/report/model.ts';
import { describeFlow } from '../src/results/report/phrases.ts';
import { relativePath } from '../src/common/paths.ts';
import { truncate } from '../src/common/text/format.ts';
import { plainLine, plainText } from '../src/common/text/plain.ts';

interface Annotation extends Problem {
  title: string;
  file?: string;
}

export function appendJobSummary(markdown: string): void {
  const { GITHUB_STEP_SUMMARY } = process.env;
  if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, `\n${markdown}\n`);
}

/**
 * The workflow commands that annotate a run's failures.
 * `annotated` holds the errors that Vitest's own `github-actions` reporter shows.
 */
export function renderAnnotations(report: Report, root: string, annotated: ReadonlySet<Problem>): string[] {
  const { flows, gate, problems } = report;
  const annotations: Annotation[] = [
    ...flows
      .filter(flow => flow.outcome === 'failed' && !flow.errors.some(error => annotated.has(error)))
      .map(annotateFlow),
    ...problems
      .filter(problem => !problem.outcome && !annotated.has(problem))
      .map(problem => ({ ...problem, title: 'Flows' })),
    ...(gate?.outcome === 'failed' ? [{ title: 'Baseline', message: gate.messages.join('\n') }] : []),
  ];
  return annotations.map(annotation => toCommand(annotation, root));
}

function annotateFlow(flow: FlowResult): Annotation {
  const trial = flow.trials[trialToShow(flow)];
  const stepLine = trial?.outcome === 'failed' ? trial.error?.location : undefined;
  return {
    title: describeFlow(flow),
    message: [flow.note, ...flow.errors.flatMap(error => [error.message, error.diff])].filter(Boolean).join('\n'),
    file: flow.file,
    location: stepLine ?? flow.errors[0]?.location,
  };
}

function toCommand({ title, message, location, file }: Annotation, root: string): string {
  const path = location?.file ?? file;
  const properties = {
    // GitHub wants the path from the repository's root, of which the project may be a folder.
    file: path && relativePath(process.env.GITHUB_WORKSPACE ?? root, resolve(root, plainText(path))),
    line: location?.line,
    col: location?.column,
    title: plainLine(title),
  };
  const list = Object.entries(properties).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${String(value).replace(/[%\r\n:,]/g, encodeURIComponent)}`,
  );
  return `::error ${list.join(',')}::${truncate(plainText(message), 4000).replace(/[%\n]/g, encodeURIComponent)}`;
}
