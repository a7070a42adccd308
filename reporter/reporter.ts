import { resolve } from 'node:path';
import type {
  Reporter,
  SerializedError,
  TestCase,
  TestModule,
  TestRunEndReason,
  TestSpecification,
  Vitest,
} from 'vitest/node';
import { type Baseline, readBaseline } from '../src/results/gate/baseline.ts';
import { gateFlows } from '../src/results/gate/flows.ts';
import type { GateOptions, MaxIncrease } from '../src/results/gate/levels.ts';
import { buildReport, type SuiteResults } from '../src/results/build.ts';
import { TrialsInMemory } from '../src/results/report/fit.ts';
import { type RanFlow, summarizeFlow } from '../src/results/report/summarize.ts';
import { DEFAULT_STATE_DIR } from '../src/store/folders.ts';
import { plural } from '../src/common/text/format.ts';
import { collectFlows, collectProblems, describeError, idOf, recordOf, toOwnProblems, toProblem } from './collect.ts';
import { cellOf, usesReporter } from './projects.ts';
import { publish } from './publish.ts';
import { ReportFolder } from './report-folder.ts';
import {
  checkShards,
  mergeSelections,
  missingFiles,
  readSelection,
  type Selection,
  stampSelection,
} from './selection.ts';
import { renderRow } from './terminal.ts';
import type { TraceExporter } from './traces/exporter.ts';
import { overruleTests } from './vitest-internals/overrule.ts';
import { assertVitestIsSupported } from './vitest-internals/private-names.ts';
import { fixShardOrder, relinkMergedFiles } from './vitest-internals/shards.ts';

export interface FlowsReporterOptions {
  /** Where the reports go. By default `.agenttaskflow` in the project's root. */
  stateDir?: string;
  /** The baseline file to gate on. */
  baseline?: string;
  /** By how much of the baseline's figure a cost may rise. */
  maxIncrease?: MaxIncrease;
  /** The cells of the matrix, in order. By default those of the run. */
  cells?: string[];
  /** Sends a trace of each trial to the OTLP endpoint. With `content`, prompts, answers and tools' data go too. */
  traces?: boolean | { content?: boolean };
}

const STOPPED = 'The run was stopped before its end.';
const RESUME = 'Run the flows again with ATF_RESUME=1, which keeps the trials that have ended.';

const inCharge = new WeakMap<Vitest, FlowsReporter>();

/** Gives a run of flows its verdict, and writes `report.json`, `report.html` and `summary.md`. */
export class FlowsReporter implements Reporter {
  readonly #options: FlowsReporterOptions;
  #vitest!: Vitest;
  #selection: Selection = { files: [], unfiltered: [] };
  #flowsBeforeGate: RanFlow[] | undefined;
  #folder: ReportFolder | undefined;
  #trials = new TrialsInMemory();
  #traces: TraceExporter | undefined;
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
    this.#folder = this.#traces = undefined;
    if (hasFlows && inCharge.get(this.#vitest) === this) await this.#beginRun();
    if (hasFlows) assertVitestIsSupported(this.#vitest);
    if (this.#isMerging) relinkMergedFiles(this.#vitest, specifications);
    else this.#selection = await readSelection(this.#vitest, specifications);
  }

  // Vitest forgets these listeners after `onTestRunStart`.
  onTestModuleQueued(): void {
    this.#vitest.onCancel(this.#noteStop);
  }

  onTestCaseResult(testCase: TestCase): void {
    const record = this.#folder && recordOf(testCase);
    if (!record) return;
    this.#traces?.add(idOf(testCase), record.trials);
    this.#trials.add(record);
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
    overruleTests(flowModules, gateFlows(this.#flowsBeforeGate.map(summarizeFlow), baseline, this.#gateOptions).flows);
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
    if (!hasFlows && ownProblems.length === 0) return this.#folder?.discard();

    const run = this.#describeRun(modules, selection);
    const others = this.#problemsOfRun(modules, unhandledErrors, reason).map(message => ({
      ...toProblem({ message }),
      ...(message === STOPPED && { nextStep: RESUME }),
    }));
    run.problems.push(...toOwnProblems(ownProblems), ...others);
    publish(
      this.#vitest,
      buildReport(run, this.#readBaseline(), this.#gateOptions),
      run,
      this.#folder ?? new ReportFolder(this.#stateDir),
    );
    const warning = await this.#traces?.finish();
    if (warning) this.#vitest.logger.error(renderRow('Traces', warning, 'yellow'));
  }

  /** Called first at the end of every run. Each message that it gives fails the run. */
  protected finishRun(): Promise<string[]> {
    return Promise.resolve([]);
  }

  async #beginRun(): Promise<void> {
    this.#folder = new ReportFolder(this.#stateDir);
    this.#folder.begin();
    this.#trials = new TrialsInMemory();
    const { traces } = this.#options;
    // Each shard has sent its own traces.
    if (!traces || this.#isMerging || process.env.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return;
    const { TraceExporter } = await import('./traces/exporter.ts');
    this.#traces = new TraceExporter(process.env, traces !== true && traces.content === true);
  }

  #readBaseline(): Baseline | undefined {
    const { baseline } = this.#options;
    return baseline === undefined ? undefined : readBaseline(resolve(this.#vitest.config.root, baseline));
  }

  get #gateOptions(): GateOptions {
    return { maxIncrease: this.#options.maxIncrease, ci: !['', '0', 'false'].includes(process.env.CI ?? '') };
  }

  get #stateDir(): string {
    return resolve(this.#vitest.config.root, this.#options.stateDir ?? DEFAULT_STATE_DIR);
  }

  get #isMerging(): boolean {
    return Boolean(this.#vitest.config.mergeReports);
  }

  #describeRun(modules: readonly TestModule[], selection: Selection): SuiteResults {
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
      messages.push(STOPPED);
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
