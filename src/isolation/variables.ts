// Which of the flow's variables a program inherits.
import { basename, delimiter, dirname, join } from 'node:path';
import type { Launch } from '../common/driver.ts';
import type { Environment } from '../common/options.ts';
import { isSecretVariable } from '../common/secrets/index.ts';
import { environmentOf, serviceSettingsOf } from './agents.ts';
import { isWithin, realPath } from './view.ts';

const PROXY_OR_CERTIFICATE =
  /_PROXY$|^SSL_CERT_|_CA_(?:CERTS|BUNDLE)$|_CAINFO$|_cafile$|_CA_CERTIFICATE$|^CLAUDE_CODE_CLIENT_/i;
const MAX_PATH = 4096;
const CODEX_LOGIN = /^(?:CODEX|OPENAI|AZURE_OPENAI|CHATGPT)_/;
const CLAUDE_LOGIN = /^(?:ANTHROPIC|CLAUDE)_/;
const OTHER_LOGIN =
  /^(?:GEMINI|GOOGLE_GENERATIVE_AI|COPILOT|QWEN|DASHSCOPE|OPENCODE|OPENROUTER|MISTRAL|DEEPSEEK|GROQ|XAI|MOONSHOT|CURSOR)_|^GOOGLE_API_KEY$/;

/** Model services whose login is a cloud account's. An agent gets one only when it is set to use that service. */
const CLOUDS = [
  {
    used: /USE_(?:BEDROCK|MANTLE|ANTHROPIC_AWS)\W+(?:1|true)|amazon-bedrock/i,
    variables: /^AWS_/,
    read: ['.aws'],
    write: ['.aws/sso/cache', '.aws/cli/cache', '.aws/login/cache'],
  },
  {
    used: /USE_VERTEX(?:AI)?\W+(?:1|true)|google-vertex/i,
    variables: /^(?:GOOGLE|GCLOUD|CLOUDSDK)_/,
    read: ['.config/gcloud'],
    write: [],
  },
  { used: /USE_FOUNDRY\W+(?:1|true)/i, variables: /^AZURE_/, read: [], write: ['.azure'] },
];

/** They lead to the user's keyring, SSH agent or CI job, none of which a box shows. */
const WAY_OUT =
  /^(?:XDG_RUNTIME_DIR|DBUS_.*|SSH_A(?:UTH_SOCK|GENT_PID)|GPG_AGENT_INFO|ZDOTDIR|BASH_ENV|OLDPWD|PWD|TMP|TEMP|_)$/;

export function cloudsOf(launch: Launch, services: string): typeof CLOUDS {
  const text = services + JSON.stringify(environmentOf(launch));
  return CLOUDS.filter(({ used }) => used.test(text));
}

/** Whether a variable is one of those with which the agent reaches its model service or its MCP servers. */
export function serviceVariables(launch: Launch, services = serviceSettingsOf(launch)): (name: string) => boolean {
  const named = new Set(services.match(/\w+/g));
  const patterns = [PROXY_OR_CERTIFICATE, CODEX_LOGIN, CLAUDE_LOGIN, OTHER_LOGIN, /^AWS_BEARER_TOKEN_BEDROCK$/];
  patterns.push(...cloudsOf(launch, services).map(cloud => cloud.variables));
  return name => named.has(name) || patterns.some(pattern => pattern.test(name));
}

export function isCertificateVariable(name: string): boolean {
  return PROXY_OR_CERTIFICATE.test(name);
}

/** The inherited variables of `launch`, without the secrets that the agent has no use for. */
export function withoutUnrelatedSecrets(launch: Launch): Environment {
  let isNeeded: ((name: string) => boolean) | undefined;
  const entries = Object.entries(launch.inheritedEnv);
  return Object.fromEntries(
    entries.filter(([name, value]) => !isSecretVariable(name, value) || (isNeeded ??= serviceVariables(launch))(name)),
  );
}

/**
 * `env` for a box that hides `project`, whose folders have the other names `aliases`. A variable that names the project
 * is dropped, unless `isNeeded` says that it leads to something that the box shows.
 */
export function forBox(
  env: Environment,
  aliases: ReadonlyMap<string, string>,
  isNeeded: (name: string) => boolean,
): Environment {
  const rename = (path: string): string => {
    const real = resolved(path);
    for (const [folder, alias] of aliases) if (isWithin(folder, real)) return alias + real.slice(folder.length);
    return path;
  };
  const namesProject = (value: string): boolean =>
    [...aliases.keys()].some(folder =>
      value
        .split(folder)
        .slice(1)
        .some(rest => !/^[\w.-]/.test(rest)),
    );
  const entries = Object.entries(env).flatMap(([name, value = '']) => {
    if (WAY_OUT.test(name)) return [];
    if (
      !namesProject(value.split(delimiter).map(resolved).join(delimiter)) ||
      /^(?:HOME|CODEX_HOME|CLAUDE_CONFIG_DIR)$/.test(name)
    )
      return [[name, value]];
    return /^(?:PATH|VIRTUAL_ENV)$/.test(name) || isNeeded(name)
      ? [[name, value.split(delimiter).map(rename).join(delimiter)]]
      : [];
  });
  return Object.fromEntries(entries) as Environment;
}

/** The way to the project may lead through a link, and a folder on the PATH need not exist. */
function resolved(path: string): string {
  if (!path.startsWith('/') || path.length > MAX_PATH) return path;
  return realPath(path) ?? join(resolved(dirname(path)), basename(path));
}
