export { Console, type ConsoleOptions } from './console/console.ts';
export * from './common/errors.ts';
export type { AgentInfo, Display, StepEvent } from './common/events.ts';
export type {
  AgentOptions,
  Budget,
  ExecOptions,
  FileSources,
  ServeOptions,
  VerifyOptions,
  LanguageModel,
  Prices,
  Provider,
  ReplayMode,
  StepOptions,
  WorkspaceSource,
} from './common/options.ts';
export type {
  ApprovalRequest,
  Change,
  Command,
  Decision,
  EvidenceGap,
  ExecResult,
  Server,
  TestResults,
  VerifyResult,
  HookRun,
  Question,
  SkillUse,
  StepEvidence,
  StepRecord,
  ToolUse,
  Usage,
} from './common/steps.ts';
export { Agent, type AsyncAgent, type RunOptions, withAgent, withAsyncAgent } from './flow/agent.ts';
export { flow } from './flow/flow.ts';
export type { AsyncStep, Flow, Judgement, JudgeOptions, Schema, Step } from './flow/types.ts';
