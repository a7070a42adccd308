import type { TrialRecord } from '../../src/common/report.ts';
import type { FlowSummary } from '../../src/results/report/model.ts';
import { trialsOf } from './data.ts';
import { type Child, html } from './dom.ts';
import { currentRoute } from './route.ts';

/** Fields of a step that hold our own words and ids, which nobody is looking for. */
const NOT_SEARCHED = new Set(['id', 'callId', 'status', 'kind', 'agent']);
const MAX_MARKS = 200;

const flowTexts = new Map<FlowSummary, string>();

/** Whether each word of `search` is somewhere in what the flow is called, said or did. */
export function mentions(flow: FlowSummary, search: string): boolean {
  if (!search) return true;
  if (!flowTexts.has(flow)) {
    const ofTrials = trialsOf(flow).map(({ error, steps }) => [error?.message, steps]);
    flowTexts.set(flow, toSearchText([flow.file, flow.name, flow.cell, flow.note, flow.errors, ofTrials]));
  }
  return wordsOf(search).every(word => flowTexts.get(flow)!.includes(word));
}

/** A trial's first step with the most words of `search`, and how many it has. */
export function findStep({ steps }: TrialRecord, search = ''): { index: number; words: number } {
  const counts = search ? steps.map(step => countWords(step, search)) : [];
  const words = counts.reduce((most, count) => Math.max(most, count), 0);
  return { index: words > 0 ? counts.indexOf(words) : -1, words };
}

/** Whether any text in `data` has a word of the present search. */
export function isFound(data: unknown): boolean {
  const { search } = currentRoute();
  return Boolean(search) && countWords(data, search!) > 0;
}

/** The text, with the words of the present search marked. */
export function marked(text: string): Child {
  const words = wordsOf(currentRoute().search ?? '').sort((a, b) => b.length - a.length);
  if (words.length === 0) return text;
  const pattern = words.map(word => word.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|');
  const pieces = text.split(new RegExp(`(${pattern})`, 'i'));
  const rest = pieces.splice(2 * MAX_MARKS).join('');
  return [pieces.map((piece, index) => (index % 2 === 1 ? html('mark', {}, piece) : piece)), rest];
}

function countWords(data: unknown, search: string): number {
  const text = toSearchText(data);
  return wordsOf(search).filter(word => text.includes(word)).length;
}

function wordsOf(search: string): string[] {
  return search.toLowerCase().split(/\s+/).filter(Boolean);
}

function toSearchText(data: unknown): string {
  // Trials mostly repeat each other's prompts.
  const texts = new Set<string>();
  JSON.stringify(data, (key, value: unknown) => {
    if (NOT_SEARCHED.has(key)) return undefined;
    return typeof value === 'string' ? void texts.add(value) : value;
  });
  return [...texts].join('\n').toLowerCase();
}
