import type { Outcome } from '../../common/report.ts';
import { plural, truncate } from '../../common/text/format.ts';
import { type FlowId, flowKey } from '../report/identity.ts';
import type { FlowResult, GateFinding, GateResult, Scope } from '../report/model.ts';
import { describeFlow, listFlows } from '../report/phrases.ts';
import { COST_FIGURES } from '../report/samples.ts';
import { worstOf } from '../verdict.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import type { State } from './finding.ts';
import { type GatedFlows, gateFlows, type Group, hasRun } from './flows.ts';
import type { GateOptions, MaxIncrease } from './levels.ts';
import { testSuite } from './suite.ts';

interface Gated {
  flows: FlowResult[];
  gate: GateResult;
}

/** Holds each flow and the suite as a whole against the baseline, and says what it found. */
export function applyGate(flows: readonly FlowResult[], baseline: Baseline, options: GateOptions, scope: Scope): Gated {
  const compared = gateFlows(flows, baseline, options);
  const { groups, unlike, scriptedInCi } = compared;
  const { findings: aboutSuite, ...figures } = testSuite(groups, baseline, options.maxIncrease);
  const added = flows.filter(flow => hasRun(flow) && !baseline.has(flow)).map(toId);
  const gone = goneEntries(baseline, flows, scope).map(toId);
  const neverPassed = flowsFound(groups, 'lower', 'clear').filter(
    ({ rate, pass }) => pass === undefined && rate.counted > 0 && rate.passed === 0,
  );
  const findings: GateFinding[] = [
    ...failures(compared),
    ...aboutFlows(flowsFound(groups, 'doubtful'), 'inconclusive', 'In doubt, and the run could add no more trials'),
    ...aboutFlows(flowsFound(groups, 'unknown'), 'inconclusive', 'Too many inconclusive trials to compare'),
    ...remarkOn(gone, 'failed', 'In the baseline but gone (if renamed or removed on purpose, run "atf baseline")'),
    ...aboutSuite,
    ...remarkOnLimits(groups, baseline, options.maxIncrease),
    ...remarkOnAgents(groups),
    ...remarkOnMissingScores(groups),
    ...aboutFlows(neverPassed, 'passed', 'Passed no trial, and under half of them in the baseline'),
    ...aboutFlows(unlike, 'passed', 'Not compared, because only one side is scripted, so every trial must pass'),
    ...aboutFlows(added, 'passed', 'Not in the baseline, so held to their own pass mark'),
    ...remarkOn(idleEntries(baseline, flows, gone), 'passed', 'In the baseline but skipped or not part of this run'),
  ];
  if (groups.length + unlike.length + scriptedInCi.length === 0) {
    findings.push({ outcome: 'passed', message: 'No flow was compared with the baseline.' });
  }
  const outcome = worstOf([compared.outcome, ...findings.map(finding => finding.outcome)]);
  const messages = findings.map(finding => finding.message);
  return { flows: compared.flows, gate: { outcome, messages, findings, ...figures, added, gone } };
}

/** The gate in a shard that awaits its merge, which may never come. It fails just the flows that the merge will fail. */
export function applyShardGate(flows: readonly FlowResult[], baseline: Baseline, options: GateOptions): Gated {
  const compared = gateFlows(flows, baseline, options);
  const messages = [
    ...failures(compared).map(finding => finding.message),
    'The gate has its last word when the shards are merged.',
  ];
  return {
    flows: compared.flows.map((flow, index) => (flow.outcome === 'inconclusive' ? flows[index]! : flow)),
    gate: { outcome: compared.outcome === 'failed' ? 'failed' : 'deferred', messages, added: [], gone: [] },
  };
}

/** The entries whose flows a run would have shown if they still existed. */
export function goneEntries(baseline: Baseline, flows: readonly FlowId[], scope: Scope): BaselineEntry[] {
  const present = new Set(flows.map(flowKey));
  const ranEverything = scope.matrix.length > 0 && scope.matrix.every(cell => scope.unfiltered.includes(cell));
  return baseline.entries.filter(
    entry => (ranEverything || scope.unfiltered.includes(entry.cell)) && !present.has(flowKey(entry)),
  );
}

/** The entries whose flows may still exist, but did not run. */
function idleEntries(baseline: Baseline, flows: readonly FlowResult[], gone: readonly FlowId[]): BaselineEntry[] {
  const explained = new Set([...flows.filter(flow => flow.outcome !== 'skipped'), ...gone].map(flowKey));
  return baseline.entries.filter(entry => !explained.has(flowKey(entry)));
}

function failures({ groups, scriptedInCi }: GatedFlows): GateFinding[] {
  return [
    ...aboutFlows(flowsFound(groups, 'worse'), 'failed', 'Worse than the baseline'),
    ...aboutFlows(scriptedInCi, 'failed', 'Scripted, which in CI does not pass a live baseline'),
  ];
}

/** A limit that nothing can exceed must not look as if it held. */
function remarkOnLimits(groups: readonly Group[], baseline: Baseline, maxIncrease: MaxIncrease = {}): GateFinding[] {
  const paid = groups.filter(
    group => !group.flows[0]!.sources.includes('replayed') && group.flows[0]!.rate.counted > 0,
  );
  return COST_FIGURES.filter(name => maxIncrease[name] !== undefined).flatMap(name => {
    const unchecked = paid.filter(group => !group.limitedCosts.some(({ shift }) => shift.name === name));
    if (unchecked.length === 0 || baseline.entries.some(entry => entry.costs?.[name])) {
      const flows = unchecked.flatMap(group => group.flows);
      return remarkOn(
        flows,
        'passed',
        `Not held to "maxIncrease.${name}", which the run or the baseline has no figure for`,
      );
    }
    const prices = name === 'usd' ? ' Dollars need "prices" where the provider reports none.' : '';
    return {
      outcome: 'failed',
      message: `"maxIncrease.${name}" is set, but the baseline has no such figure to compare with.`,
      nextStep: `Save the baseline again with "atf baseline", or pool this run into it with --add.${prices}`,
    };
  });
}

function remarkOnAgents(groups: readonly Group[]): GateFinding[] {
  const sentences = groups.flatMap(({ baseline }) =>
    (baseline.differences ?? []).map(
      ({ what, before, now }) =>
        `The ${what === 'model' ? what : "CLI's version"} is ${now}, and the baseline's was ${before}`,
    ),
  );
  return [...Map.groupBy(sentences, String)].map(([sentence, all]) => ({
    outcome: 'passed',
    message: `${sentence}, in ${plural(all.length, 'flow')}.`,
  }));
}

function remarkOnMissingScores(groups: readonly Group[]): GateFinding[] {
  const [first, ...rest] = groups.flatMap(({ entry, scores, flows }) =>
    Object.keys(flows[0]!.rate.passed > 0 ? (entry.scores ?? {}) : {})
      .filter(name => !scores.some(({ shift }) => shift.name === name))
      .map(name => `"${truncate(name, 80)}" of ${describeFlow(entry)}`),
  );
  const more = rest.length > 0 ? ` and ${rest.length} more` : '';
  return first
    ? [{ outcome: 'passed', message: `Scores in the baseline that no trial recorded: ${first}${more}.` }]
    : [];
}

function flowsFound(groups: readonly Group[], ...states: State[]): FlowResult[] {
  return groups.flatMap(group => (states.includes(group.state) ? group.flows : []));
}

function remarkOn(flows: readonly FlowId[], outcome: Outcome, finding: string): GateFinding[] {
  return flows.length > 0 ? [{ outcome, message: `${finding}: ${listFlows(flows)}.` }] : [];
}

function aboutFlows(flows: readonly FlowId[], outcome: Outcome, finding: string): GateFinding[] {
  return remarkOn(flows, outcome, finding).map(remark => ({ ...remark, aboutFlows: true }));
}

function toId({ file, name, cell }: FlowId): FlowId {
  return { file, name, cell };
}
