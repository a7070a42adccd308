import type { IsolationKind } from '../../common/launcher.ts';
import type { FlowRecord, Outcome, SourceLocation, TrialRecord } from '../../common/report.ts';
import type { Source } from '../../common/steps.ts';
import type { Counts } from '../stats/rate.ts';
import type { FlowId } from './identity.ts';

/** What `report.json` holds, and what every other report is drawn from. */
export interface Report<Flow extends FlowSummary = FlowResult> {
  format: 1;
  /** The verdict of the whole run, which its exit code follows. */
  outcome: Outcome;
  verdict: Verdict;
  /** When the run ended, in ISO 8601. */
  date: string;
  /** Set when this is one part of a run. */
  shard?: { index: number; count: number };
  /** In the matrix's order. */
  cells: CellSummary[];
  scope: Scope;
  /** What fails the run besides its flows' own verdicts. */
  problems: Problem[];
  comparisons: Comparison[];
  /** Absent unless some flow counts for two cells. */
  ranking?: Ranking;
  gate?: GateResult;
  /** What the replayed trials would have taken live. */
  replay?: { trials: number; savedMs: number; savedTokens?: Total };
  flows: Flow[];
}

/** What every report says first. */
export interface Verdict {
  /** Why the run has its outcome, the most urgent first. */
  causes: string[];
  nextStep: string;
  /** Indexes into `flows`: those that got worse than the baseline, then those in doubt, then those lower within chance. */
  worse: number[];
  /** Indexes into `flows`: the other failures. */
  failed: number[];
}

/** How much of the suite a run covered, which tells a flow that is gone from one that was filtered out. */
export interface Scope {
  /** Every cell of the matrix, whether it ran or not. */
  matrix: string[];
  /** The cells that ran with no filter, and in which every file loaded. */
  unfiltered: string[];
}

export interface Rate extends Counts {
  /** The 95% interval, which is wider where trials were added on demand. Absent with no counted trial, and under `stopEarly`. */
  low?: number;
  high?: number;
}

export interface Total {
  value: number;
  /** Some turns reported no figure, so the true total is higher. */
  partial?: true;
}

/** Summed over trials. A total that is absent is unknown, which is not the same as zero. */
export interface Cost {
  trials: number;
  durationMs: number;
  tokens?: Total;
  usd?: Total;
}

export interface Problem {
  message: string;
  /** What a failed assertion expected and received. */
  diff?: string;
  location?: SourceLocation;
  /** A problem of the run fails it, unless it is the machine's fault. */
  outcome?: 'inconclusive';
  /** What to do about a problem of the run, where there is better advice than to fix it. */
  nextStep?: string;
}

/** One flow in one cell, without its trials. */
export interface FlowSummary extends FlowId, Omit<FlowRecord, 'outcome' | 'trials'> {
  /** The final verdict, after the baseline gate. */
  outcome: Outcome | 'skipped';
  /** Why it was skipped, or what the gate found. */
  note?: string;
  /** What a reader should know although it changes no verdict, such as an MCP server that did not start. */
  warnings?: string[];
  /** Why it did not pass. */
  errors: Problem[];
  rate: Rate;
  /** pass@k and pass^k, for k = 1 upwards. Absent where the interval is. */
  passAtK?: number[];
  passHatK?: number[];
  /** How many trials were inconclusive. */
  inconclusive: number;
  /** How many trials are from an earlier run, which this one resumed. */
  resumed?: number;
  sources: Source[];
  /** The model and date of the recording, for a flow that was replayed. */
  recording?: { model?: string; date: string };
  cost: Cost;
  /** The mean cost of its counted trials. */
  perTrial?: Cost;
  /** The gate failed it: its rate, a score or a cost is worse than the baseline's by more than chance explains. */
  worse?: true;
  /** It passed the gate with less than the baseline has, which chance could explain. */
  lower?: true;
  /** How many trials were added on demand, after the `planned` ones. */
  added?: number;
  /** The mean of each score, over the counted trials that recorded it. */
  scores?: { name: string; mean: number; trials: number }[];
  /** What each of the planned trials cost, for `atf baseline` to save. */
  costSamples?: CostSamples;
  /** For a flow that the gate compared. */
  baseline?: BaselineComparison;
}

export type CostFigure = 'tokens' | 'usd' | 'durationMs';
export type CostSamples = Partial<Record<CostFigure, number[]>>;

/** A flow's counts in the baseline, and how the run differs from it. */
export interface BaselineComparison extends Counts {
  /** One-sided, for a drop in the pass rate. */
  pValue: number;
  scores?: Shift[];
  costs?: Shift<CostFigure>[];
  /** The model or the CLI's version, where it is not the baseline's. */
  differences?: { what: 'model' | 'version'; before: string; now: string }[];
}

/** The mean per trial of a score or a cost, in the baseline and in this run. */
export interface Shift<Name extends string = string> {
  name: Name;
  before: number;
  now: number;
  /** For a cost: its `maxIncrease`. Without one it is only shown. */
  limit?: number;
  pValue?: number;
  /** It failed the gate. */
  worse?: true;
}

export interface FlowResult extends FlowSummary {
  trials: TrialRecord[];
}

export interface CellSummary {
  name: string;
  outcomes: Record<Outcome | 'skipped', number>;
  /** Over all trials of all its flows. */
  rate: Rate;
  cost: Cost;
  sources: Source[];
  models: string[];
  /** What its agents ran in. A replay has no agent. */
  isolation: IsolationKind[];
  /** Instruction files that the CLI loaded whatever `instructionFiles` said. */
  unavoidableInstructions: string[];
}

/** Two cells, on the flows and trials that count for both. */
export interface Comparison {
  cells: [string, string];
  flows: number;
  /** Each cell's pass rate in those trials, and what they cost it. */
  rates: [number, number];
  costs: [Cost, Cost];
  /** Two-sided, and adjusted for the number of pairs. */
  pValue: number;
  /** The cell that passes more often, when the difference is more than noise. */
  better?: string;
}

/** The cells on the flows and trials that count for all of them. */
export interface Ranking {
  flows: number;
  /** By pass rate, and then by cost. */
  standings: Standing[];
  /** What costs are compared in: dollars where every cell has them in full, else tokens, else nothing. */
  measure?: 'usd' | 'tokens';
  /** Cells that have no counted flow in common with the others. */
  leftOut: string[];
}

export interface Standing {
  cell: string;
  rate: Rate;
  perTrial: Cost;
  /** What all the trials cost, divided by those that passed. */
  perSolved?: Cost;
  /** From its comparison with the first cell, and whether it passes less often than that by more than noise. */
  pValue?: number;
  behind?: true;
}

export interface GateFinding {
  outcome: Outcome;
  message: string;
  /** The flows that it names have this outcome themselves, so the run's verdict tells of it already. */
  aboutFlows?: true;
  nextStep?: string;
}

export interface GateResult {
  /** Deferred in a shard that has no certain failure, because only the merged run has all the flows. */
  outcome: Outcome | 'deferred';
  /** The verdict in words. */
  messages: string[];
  /** The same messages, each with what it means for the verdict. */
  findings?: GateFinding[];
  /** The compared flows together, in the trials that they started with. */
  suite?: { flows: number; before: Counts; now: Counts; pValue: number };
  /** What one trial of each compared flow costs in all. */
  costs?: Shift<CostFigure>[];
  /** Flows that are not in the baseline, and entries whose flows no longer exist. */
  added: FlowId[];
  gone: FlowId[];
}
