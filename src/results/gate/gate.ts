import type { Outcome } from '../../shared/report.ts';
import { type FlowId, flowKey } from '../report/identity.ts';
import type { FlowResult, GateResult, Scope } from '../report/model.ts';
import { formatCounts, formatPValue, listFlows } from '../report/phrases.ts';
import { sumCounts } from '../stats/rate.ts';
import { plural } from '../../shared/text/format.ts';
import type { Baseline, BaselineEntry } from './baseline.ts';
import { type Group, hasRun, gateFlows } from './flows.ts';
import { testSuite, trialsToNotice, trialsToNoticeAfresh } from './regression.ts';
import { worstOf } from '../verdict.ts';

interface Gated {
  flows: FlowResult[];
  gate: GateResult;
}

interface Remark {
  outcome: Outcome;
  message: string;
}

/** Holds each flow and the suite as a whole against the baseline, and says what it found. */
export function applyGate(flows: readonly FlowResult[], baseline: Baseline, scope: Scope): Gated {
  const compared = gateFlows(flows, baseline);
  const { groups, unlike } = compared;
  const finding = testSuite(groups);
  const suite = {
    flows: groups.length,
    before: sumCounts(groups.map(group => group.before)),
    now: sumCounts(groups.map(group => group.now)),
    pValue: finding.pValue,
  };
  const added = flows.filter(flow => hasRun(flow) && !baseline.has(flow)).map(toId);
  const gone = goneEntries(baseline, flows, scope).map(toId);
  const neverPassed = groups.filter(({ now }) => now.counted > 0 && now.passed === 0);
  const remarks = [
    ...remarkOn(flowsFound(groups, 'failed'), 'failed', 'Worse than the baseline'),
    ...remarkOn(flowsFound(groups, 'inconclusive'), 'inconclusive', 'Too many inconclusive trials to compare'),
    ...remarkOnPower(groups),
    ...remarkOn(gone, 'failed', 'In the baseline but gone (if renamed or removed on purpose, run "atf baseline")'),
    ...(suite.now.counted > 0 ? [remarkOnSuite(suite, finding.outcome)] : []),
    ...remarkOn(
      flowsFound(neverPassed, 'passed'),
      'passed',
      'Passed no trial, which chance could still explain (give them more trials, or a "pass" of their own)',
    ),
    ...remarkOn(unlike, 'passed', 'Not compared, because only one side is scripted, so every trial must pass'),
    ...remarkOn(added, 'passed', 'Not in the baseline, so held to their own pass mark'),
    ...remarkOn(idleEntries(baseline, flows, gone), 'passed', 'In the baseline but skipped or not part of this run'),
  ];
  const messages = remarks.map(remark => remark.message);
  if (groups.length + unlike.length === 0) messages.push('No flow was compared with the baseline.');
  const outcome = worstOf([compared.outcome, ...remarks.map(remark => remark.outcome)]);
  return {
    flows: compared.flows,
    gate: { outcome, messages, suite: groups.length > 0 ? suite : undefined, added, gone },
  };
}

/**
 * The gate in a shard that awaits its merge, which may never come. It fails just the flows that the merge would fail
 * too: no run compares more flows than the baseline has, so none tests a flow at a lower level than this.
 */
export function applyShardGate(flows: readonly FlowResult[], baseline: Baseline): Gated {
  const compared = gateFlows(flows, baseline, baseline.entries.length);
  const worse = remarkOn(flowsFound(compared.groups, 'failed'), 'failed', 'Worse than the baseline');
  const messages = [...worse.map(remark => remark.message), 'The gate has its last word when the shards are merged.'];
  return {
    flows: compared.flows.map((flow, index) => (flow.outcome === 'failed' ? flow : flows[index]!)),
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

function flowsFound(groups: readonly Group[], outcome: Outcome): FlowResult[] {
  return groups.flatMap(group => (group.finding.outcome === outcome ? group.flows : []));
}

function remarkOn(flows: readonly FlowId[], outcome: Outcome, finding: string): Remark[] {
  return flows.length > 0 ? [{ outcome, message: `${finding}: ${listFlows(flows)}.` }] : [];
}

function remarkOnSuite({ flows, before, now, pValue }: NonNullable<GateResult['suite']>, outcome: Outcome): Remark {
  const finding = {
    passed: 'The suite as a whole is no worse than chance explains',
    failed: 'The suite as a whole is worse than the baseline',
    inconclusive: 'Too many inconclusive trials to compare the suite as a whole',
  }[outcome];
  const figures = `${formatCounts(now)} against ${formatCounts(before)} over ${plural(flows, 'flow')}`;
  return { outcome, message: `${finding}: ${figures} (${formatPValue(pValue)}).` };
}

/** A gate that could not have failed must not pass. */
function remarkOnPower(groups: readonly Group[]): Remark[] {
  const sizes = new Set(groups.map(group => group.before.counted));
  const neededFor = new Map([...sizes].map(size => [size, trialsToNotice(size, groups.length)]));
  const blind = groups.filter(({ before, now, unknown }) => now.counted + unknown < neededFor.get(before.counted)!);
  if (blind.length === 0) return [];

  const needed = blind.reduce((most, group) => Math.max(most, neededFor.get(group.before.counted)!), 0);
  const afresh = trialsToNoticeAfresh(groups.length);
  const otherWay = afresh < needed ? `, or ${afresh} once the baseline is saved from a run of ${afresh} or more` : '';
  const flows = listFlows(blind.flatMap(group => group.flows));
  const message =
    `Too few trials to notice a flow that went from always passing to never: ${flows}. ` +
    `The gate needs ${needed} trials (set "trials" or ATF_TRIALS)${otherWay}.`;
  return [{ outcome: 'failed', message }];
}

function toId({ file, name, cell }: FlowId): FlowId {
  return { file, name, cell };
}
