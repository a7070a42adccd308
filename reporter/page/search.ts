import type { ReportedStep, TrialRecord } from '../../src/shared/report.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import { trialsOf } from './data.ts';

type Texts = (string | undefined)[];

const flowTexts = new Map<FlowSummary, string>();

/** Whether each word of `search` is somewhere in what the flow is called, said or did. */
export function mentions(flow: FlowSummary, search: string): boolean {
  if (!search) return true;
  const text = flowTexts.get(flow) ?? toSearchText(textsOfFlow(flow));
  flowTexts.set(flow, text);
  return hasAllWords(text, search);
}

/** The index of a trial's first step that holds each word of `search`, or -1. */
export function findStep({ steps }: TrialRecord, search: string | undefined): number {
  return search ? steps.findIndex(step => hasAllWords(toSearchText(textsOfStep(step)), search)) : -1;
}

function hasAllWords(text: string, search: string): boolean {
  return search
    .toLowerCase()
    .split(/\s+/)
    .every(word => text.includes(word));
}

function toSearchText(texts: Texts): string {
  // Trials mostly repeat each other's prompts.
  return [...new Set(texts)].join('\n').toLowerCase();
}

function textsOfFlow(flow: FlowSummary): Texts {
  const { file, name, cell, note, errors } = flow;
  const ofTrials = trialsOf(flow).flatMap(({ error, steps }) => [error?.message, ...steps.flatMap(textsOfStep)]);
  return [file, name, cell, note, ...errors.map(error => error.message), ...ofTrials];
}

function textsOfStep(step: ReportedStep): Texts {
  const {
    name,
    role,
    prompt,
    text,
    diff,
    error,
    attempts,
    groups = [],
    commands = [],
    tools = [],
    changes = [],
  } = step;
  return [name, role, prompt, text, diff, error?.message].concat(
    groups,
    attempts.map(attempt => attempt.output),
    commands.flatMap(({ command, output }) => [command, output]),
    tools.map(tool => tool.name),
    changes.map(change => change.path),
  );
}
