import { resolve } from 'node:path';
import { ConfigError } from '../src/common/errors.ts';
import { isPlainObject } from '../src/common/json.ts';
import type { AgentOptions, Budget } from '../src/common/options.ts';
import { OPTIONS } from '../src/options/table.ts';
import { fromFile, mergeOptions, readOptions } from '../src/options/settings.ts';
import { budget, flag, object, type Rules, text, texts, validate, validateValue, whole } from '../src/options/rules.ts';
import type { MaxIncrease } from '../src/results/gate/levels.ts';
import { DEFAULT_CELL } from '../src/results/report/phrases.ts';
import { DEFAULT_STATE_DIR } from '../src/store/folders.ts';

export const STATE_FILES = `**/${DEFAULT_STATE_DIR}/**`;

export interface FlowsOptions extends Pick<AgentOptions, 'replay' | 'maxTrials'> {
  /** Globs of the flow files. By default those that end in `.flow.ts`, `.flow.mts`, `.flow.js` or `.flow.mjs`. */
  include?: string | string[];
  exclude?: string | string[];
  /** Default options for every flow. */
  agent?: AgentOptions;
  /** Each file runs once per cell, with that cell's options. */
  matrix?: Record<string, AgentOptions>;
  /** How many agents work at once. 8 by default. */
  concurrency?: number;
  /** Codex agents with the same launch options use one process. Faster and smaller, but a crash is shared. */
  share?: boolean;
  /** Where runs and reports go. `<root>/.agenttaskflow` by default. */
  stateDir?: string;
  /** The file that `atf baseline` saved. The run fails when its flows got worse by more than chance explains. */
  baseline?: string;
  /** Under a baseline: by how much a trial's tokens, dollars or time may rise. 0.2 allows a fifth more. */
  maxIncrease?: MaxIncrease;
  /** For all flows of a run together. */
  budget?: Budget;
  /** Sends an OpenTelemetry trace of each trial. With `content`, prompts, answers and tools' data go too, masked. */
  traces?: boolean | { content?: boolean };
}

export interface Cell {
  name: string;
  project: string;
}

/** The plugin's options, checked, with the names of the cells. */
export interface Plan extends FlowsOptions {
  include: string[];
  exclude: string[];
  concurrency: number;
  cells: Cell[];
}

/** What can be known only once Vitest has found its configuration. */
export interface Paths {
  stateDir: string;
  baseline?: string;
  /** Each cell's options on top of `agent`. */
  defaults: Record<string, AgentOptions>;
}

const globs = { expected: 'a glob or an array of globs', accepts: (value: unknown) => texts.accepts([value].flat()) };
const traces = {
  expected: 'true, false or { content: true }',
  accepts: (value: unknown) =>
    flag.accepts(value) ||
    (isPlainObject(value) &&
      Object.entries(value).every(([key, item]) => key === 'content' && (item === undefined || flag.accepts(item)))),
};
const fraction = {
  expected: 'a fraction, such as 0.2 for 20% more',
  accepts: (value: unknown) => Number.isFinite(value) && (value as number) >= 0,
};
const RULES: Rules<FlowsOptions> = {
  include: globs,
  exclude: globs,
  agent: object,
  matrix: object,
  concurrency: whole(1, 256),
  share: flag,
  stateDir: text,
  baseline: text,
  maxIncrease: { ...object, keys: { tokens: fraction, usd: fraction, durationMs: fraction } },
  budget,
  traces,
  replay: OPTIONS.replay.rule,
  maxTrials: OPTIONS.maxTrials.rule,
};

// A cell's name is part of a project filter and of file names.
const CELL_NAME = {
  expected: 'letters, digits, spaces and . _ + @ - only',
  accepts: (name: unknown): boolean => /^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._+@-]*$/u.test(name as string),
};

export function readPluginOptions(options: unknown): Plan {
  validate<FlowsOptions>(options, RULES);
  const { include = '**/*.flow.{ts,mts,js,mjs}', exclude = [], concurrency = 8, matrix } = options;
  const names = matrix ? Object.keys(matrix) : [DEFAULT_CELL];
  if (names.length === 0) throw new ConfigError('The option "matrix" needs at least one cell.');
  for (const name of names) validateValue("A cell's name", name, CELL_NAME);
  return {
    ...options,
    include: [include].flat(),
    exclude: ['**/node_modules/**', '**/.git/**', STATE_FILES, ...[exclude].flat()],
    concurrency,
    cells: names.map(name => ({ name, project: matrix ? `flows:${name}` : 'flows' })),
  };
}

/** `base` is the folder of the configuration file. */
export function resolvePaths(plan: Plan, root: string, base: string): Paths {
  const read = (options: AgentOptions | undefined, path: string): AgentOptions => {
    const checked = readOptions(
      options ?? {},
      fromFile(() => base),
      path,
    );
    const refused =
      typeof checked.model === 'object' ? 'model' : (['name', 'signal', 'runId'] as const).find(key => checked[key]);
    if (refused === 'model')
      throw new ConfigError(
        `"${path}.model" can't be an object, which can't cross threads. Give the path of a module that exports it.`,
      );
    if (refused) throw new ConfigError(`"${path}.${refused}" would hold for every flow at once. Set it on a flow.`);
    return checked;
  };
  const stateDir = plan.stateDir === undefined ? resolve(root, DEFAULT_STATE_DIR) : resolve(base, plan.stateDir);
  const agent = mergeOptions({ stateDir, replay: plan.replay, maxTrials: plan.maxTrials }, read(plan.agent, 'agent'));
  const cells = plan.cells.map(
    ({ name }) => [name, mergeOptions(agent, read(plan.matrix?.[name], `matrix.${name}`))] as const,
  );
  return { stateDir, baseline: plan.baseline && resolve(base, plan.baseline), defaults: Object.fromEntries(cells) };
}
