import type { PROVIDER_FAULTS } from './faults.ts';
import type { ExecResult, TestResults } from './steps.ts';

/** Where an error happened. The engine fills it in, so drivers leave it out. */
export interface ErrorPlace {
  /** The name of the step. */
  step?: string;
  /** The run's folder, which holds the logs. */
  runDir?: string;
}

/** The base of every error that this package throws. */
export class AgentTaskFlowError extends Error implements ErrorPlace {
  override name = 'AgentTaskFlowError';
  declare step?: string;
  declare runDir?: string;
  /** Set where the class alone would blame the wrong one, as for a timeout while the machine slept. */
  declare blame?: 'agent' | 'machine';
}

/** Bad options, or a schema that JSON can't express. */
export class ConfigError extends AgentTaskFlowError {
  override name = 'ConfigError';
}

/** A closed agent, a held lock, changed configuration or checkpoint inputs, or unreadable state. */
export class StateError extends AgentTaskFlowError {
  override name = 'StateError';
}

export interface ProcessEnd {
  /** The command could not be started at all. */
  missing?: boolean;
  exitCode?: number | null;
  signal?: string | null;
  /** The end of what the process wrote to stderr. */
  stderr?: string;
}

/** The agent's command is missing, or its process ended. */
export class AgentProcessError extends AgentTaskFlowError implements ProcessEnd {
  override name = 'AgentProcessError';
  declare missing?: boolean;
  declare exitCode?: number | null;
  declare signal?: string | null;
  declare stderr?: string;

  constructor(message: string, end?: ProcessEnd) {
    super(message);
    Object.assign(this, end);
  }
}

/** The CLI said something that its protocol doesn't allow. */
export class ProtocolError extends AgentTaskFlowError {
  override name = 'ProtocolError';
}

export type ProviderFault = (typeof PROVIDER_FAULTS)[number];

/** The model service failed. */
export class ProviderError extends AgentTaskFlowError {
  override name = 'ProviderError';
  readonly fault: ProviderFault;

  constructor(message: string, fault: ProviderFault = 'other') {
    super(message);
    this.fault = fault;
  }
}

/** A step ran out of time, or the agent was silent for too long. */
export class AgentTimeoutError extends AgentTaskFlowError {
  override name = 'AgentTimeoutError';
}

/** The caller's signal fired, or the run was stopped. */
export class CancelledError extends AgentTaskFlowError {
  override name = 'CancelledError';
}

/** No answer had the requested form before the corrections ran out. */
export class ResultValidationError extends AgentTaskFlowError {
  override name = 'ResultValidationError';
  /** What was wrong with the last answer. */
  readonly issues: string[];
  /** Every answer, in order. */
  readonly answers: string[];
  /** The last answer. */
  readonly answer: string;

  constructor(message: string, issues: string[] = [], answers: string[] = []) {
    super(message);
    this.issues = issues;
    this.answers = answers;
    this.answer = answers.at(-1) ?? '';
  }
}

/** The agent asked for something that the flow's options don't grant. */
export class ApprovalError extends AgentTaskFlowError {
  override name = 'ApprovalError';
}

/** `step.assert`, a check that stands alone, or a judge said no. */
export class CheckError extends AgentTaskFlowError {
  override name = 'CheckError';
}

/** A program that `step.exec`, `step.verify` or `step.serve` ran is missing, or failed. */
export class ExecError extends AgentTaskFlowError implements Partial<ExecResult & TestResults> {
  override name = 'ExecError';
  declare exitCode?: number;
  declare stdout?: string;
  declare stderr?: string;
  declare passed?: string[];
  declare failed?: string[];
  declare missing?: string[];

  constructor(message: string, result?: ExecResult & Partial<TestResults>) {
    super(message);
    Object.assign(this, result);
  }
}

/** A workspace could not be prepared or read, as when a `setup` command fails. */
export class WorkspaceError extends AgentTaskFlowError {
  override name = 'WorkspaceError';
}

/** A flow or a run went past its `budget`. */
export class BudgetError extends AgentTaskFlowError {
  override name = 'BudgetError';
  /** Whose budget it was. Catching the error of a run's budget doesn't make a flow pass. */
  readonly scope: 'flow' | 'run';
  /** Trials that the gate added have used some of the budget, so the trial that this ends is inconclusive. */
  readonly afterAddedTrials: boolean;

  constructor(message: string, scope: 'flow' | 'run' = 'flow', afterAddedTrials = false) {
    super(message);
    this.scope = scope;
    this.afterAddedTrials = afterAddedTrials;
  }
}

/** A recording is missing, damaged or out of date. */
export class ReplayError extends AgentTaskFlowError {
  override name = 'ReplayError';
}
