import type {
  ApprovalRequest,
  Command,
  Decision,
  JsonSchema,
  Question,
  Source,
  StepInfo,
  StepRecord,
  ToolUse,
  Usage,
} from './steps.ts';

/** What a driver learns about its agent. Never a secret. */
export interface AgentInfo {
  version?: string;
  model?: string;
  /** The kind of login, such as `api-key`. */
  login?: string;
  /** Which settings the CLI reads. */
  settings?: string[];
  /** Instruction files that the CLI loads whatever `instructionFiles` says. */
  unavoidableInstructions?: string[];
}

/** What drivers report, in one vocabulary for every provider. */
export type DriverEvent =
  | { type: 'agent'; info: AgentInfo }
  /** A piece of the answer as it streams. */
  | { type: 'text'; text: string }
  /** A tool call began. Shell commands and edits count, under the CLI's own tool names. */
  | ({ type: 'tool' } & ToolUse)
  /** A shell command ended, was refused, or was still running at the end of the turn. Once per command. */
  | ({ type: 'command' } & Command)
  /** What was used since the last such event, never a running total. */
  | { type: 'usage'; usage: Usage }
  /** The model service failed and is being tried again. */
  | { type: 'retry'; message: string }
  | { type: 'warning'; message: string }
  /** A protocol message or a line of stderr. Never a fragment of a stream, in which a split secret would escape masking. */
  | { type: 'raw'; direction: 'sent' | 'received' | 'stderr'; message: unknown };

export type KernelEvent =
  | { type: 'step_start'; step: StepInfo; source: Source; schema?: JsonSchema }
  /** `attempt` is 0 for the prompt, and counts corrections from 1. */
  | { type: 'input'; attempt: number; text: string }
  | { type: 'output'; attempt: number; text: string }
  | { type: 'correction'; attempt: number; issues: string[] }
  | { type: 'approval'; request: ApprovalRequest; decision: Decision }
  | { type: 'question'; question: Question; answer: string }
  | { type: 'waiting'; elapsedMs: number }
  | { type: 'step_end'; step: StepRecord };

/** What logs, displays and `onEvent` receive, with secrets masked. */
export type StepEvent = (DriverEvent | KernelEvent) & {
  stepId: string;
  /** Milliseconds since the epoch. */
  time: number;
};

/** Shows events to a person. It is called on the flow's thread, also while a synchronous step waits. */
export interface Display {
  handle(event: StepEvent): void;
}
