import { join, resolve } from 'node:path';
import type { Reporter, SerializedError, TestModule, TestRunEndReason, TestSpecification, Vitest } from 'vitest/node';
import { type Baseline, readBaseline } from '../src/results/gate/baseline.ts';
import { gateFlows } from '../src/results/gate/flows.ts';
import { buildReport, type Run } from '../src/results/build.ts';
import type { Report } from '../src/results/report/model.ts';
import { REPORT_FILES } from '../src/results/report/read.ts';
import { type RanFlow, summarizeFlow } from '../src/results/report/summarize.ts';
import { DEFAULT_STATE_DIR } from '../src/store/folders.ts';
import { plural } from '../src/shared/text/format.ts';
import { collectFlows, collectProblems, describeError, toProblem } from './collect.ts';
import { removeReports, writeReports } from './files.ts';
import { appendJobSummary, renderAnnotations } from './github.ts';
import { renderMarkdown } from './markdown.ts';
import { cellOf, usesReporter } from './projects.ts';
import {
  checkShards,
  mergeSelections,
  missingFiles,
  readSelection,
  type Selection,
  stampSelection,
} from './selection.ts';
import { printsData } from './stdout.ts';
import { renderTerminal } from './terminal.ts';
import { overruleTests } from './vitest-internals/overrule.ts';
import { assertVitestIsSupported } from './vitest-internals/private-names.ts';
import { fixShardOrder, relinkMergedFiles } from './vitest-internals/shards.ts';

export interface FlowsReporterOptions {
  /** Where the reports go. By default `.agenttaskflow` in the project's root. */
  stateDir?: string;
  /** The baseline file to gate on. */
  baseline?: string;
  /** The cells of the matrix, in order. By default those of the run. */
  cells?: string[];
}

const EXIT_CODES = { failed: 1, inconclusive: 2 };
const LOG_COLUMNS = 160;

const inCharge = new WeakMap<Vitest, FlowsReporter>();

/** Gives a run of flows its verdict, and writes `report.json`, `report.html` and `summary.md`. */
export class FlowsReporter implements Reporter {
  readonly #options: FlowsReporterOptions;
  #vitest!: Vitest;
  #selection: Selection = { files: [], unfiltered: [] };
  #flowsBeforeGate: RanFlow[] | undefined;
  readonly #noteStop = (): void => void (this.#selection.stopped = true);

  constructor(options: FlowsReporterOptions = {}) {
    this.#options = options;
  }

  // oxlint-disable-next-line typescript/no-misused-promises -- Vitest awaits this hook, though its type says void.
  async onInit(vitest: Vitest): Promise<void> {
    this.#vitest = vitest;
    // A user may list this reporter although the plugin adds it. Only the plugin's knows the matrix, so that one stays.
    if (this.#options.cells || !inCharge.has(vitest)) inCharge.set(vitest, this);
    if (vitest.config.shard) await fixShardOrder(vitest);
  }

  async onTestRunStart(specifications: readonly TestSpecification[]): Promise<void> {
    this.#flowsBeforeGate = undefined;
    const hasFlows = specifications.some(({ project }) => cellOf(project) !== undefined);
    if (hasFlows && inCharge.get(this.#vitest) === this) removeReports(this.#stateDir);
    if (hasFlows) assertVitestIsSupported(this.#vitest);
    if (this.#isMerging) relinkMergedFiles(this.#vitest, specifications);
    else this.#selection = await readSelection(this.#vitest, specifications);
  }

  // Vitest forgets these listeners after `onTestRunStart`.
  onTestModuleQueued(): void {
    this.#vitest.onCancel(this.#noteStop);
  }

  onTestModuleEnd(testModule: TestModule): void {
    if (this.#selection.files.length > 0) stampSelection(testModule, this.#selection);
  }

  /** Makes Vitest's own reporters show the gate's verdicts. The plugin calls it before any of them sees the run's end. */
  overruleTests(modules: readonly TestModule[]): void {
    const flowModules = modules.filter(isFlowModule);
    // A blob must hold the results as they were, for the gate in the merge.
    if (flowModules.length === 0 || usesReporter(this.#vitest, 'blob')) return;
    const baseline = this.#readBaseline();
    if (!baseline) return;
    this.#flowsBeforeGate = flowModules.flatMap(collectFlows);
    overruleTests(flowModules, gateFlows(this.#flowsBeforeGate.map(summarizeFlow), baseline).flows);
  }

  async onTestRunEnd(
    modules: readonly TestModule[],
    unhandledErrors: readonly SerializedError[],
    reason: TestRunEndReason,
  ): Promise<void> {
    const ownProblems = await this.finishRun();
    if (inCharge.get(this.#vitest) !== this) return;
    const { shard } = this.#vitest.config;
    const selection = this.#isMerging ? await mergeSelections(this.#vitest, modules) : this.#selection;
    const hasFlows = shard ? modules.some(isFlowModule) : selection.files.length > 0;
    if (!hasFlows && ownProblems.length === 0) return;

    const run = this.#describeRun(modules, selection);
    const messages = [...ownProblems, ...this.#problemsOfRun(modules, unhandledErrors, reason)];
    run.problems.push(...messages.map(message => toProblem({ message })));
    const report = buildReport(run, this.#readBaseline());

    // Vitest has set 1 for any failed test by now. A higher code is a signal's.
    if (report.outcome !== 'passed' && Number(process.exitCode ?? 0) <= EXIT_CODES.inconclusive) {
      process.exitCode = EXIT_CODES[report.outcome];
    }
    this.#publish(report, run);
  }

  /** Called first at the end of every run. Each message that it gives fails the run. */
  protected finishRun(): Promise<string[]> {
    return Promise.resolve([]);
  }

  #publish(report: Report, run: Run): void {
    const { config, logger } = this.#vitest;
    const markdown = renderMarkdown(report);
    writeReports(this.#stateDir, report, markdown);
    const print = (text: string): void => (printsData(this.#vitest) ? logger.error(text) : logger.log(text));
    const layout = process.stdout.isTTY ? { columns: logger.getColumns(), wrap: true } : { columns: LOG_COLUMNS };
    print(renderTerminal(report, { reportPath: join(this.#stateDir, REPORT_FILES.html), ...layout }));

    if (process.env.GITHUB_ACTIONS !== 'true' || run.awaitsMerge) return;
    // Vitest's own reporter annotates each error that has a line.
    const errors = [...run.problems, ...run.flows.flatMap(flow => flow.errors)];
    const annotated = usesReporter(this.#vitest, 'github-actions') ? errors.filter(error => error.location) : [];
    for (const command of renderAnnotations(report, config.root, new Set(annotated))) print(command);
    appendJobSummary(markdown);
  }

  #readBaseline(): Baseline | undefined {
    const { baseline } = this.#options;
    return baseline === undefined ? undefined : readBaseline(resolve(this.#vitest.config.root, baseline));
  }

  get #stateDir(): string {
    return resolve(this.#vitest.config.root, this.#options.stateDir ?? DEFAULT_STATE_DIR);
  }

  get #isMerging(): boolean {
    return Boolean(this.#vitest.config.mergeReports);
  }

  #describeRun(modules: readonly TestModule[], selection: Selection): Run {
    const { shard } = this.#vitest.config;
    const flowModules = modules.filter(isFlowModule);
    const problems = flowModules.flatMap(collectProblems);
    if (this.#isMerging) problems.push(...checkShards(selection, modules));

    // The flows of a file that did not load or run are unknown, not gone.
    const isWhole =
      problems.length === 0 && flowModules.every(wasCollected) && missingFiles(selection, modules).length === 0;
    return {
      flows: this.#flowsBeforeGate ?? flowModules.flatMap(collectFlows),
      problems,
      scope: {
        matrix: this.#options.cells ?? [],
        unfiltered: isWhole && !shard ? selection.unfiltered.toSorted() : [],
      },
      shard,
      awaitsMerge: shard !== undefined && usesReporter(this.#vitest, 'blob'),
    };
  }

  #problemsOfRun(
    modules: readonly TestModule[],
    unhandledErrors: readonly SerializedError[],
    reason: TestRunEndReason,
  ): string[] {
    const { dangerouslyIgnoreUnhandledErrors, shard } = this.#vitest.config;
    const messages = dangerouslyIgnoreUnhandledErrors
      ? []
      : unhandledErrors.map(error => `Unhandled error: ${describeError(error)}`);

    const others = modules.filter(module => !isFlowModule(module) && !module.ok());
    if (others.length > 0) messages.push(`${plural(others.length, 'test file')} besides the flows failed.`);

    const flowModules = modules.filter(isFlowModule);
    if (reason === 'interrupted' || modules.some(module => ['pending', 'queued'].includes(module.state()))) {
      messages.push('The run was stopped before its end.');
    } else if (!shard && flowModules.every(ranNothing)) {
      messages.push('No flow ran: all were skipped or filtered out.');
    }
    return messages;
  }
}

function isFlowModule(module: TestModule): boolean {
  return cellOf(module.project) !== undefined;
}

/** A file that an interruption or a crash kept from loading has no error of its own, and no tests either. */
function wasCollected(module: TestModule): boolean {
  return module.children.size > 0;
}

function ranNothing(module: TestModule): boolean {
  return module.ok() && [...module.children.allTests()].every(test => test.result().state === 'skipped');
}
