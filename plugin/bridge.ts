import { dirname } from 'node:path';
import type { PoolOptions, Reporter, TestModule, TestProject, TestSpecification, Vitest } from 'vitest/node';
import { LiveSteps } from '../reporter/live.ts';
import { cellOf } from '../reporter/projects.ts';
import { FlowsReporter } from '../reporter/reporter.ts';
import { readSelection } from '../reporter/selection.ts';
import { messageOf } from '../src/common/error-data.ts';
import type { StepEvent } from '../src/common/events.ts';
import type { FlowRef } from '../src/common/host.ts';
import { type Baseline, readBaseline } from '../src/results/gate/baseline.ts';
import { FileInputs } from './inputs/file-inputs.ts';
import { MemorySaver } from './memory-saver.ts';
import { failIfFlowsAreMissing } from './missing-flows.ts';
import { type Paths, type Plan, resolvePaths } from './options.ts';
import { type FlowWorker, POOL_NAME } from './pool/flow-worker.ts';
import { configureCell, isCellConfig, keepFlowsOut } from './projects.ts';
import { reportOnSignals } from './signals.ts';
import { nameCellsInJUnit, showSteps, UiSteps } from './step-output.ts';
import { SuiteRun } from './suite-run.ts';
import { forgetSavedTrials, wantsToResume } from './trials/saved-trials.ts';
import { silenceIsolationAdvice } from './vitest-internals/config.ts';
import { hideUnlessNamed } from './vitest-internals/selection.ts';

export const PLUGIN_NAME = 'agenttaskflow';

// Vitest calls the plugin once per project, and makes a new configuration when it restarts.
const attached = new WeakSet<Vitest['config']>();

export function attach(vitest: Vitest, plan: Plan): void {
  if (!vitest.vite.config.plugins.some(({ name }) => name === PLUGIN_NAME)) return disable(vitest);
  if (attached.has(vitest.config)) return;
  attached.add(vitest.config);
  const bridge = new VitestBridge(vitest, plan);
  // `before` adds steps to a test before other reporters see it. `after` prints the verdict below their output.
  vitest.config.reporters.unshift(bridge.before);
  vitest.config.reporters.push(bridge.after);
}

/** For a plugin in one of several projects, such as a package of a monorepo, whose cells Vitest gives other names. */
function disable(vitest: Vitest): void {
  const cells = vitest.projects.filter(({ config }) => isCellConfig(config) && config.include.length > 0);
  for (const { config } of cells) config.include = [];
  if (cells.length > 0) {
    vitest.logger.warn(
      "flows() works only in Vitest's root configuration. Move it there, or run Vitest in that project's folder.",
    );
  }
}

/** Joins flows to one Vitest instance, over all the runs that it makes in watch mode. */
class VitestBridge {
  readonly before: Reporter;
  readonly after: FlowsReporter;
  readonly #vitest: Vitest;
  readonly #plan: Plan;
  readonly #paths: Paths;
  readonly #live: LiveSteps;
  readonly #ui: UiSteps;
  readonly #memory = new MemorySaver();
  readonly #projects: Map<string, TestProject>;
  readonly #inputs: FileInputs;
  readonly #listenerErrors = new Set<string>();
  #specifications: readonly TestSpecification[] = [];
  #baseline: Baseline | undefined;
  #run: SuiteRun | undefined;
  #resumes = false;
  #hasRun = false;
  /** A test file besides the flows has failed, or one has an error outside its tests. */
  #hasFailed = false;
  #restoreSignals: (() => void) | undefined;

  constructor(vitest: Vitest, plan: Plan) {
    const { root } = vitest.config;
    const { configFile } = vitest.vite.config;
    this.#vitest = vitest;
    this.#plan = plan;
    this.#paths = resolvePaths(plan, root, configFile ? dirname(configFile) : root);
    this.#live = new LiveSteps(vitest);
    this.#ui = new UiSteps(vitest);
    if (plan.matrix) nameCellsInJUnit(vitest);

    const cells = vitest.projects.filter(({ name }) => plan.cells.some(({ project }) => project === name));
    const pool = { name: POOL_NAME, createPoolWorker: (options: PoolOptions) => this.#createWorker(options) };
    for (const project of vitest.projects) {
      if (cells.includes(project)) configureCell(project, plan, pool);
      else keepFlowsOut(project, plan);
    }
    const isNamed = hideUnlessNamed(vitest, cells);
    if (cells.length > 0) silenceIsolationAdvice(vitest);
    this.#projects = new Map(cells.map(project => [cellOf(project)!, project]));
    this.#inputs = new FileInputs(vitest, () => this.#finish());
    vitest.onClose(async () => {
      await this.#finish();
    });

    this.before = {
      onTestRunStart: specifications => this.#onRunStart(specifications, cells.length > 0 && !isNamed()),
      onTestRunEnd: modules => this.after.overruleTests(modules),
      onTestModuleQueued: module => this.#run?.transformAhead.refresh(module),
      onTestModuleEnd: module => this.#onFileEnd(module),
      onTestCaseResult: testCase => {
        this.#live.flush();
        showSteps(testCase);
      },
    };
    this.after = new LastReporter(this.#paths, plan, () => this.#endRun(cells.length > 0 && isNamed()));
  }

  #onRunStart(specifications: readonly TestSpecification[], areHidden: boolean): void {
    this.#specifications = specifications;
    if (areHidden) this.#live.say('Flows are not part of this run. Run them with --project flows.');
    // Read now, a damaged baseline stops the run with its own error, rather than as a worker that didn't start.
    const hasFlows = this.#plan.cells.some(({ project }) => specifications.some(file => file.project.name === project));
    this.#baseline = hasFlows && this.#paths.baseline ? readBaseline(this.#paths.baseline) : undefined;
    this.#hasFailed = false;
    if (!hasFlows || this.#vitest.config.mergeReports) return;
    // In watch mode, a rerun is meant to run the flows again.
    this.#resumes = wantsToResume() && !this.#hasRun;
    this.#hasRun = true;
    if (this.#resumes)
      this.#live.say('Resuming: trials that passed or failed are kept, unless their flow has changed.');
    else forgetSavedTrials(this.#paths.stateDir, specifications);
  }

  #onFileEnd(module: TestModule): void {
    const isFlowFile = cellOf(module.project) !== undefined;
    const hasOwnErrors =
      isFlowFile && [module, ...module.children.allSuites()].some(suite => suite.errors().length > 0);
    this.#hasFailed ||= isFlowFile ? hasOwnErrors : !module.ok();
    // A file that didn't load has run no flow, and those of an earlier run are still good.
    if (hasOwnErrors && module.children.size > 0) this.#run?.discardTrials(module.moduleId, module.project);
  }

  #begin(): SuiteRun {
    this.#restoreSignals ??= reportOnSignals(this.#vitest);
    return new SuiteRun({
      plan: this.#plan,
      paths: this.#paths,
      configFile: this.#vitest.vite.config.configFile,
      specifications: this.#specifications,
      baseline: this.#baseline,
      observe: (event, flow) => this.#observe(event, flow),
      projects: this.#projects,
      resumes: this.#resumes,
      declareInputs: this.#inputs.declare,
      hasFailed: () => this.#hasFailed,
      say: message => this.#live.say(message),
    });
  }

  #createWorker(options: PoolOptions): FlowWorker {
    // Not in `onTestRunStart`, which `vitest list` skips, and which may come before the last run has ended.
    const run = (this.#run ??= this.#begin());
    // Vitest forgets these listeners after `onTestRunStart`.
    this.#vitest.onCancel(() => run.cancel());
    return run.createWorker(options);
  }

  #observe(event: StepEvent, flow: FlowRef): void {
    this.#live.handle(event, flow);
    this.#ui.handle(event, flow);
    this.#memory.handle(event);
    const { onEvent, display } = this.#paths.defaults[flow.cell ?? ''] ?? {};
    try {
      onEvent?.(event);
      if (display && event.type !== 'raw') display.handle(event);
    } catch (error) {
      this.#listenerErrors.add(`The plugin's onEvent or display threw: ${messageOf(error)}`);
    }
  }

  async #finish(): Promise<string[]> {
    const run = this.#run;
    this.#run = undefined;
    this.#live.endRun();
    this.#memory.endRun();
    const problems = [...((await run?.finish()) ?? []), ...this.#listenerErrors];
    this.#listenerErrors.clear();
    this.#restoreSignals?.();
    this.#restoreSignals = undefined;
    return problems;
  }

  async #endRun(areNamed: boolean): Promise<string[]> {
    const run = this.#run;
    const problems = await this.#finish();
    if (areNamed) await failIfFlowsAreMissing(this.#vitest, this.#specifications, this.#plan);
    const passed = problems.length === 0 && this.#specifications.every(({ testModule }) => testModule?.ok());
    const { root, shard, snapshotOptions } = this.#vitest.config;
    const isWhole = async (): Promise<boolean> =>
      !shard && (await readSelection(this.#vitest, this.#specifications)).unfiltered.length === this.#plan.cells.length;
    const lines = await run?.reviewRecordings({
      root,
      update: snapshotOptions.updateSnapshot === 'all',
      passed,
      isWhole,
    });
    for (const line of lines ?? []) this.#vitest.logger.error(` ${line}`);
    return problems;
  }
}

/** The public reporter, which here also ends the run's agents and counts what went wrong with them. */
class LastReporter extends FlowsReporter {
  readonly #finish: () => Promise<string[]>;

  constructor({ stateDir, baseline }: Paths, { cells, traces, maxIncrease }: Plan, finish: () => Promise<string[]>) {
    super({ stateDir, baseline, maxIncrease, traces, cells: cells.map(cell => cell.name) });
    this.#finish = finish;
  }

  protected override finishRun(): Promise<string[]> {
    return this.#finish();
  }
}
