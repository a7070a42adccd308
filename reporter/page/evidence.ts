// What an agent did in a step, and what a check found.
import type { ReportedStep } from '../../src/common/report.ts';
import type { CallDetails, Change, CommandRecord, TestResults, ToolRecord } from '../../src/common/steps.ts';
import { formatDuration, plural } from '../../src/common/text/format.ts';
import { type Child, disclosure, html } from './dom.ts';
import { block, json, part, quiet, tag } from './parts.ts';
import { isFound, marked } from './search.ts';

const DIFF_TONES: Partial<Record<string, string>> = { '+': 'added', '-': 'deleted', '@': 'hunk' };
const HOOK_TONES = { allow: '', block: 'failed', failed: 'inconclusive' };
const QUESTION_TOOLS = ['AskUserQuestion', 'request_user_input'];

export function renderEvidence(step: ReportedStep): Child {
  const { approvals, changes, commands = [], diff, gaps, hooks, questions = [], skills, tools } = step;
  const isShownElsewhere = ({ id, name }: ToolRecord): boolean =>
    (id !== undefined && commands.some(command => command.id === id)) ||
    (questions.length > 0 && QUESTION_TOOLS.includes(name));
  return [
    list('Questions', questions, ({ question, options, answer }) =>
      html(
        'div',
        { class: 'question' },
        html('p', {}, marked(question)),
        options.length > 0 && quiet(marked(options.join(' · '))),
        html('p', {}, tag('answer', 'role'), ' ', marked(answer)),
      ),
    ),
    list('Approvals', approvals, ({ decision, summary }) =>
      item(tag(decision, decision === 'deny' ? 'failed' : ''), summary),
    ),
    list('Skills', skills, ({ name, path }) => item(tag('loaded'), name, path)),
    list('Commands', commands, renderCommand),
    list(
      'Tools',
      tools?.filter(tool => !isShownElsewhere(tool)),
      renderTool,
    ),
    list('Hooks', hooks, ({ event, decision, message }) => item(tag(decision, HOOK_TONES[decision]), event, message)),
    list('Not seen', gaps, ({ reason }) => html('p', { class: 'warning' }, marked(reason))),
    list('Changes', changes, renderChange),
    part('Diff', diff && renderDiff(diff)),
  ];
}

function list<Item>(title: string, items: readonly Item[] | undefined, render: (item: Item) => Child): Child {
  return part(title, items !== undefined && items.length > 0 && items.map(render));
}

function item(label: HTMLElement, text: string, detail?: string): HTMLElement {
  return html('div', { class: 'line' }, label, html('code', {}, marked(text)), detail && quiet(marked(detail)));
}

export function renderTests({ passed, failed, missing }: TestResults): Child {
  return [
    failed.map(name => item(tag('failed', 'failed'), name)),
    missing.map(name => item(tag('did not run', 'inconclusive'), name)),
    disclosure({ open: isFound(passed) }, `${plural(passed.length, 'test')} passed`, () =>
      passed.map(name => item(tag('passed'), name)),
    ),
  ];
}

function renderCommand(call: CommandRecord): HTMLElement {
  const { command, exitCode, output, refused, endedAt } = call;
  const end = exitCode === null ? (endedAt ? 'no exit code' : 'not finished') : `exit ${exitCode}`;
  const summary = [
    html('code', {}, marked(command)),
    tag(refused ? 'refused' : end, exitCode === 0 ? '' : 'failed'),
    timeOf(call),
  ];
  return disclosure({ open: (exitCode !== 0 && output !== '') || isFound(output) }, summary, () =>
    output ? block(output) : quiet('No output.'),
  );
}

function renderTool(call: ToolRecord): HTMLElement {
  const { name, input, ok, result, endedAt } = call;
  const failure = ok === false && tag(endedAt === null ? 'not finished' : 'failed', 'failed');
  const summary = [html('code', {}, marked(name)), failure, timeOf(call)];
  return disclosure({ open: (ok === false && Boolean(result)) || isFound([input, result]) }, summary, () => [
    json(input),
    result && [quiet('Result'), block(result)],
  ]);
}

function timeOf({ startedAt, endedAt }: Partial<CallDetails>): Child {
  return startedAt && endedAt ? ` ${formatDuration(endedAt - startedAt)}` : undefined;
}

function renderChange({ kind, path, from }: Change): HTMLElement {
  return item(tag(kind), from ? `${from} → ${path}` : path);
}

function renderDiff(diff: string): HTMLElement {
  let inHunk = false;
  const lines = diff
    .replace(/\n$/, '')
    .split(/\r?\n/)
    .map(line => {
      // Inside a hunk, a line that starts with "---" is a deleted line, not a file's name.
      if (line.startsWith('diff ')) inHunk = false;
      else if (line.startsWith('@@')) inHunk = true;
      return html('span', { class: inHunk ? DIFF_TONES[line.charAt(0)] : 'head' }, marked(`${line}\n`));
    });
  return html('pre', { class: 'diff' }, lines);
}
