import type {
  ApprovalRequest,
  CommandRecord,
  Decision,
  EvidenceGap,
  HookRun,
  JsonSchema,
  Question,
  SkillUse,
  Source,
  StepInfo,
  StepRecord,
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

/** What the agent did. `id` ties a call's events together, and `at` is the time, where that isn't now. */
export type EvidenceEvent =
  /** A tool call began. Shell commands and edits count, under the CLI's own tool names. */
  | { type: 'tool'; id?: string; at?: number; name: string; input: unknown }
  /** A tool call that is no shell command ended. Without `ok`, the provider doesn't say how it went. */
  | { type: 'tool_result'; id: string; at?: number; ok?: boolean; result: string }
  /**
   * A shell command ended, was refused, or was still `running` at the end of the turn. Once per command.
   * `ok` is for one that ended with no exit code.
   */
  | ({ type: 'command'; id?: string; at?: number; running?: boolean; ok?: boolean } & Pick<
      CommandRecord,
      'command' | 'exitCode' | 'output' | 'refused'
    >)
  | ({ type: 'skill' } & SkillUse)
  | ({ type: 'hook' } & HookRun)
  /** It holds for one step, so a lasting gap is reported in every turn. */
  | ({ type: 'gap' } & EvidenceGap)
  /** Another model answered than the one that was asked for. */
  | { type: 'fallback'; model: string };

/** What drivers report, in one vocabulary for every provider. */
export type DriverEvent =
  | { type: 'agent'; info: AgentInfo }
  /** A piece of the answer as it streams. */
  | { type: 'text'; text: string }
  | EvidenceEvent
  /** What was used since the last such event, never a running total. */
  | { type: 'usage'; usage: Usage }
  /** The model service failed and is being tried again. */
  | { type: 'retry'; message: string }
  | { type: 'warning'; message: string }
  /** A protocol message or a line of stderr. Never a fragment of a stream, in which a split secret would escape masking. */
  | { type: 'raw'; direction: 'sent' | 'received' | 'stderr'; message: unknown };

/** What the engine adds around them. */
export type EngineEvent =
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
export type StepEvent = (DriverEvent | EngineEvent) & {
  runId: string;
  /** Unique within its run. */
  stepId: string;
  /** Milliseconds since the epoch. */
  time: number;
};

/** Shows events to a person. It is called on the flow's thread, also while a synchronous step waits. */
export interface Display {
  handle(event: StepEvent): void;
}
