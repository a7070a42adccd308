import type { ReportedStep, TrialRecord } from '../../src/common/report.ts';
import { formatDuration, plural, truncate } from '../../src/common/text/format.ts';
import { asProblem, failingStep, isAgentTurn } from '../../src/results/report/failure.ts';
import { formatScore } from '../../src/results/report/phrases.ts';
import { scoreOf } from '../../src/results/report/samples.ts';
import { type Child, disclosure, html } from './dom.ts';
import { errorBox, icon, percentOf, quiet, tag } from './parts.ts';
import { marked } from './search.ts';
import { renderStep } from './step.ts';
import { type Group, stepsIn, toTree } from './tree.ts';

const MAX_STEPS_UNFOLDED = 200;

interface TimelineOptions {
  /** The indexes of the open steps. The page scrolls to the first. By default, those that explain a failure. */
  open: number[] | undefined;
  hrefOf: (index: number) => string;
  onToggle: (open: number[]) => void;
}

/** A trial's steps as a tree, each with its place in time. */
export function renderTimeline(trial: TrialRecord, options: TimelineOptions): HTMLElement {
  const { steps, error } = trial;
  const tone = trial.outcome === 'inconclusive' ? 'inconclusive' : 'failed';
  const failing = failingStep(trial);
  // When a program or a judge fails, the fault is usually in the agent's last turn.
  const cause = steps.slice(0, failing + 1).findLastIndex(isAgentTurn);
  let open = options.open ?? [...new Set([failing, cause])].filter(index => index >= 0);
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
      html('span', { class: 'name' }, step.role && tag(step.role, 'role'), marked(step.name), tagsOf(step)),
      html('span', { class: 'span' }, html('i', { style: bar })),
      html('span', { class: 'time quiet' }, formatDuration(step.durationMs)),
    ];
    const attributes = { class: `step ${outcome}${index === open[0] ? ' target' : ''}`, open: open.includes(index) };
    const details = disclosure(attributes, summary, () =>
      renderStep(step, trial, options.hrefOf(index), index === failing),
    );
    details.addEventListener('toggle', () => {
      // A step that starts open has this event too.
      if (details.open === open.includes(index) || !details.isConnected) return;
      open = details.open ? [index, ...open] : open.filter(other => other !== index);
      options.onToggle(open);
    });
    return details;
  }

  function renderBranch(node: Group | number): HTMLElement {
    if (typeof node === 'number') return renderLeaf(node);
    const indexes = stepsIn(node);
    const outcome = indexes.map(outcomeAt).find(found => found !== 'passed') ?? 'passed';
    const summary = [
      icon(outcome),
      html('strong', { class: 'name' }, marked(node.name)),
      quiet(plural(indexes.length, 'step')),
    ];
    const isOpen = steps.length <= MAX_STEPS_UNFOLDED || open.some(index => indexes.includes(index));
    return disclosure({ class: 'group', open: isOpen }, summary, () => node.children.map(renderBranch));
  }

  return html(
    'div',
    { class: 'timeline' },
    failing < 0 && error && errorBox(tone, asProblem(error)),
    toTree(steps).children.map(renderBranch),
    steps.length === 0 && !trial.stepsLeftOut && quiet('No step ran.'),
  );
}

function tagsOf(step: ReportedStep): Child {
  const { kind, value, tests, approvals = [], gaps, handled, hooks = [], skills = [] } = step;
  const score = scoreOf(step);
  const isShort = typeof value === 'boolean' || (kind === 'choose' && typeof value === 'string');
  const count = (number: number | undefined, noun: string, tone?: string): Child =>
    number ? tag(plural(number, noun), tone) : undefined;
  const testCount = tests && tests.passed.length + tests.failed.length + tests.missing.length;
  return [
    kind !== 'text' && tag(isShort ? `${kind}: ${truncate(String(value), 40)}` : kind),
    tests && tag(`${tests.passed.length}/${testCount} tests`, tests.passed.length === testCount ? '' : 'failed'),
    !tests && score !== undefined && tag(`score ${formatScore(score)}`),
    count(step.corrections, 'correction', 'inconclusive'),
    handled && tag('error handled', 'inconclusive'),
    count(step.questions?.length, 'question', 'source'),
    count(approvals.filter(({ decision }) => decision === 'deny').length, 'denial', 'failed'),
    count(hooks.filter(({ decision }) => decision === 'block').length, 'hook block', 'failed'),
    gaps && tag('evidence incomplete', 'inconclusive'),
    skills.map(({ name }) => tag(`skill: ${name}`, 'source')),
    count(step.commands?.length, 'command'),
    count(step.changes?.length, 'file'),
  ];
}
