import type { ReportedStep, TrialRecord } from '../../src/shared/report.ts';
import type { Attempt, Change, CommandRecord, Usage } from '../../src/shared/steps.ts';
import { asProblem } from '../../src/results/report/failure.ts';
import { formatUsd } from '../../src/results/report/phrases.ts';
import { formatTokens } from '../../src/shared/text/format.ts';
import { type Child, disclosure, html } from './dom.ts';
import { errorBox, quiet, tag } from './parts.ts';

const DIFF_TONES: Partial<Record<string, string>> = { '+': 'added', '-': 'deleted', '@': 'hunk' };

/** All that is known of a step. `trialError` is the error that ended its trial here. */
export function renderStep(
  step: ReportedStep,
  href: string,
  trialError: TrialRecord['error'],
  tone: 'failed' | 'inconclusive',
): HTMLElement {
  const {
    approvals = [],
    attempts,
    changes = [],
    commands = [],
    diff,
    kind,
    prompt,
    reason,
    text,
    tools = [],
    usage,
    value,
  } = step;
  const isProgram = kind === 'exec' || kind === 'copy';
  const sent = attempts[0]?.input ?? prompt;
  const ownError = step.error?.message === trialError?.message ? undefined : step.error;
  return html(
    'div',
    { class: 'body' },
    trialError && errorBox(tone, asProblem(trialError)),
    ownError && errorBox(step.handled ? 'inconclusive' : tone, asProblem(ownError)),
    part(isProgram ? 'Command' : 'Prompt', [
      block(prompt),
      sent !== prompt && disclosure({}, 'As sent', () => block(sent)),
    ]),
    attempts.length > 0 ? attempts.map(renderAttempt) : part(isProgram ? 'Output' : 'Answer', text && block(text)),
    part('Value', kind !== 'text' && value !== undefined && json(value)),
    part('Reason', reason && block(reason)),
    part('Commands', commands.length > 0 && commands.map(renderCommand)),
    part(
      'Tools',
      tools.length > 0 && tools.map(({ name, input }) => disclosure({}, html('code', {}, name), () => json(input))),
    ),
    part(
      'Approvals',
      approvals.length > 0 &&
        approvals.map(({ decision, summary }) => item(tag(decision, decision === 'deny' ? 'failed' : ''), summary)),
    ),
    part('Changes', changes.length > 0 && changes.map(renderChange)),
    part('Diff', diff && renderDiff(diff)),
    html('footer', {}, quiet(!isProgram && describeUsage(usage)), html('a', { href }, 'Link to this step')),
  );
}

function part(title: string, content: Child): Child {
  return content && html('section', {}, html('h4', {}, title), html('div', {}, content));
}

function block(text: string): HTMLElement {
  return html('pre', {}, text);
}

function json(value: unknown): HTMLElement {
  return block(JSON.stringify(value ?? null, null, 2));
}

function item(label: HTMLElement, text: string): HTMLElement {
  return html('div', { class: 'line' }, label, html('code', {}, text));
}

function renderAttempt({ input, output, issues = [] }: Attempt, index: number): Child {
  const refusal = issues.length > 0 && html('p', { class: 'refusal' }, `Not taken: ${issues.join('; ')}`);
  return [
    index > 0 && part(`Correction ${index}`, block(input)),
    part('Answer', output === undefined ? quiet('None came.') : [block(output), refusal]),
  ];
}

function renderCommand({ command, exitCode, output, refused }: CommandRecord): HTMLElement {
  const end = exitCode === null ? 'not finished' : `exit ${exitCode}`;
  const summary = [html('code', {}, command), tag(refused ? 'refused' : end, exitCode === 0 ? '' : 'failed')];
  return disclosure({ open: exitCode !== 0 && output !== '' }, summary, () =>
    output ? block(output) : quiet('No output.'),
  );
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
      return html('span', { class: inHunk ? DIFF_TONES[line.charAt(0)] : 'head' }, `${line}\n`);
    });
  return html('pre', { class: 'diff' }, lines);
}

function describeUsage(usage: Usage | undefined): string {
  if (!usage) return 'Usage unknown';
  const { inputTokens, cachedInputTokens, outputTokens, usd } = usage;
  const tokens = `${formatTokens(inputTokens)} tokens in (${formatTokens(cachedInputTokens)} cached), ${formatTokens(outputTokens)} out`;
  return usd === undefined ? tokens : `${tokens} · ${formatUsd(usd)}`;
}
