import { ProtocolError, type ProviderError } from '../../common/errors.ts';
import { type Advice, faultOf, RECONNECT_MS, withAdvice } from '../faults.ts';
import type { ApiRetry, Result } from './protocol.ts';

// Claude Code retries for minutes, whatever the error. These attempts leave it room to refresh a token.
const LOGIN_ATTEMPTS = 3;
const UNREACHABLE_PATIENCE_MS = 10_000;

const ADVICE: Advice = {
  login: 'Run `claude auth login`, or set ANTHROPIC_API_KEY.',
  unreachable: 'Check the network, the proxy and ANTHROPIC_BASE_URL.',
};

/** A result's failure, if it is one. `apiError` is the kind that the turn's last message named. */
export function failureOf(result: Result, apiError: string | undefined): Error | undefined {
  const { subtype, terminal_reason: reason = 'completed', api_error_status: status } = result;
  if (!result.is_error && subtype === 'success' && reason === 'completed') {
    if (typeof result.result === 'string') return undefined;
    return new ProtocolError('Claude Code ended a turn as a success, but its result has no text.');
  }
  const said = (typeof result.result === 'string' && result.result) || result.errors?.join('\n');
  const message = said || `it ended as ${reason === 'completed' ? subtype : reason}`;
  let fault = faultOf(status, message);
  if (reason === 'prompt_too_long' || reason === 'blocking_limit') fault = 'context-window';
  else if (result.stop_reason === 'refusal') fault = 'refusal';
  else if (apiError === 'max_output_tokens') fault = 'output-limit';
  else if (apiError === 'authentication_failed') fault = 'login';
  else if (apiError === 'billing_error') fault = 'quota';
  else if (!status && /connect|timed out|ENOTFOUND|certificate/i.test(message)) fault = 'unreachable';
  return withAdvice(`Claude Code's turn failed: ${message}`, fault, ADVICE);
}

export function describeRetry({ error_status, error, attempt, max_retries }: ApiRetry): string {
  const what = error_status ? `answered ${error_status} (${error})` : 'could not be reached';
  return `The model service ${what}. Retry ${attempt} of ${max_retries}.`;
}

/** Tells the retries that are worth waiting for from those that aren't. */
export class RetryWatch {
  /** The service has answered in this turn. */
  hasAnswered = false;
  #unreachableSince: number | undefined;
  #refusals = 0;

  /** Gives the error to end the turn with, once it is time to give up. */
  onRetry({ error_status: status, error, attempt, retry_delay_ms }: ApiRetry): ProviderError | undefined {
    const now = performance.now();
    if (attempt === 1) this.#refusals = 0;
    if (attempt === 1 || status) this.#unreachableSince = undefined;

    if (!status) {
      this.#unreachableSince ??= now;
      const patienceMs = this.hasAnswered ? RECONNECT_MS : UNREACHABLE_PATIENCE_MS;
      if (now + retry_delay_ms - this.#unreachableSince < patienceMs) return undefined;
      return withAdvice(`Claude Code could not reach its model service in ${attempt} attempts.`, 'unreachable', ADVICE);
    }
    if (faultOf(status, error) !== 'login' || ++this.#refusals < LOGIN_ATTEMPTS) return undefined;
    return withAdvice(`The model service refused Claude Code's login (${status}, ${error}).`, 'login', ADVICE);
  }
}
