import type { Capabilities, Driver, Launch, ToolCall, ToolResult, ToolSpec } from './driver.ts';
import type { ErrorData } from './error-data.ts';
import type { AgentInfo, StepEvent } from './events.ts';
import type { IsolationKind } from './launcher.ts';
import type {
  Budget,
  Environment,
  ExecOptions,
  FlowFiles,
  ServeOptions,
  VerifyOptions,
  Isolation,
  Prices,
  WorkspaceOptions,
} from './options.ts';
import type { RecordingApi, RecordingSpec } from './replay.ts';
import type {
  AgentStepKind,
  ApprovalRequest,
  Awaitable,
  Decision,
  Json,
  JsonSchema,
  Question,
  Source,
  StepInfo,
  StepRecord,
} from './steps.ts';
import type { Spent } from './usage.ts';

/** A run: one folder, one lock, at most one workspace, and any number of agents. Paths are absolute. */
export interface RunSpec extends WorkspaceOptions {
  /** Generated when absent. */
  runId?: string;
  stateDir: string;
  /** Where agents work when there is no workspace, and where a `{ git }` workspace finds its repository. */
  cwd: string;
  /** The environment of the flow's thread. */
  inheritedEnv: Environment;
  /** The root of the Vitest project, or a script's working folder. */
  projectRoot?: string;
  /** The run is a test's, whose agents inherit no secret that they have no use for. */
  isTest?: boolean;
  /** Its agents may not edit `cwd`. */
  isReadOnly?: boolean;
  isolation?: Isolation;
  /** What must not have changed when the run continues, by option name. Only hashes are stored. */
  fingerprint: Record<string, Json>;
  /** The `env` option of each agent that is known by now, whose secrets are masked from the first step on. */
  agentEnvs: Environment[];
  flows?: FlowFiles;
  /** How displays show the commands of `setup`. */
  shownAs?: Pick<StepHeader, 'flow' | 'progressIntervalMs'>;
  /** It can be continued, so its workspaces are made where a reboot leaves them. */
  isDurable?: boolean;
  /** Which workspaces stay, however the run ends: those in which anything has changed, or all. */
  keeps?: 'changed' | 'all';
  /** For preparing the workspace. */
  timeoutMs: number;
}

export type WorkspaceFate = 'keep' | 'remove';
/** Folders by their owner: `''` for the run's own, and otherwise an agent's `owner`. */
export type KeptWorkspaces = Record<string, string>;

export interface RunInfo {
  /** Names the run in later calls. */
  handle: number;
  runId: string;
  dir: string;
  /** The workspace, where there is one. */
  cwd: string;
  /** Those of the project's `.env` files, for the flow's thread to mask too. */
  secrets: string[];
}

/** An agent within a run. The run supplies the rest of its `Launch`. A `workspace` here replaces the run's. */
export interface AgentSpec
  extends Omit<Launch, 'cwd' | 'inheritedEnv' | 'inWorkspace' | 'sessionDir' | 'access'>, WorkspaceOptions {
  /** The run's folder by default. */
  cwd?: string;
  /** The agent works in an empty folder of its own instead, as a judge does. */
  emptyFolder?: boolean;
  /** The run saves the agent's own `workspace` under this name, and goes on in it when the name is used again. */
  owner?: string;
  /** The channel on which the flow's thread runs the driver, for a model object that can't leave that thread. */
  driverChannel?: string;
  /** A workspace turns `'default'` into `'edit'`. */
  access: Launch['access'];
}

export interface OpenedAgent {
  handle: number;
  cwd: string;
  capabilities: Capabilities;
  source: Source;
}

export interface AgentState {
  pid?: number;
  sessionId?: string;
  info?: AgentInfo;
  isolation?: IsolationKind;
}

/** The flow that takes a step. */
export interface FlowRef {
  /** Steps with the same id share a budget. */
  id: string;
  cell?: string;
  /** How the live display of a suite names it. `variant` tells its cells and trials apart. */
  test?: { file: string; name: string; variant: string };
}

/** What every step carries. */
export interface StepHeader extends Pick<StepInfo, 'name' | 'groups' | 'role' | 'callId'> {
  timeoutMs: number;
  progressIntervalMs: number | null;
  flow: FlowRef;
}

/** The budget of a scene's runner or of one of its roles. */
export interface SceneBudget {
  /** Such as `role "author"`. The steps of a run that name one owner share its budget. */
  owner: string;
  limits: Budget;
  /** Before this process resumed the run. */
  spent?: Spent;
}

/** The options whose functions reply to what an agent asks. */
export const REPLY_OPTIONS = ['approvals', 'answers'] as const;
export type ReplyOption = (typeof REPLY_OPTIONS)[number];

export interface AskRequest extends StepHeader {
  kind: AgentStepKind | 'judge';
  /** As the flow gave it. */
  prompt: string;
  /** As it is sent. */
  input: string | readonly ToolResult[];
  /** With a schema, each answer goes to `Caller.read`. */
  schema?: JsonSchema;
  /** What a correction repeats about the format. */
  format?: string;
  tools?: readonly ToolSpec[];
  idleTimeoutMs?: number;
  maxCorrections: number;
  /** With `'ask'`, `Caller.approve` decides. */
  approvals: 'deny' | 'auto' | 'ask';
  /** These functions are in Vitest's configuration, on the host's own thread, so the flow's `Caller` lacks them. */
  fromConfig?: { cell: string; options: ReplyOption[] };
  budget?: Budget;
  sceneBudgets?: SceneBudget[];
  prices?: Prices;
  /** The test that asks, as a recording names it. */
  testName?: string;
}

interface CommandRequest extends StepHeader {
  command: string;
  args?: readonly string[];
}

export type ExecRequest = CommandRequest & ExecOptions & { kind: 'exec' };
export type VerifyRequest = CommandRequest & VerifyOptions & { kind: 'verify' };
export type ServeRequest = CommandRequest & ServeOptions & { kind: 'serve' };
export type ProgramRequest = ExecRequest | VerifyRequest | ServeRequest;

export interface CopyRequest extends StepHeader {
  /** Absolute. */
  from: string;
  /** Relative to the workspace. */
  to?: string;
}

/** How the flow's thread read an answer. A `failure` is a well-formed answer that fails the step, as a false `assert` is. */
export type CheckedAnswer =
  | { ok: true; json: Json; reason?: string; failure?: string }
  | { ok: false; issues: string[] };

/** The part of a call that can't cross threads. The host calls back to it. */
export interface Caller {
  /** Receives all but the raw events, which are many and seldom wanted. */
  event?(event: StepEvent): void;
  raw?(event: StepEvent): void;
  read?(text: string): Awaitable<CheckedAnswer>;
  approve?(request: ApprovalRequest): Awaitable<Decision>;
  answer?(question: Question): Awaitable<string>;
  signal?: AbortSignal;
}

/** A step that ran, whether or not it failed. The record holds true values, unmasked. */
export interface StepResult<T = unknown> {
  record: StepRecord;
  source: Source;
  result?: T;
  error?: ErrorData;
}

/** Records or replays every agent of one run. */
export interface RecordingSession {
  readonly replays: boolean;
  /** Takes the place of the driver of the run's agent, or of one of its judges. */
  wrap(agent: AgentSpec, driver: Driver): WrappedDriver;
  /** `step.exec` is about to run this. */
  noteProgram(commandLine: string): void;
  /** `step.serve` has picked this port, which will be another in the next run. */
  noteFreePort(port: number): void;
  /** Keeps a live conversation from being saved. */
  giveUp?(reason: string): void;
}

export interface WrappedDriver extends Driver {
  /** The turns that follow belong to this step. Gives what to call when it has ended. */
  beginStep(request: AskRequest, signal: AbortSignal): () => void;
}

/** The run's folder or, with `agent`, the one that this agent works in. */
interface ProgramPlace {
  run: number;
  agent?: number;
}

/** Runs conversations for callers on any thread. Requests and results are plain data. */
export interface HostApi extends RecordingApi {
  openRun(request: RunSpec, caller: Caller): Promise<RunInfo>;
  /** Closes the run's agents and frees its lock. Without `workspaces`, their fate follows from `keeps`. */
  closeRun(request: { run: number; workspaces?: WorkspaceFate }): Promise<KeptWorkspaces>;
  /** The agent's process starts with its first step, or with `startAgent`. The first agent's `recording` holds for the run. */
  openAgent(request: { run: number; agent: AgentSpec; recording?: RecordingSpec }): Promise<OpenedAgent>;
  startAgent(request: { agent: number }): Promise<AgentState>;
  closeAgent(request: { agent: number }): Promise<void>;
  /** Steps of one agent take turns in the order of arrival. */
  ask(
    request: AskRequest & { agent: number },
    caller: Caller,
  ): Promise<StepResult<ToolCall[] | undefined> & AgentState>;
  runProgram(request: ProgramRequest & ProgramPlace, caller: Caller): Promise<StepResult>;
  /** A fixed port on which another run's agent has had a server during this run, since the last such call. */
  takeForeignPort(request: { run: number }): Promise<number | undefined>;
  /** Ends what `step.serve` started in one flow. */
  stopServers(request: { run: number; flowId: string }): Promise<void>;
  copy(request: CopyRequest & ProgramPlace, caller: Caller): Promise<StepResult<void>>;
  saveCheckpoint(request: { run: number; key: string; value: Json; inputs: Json }): Promise<void>;
  loadCheckpoint(request: { run: number; key: string; inputs: Json }): Promise<Json | undefined>;
  /** Closes every run that is still open. */
  closeAll(request: object): Promise<void>;
}
