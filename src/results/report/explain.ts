// Answers "may this merge?": why the run has its outcome, and what to do next.
import { plural, truncate } from '../../common/text/format.ts';
import { isBroken, trialToShow } from './failure.ts';
import type { FlowResult, Report, Verdict } from './model.ts';
import { countFlows } from './phrases.ts';

type Findings = Omit<Report, 'verdict'>;

interface Reason {
  cause: string;
  nextStep: string;
}

const MAX_CAUSES = 3;

export function explain(report: Findings): Verdict {
  const { flows, outcome } = report;
  const reasons = outcome === 'passed' ? [reasonToPass(report)] : reasonsToStop(report);
  const indexesOf = (test: (flow: FlowResult) => unknown): number[] =>
    flows.flatMap((flow, index) => (test(flow) ? index : []));
  const byDrop = (a: number, b: number): number => dropOf(flows[b]!) - dropOf(flows[a]!);
  return {
    causes: reasons.slice(0, MAX_CAUSES).map(reason => reason.cause),
    nextStep: reasons[0]?.nextStep ?? 'Read the findings below.',
    worse: [
      ...indexesOf(gotWorse).sort(byDrop),
      ...indexesOf(isInDoubt).sort(byDrop),
      ...indexesOf(isLower).sort(byDrop),
    ],
    failed: indexesOf(flow => flow.outcome === 'failed' && !gotWorse(flow)),
  };
}

/** The most urgent first. */
function reasonsToStop({ flows, problems, gate }: Findings): Reason[] {
  const failed = flows.filter(flow => flow.outcome === 'failed');
  const worse = failed.filter(gotWorse);
  const broken = failed.filter(isBroken);
  const others = failed.filter(flow => !gotWorse(flow) && !isBroken(flow));
  const inconclusive = flows.filter(flow => flow.outcome === 'inconclusive' && !isInDoubt(flow));
  const fromGate = (outcome: string, nextStep: string): Reason[] =>
    (gate?.findings ?? [])
      .filter(finding => finding.outcome === outcome && !finding.aboutFlows)
      .map(finding => ({ cause: truncate(finding.message, 300), nextStep: finding.nextStep ?? nextStep }));
  const about = (some: FlowResult[], what: string, nextStep: string): Reason[] =>
    some.length > 0 ? [{ cause: `${nameFlows(some, flows)} ${what}`, nextStep }] : [];
  const fromProblems = (outcome: string): Reason[] => {
    const [first, ...rest] = problems.filter(problem => (problem.outcome ?? 'failed') === outcome);
    if (!first) return [];
    const cause = firstLine(first.message) + (rest.length > 0 ? ` (and ${plural(rest.length, 'more problem')})` : '');
    return [
      { cause, nextStep: first.nextStep ?? 'Do not merge. Fix this problem of the run, then run the flows again.' },
    ];
  };

  return [
    ...fromProblems('failed'),
    ...about(
      broken,
      `met a fault of the suite, not of the agent${quoteError(broken)}`,
      'Do not merge. Fix the flow, its options or its recording, then run the flows again.',
    ),
    ...about(
      worse,
      'got worse than the baseline, by more than chance explains.',
      'Do not merge. Read the failing steps and fix the cause, or accept the drop with "atf baseline --force".',
    ),
    ...about(others, `failed${quoteError(others)}`, 'Do not merge. Read the failing steps and fix the cause.'),
    ...fromGate('failed', 'Do not merge. Fix what the baseline shows, or save a new one with "atf baseline".'),
    ...fromProblems('inconclusive'),
    ...about(
      inconclusive,
      `had too few counted trials for a verdict${quoteError(inconclusive)}`,
      'Do not merge yet. Once the fault is gone, run the flows again; ATF_RESUME=1 keeps the trials that counted.',
    ),
    ...about(
      flows.filter(isInDoubt),
      'may have got worse, and the run could add no more trials to tell.',
      'Do not merge yet. Run the flows again with ATF_RESUME=1, and a higher "budget" if that ran out.',
    ),
    ...fromGate('inconclusive', 'Do not merge yet. Run the flows again.'),
  ];
}

function reasonToPass({ flows, gate, scope, shard }: Findings): Reason {
  const passed = flows.filter(flow => flow.outcome === 'passed');
  const lower = flows.filter(isLower);
  const caveat = lower.length > 0 ? ` ${nameFlows(lower, flows)} fell below the baseline, but within chance.` : '';
  const cause = `${countFlows(passed)} passed, and none failed.${caveat}`;
  if (shard || gate?.outcome === 'deferred')
    return { cause, nextStep: 'Merge the reports of all shards for a verdict.' };
  const isPartial = scope.matrix.some(cell => !scope.unfiltered.includes(cell));
  const answer = isPartial ? 'As far as these flows show, this may merge' : 'This may merge';
  const look = lower.length > 0 ? ', after a look at what fell' : '';
  return { cause, nextStep: `${answer}${look}.${isPartial ? ' Filters left part of the suite out.' : ''}` };
}

function gotWorse(flow: FlowResult): boolean {
  return flow.outcome === 'failed' && flow.worse === true && !isBroken(flow);
}

function isLower(flow: FlowResult): boolean {
  return flow.outcome === 'passed' && flow.lower === true;
}

/** The gate wanted more trials, and all that the flow had did count. */
function isInDoubt({ outcome, baseline, inconclusive, planned, trials }: FlowResult): boolean {
  return outcome === 'inconclusive' && baseline !== undefined && inconclusive === 0 && trials.length >= planned;
}

function dropOf({ rate, baseline }: FlowResult): number {
  return baseline && rate.counted > 0 ? baseline.passed / baseline.counted - rate.passed / rate.counted : 0;
}

/** Such as `2 flows`, or `2 flows in claude` where that is one of several cells. */
function nameFlows(some: readonly FlowResult[], all: readonly FlowResult[]): string {
  const cells = [...new Set(some.map(flow => flow.cell))];
  if (all.every(flow => flow.cell === cells[0])) return countFlows(some);
  return `${countFlows(some)} in ${cells.length > 2 ? plural(cells.length, 'cell') : cells.join(' and ')}`;
}

/** Ends a sentence with the first flow's error. */
function quoteError([flow, ...rest]: readonly FlowResult[]): string {
  const trial = flow?.trials[trialToShow(flow)];
  const error = trial?.outcome === flow?.outcome ? trial?.error : undefined;
  const message = error ? `${error.name}: ${error.message}` : (flow?.errors[0]?.message ?? flow?.note);
  return message ? `${rest.length > 0 ? ', the first with' : ', with'} ${firstLine(message)}` : '.';
}

function firstLine(text: string): string {
  return truncate(text.trim().split('\n', 1)[0]!, 200);
}
