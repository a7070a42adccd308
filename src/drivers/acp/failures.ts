import { RequestError, type StopReason } from '@agentclientprotocol/sdk';
import { ProtocolError, ProviderError } from '../../common/errors.ts';
import { truncate } from '../../common/text/format.ts';
import { faultOf } from '../faults.ts';

const AUTH_REQUIRED = -32000;
const MALFORMED = new Set([-32700, -32600, -32601, -32602]);
const STATUS = /(?:status|error|code|HTTP|details)\W{1,3}([45]\d\d)\b/i;
// OpenCode passes on a service's words without its status.
const BAD_LOGIN =
  /\b(?:invalid|incorrect|expired|missing)\b[\w -]{0,20}(?:key|bearer token|credentials)\b|unauthori[sz]ed|authentication|key (?:is )?(?:not valid|invalid|missing)/i;
const NO_CONNECTION = /connection (?:failed|error|refused)|error sending request|ECONNREFUSED|ENOTFOUND|fetch failed/i;

export function isRefusal(error: unknown): error is RequestError {
  return error instanceof RequestError && error.code !== AUTH_REQUIRED;
}

export function describe({ message, data }: RequestError): string {
  if (data === undefined || data === null) return message;
  return `${message} (${typeof data === 'string' ? data : JSON.stringify(data)})`;
}

/** Turns the agent's error response into one of our errors. Any other error is given back. */
export function translate(error: unknown): unknown {
  if (!(error instanceof RequestError)) return error;
  if (MALFORMED.has(error.code)) {
    return new ProtocolError(`An exchange with the agent broke the Agent Client Protocol: ${describe(error)}`);
  }
  if (error.code !== AUTH_REQUIRED) return serviceError(describe(error), error.code);
  return new ProviderError(
    `The agent has no valid login: ${describe(error)}\nLog in with the agent's own command, or check its API key.`,
    'login',
  );
}

/** `code` is the agent's JSON-RPC error code, in which Gemini CLI gives the HTTP status. */
export function serviceError(message: string, code = 0): ProviderError {
  const named = code >= 400 && code < 600 ? code : Number(STATUS.exec(message)?.[1]) || undefined;
  // Google answers a bad key with 400.
  const status = (named ?? 400) === 400 && BAD_LOGIN.test(message) ? 401 : named;
  const fault = !status && NO_CONNECTION.test(message) ? 'unreachable' : faultOf(status, message);
  return new ProviderError(`The agent's turn failed: ${message.trim()}`, fault);
}

export function stopError(reason: Exclude<StopReason, 'end_turn'> | undefined, text: string): Error {
  const said = text && ` Its last words: ${truncate(text, 2000)}`;
  switch (reason) {
    case 'max_tokens':
      return new ProviderError('The agent ran out of tokens. Ask for less, or split the flow.', 'output-limit');
    case 'max_turn_requests':
      return new ProviderError('The agent reached its limit of model requests. Raise that limit, or split the step.');
    case 'refusal':
      return new ProviderError(`The model refused to go on.${said}`, 'refusal');
    case 'cancelled':
      return new ProviderError('The agent cancelled its own turn, so there is no answer.');
    default:
      return new ProtocolError(`The agent ended its turn with the unknown stop reason ${JSON.stringify(reason)}.`);
  }
}
