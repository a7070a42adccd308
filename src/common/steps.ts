export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };
export type Awaitable<T> = T | Promise<T>;
export type JsonSchema = Record<string, unknown>;

/** The kinds of step in which the flow's own agent takes a turn. */
export type AgentStepKind = 'text' | 'check' | 'assert' | 'choose' | 'data' | 'exchange';
export type StepKind = AgentStepKind | ProgramStepKind | 'judge';
/** The kinds of step that use no model, and so run for real in a replay too. */
export type ProgramStepKind = (typeof PROGRAM_STEP_KINDS)[number];

const PROGRAM_STEP_KINDS = ['exec', 'copy', 'verify', 'serve'] as const;

export function isProgramStep(kind: StepKind): kind is ProgramStepKind {
  return (PROGRAM_STEP_KINDS as readonly StepKind[]).includes(kind);
}

/** Where the answers came from. */
export type Source = 'live' | 'scripted' | 'replayed';

/** How a judge graded a conversation. */
export interface Judgement {
  pass: boolean;
  /** From 0 to 1. */
  score: number;
  reason: string;
}

export interface Usage {
  /** All input tokens, the cached ones included. */
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  /** Absent when the provider reports no cost and no `prices` are set. */
  usd?: number;
}

/** When a tool call or a command ran, and how it went. */
export interface CallDetails {
  /** A command has the id of the tool call that ran it. */
  id: string;
  /** Counts a step's calls from 0, in the order in which they began. */
  order: number;
  /** Milliseconds since the epoch. */
  startedAt: number;
  /** `null` when it had not ended when the turn did. */
  endedAt: number | null;
  /** It ended, and succeeded. */
  ok: boolean;
}

/** A shell command that the agent ran or tried to run. An older recording has none of the details. */
export interface CommandRecord extends Partial<CallDetails> {
  /** Without the CLI's shell wrapper. */
  command: string;
  /** `null` when it was refused, had not ended when the turn did, or the CLI gave no code. */
  exitCode: number | null;
  /** The last 64 kB. */
  output: string;
  /** An approval, a rule or a hook said no, so it never ran. */
  refused?: boolean;
}

export type Command = CommandRecord & CallDetails;

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** What `step.serve` started. */
export interface Server {
  port: number;
  /** With `http:`, and no slash at the end. */
  url: string;
}

/** The names of the tests in a JUnit report. */
export interface TestResults {
  passed: string[];
  failed: string[];
  /** The names in `tests` that did not run, or were skipped. */
  missing: string[];
}

/** Without `junit`, the three lists are empty. */
export interface VerifyResult extends ExecResult, TestResults {
  /** Whether the work passed, which is only ever `false` under `reject: false`. */
  ok: boolean;
}

export interface ToolRecord extends Partial<CallDetails> {
  /** `server/tool` for an MCP tool. */
  name: string;
  input: unknown;
  /** The last 64 kB of the text that the tool gave back, or of its error. */
  result?: string;
}

export type ToolUse = Required<ToolRecord>;

/** A skill whose instructions reached the model. */
export interface SkillUse {
  name: string;
  /** Its SKILL.md. */
  path?: string;
}

/** A run of one of the user's or the project's hooks. */
export interface HookRun {
  /** Such as `PreToolUse`. */
  event: string;
  /** `'failed'` is a hook that crashed, and so decided nothing. */
  decision: 'allow' | 'block' | 'failed';
  message?: string;
}

/** Why a list of evidence may lack something, so that absence from it proves nothing. */
export interface EvidenceGap {
  of: 'commands' | 'tools' | 'skills' | 'hooks';
  reason: string;
  /** The MCP server or the skill that did not load, where the gap concerns only that one. */
  name?: string;
}

export interface Change {
  /** Relative to the workspace, with forward slashes. */
  path: string;
  kind: 'added' | 'modified' | 'deleted' | 'renamed';
  /** The earlier path of a renamed file. */
  from?: string;
}

/** An action that needs approval. */
export interface ApprovalRequest {
  kind: 'command' | 'edit' | 'tool';
  /** One line that names the action. */
  summary: string;
  /** For a command: without the CLI's shell wrapper. */
  command?: string;
  /** For an edit: absolute paths. */
  paths?: string[];
  tool?: string;
  input?: unknown;
  reason?: string;
}

export type Decision = 'allow' | 'deny';

/** A question that the agent puts to the user. */
export interface Question {
  question: string;
  options: string[];
}

/** One prompt and its answer. Every attempt after a step's first is a correction. */
export interface Attempt {
  /** As sent, with the format instructions. */
  input: string;
  output?: string;
  /** Why the answer was not taken. */
  issues?: string[];
}

/** What is known of a step when it starts. */
export interface StepInfo {
  /** Ids sort in the order of the steps within a run. */
  id: string;
  kind: StepKind;
  name: string;
  /** The names of the enclosing `step.group` calls, or of a scene's calls, outermost first. */
  groups?: string[];
  /** In a scene: who took the turn, and in which call. */
  role?: string;
  callId?: string;
  /** Milliseconds since the epoch. */
  startedAt: number;
}

/** A finished step. A field that is absent was not tracked, which is not the same as empty. */
export interface StepRecord extends StepInfo {
  status: 'completed' | 'failed';
  durationMs: number;
  /** As the flow gave it. For `exec`, the command line. */
  prompt: string;
  attempts: Attempt[];
  corrections: number;
  /** The last answer. For `exec`, the program's output. */
  text?: string;
  /** The typed result as JSON. */
  value?: unknown;
  reason?: string;
  commands?: CommandRecord[];
  tools?: ToolRecord[];
  skills?: SkillUse[];
  hooks?: HookRun[];
  /** Absent when there are none. */
  gaps?: EvidenceGap[];
  /** The models that answered in place of the one that was asked for. */
  fallbackModels?: string[];
  approvals?: (ApprovalRequest & { decision: Decision })[];
  /** What the agent asked the user, and was told. Absent when it asked nothing. */
  questions?: (Question & { answer: string })[];
  changes?: Change[];
  diff?: string;
  usage?: Usage;
  /** For `verify` with `junit`. */
  tests?: TestResults;
  /** For `verify`, from 0 to 1: the share of its tests that passed. Only a step that passed has 1. */
  score?: number;
  error?: { name: string; message: string };
}

/** What a flow learns of one of its agent steps. Reading what wasn't tracked throws. */
export interface StepEvidence {
  readonly name: string;
  readonly text: string;
  readonly value: unknown;
  readonly reason: string | undefined;
  readonly commands: readonly Command[];
  readonly tools: readonly ToolUse[];
  readonly skills: readonly SkillUse[];
  readonly hooks: readonly HookRun[];
  /** What the agent asked of `answers`, and was told. */
  readonly questions: readonly (Question & { answer: string })[];
  readonly gaps: readonly EvidenceGap[];
  readonly changes: readonly Change[];
  readonly diff: string;
  readonly usage: Usage;
  readonly durationMs: number;
  readonly corrections: number;
}

/** The result of reading an answer: its value, or what a correction should name. */
export type Reading<T = unknown> =
  | {
      ok: true;
      /** After the schema's transforms. */
      value: T;
      /** As the agent wrote it, which can cross threads and go into reports. */
      json: Json;
      reason?: string;
    }
  | { ok: false; issues: string[] };
