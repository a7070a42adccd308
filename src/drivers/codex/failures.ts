import { ProviderError, type ProviderFault } from '../../common/errors.ts';
import { type Advice, faultOf, withAdvice } from '../faults.ts';
import { RequestRefused } from './app-server.ts';
import type { TurnError } from './protocol.ts';
import type { RetryPolicy } from './provider.ts';

const FAULTS: Record<string, ProviderFault> = {
  contextWindowExceeded: 'context-window',
  cyberPolicy: 'refusal',
  bioPolicy: 'refusal',
  misalignmentPolicyViolation: 'refusal',
  unauthorized: 'login',
  usageLimitExceeded: 'quota',
  sessionBudgetExceeded: 'quota',
  apiKeySpendLimitExceeded: 'quota',
  projectSpendLimitExceeded: 'quota',
  organizationSpendLimitExceeded: 'quota',
  rateLimitExceeded: 'rate-limit',
  serverOverloaded: 'rate-limit',
};

const ADVICE: Advice = {
  login: 'Run "codex login", or check the API key.',
  unreachable: "Check the network and the provider's base_url.",
};

const NO_CONNECTION = /^Connection failed|error sending request/i;

export function describe({ message, additionalDetails }: TurnError): string {
  return additionalDetails ? `${message} (${additionalDetails})` : message;
}

export function statusOf({ codexErrorInfo: info }: TurnError): number | undefined {
  if (info === 'internalServerError') return 500;
  return (typeof info === 'object' && Object.values(info ?? {})[0]?.httpStatusCode) || undefined;
}

export function isUnreachable(error: TurnError): boolean {
  return !statusOf(error) && NO_CONNECTION.test(error.additionalDetails ?? error.message);
}

/** The connection could not be made, or broke off before the reply was whole. */
export function isDisconnect(error: TurnError): boolean {
  const { fault } = providerError(error);
  return fault === 'unreachable' || (fault === 'other' && describe(error).includes('stream disconnected'));
}

export function providerError(error: TurnError): ProviderError {
  const cause = error.message.startsWith('Reconnecting') ? (error.additionalDetails ?? error.message) : describe(error);
  const named = typeof error.codexErrorInfo === 'string' ? FAULTS[error.codexErrorInfo] : undefined;
  const fault = named ?? (isUnreachable(error) ? 'unreachable' : faultOf(statusOf(error), cause));
  return withAdvice(`Codex's model service failed: ${cause}`, fault, ADVICE);
}

export function explainRefusedTurn(error: unknown): never {
  if (!(error instanceof RequestRefused && /exceeds the maximum length/.test(error.reason))) throw error;
  throw new ProviderError(
    `Codex refused the prompt: ${error.reason} Shorten it, or put the text in a file.`,
    'context-window',
  );
}

/** Codex itself gives up at the first 429, so we retry in its place. */
export function isWorthRetrying(error: TurnError, { serverErrors }: RetryPolicy): boolean {
  const status = statusOf(error) ?? 0;
  if (status === 429 || error.codexErrorInfo === 'serverOverloaded') return providerError(error).fault === 'rate-limit';
  return serverErrors && status >= 500;
}
