import type { Outcome, SourceLocation, TrialRecord } from '../../shared/report.ts';
import type { Source } from '../../shared/steps.ts';
import type { Counts } from '../stats/rate.ts';
import type { FlowId } from './identity.ts';

/** What `report.json` holds, and what every other report is drawn from. */
export interface Report<Flow extends FlowSummary = FlowResult> {
  format: 1;
  /** The verdict of the whole run, which its exit code follows. */
  outcome: Outcome;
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
  gate?: GateResult;
  /** What the replayed trials would have taken live. */
  replay?: { trials: number; savedMs: number; savedTokens?: Total };
  flows: Flow[];
}

/** How much of the suite a run covered, which tells a flow that is gone from one that was filtered out. */
export interface Scope {
  /** Every cell of the matrix, whether it ran or not. */
  matrix: string[];
  /** The cells that ran with no filter, and in which every file loaded. */
  unfiltered: string[];
}

export interface Rate extends Counts {
  /** The 95% Wilson interval. Absent with no counted trial, and under `stopEarly`. */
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
}

/** One flow in one cell, without its trials. */
export interface FlowSummary extends FlowId {
  /** The final verdict, after the baseline gate. */
  outcome: Outcome | 'skipped';
  /** Why it was skipped, or what the gate found. */
  note?: string;
  /** Why it did not pass. */
  errors: Problem[];
  rate: Rate;
  /** pass@k and pass^k, for k = 1 upwards. Absent where the interval is. */
  passAtK?: number[];
  passHatK?: number[];
  planned: number;
  /** The flow's own `pass`. */
  pass?: number;
  stopEarly?: boolean;
  /** How often Vitest's `retry` ran the flow again. The trials are those of the last attempt. */
  retries?: number;
  /** How many trials were inconclusive. */
  inconclusive: number;
  sources: Source[];
  /** The model and date of the recording, for a flow that was replayed. */
  recording?: { model?: string; date: string };
  cost: Cost;
  /** For a flow that the gate compared: its counts in the baseline, and the one-sided p-value of a drop. */
  baseline?: Counts & { pValue: number };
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
  /** Instruction files that the CLI loaded whatever `instructionFiles` said. */
  unavoidableInstructions: string[];
}

/** Two cells, on the flows that both ran. */
export interface Comparison {
  cells: [string, string];
  flows: number;
  /** Each cell's mean pass rate over those flows, and what they cost it. */
  rates: [number, number];
  costs: [Cost, Cost];
  /** Two-sided, and adjusted for the number of pairs. */
  pValue: number;
  /** The cell that passes more often, when the difference is more than noise. */
  better?: string;
}

export interface GateResult {
  /** Deferred in a shard that has no certain failure, because only the merged run has all the flows. */
  outcome: Outcome | 'deferred';
  /** The verdict in words. */
  messages: string[];
  /** The compared flows together. */
  suite?: { flows: number; before: Counts; now: Counts; pValue: number };
  /** Flows that are not in the baseline, and entries whose flows no longer exist. */
  added: FlowId[];
  gone: FlowId[];
}
