// Gives the flows that the baseline holds their final verdicts.
import type { Outcome } from '../../common/report.ts';
import { asProblem, isBroken } from '../report/failure.ts';
import { flowKey } from '../report/identity.ts';
import type { BaselineComparison, FlowResult } from '../report/model.ts';
import { formatPValue } from '../report/phrases.ts';
import { plannedTrials } from '../report/samples.ts';
import { type FlowTrials, modelOf } from '../report/summarize.ts';
import { sum } from '../stats/numbers.ts';
import { worstOf } from '../verdict.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { compareFlow, type FlowComparison, isComparable } from './compare.ts';
import { type Finding, type State, worstState } from './finding.ts';
import type { GateOptions } from './levels.ts';
import { shiftOf } from './measures.ts';

/** The flows that one entry stands for: more than one only where a file gives two flows the same name. */
export interface Group extends FlowComparison {
  flows: FlowResult[];
  entry: BaselineEntry;
  state: State;
  baseline: BaselineComparison;
}

export interface GatedFlows {
  /** All flows, with their final verdicts. */
  flows: FlowResult[];
  /** Those that were compared. One that met a fault of the suite says nothing of the agent, and is not among them. */
  groups: Group[];
  /** Those that could not be, because only one side is scripted. */
  unlike: FlowResult[];
  /** Those that CI refuses, because a script answered for a live model. */
  scriptedInCi: FlowResult[];
  /** The worst verdict that the gate gave. */
  outcome: Outcome;
}

const SCRIPTED_IN_CI = 'The baseline is from a live model, so in CI a scripted run does not pass it.';

export function gateFlows(flows: readonly FlowResult[], baseline: Baseline, options: GateOptions = {}): GatedFlows {
  // With `pass: 0` a flow only measures.
  const gated = flows.filter(flow => hasRun(flow) && flow.pass !== 0 && baseline.has(flow));
  const kinds = Object.groupBy(gated, flow => {
    const entry = baseline.get(flow)!;
    if (isComparable(flow.trials, entry)) return 'alike';
    if (options.ci && entry.source === 'live') return 'scriptedInCi';
    return flow.pass === undefined ? 'unlike' : 'ownPass';
  });
  const { alike = [], unlike = [], scriptedInCi = [] } = kinds;
  const groups = [...Map.groupBy(alike, flowKey).values()].map(sameName => toGroup(sameName, baseline, options));

  const verdicts = new Map<FlowResult, FlowResult>();
  for (const flow of unlike) verdicts.set(flow, requireAllTrials(flow, baseline.get(flow)!));
  for (const flow of scriptedInCi) verdicts.set(flow, overrule(flow, 'failed', SCRIPTED_IN_CI));
  for (const group of groups) for (const flow of group.flows) verdicts.set(flow, applyFindings(flow, group));
  const given = [...verdicts].filter(([flow, verdict]) => flow.pass === undefined || verdict.outcome !== flow.outcome);
  const outcome = worstOf(given.map(([, verdict]) => verdict.outcome));
  const sound = groups.filter(group => !group.flows.some(isBroken));
  return { flows: flows.map(flow => verdicts.get(flow) ?? flow), groups: sound, unlike, scriptedInCi, outcome };
}

export function hasRun(flow: FlowResult): boolean {
  return flow.trials.length > 0 && flow.outcome !== 'skipped';
}

/** The model and the CLI's version that took a flow's trials. */
export function agentOf({ trials }: FlowTrials): Pick<BaselineEntry, 'model' | 'version'> {
  return {
    model: trials.map(modelOf).find(Boolean),
    version: trials.map(trial => trial.agent?.version).find(Boolean),
  };
}

function toGroup(flows: FlowResult[], baseline: Baseline, { maxIncrease }: GateOptions): Group {
  const first = flows[0]!;
  const entry = baseline.get(first)!;
  // Trials that were added to one of several flows would tilt their joint rate towards its own.
  const joint: FlowTrials =
    flows.length === 1
      ? first
      : {
          trials: flows.flatMap(plannedTrials),
          planned: sum(flows.map(flow => flow.planned)),
          pass: flows.every(flow => flow.pass) ? first.pass : undefined,
        };
  const comparison = compareFlow(joint, entry, baseline, maxIncrease);
  const { rate, scores, limitedCosts, fixed } = comparison;
  const costs = fixed.costs.map(
    cost => limitedCosts.find(({ shift }) => shift.name === cost.name)?.shift ?? shiftOf(cost, joint.trials.length),
  );
  const agent = agentOf(joint);
  const differences = (['model', 'version'] as const).flatMap(what => {
    const [before, now] = [entry[what], agent[what]];
    return before && now && before !== now ? { what, before, now } : [];
  });
  return {
    ...comparison,
    flows,
    entry,
    state: worstState(comparison.findings),
    baseline: {
      passed: entry.passed,
      counted: entry.counted,
      pValue: rate.pValue,
      ...(scores.length > 0 && { scores: scores.map(score => score.shift) }),
      ...(costs.length > 0 && { costs }),
      ...(differences.length > 0 && { differences }),
    },
  };
}

function applyFindings(flow: FlowResult, { state, findings, baseline }: Group): FlowResult {
  const compared = { ...flow, baseline };
  const describe = (words: (finding: Finding) => string): string =>
    findings.flatMap(finding => (finding.state === state ? words(finding) : [])).join('; ');
  // Bad options or an outdated recording fail the flow, however low the baseline's rate.
  if (isBroken(flow)) return overrule(compared, 'failed');
  switch (state) {
    case 'worse': {
      const figures = describe(({ figures, pValue }) => `${figures} (${formatPValue(pValue)})`);
      return overrule({ ...compared, worse: true }, 'failed', `Worse than the baseline: ${figures}.`);
    }
    case 'doubtful': {
      const figures = describe(finding => finding.figures);
      return overrule(compared, 'inconclusive', `In doubt, and the run could add no more trials: ${figures}.`);
    }
    case 'unknown': {
      const figures = describe(finding => finding.figures);
      return overrule(
        compared,
        'inconclusive',
        `Too many inconclusive trials to compare with the baseline: ${figures}.`,
      );
    }
    default:
      return state === 'lower' && flow.outcome === 'passed' ? { ...compared, lower: true } : compared;
  }
}

function requireAllTrials(flow: FlowResult, entry: BaselineEntry): FlowResult {
  const { passed, counted } = flow.rate;
  const note = `Not compared with the ${entry.source} baseline, so every trial must pass.`;
  if (passed < counted) return overrule(flow, 'failed', note);
  return passed < flow.planned ? overrule(flow, 'inconclusive', note) : { ...flow, note };
}

/** The gate can only make a verdict worse. Where Vitest saw no error, the first trial that went wrong is the reason. */
function overrule(flow: FlowResult, outcome: Outcome, note?: string): FlowResult {
  const error = flow.trials.find(trial => trial.outcome === outcome)?.error;
  const errors = flow.errors.length === 0 && error ? [asProblem(error)] : flow.errors;
  return { ...flow, outcome: worstOf([flow.outcome, outcome]), note, errors };
}
