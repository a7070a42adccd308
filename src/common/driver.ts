import type { DriverEvent } from './events.ts';
import type { Launcher } from './launcher.ts';
import type { Environment, InstructionFiles, LaunchOptions, Provider } from './options.ts';
import type { ApprovalRequest, Decision, Json, JsonSchema, Question } from './steps.ts';

/** Everything that is fixed when an agent starts. Paths are absolute. */
export interface Launch extends LaunchOptions {
  provider: Provider;
  /** Absent when the user named none. */
  command?: readonly string[];
  extraArgs: readonly string[];
  cwd: string;
  /** The environment of the flow's thread. */
  inheritedEnv: Environment;
  /** The `env` option, which goes on top of it. */
  env: Environment;
  /**
   * - `'default'`: the CLI's own settings hold.
   * - `'read-only'`: nothing can be edited, even where the CLI's settings would allow it.
   * - `'edit'`: edits inside `cwd` need no approval.
   */
  access: 'default' | 'read-only' | 'edit';
  /** `cwd` is a private workspace, whose own project settings load. */
  inWorkspace: boolean;
  /** `approvals` is `'auto'`. */
  approvesAll?: boolean;
  /** The CLI's own sandbox stays off, so that each CLI's commands have the same rights. */
  skipsOwnSandbox?: boolean;
  /** A function decides approvals, so the CLI is set to ask wherever it can. */
  asksApproval: boolean;
  /** A function answers questions, so the CLI is set to put them. */
  asksQuestions: boolean;
  instructionFiles: InstructionFiles;
  nativeSchema: boolean;
  /** Text that opens the session, as instructions. */
  persona?: string;
  /** The conversation is saved, so that a later process can continue it. */
  persist: boolean;
  /** Where a driver keeps what `persist` needs and the CLI doesn't keep itself. It may not exist yet. */
  sessionDir: string;
  /** The run saves the session's id under this key, and continues that session when it is opened again. */
  sessionKey?: string;
  /** Agents with the same launch options may use one process. Drivers that can't ignore it. */
  share: boolean;
}

/** The engine, as a driver sees it. */
export interface DriverHost {
  /** Starts every program of this agent. */
  readonly launcher: Launcher;
  emit(event: DriverEvent): void;
  /** The agent showed a sign of life that is no event, such as a chunk of output. */
  touch(): void;
  /** Never rejects. When a refusal also ends the step, the turn's signal fires right after it resolves. */
  approve(request: ApprovalRequest): Promise<Decision>;
  /** Never rejects. `undefined` means that nobody can answer: refuse, and the turn's signal fires. */
  answer(question: Question): Promise<string | undefined>;
  /** Reports a request that has no place here, after the driver has refused it. It fails the step. */
  refused(request: string): void;
  /** A throwaway copy of `cwd`, for an agent that turns out unable to honour `access: 'read-only'`. */
  privateCopy(): Promise<string>;
  /** Gives the default export of one of the user's modules, TypeScript included. */
  load(path: string): Promise<unknown>;
}

export interface ToolSpec {
  name: string;
  description?: string;
  input: JsonSchema;
}

export interface ToolCall {
  id: string;
  name: string;
  input: Json;
}

export interface ToolResult {
  id: string;
  result: Json;
  isError?: boolean;
}

export interface Turn {
  /** A prompt or, for a driver with `nativeTools`, the results of the last reply's calls. */
  input: string | readonly ToolResult[];
  /** The answer's schema, when `nativeSchema` is on. */
  schema?: JsonSchema;
  /** The flow's own tools, for a driver with `nativeTools`. */
  tools?: readonly ToolSpec[];
}

export interface Reply {
  /** The turn's final message, and nothing that was said before it. */
  text: string;
  calls?: ToolCall[];
}

/** One conversation with one agent. */
export interface Session {
  /** Absent when no process runs. */
  readonly pid: number | undefined;
  /** Known by the end of the first turn at the latest. */
  readonly sessionId: string | undefined;
  /**
   * Waits for start-up, sends the input once, and settles on that turn's own end. The engine never overlaps turns.
   * When `signal` fires, it interrupts the turn and rejects with the signal's reason once the agent is idle.
   * After a `ProviderError` or an interruption the session stays usable; after any other error the engine closes it.
   */
  turn(turn: Turn, signal: AbortSignal): Promise<Reply>;
  /** Resolves within seconds, with no process left, and rejects a running turn. Safe to repeat. */
  close(): Promise<void>;
}

/** What a provider can tell and do. What it can't tell is unknown, never zero or empty. */
export interface Capabilities {
  usage: boolean;
  cost: boolean;
  /** It reports commands and tool calls. */
  evidence: boolean;
  /** It reports the skills that were loaded and the hooks that ran. */
  skillsAndHooks?: boolean;
  /** It takes `Turn.tools`. */
  nativeTools: boolean;
}

export interface Driver {
  readonly capabilities: Capabilities;
  /**
   * Starts the agent, and resolves without waiting for it to be ready.
   * Rejects with a `ConfigError` for an option that it can't honour.
   */
  open(launch: Launch, host: DriverHost): Promise<Session>;
}
