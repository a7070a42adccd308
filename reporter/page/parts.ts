// Small pieces that several views show.
import type { Source } from '../../src/common/steps.ts';
import type { Problem, Rate } from '../../src/results/report/model.ts';
import { formatInterval, formatPercent, sourcesToFlag, SYMBOLS } from '../../src/results/report/phrases.ts';
import type { Counts } from '../../src/results/stats/rate.ts';
import { type Child, html } from './dom.ts';
import { marked } from './search.ts';

export function icon(outcome: keyof typeof SYMBOLS): HTMLElement {
  return html('span', { class: `icon ${outcome}`, role: 'img', 'aria-label': outcome }, SYMBOLS[outcome]);
}

export function tag(text: string, tone = ''): HTMLElement {
  return html('span', { class: `tag ${tone}` }, text);
}

export function sourceTags(item: { sources: readonly Source[] }): Child {
  return sourcesToFlag(item).map(source => tag(source, 'source'));
}

export function quiet(...children: Child[]): HTMLElement {
  return html('div', { class: 'quiet' }, children);
}

/** A titled part of a step, or nothing where it has no content. */
export function part(title: string, content: Child): Child {
  return content && html('section', {}, html('h4', {}, title), html('div', {}, content));
}

export function block(text: string): HTMLElement {
  return html('pre', {}, marked(text));
}

export function json(value: unknown): HTMLElement {
  return block(JSON.stringify(value ?? null, null, 2));
}

export function percentOf(share: number): string {
  return `${(share * 100).toFixed(2)}%`;
}

/** A scale from 0 to 100%, with the rate as a dot, its interval as a band and the baseline's rate as a tick. */
export function rateBar(rate: Rate, baseline?: Counts): Child {
  if (rate.counted === 0) return undefined;
  const { low, high } = rate;
  const share = rate.passed / rate.counted;
  const baselineShare = baseline && baseline.passed / baseline.counted;
  const label = [
    `Pass rate ${formatPercent(share)}`,
    low !== undefined && `95% interval ${formatInterval(rate)}`,
    baselineShare !== undefined && `baseline ${formatPercent(baselineShare)}`,
  ]
    .filter(Boolean)
    .join(', ');
  return html(
    'div',
    { class: 'rate', role: 'img', 'aria-label': label, title: label },
    low !== undefined &&
      high !== undefined &&
      html('i', { class: 'band', style: `left:${percentOf(low)};width:${percentOf(high - low)}` }),
    baselineShare !== undefined && html('i', { class: 'tick', style: `left:${percentOf(baselineShare)}` }),
    html('i', { class: 'dot', style: `left:${percentOf(share)}` }),
  );
}

export function errorBox(tone: 'failed' | 'inconclusive', { message, diff, location }: Problem): HTMLElement {
  const text = diff ? `${message}\n\n${diff}` : message;
  return html('div', { class: `error ${tone}` }, block(text), location && quiet(`${location.file}:${location.line}`));
}
