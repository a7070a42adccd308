import { join, relative } from 'node:path';
import type { Vitest } from 'vitest/node';
import { messageOf } from '../src/common/error-data.ts';
import type { SuiteResults } from '../src/results/build.ts';
import type { Report } from '../src/results/report/model.ts';
import { REPORT_FILES } from '../src/results/report/read.ts';
import { writeReports } from './files.ts';
import { appendJobSummary, renderAnnotations } from './github.ts';
import { renderMarkdown } from './markdown.ts';
import { usesReporter } from './projects.ts';
import type { ReportFolder } from './report-folder.ts';
import { printsData } from './stdout.ts';
import { renderRow, renderTerminal } from './terminal.ts';

const EXIT_CODES = { failed: 1, inconclusive: 2 };
const LOG_COLUMNS = 160;

/** Sets the exit code, prints the verdict, and only then writes the files, which may fail. */
export function publish(vitest: Vitest, report: Report, run: SuiteResults, folder: ReportFolder): void {
  const { config, logger } = vitest;
  const print = (text: string): void => (printsData(vitest) ? logger.error(text) : logger.log(text));
  // Vitest has set 1 for any failed test by now. A higher code is a signal's.
  if (report.outcome !== 'passed' && Number(process.exitCode ?? 0) <= EXIT_CODES.inconclusive) {
    process.exitCode = EXIT_CODES[report.outcome];
  }
  print(
    renderTerminal(
      report,
      process.stdout.isTTY ? { columns: logger.getColumns(), wrap: true } : { columns: LOG_COLUMNS },
    ),
  );

  const isOnGitHub = process.env.GITHUB_ACTIONS === 'true' && !run.awaitsMerge;
  // Vitest's own reporter annotates each error that has a line.
  const errors = [...run.problems, ...run.flows.flatMap(flow => flow.errors)];
  const annotated = usesReporter(vitest, 'github-actions') ? errors.filter(error => error.location) : [];
  const commands = isOnGitHub ? renderAnnotations(report, config.root, new Set(annotated)) : [];

  const markdown = renderMarkdown(report);
  const attempt = (label: string, write: () => void): void => {
    try {
      write();
    } catch (error) {
      print(renderRow(label, `could not be written: ${messageOf(error)}`, 'red'));
      // Like a full disk anywhere else, this is no fault of the agent's, and no pass either.
      process.exitCode ||= EXIT_CODES.inconclusive;
    }
  };
  attempt('Report', () => {
    const { dir, overlapped } = folder.save(own => writeReports(own, report, markdown));
    print(renderRow('Report', relative(process.cwd(), join(dir, REPORT_FILES.html))));
    if (overlapped)
      print(renderRow('', 'Runs overlapped in this project. The usual files are those of the last to end.', 'yellow'));
  });
  if (isOnGitHub) attempt('Job summary', () => appendJobSummary(markdown));
  print(['', ...commands].join('\n'));
}
