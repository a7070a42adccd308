import type { AgentInfo } from './events.ts';
import type { IsolationKind } from './launcher.ts';
import type { Source, StepRecord } from './steps.ts';

export type Outcome = 'passed' | 'failed' | 'inconclusive';

/** A line of the user's source. `file` is relative to the project's root, with forward slashes. */
export interface SourceLocation {
  file: string;
  line: number;
  column: number;
}

export interface ReportedStep extends StepRecord {
  /** The step failed, and the flow caught the error. */
  handled?: boolean;
  /** Who took the turn, where that is not the trial's agent: a role of a scene, a judge or a second agent. */
  agent?: TrialRecord['agent'];
}

/** One run of a flow, with secrets masked. */
export interface TrialRecord {
  /** Empty when the flow ended before it had a run. */
  runId: string;
  outcome: Outcome;
  source: Source;
  durationMs: number;
  steps: ReportedStep[];
  /** From `step.score`, judges and `step.verify`, by name. A name that was recorded several times has their mean. */
  scores?: Record<string, number>;
  agent?: AgentInfo & { provider: string };
  /** What its agents ran in. Of several, the weakest. */
  isolation?: IsolationKind;
  /** Why it did not pass. `stepId` is the step that threw, or the last one before a failed `expect`. */
  error?: { name: string; message: string; stepId?: string; location?: SourceLocation };
  /** The error is a fault of the suite, such as a bad option or an outdated recording, which no bad luck explains. */
  fatal?: true;
  /** It ran in an earlier run, which this one resumed. */
  resumed?: true;
  /** The folder with every step's whole log, relative to the project's root. */
  logs?: string;
  /** Long texts and lists in it were cut, and perhaps this many of its first steps left out, to bound the reports. */
  cut?: true;
  stepsLeftOut?: number;
  /** The folder that was kept because the trial did not pass. */
  workspace?: string;
  /** For a replayed trial: what the live run was, and what it took. */
  recording?: { model?: string; date: string; durationMs: number; tokens?: number; scripted?: boolean };
}

/** One flow in one cell. It is the test's `meta.flow`, so it travels in blob reports. */
export interface FlowRecord {
  cell: string;
  /** How many trials it starts with. Fewer ran when the flow stopped early or the run was cancelled. */
  planned: number;
  /** Under a baseline: how many trials it may have in all. Those added on demand follow the planned ones. */
  maxTrials?: number;
  /** `trials: 'auto'` chose `planned`. */
  auto?: true;
  /** The flow's own `pass`. */
  pass?: number;
  /** `stopEarly` was on, so the rate has no honest interval. */
  stopEarly?: boolean;
  /** The attempts before the last, under `retry` or `repeats`. `trials` are those of the last. */
  retries?: number;
  /** The flow's own verdict. Where a baseline gates it, failed trials alone don't make this `'failed'`. */
  outcome: Outcome;
  trials: TrialRecord[];
}
