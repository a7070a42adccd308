import type { ReportedStep, TrialRecord } from '../../src/shared/report.ts';
import { asProblem, failingStep } from '../../src/results/report/failure.ts';
import { formatDuration, plural, truncate } from '../../src/shared/text/format.ts';
import { type Child, disclosure, html } from './dom.ts';
import { errorBox, icon, percentOf, quiet, tag } from './parts.ts';
import { renderStep } from './step.ts';
import { type Group, stepsIn, toTree } from './tree.ts';

const MAX_STEPS_UNFOLDED = 200;

/** A trial's steps as a tree, each with its place in time. The step at `openIndex` is open. */
export function renderTimeline(trial: TrialRecord, openIndex: number, hrefOf: (index: number) => string): HTMLElement {
  const { steps, error } = trial;
  const tone = trial.outcome === 'inconclusive' ? 'inconclusive' : 'failed';
  const failing = failingStep(trial);
  // When a program or a judge fails, the fault is usually in the agent's last turn.
  const cause = openIndex === failing ? steps.slice(0, failing + 1).findLastIndex(isAgentTurn) : -1;
  const start = steps.reduce((first, step) => Math.min(first, step.startedAt), Infinity);
  const span = steps.reduce((last, step) => Math.max(last, step.startedAt + step.durationMs - start), 1);

  function outcomeAt(index: number): 'passed' | 'failed' | 'inconclusive' {
    if (index === failing) return tone;
    const { status, handled } = steps[index]!;
    return status === 'failed' && !handled ? 'failed' : 'passed';
  }

  function renderLeaf(index: number): HTMLElement {
    const step = steps[index]!;
    const outcome = outcomeAt(index);
    const bar = `left:${percentOf((step.startedAt - start) / span)};width:${percentOf(step.durationMs / span)}`;
    const summary = [
      icon(step.handled && index !== failing ? 'skipped' : outcome),
      html('span', { class: 'name' }, step.role && tag(step.role, 'role'), step.name, tagsOf(step)),
      html('span', { class: 'span' }, html('i', { style: bar })),
      html('span', { class: 'time quiet' }, formatDuration(step.durationMs)),
    ];
    const isTarget = index === openIndex;
    return disclosure(
      { class: `step ${outcome}${isTarget ? ' target' : ''}`, open: isTarget || index === cause },
      summary,
      () => renderStep(step, hrefOf(index), index === failing ? error : undefined, tone),
    );
  }

  function renderBranch(node: Group | number): HTMLElement {
    if (typeof node === 'number') return renderLeaf(node);
    const indexes = stepsIn(node);
    const outcome = indexes.map(outcomeAt).find(found => found !== 'passed') ?? 'passed';
    const summary = [
      icon(outcome),
      html('strong', { class: 'name' }, node.name),
      quiet(plural(indexes.length, 'step')),
    ];
    const open = steps.length <= MAX_STEPS_UNFOLDED || indexes.includes(openIndex);
    return disclosure({ class: 'group', open }, summary, () => node.children.map(renderBranch));
  }

  return html(
    'div',
    { class: 'timeline' },
    failing < 0 && error && errorBox(tone, asProblem(error)),
    steps.length > 0 ? toTree(steps).children.map(renderBranch) : quiet('No step ran.'),
  );
}

function isAgentTurn({ kind }: ReportedStep): boolean {
  return kind !== 'exec' && kind !== 'copy' && kind !== 'judge';
}

function tagsOf({ kind, value, corrections, handled, commands = [], changes = [] }: ReportedStep): Child {
  const isShort = typeof value === 'boolean' || (kind === 'choose' && typeof value === 'string');
  return [
    kind !== 'text' && tag(isShort ? `${kind}: ${truncate(String(value), 40)}` : kind),
    corrections > 0 && tag(plural(corrections, 'correction'), 'inconclusive'),
    handled && tag('error handled', 'inconclusive'),
    commands.length > 0 && tag(plural(commands.length, 'command')),
    changes.length > 0 && tag(plural(changes.length, 'file')),
  ];
}
