export { FlowsReporter, FlowsReporter as default, type FlowsReporterOptions } from './reporter.ts';
export type {
  CellSummary,
  Comparison,
  Cost,
  FlowResult,
  FlowSummary,
  GateResult,
  Problem,
  Rate,
  Report,
  Scope,
  Total,
} from '../src/results/report/model.ts';
export type { Outcome, ReportedStep, TrialRecord } from '../src/shared/report.ts';
