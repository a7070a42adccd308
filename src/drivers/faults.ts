import { ProviderError, type ProviderFault } from '../shared/errors.ts';

const CONTEXT_WINDOW = /prompt is too long|context[ _](?:window|length|limit)|maximum context|request too large/i;
const QUOTA = /quota|credit balance|billing|usage limit|spend limit/i;
// A limit per minute may speak of quotas and billing too.
const SHORT_WAIT = /(?:try again|retry) in [\d.]+ ?m?s\b/i;

const ADVICE: Advice = {
  'rate-limit': 'Try again later, or run fewer agents at once.',
  'context-window': 'Shorten the prompt, or split the flow.',
};

/** What a user can do about each fault. */
export type Advice = Partial<Record<ProviderFault, string>>;

export function withAdvice(message: string, fault: ProviderFault, advice: Advice = {}): ProviderError {
  return new ProviderError([message, advice[fault] ?? ADVICE[fault]].filter(Boolean).join('\n'), fault);
}

/** What kind of fault a model service's error is. `status` is absent when no HTTP answer came. */
export function faultOf(status: number | null | undefined, message: string): ProviderFault {
  if (status === 429 && SHORT_WAIT.test(message)) return 'rate-limit';
  if (status === 413 || CONTEXT_WINDOW.test(message)) return 'context-window';
  if (status === 402 || QUOTA.test(message)) return 'quota';
  if (status === 401 || status === 403) return 'login';
  return status === 429 || status === 529 ? 'rate-limit' : 'other';
}

/** Whether an error with this HTTP status may be gone at the next attempt. */
export function isTemporary(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}
