import { ProviderError, type ProviderFault } from '../common/errors.ts';

const CONTEXT_WINDOW = /prompt is too long|context[ _](?:window|length|limit)|maximum context|request too large/i;
const QUOTA = /quota|credit balance|billing|usage limit|spend limit|hit your [\w -]*limit/i;
const OUTPUT_LIMIT = /reason: max_output_tokens|output token maximum/;
const REFUSAL = /content_filter|usage policy|content (?:management|filtering) policy/i;
// A limit per minute may speak of quotas and billing too.
const SHORT_WAIT = /(?:try again|retry) in [\d.]+ ?m?s\b/i;

const ADVICE: Advice = {
  'rate-limit': 'Try again later, or run fewer agents at once.',
  'context-window': 'Shorten the prompt, or split the flow.',
  'output-limit': 'Ask for a shorter answer, or have the agent write it to a file.',
};

/** How long a service that has answered in this turn may be out of reach. The turn's work so far is paid for. */
export const RECONNECT_MS = 60_000;

/** What a user can do about each fault. */
export type Advice = Partial<Record<ProviderFault, string>>;

export function withAdvice(message: string, fault: ProviderFault, advice: Advice = {}): ProviderError {
  return new ProviderError([message, advice[fault] ?? ADVICE[fault]].filter(Boolean).join('\n'), fault);
}

/** The error for a reply that the model did not finish. */
export function stoppedError(fault: 'output-limit' | 'refusal', advice?: Advice): ProviderError {
  const message =
    fault === 'refusal' ? 'The model refused to answer.' : "The model's reply was cut off at its token limit.";
  return withAdvice(message, fault, advice);
}

/** What kind of fault a model service's error is. `status` is absent when no HTTP answer came. */
export function faultOf(status: number | null | undefined, message: string): ProviderFault {
  if (status === 429 && SHORT_WAIT.test(message)) return 'rate-limit';
  if (OUTPUT_LIMIT.test(message)) return 'output-limit';
  if (REFUSAL.test(message)) return 'refusal';
  if (status === 413 || CONTEXT_WINDOW.test(message)) return 'context-window';
  if (status === 402 || QUOTA.test(message)) return 'quota';
  if (status === 401 || status === 403) return 'login';
  return status === 429 || status === 529 ? 'rate-limit' : 'other';
}

/** Whether an error with this HTTP status may be gone at the next attempt. */
export function isTemporary(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}
