import type { ReportedStep, TrialRecord } from '../../src/common/report.ts';
import { type Attempt, isProgramStep, type Usage } from '../../src/common/steps.ts';
import { formatTokens } from '../../src/common/text/format.ts';
import { asProblem } from '../../src/results/report/failure.ts';
import { describeAgent, formatUsd, join } from '../../src/results/report/phrases.ts';
import { type Child, disclosure, html } from './dom.ts';
import { renderEvidence, renderTests } from './evidence.ts';
import { block, errorBox, json, part, quiet } from './parts.ts';
import { isFound, marked } from './search.ts';

/** All that is known of a step. With `endedTrial`, the trial's error is shown here. */
export function renderStep(step: ReportedStep, trial: TrialRecord, href: string, endedTrial: boolean): HTMLElement {
  const { attempts, fallbackModels, kind, prompt, reason, text, usage, value } = step;
  const isProgram = isProgramStep(kind);
  const tone = trial.outcome === 'inconclusive' ? 'inconclusive' : 'failed';
  const sent = attempts[0]?.input ?? prompt;
  const trialError = endedTrial ? trial.error : undefined;
  const ownError = step.error?.message === trialError?.message ? undefined : step.error;
  const footnote = join([
    describeAgent(step.agent ?? trial.agent, trial),
    fallbackModels && `answered by ${fallbackModels.join(', ')}`,
    describeUsage(usage),
  ]);
  return html(
    'div',
    { class: 'body' },
    trialError && errorBox(tone, asProblem(trialError)),
    ownError && errorBox(step.handled ? 'inconclusive' : tone, asProblem(ownError)),
    part(
      isProgram ? 'Command' : 'Prompt',
      prompt && [
        block(prompt),
        sent !== prompt && disclosure({ open: isFound(sent) && !isFound(prompt) }, 'As sent', () => block(sent)),
      ],
    ),
    part('Tests', step.tests && renderTests(step.tests)),
    attempts.length > 0 ? attempts.map(renderAttempt) : part(isProgram ? 'Output' : 'Answer', text && block(text)),
    part('Value', kind !== 'text' && value !== undefined && json(value)),
    part('Reason', reason && block(reason)),
    renderEvidence(step),
    html('footer', {}, quiet(!isProgram && footnote), html('a', { href }, 'Link to this step')),
  );
}

function renderAttempt({ input, output, issues = [] }: Attempt, index: number): Child {
  const refusal = issues.length > 0 && html('p', { class: 'warning' }, marked(`Not taken: ${issues.join('; ')}`));
  return [
    index > 0 && part(`Correction ${index}`, block(input)),
    part('Answer', output === undefined ? quiet('None came.') : [block(output), refusal]),
  ];
}

function describeUsage(usage: Usage | undefined): string {
  if (!usage) return 'Usage unknown';
  const { inputTokens, cachedInputTokens, outputTokens, usd } = usage;
  const tokens = `${formatTokens(inputTokens)} tokens in (${formatTokens(cachedInputTokens)} cached), ${formatTokens(outputTokens)} out`;
  return join([tokens, usd !== undefined && formatUsd(usd)]);
}
