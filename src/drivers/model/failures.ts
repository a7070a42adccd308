import type { APICallError, FinishReason } from 'ai';
import { ProviderError } from '../../common/errors.ts';
import { type Advice, faultOf, stoppedError, withAdvice } from '../faults.ts';

type Failure = Partial<APICallError> | undefined;

const ADVICE: Advice = {
  login: 'Check the API key that the model object uses.',
  unreachable: "Check the network and the provider's baseURL.",
  'output-limit': "Ask for a shorter answer, or raise the model's maxOutputTokens.",
};

/** With these the service turns a request away before any reply begins, so sending it again repeats nothing. */
const BUSY = new Set([429, 503, 529]);
const LONGEST_WAIT_MS = 60_000;

export function providerError(error: unknown): ProviderError {
  const { name, statusCode, message = String(error) } = (error as Failure) ?? {};
  let fault = faultOf(statusCode, message);
  if (name === 'AI_LoadAPIKeyError') fault = 'login';
  if (name === 'AI_APICallError' && statusCode === undefined) fault = 'unreachable';
  const what = statusCode === undefined ? 'failed' : `answered ${statusCode}`;
  return withAdvice(`The model service ${what}: ${message}`, fault, ADVICE);
}

/** How long to wait before the request is sent again, or `undefined` when it must not be. */
export function waitAfter(error: unknown, backoffMs: number): number | undefined {
  const { statusCode = 0, message = '', responseHeaders } = (error as Failure) ?? {};
  if (!BUSY.has(statusCode) || faultOf(statusCode, message) === 'quota') return undefined;
  return Math.min(Number(responseHeaders?.['retry-after']) * 1000 || backoffMs, LONGEST_WAIT_MS);
}

export function unfinishedError(reason: FinishReason): ProviderError {
  if (reason === 'length') return stoppedError('output-limit', ADVICE);
  if (reason === 'content-filter') return stoppedError('refusal');
  return new ProviderError(`The model's reply did not finish (finish reason: ${reason}), so it is no answer.`);
}
