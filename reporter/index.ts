export { FlowsReporter, FlowsReporter as default, type FlowsReporterOptions } from './reporter.ts';
export type {
  CellSummary,
  Comparison,
  Cost,
  FlowResult,
  FlowSummary,
  GateFinding,
  GateResult,
  Problem,
  Ranking,
  Rate,
  Report,
  Scope,
  Standing,
  Total,
  Verdict,
} from '../src/results/report/model.ts';
export type { Outcome, ReportedStep, TrialRecord } from '../src/common/report.ts';
