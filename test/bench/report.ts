// What the reports of a large run cost, on an instant scripted agent.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { findChromium } from '../reports/tools.ts';
import { oneRun } from './harness/lab.ts';
import { runOnce, sample } from './harness/measure.ts';
import { duration, megabytes, targetLine } from './harness/table.ts';
import { expectations, flowsSide, INSTANT_AGENT, modelFiles } from './sides/ours.ts';
import { range } from './sides/workload.ts';

const [FILES, FLOWS_PER_FILE, TRIALS, STEPS] = [50, 10, 5, 10];
const MATRIX = { first: {}, second: {} };
const GITHUB_SUMMARY_LIMIT = 1024 * 1024;
const PAGE_LIMIT_MS = 1000;

// The time includes flushing the logs, which the reporter waits for.
const CONFIG = `import { writeFileSync } from 'node:fs';
import { flows } from 'agenttaskflow/plugin';
import { FlowsReporter } from 'agenttaskflow/reporter';

const { onTestRunEnd } = FlowsReporter.prototype;
FlowsReporter.prototype.onTestRunEnd = async function (...args) {
  const start = performance.now();
  await onTestRunEnd.apply(this, args);
  writeFileSync('.agenttaskflow/report-ms', String(performance.now() - start));
};

export default { plugins: [flows(${JSON.stringify({ agent: { ...INSTANT_AGENT, trials: TRIALS }, matrix: MATRIX })})] };
`;

const flowFile = file => `import { flow } from 'agenttaskflow';
import { expect } from 'vitest';

${range(FLOWS_PER_FILE)
  .map(index => `flow({ name: 'flow ${index}' }, step => {\n${expectations(`${file}.${index}`, STEPS)}\n});`)
  .join('\n')}
`;

export const rows = { 'large-report': largeReport };

async function largeReport(lab) {
  const project = lab.project('large report', {
    ...modelFiles(),
    'vitest.config.ts': CONFIG,
    ...Object.fromEntries(range(FILES).map(file => [`${file}.flow.ts`, flowFile(file)])),
  });
  const [flows, cells] = [FILES * FLOWS_PER_FILE, Object.keys(MATRIX).length];
  const side = flowsSide(lab, project, { flows: flows * cells, trials: TRIALS });
  const pathOf = name => join(project.dir, '.agenttaskflow', name);
  const { run, written } = await sample(oneRun(lab), async () => ({
    run: (await runOnce(lab, side)).ms,
    written: Number(readFileSync(pathOf('report-ms'), 'utf8')),
  }));
  const summary = statSync(pathOf('summary.md')).size;

  return [
    targetLine({
      workload: `writing the reports of ${flows} flows x ${cells} cells x ${TRIALS} trials x ${STEPS} steps`,
      ours: written,
      against: 'the run',
      theirs: run,
      target: 'under 0.1x',
      met: written < run / 10,
    }),
    targetLine({
      workload: 'the size of `summary.md`',
      ours: summary,
      against: "GitHub's limit",
      theirs: GITHUB_SUMMARY_LIMIT,
      target: 'under 1x',
      met: summary < GITHUB_SUMMARY_LIMIT,
      format: bytes => `${Math.round(bytes / 1000)} kB`,
    }),
    await pageLine(lab, pathOf('report.html')),
  ];
}

async function pageLine(lab, path) {
  const workload = `opening \`report.html\` (${megabytes(statSync(path).size)}) and a flow's steps`;
  const executablePath = findChromium();
  if (!executablePath) return { Workload: workload, Result: 'not measured: Chromium is not on PATH' };
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath });
  try {
    const { ms } = await sample(lab, () => timePage(browser, path));
    return targetLine({ workload, ours: ms, target: duration(PAGE_LIMIT_MS), met: ms <= PAGE_LIMIT_MS });
  } finally {
    await browser.close();
  }
}

async function timePage(browser, path) {
  const page = await browser.newPage();
  const start = performance.now();
  await page.goto(pathToFileURL(path).href, { waitUntil: 'commit' });
  await page.waitForSelector('.result');
  await page.evaluate("document.querySelector('.result').click()");
  await page.waitForSelector('.step');
  const ms = performance.now() - start;
  await page.close();
  return { ms };
}
