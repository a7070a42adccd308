import type { Display, StepEvent } from './events.ts';
import type { ApprovalRequest, Awaitable, Decision, Question } from './steps.ts';

export const PROVIDERS = ['codex', 'claude', 'acp', 'model', 'scripted'] as const;
export type Provider = (typeof PROVIDERS)[number];

export const REPLAY_MODES = ['off', 'record', 'replay', 'auto'] as const;
export type ReplayMode = (typeof REPLAY_MODES)[number];

export type InstructionFiles = 'all' | 'project' | 'none';
export type Environment = Record<string, string | undefined>;

/** A language model of the `ai` package, typed by shape so that our types don't need that package. */
export interface LanguageModel {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
}

export function modelName(model: string | LanguageModel | undefined): string | undefined {
  return typeof model === 'object' ? `${model.provider}/${model.modelId}` : model;
}

/** A fixture folder, inline files, a git revision, or `{ git: 'working-tree' }`. `exclude` takes globs. */
export type WorkspaceSource =
  | string
  | { dir: string; exclude?: readonly string[] }
  | { files: Record<string, string> }
  | { git: string; exclude?: readonly string[] };

/**
 * For each path in the workspace: a file or folder to lay over it, the same path at a revision, `null` to remove it,
 * or `{ link }` for links to the packages in a `node_modules`. With `{ git }` and `null`, the path may be a glob.
 */
export type FileSources = Readonly<Record<string, FileSource>>;
export type FileSource = string | { git: string } | { link: string } | null;

/** Which files of the project are flows, beyond those with the usual names. Copies of the project leave them out. */
export interface FlowFiles {
  root: string;
  globs: readonly string[];
  /** The one that is running. */
  file: string;
}

export interface Budget {
  /** Turns of an agent or a judge. Corrections belong to their step. */
  steps?: number;
  /** Input plus output. */
  tokens?: number;
  usd?: number;
}

/** Dollars per million tokens. */
export interface Prices {
  input: number;
  /** The same as `input` by default. */
  cachedInput?: number;
  output: number;
}

export interface StepOptions {
  /** The prompt's first non-empty line by default. */
  name?: string;
  timeoutMs?: number;
  maxCorrections?: number;
}

export interface ExecOptions {
  name?: string;
  /** `false` returns the result of a non-zero exit instead of throwing. */
  reject?: boolean;
  timeoutMs?: number;
  /** Secret-looking variables reach the program only when they are named here. */
  env?: Environment;
}

export interface VerifyOptions extends ExecOptions {
  /** Laid over the copy. The agent's own folder never holds these files. */
  hidden?: FileSources;
  /** The JUnit XML file that the command writes, relative to `step.cwd`. Then tests must have run, and none failed. */
  junit?: string;
  /** The names of tests that must have run and passed. It needs `junit`. */
  tests?: readonly string[];
}

export interface ServeOptions extends Omit<ExecOptions, 'reject'> {
  /** The port to wait for, which the program also gets as `PORT`. A free one by default. */
  port?: number;
}

export interface IsolationOptions {
  /** Files and folders that the box shows although it would hide them. `~/` is the home. */
  read?: readonly string[];
  /** Files and folders that programs in the box can change. */
  write?: readonly string[];
  hide?: readonly string[];
  /** `'private'` gives the box ports of its own, and reaches the model and HTTP(S) through a proxy. */
  network?: 'host' | 'private';
  /** Runs the agent, `setup` and the checks in a container of this image. */
  image?: string;
  /** The path of a Dockerfile to build that image from. Its folder is the build's context. */
  dockerfile?: string;
  /** Where the container has the workspace. The image's own working folder by default, or `/workspace`. */
  workdir?: string;
  /** `'docker'`, `'podman'`, or an argv array with the engine's own options. Whichever is installed by default. */
  engine?: string | readonly string[];
}

export type Isolation = boolean | IsolationOptions;

/** The options that reach the driver. */
export interface LaunchOptions {
  /** The protocol. `'codex'` by default, and `'claude'` for the exact command `'claude'`. */
  provider?: Provider;
  /** An executable or an argv array, never run through a shell. The provider's name by default. */
  command?: string | readonly string[];
  /** The model's name. For `provider: 'model'`, a model object or the path of a module that exports one. */
  model?: string | LanguageModel;
  /** More options for the CLI. */
  extraArgs?: readonly string[];
  /** Merged into the agent's environment. `undefined` removes a variable. */
  env?: Environment;
  /** The path of a module whose default export plays the model. */
  script?: string;
  /** Which AGENTS.md, CLAUDE.md and skills load. `'all'` by default. */
  instructionFiles?: InstructionFiles;
  /** Also sends Codex the schema as its `outputSchema`. Answers are validated locally in any case. */
  nativeSchema?: boolean;
  /** Binds an existing CLI conversation when the run first opens. */
  sessionId?: string;
  /** Keeps the agent and its checks in a box. On by default with a workspace, and for a read-only agent. */
  isolation?: Isolation;
}

/** The options that make up a workspace. */
export interface WorkspaceOptions {
  /** A private folder for the agent to work in. */
  workspace?: WorkspaceSource;
  /** Commands that run once per workspace source, before any agent. They get `env` too. */
  setup?: readonly string[];
  /** Changes the workspace after `setup`, before the agent starts. A cell's entries are laid after the flow's own. */
  overlay?: FileSources;
  /** Globs of files that are no part of `changes`, beyond tools' caches. */
  ignoreChanges?: readonly string[];
}

export interface AgentOptions extends LaunchOptions, WorkspaceOptions {
  /** Where the agent works. */
  cwd?: string;
  /** The flow's title. */
  name?: string;
  /** For one step, corrections included. An hour in a script, ten minutes under Vitest. */
  timeoutMs?: number;
  /** How long the agent may be silent. No limit by default. */
  idleTimeoutMs?: number;
  /** How often "still waiting" shows. 15,000 by default, and `null` for never. */
  progressIntervalMs?: number | null;
  /** No limit in a script, 2 under Vitest. */
  maxCorrections?: number;
  /** `'deny'` (the default) refuses and throws, `'auto'` allows, and a function plays the user. */
  approvals?: 'deny' | 'auto' | ((request: ApprovalRequest) => Awaitable<Decision>);
  /** Answers the agent's questions. */
  answers?: (question: Question) => Awaitable<string>;
  /** `new Console()` in a script, and off under Vitest. */
  display?: Display | false;
  /** Receives each event as it happens, with secrets masked. */
  onEvent?: (event: StepEvent) => void;
  /** Cancels an asynchronous flow or agent. */
  signal?: AbortSignal;
  /** The same id continues the same run and its saved conversation. */
  runId?: string;
  /** Change it when the flow changes, so that old checkpoints are refused. */
  workflowVersion?: number | string;
  /** Where runs are kept. `<cwd>/.agenttaskflow` by default. */
  stateDir?: string;
  budget?: Budget;
  /** Gives a cost to a provider that reports only tokens. */
  prices?: Prices;
  /** How many times Vitest runs the flow, each with a fresh agent and workspace. */
  trials?: number | 'auto';
  /** Under a baseline, a flow that may have got worse gets more trials, up to this many. 60 by default. */
  maxTrials?: number;
  /** How many trials must pass. All by default, and `0` only measures. */
  pass?: number;
  /** Stops the trials once the verdict is settled. */
  stopEarly?: boolean;
  /** `'off'` by default. `ATF_REPLAY` sets it for a whole run. */
  replay?: ReplayMode;
  /** Globs of the files that a recorded flow without a workspace depends on. The whole working tree by default. */
  inputs?: readonly string[];
}
