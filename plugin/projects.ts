// One Vitest project per cell, beside the user's own.
import { basename, dirname, join } from 'node:path';
import type { TestProjectInlineConfiguration, ViteUserConfig } from 'vitest/config';
import type { PoolRunnerInitializer, TestProject } from 'vitest/node';
import { entryPath } from '../src/common/entries.ts';
import { ConfigError } from '../src/common/errors.ts';
import { type Cell, type Plan, STATE_FILES } from './options.ts';
import { excludedByCli, keepExternal, pinPool } from './vitest-internals/config.ts';

/** Vitest runs groups in turn, and only a group of its own may have its own number of workers. */
const AFTER_OTHER_TESTS = 1000;

export function addProjects(config: ViteUserConfig & { configFile?: string | false }, plan: Plan): void {
  const test = (config.test ??= {});
  // A project that extends the configuration evaluates this plugin again.
  if (plan.cells.some(({ project }) => project === test.name)) return;

  const filtered = test as { project?: string | string[] };
  if (filtered.project) filtered.project = selectCells(filtered.project, plan);
  // Naming the file keeps the root project as it was.
  const own = test.projects?.length ? test.projects : [config.configFile || { extends: true }];
  test.projects = [...own, ...plan.cells.map(cell => defineCell(cell, plan, Boolean(test.browser)))];

  const others =
    test.resolveSnapshotPath ?? ((file, extension) => join(dirname(file), '__snapshots__', basename(file) + extension));
  test.resolveSnapshotPath = (file, extension, context) => {
    const cell = plan.matrix && plan.cells.find(({ project }) => project === context.config.name);
    return others(file, cell ? `.${cell.name}${extension}` : extension, context);
  };

  const server = (config.server ??= {});
  if (server.watch !== null) {
    const ignored = [server.watch?.ignored ?? []].flat();
    server.watch = { ...server.watch, ignored: [...ignored, STATE_FILES] };
  }
}

/** Lets `--project flows` stand for every cell, and refuses a cell that doesn't exist. */
export function selectCells(filters: string | string[], { cells, matrix }: Plan): string[] {
  return [filters].flat().flatMap(filter => {
    const [, not, name] = /^(!?)(flows(?::[^*]*)?)$/.exec(filter) ?? [];
    if (name === undefined) return filter;
    if (name === 'flows') return cells.map(({ project }) => not + project);
    if (cells.some(({ project }) => project.toLowerCase() === name.toLowerCase())) return filter;
    const known = matrix
      ? `The cells are: ${cells.map(cell => cell.name).join(', ')}.`
      : 'There is no matrix, so use --project flows.';
    throw new ConfigError(`--project ${filter} names no cell of the matrix. ${known}`);
  });
}

/** Extending gives flows the user's aliases and Vite plugins, and on Vitest 5 it saves a Vite server per cell. */
function defineCell({ project }: Cell, { concurrency }: Plan, hasBrowser: boolean): TestProjectInlineConfiguration {
  return {
    extends: true,
    test: {
      name: project,
      runner: entryPath('runner'),
      environment: 'node',
      isolate: false,
      fileParallelism: true,
      maxWorkers: concurrency,
      // Steps have their own timeouts, and Vitest's can't interrupt a blocked thread.
      testTimeout: 0,
      hookTimeout: 600_000,
      retry: 0,
      sequence: { groupOrder: AFTER_OTHER_TESTS, concurrent: false },
      typecheck: { enabled: false },
      ...(hasBrowser && { browser: { enabled: false } }),
    },
  };
}

export function isCellConfig({ runner }: TestProject['config']): boolean {
  return runner?.endsWith(basename(entryPath('runner'))) ?? false;
}

/** Overwrites the lists that `extends` would merge with the user's, and the options that no flag may change. */
export function configureCell(project: TestProject, plan: Plan, poolRunner: PoolRunnerInitializer): void {
  Object.assign(project.config, {
    include: plan.include,
    exclude: [...plan.exclude, ...excludedByCli(project.vitest)],
    includeSource: [],
    setupFiles: [],
    globalSetup: [],
    dir: project.vitest.config.dir,
    // A flow file without a flow is a mistake, whatever holds for other tests.
    passWithNoTests: false,
    // Enough flows must be under way to fill every slot with their trials.
    maxConcurrency: plan.concurrency,
  });
  // Under `--pool=forks`, flows could not reach the thread that runs their agents.
  pinPool(project, poolRunner);
  // Evaluated again for each file, this package would know nothing of the thread that it runs on.
  keepExternal(project, dirname(entryPath('runner')));
  // Later flows of a file continue the conversation of earlier ones.
  project.config.sequence.shuffle = false;
}

/**
 * In any other project, a flow file would run as a script, with a live agent that nobody asked for. And its search for
 * tests would get slower with each run's logs.
 */
export function keepFlowsOut(project: TestProject, plan: Plan): void {
  project.config.exclude = [...project.config.exclude, ...plan.include, STATE_FILES];
}
