import { proxyVariables } from '../../process/env.ts';
import type { Launch } from '../../common/driver.ts';
import type { Environment } from '../../common/options.ts';
import { isSecretVariable } from '../../common/secrets/index.ts';

const PROVIDER_OR_PROXY = /^(?:ANTHROPIC|CLAUDE|OPENAI|CODEX|CHATGPT|AWS|AZURE|GOOGLE|GCLOUD|VERTEX|OTEL)|_PROXY$/i;
// They hold no secret, but lead to the user's own files, keyring or SSH agent.
const LEADS_TO_USER_FILES = /^(?:XDG_|DBUS_|SSH_|ZDOTDIR$|BASH_ENV$)/;
// Such as CLAUDE_CODE_MAX_RETRIES. A limit holds no login and sends nothing elsewhere.
const LIMIT = /_MAX_|_TIMEOUT/;

/**
 * `launch` with an environment that leads to no login and to no service.
 * A secret that the flow passes on purpose, in `env`, stays, unless it is a provider's.
 */
export function withoutLogins(launch: Launch, home: string, url: string): Launch {
  return {
    ...launch,
    inheritedEnv: keep(
      launch.inheritedEnv,
      (name, value) =>
        !PROVIDER_OR_PROXY.test(name) && !LEADS_TO_USER_FILES.test(name) && !isSecretVariable(name, value),
    ),
    env: {
      ...keep(launch.env, name => !PROVIDER_OR_PROXY.test(name) || LIMIT.test(name)),
      HOME: home,
      USERPROFILE: home,
      // The model's server forwards nothing, so as a proxy it shuts off the network.
      ...proxyVariables(url),
    },
  };
}

function keep(env: Environment, test: (name: string, value: string | undefined) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => test(name, value)));
}
