import { ProviderError } from '../../common/errors.ts';
import type { Environment } from '../../common/options.ts';
import type { AccountResponse, Config, Overrides } from './protocol.ts';

/** How a thread reaches its model service. */
export interface ProviderSettings {
  overrides: Overrides;
  /** The kind of login, for the log. */
  login: string;
  retries: RetryPolicy;
}

/** The retries that Codex leaves to its client. */
export interface RetryPolicy {
  max: number;
  /** Also after a 5xx, in place of the silent retries that were turned off. */
  serverErrors: boolean;
}

const KEY_VARIABLES = ['CODEX_API_KEY', 'OPENAI_API_KEY'];
const KEY_PROVIDER = 'openai-api-key';
const CODEX_STREAM_RETRIES = 5;

export function providerSettings(config: Config, account: AccountResponse, env: Environment): ProviderSettings {
  const overrides: Overrides = {};
  let id = config.model_provider ?? 'openai';
  let provider = config.model_providers?.[id];
  let login = account.account?.type.replace('apiKey', 'api-key') ?? 'provider';

  if (account.requiresOpenaiAuth && !account.account) {
    // The app-server ignores a key in the environment, and saves one that it is given. A provider's `env_key` does neither.
    const envKey = KEY_VARIABLES.find(name => env[name]);
    if (!envKey || config.forced_login_method === 'chatgpt') {
      throw new ProviderError('Codex is not logged in. Run "codex login", or set CODEX_API_KEY.', 'login');
    }
    if (!provider) {
      [id, provider] = [KEY_PROVIDER, { name: 'OpenAI' }];
      overrides.model_provider = id;
      overrides[`model_providers.${id}.name`] = provider.name;
      overrides[`model_providers.${id}.base_url`] =
        config.openai_base_url || env.OPENAI_BASE_URL || 'https://api.openai.com/v1';
      overrides[`model_providers.${id}.env_http_headers`] = {
        'OpenAI-Organization': 'OPENAI_ORGANIZATION',
        'OpenAI-Project': 'OPENAI_PROJECT',
      };
    }
    overrides[`model_providers.${id}.env_key`] = envKey;
    overrides[`model_providers.${id}.requires_openai_auth`] = false;
    login = 'api-key';
  }

  // Codex repeats a request four times without a word, and reports only its retries of the whole stream.
  // A built-in provider, which has no name here, can't be changed.
  const serverErrors = Boolean(provider?.name) && typeof provider?.request_max_retries !== 'number';
  if (serverErrors) overrides[`model_providers.${id}.request_max_retries`] = 0;
  return { overrides, login, retries: { max: provider?.stream_max_retries ?? CODEX_STREAM_RETRIES, serverErrors } };
}
