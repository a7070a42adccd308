import type { Environment } from '../common/options.ts';

/** Set to `1` for an agent, and so for the commands that it runs. */
export const AGENT_VARIABLE = 'ATF_AGENT';

// What an agent's CLI sets for its own commands. A second CLI that finds them takes itself for part of that session.
const NESTED_SESSION = [
  'CLAUDECODE',
  'CLAUDE_CODE_CHILD_SESSION',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_EXECPATH',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_SSE_PORT',
  'CLAUDE_ENV_FILE',
  'CLAUDE_PROJECT_DIR',
  'CODEX_CI',
  'CODEX_INTERNAL_ORIGINATOR_OVERRIDE',
  'CODEX_SANDBOX',
  'CODEX_SANDBOX_NETWORK_DISABLED',
  'CODEX_SESSION_ID',
  'CODEX_THREAD_ID',
];

// What git sets for a hook. They would point a child's git at the user's own repository.
const GIT_LOCATION = [
  'GIT_ALTERNATE_OBJECT_DIRECTORIES',
  'GIT_COMMON_DIR',
  'GIT_CONFIG',
  'GIT_DIR',
  'GIT_GRAFT_FILE',
  'GIT_IMPLICIT_WORK_TREE',
  'GIT_INDEX_FILE',
  'GIT_NAMESPACE',
  'GIT_OBJECT_DIRECTORY',
  'GIT_PREFIX',
  'GIT_QUARANTINE_PATH',
  'GIT_SHALLOW_FILE',
  'GIT_WORK_TREE',
];

/** A child's whole environment. `extra` goes on top untouched, and `undefined` in it removes a variable. */
export function childEnv(inherited: Environment, extra: Environment = {}): Environment {
  const env = { ...inherited };
  for (const name of [...NESTED_SESSION, ...GIT_LOCATION]) delete env[name];
  return Object.fromEntries(Object.entries({ ...env, ...extra }).filter(([, value]) => value !== undefined));
}

/** Sends HTTP and HTTPS, except to loopback, through the proxy at `url`. Tools differ in the case that they read. */
export function proxyVariables(url: string): Environment {
  const lower = { http_proxy: url, https_proxy: url, no_proxy: '127.0.0.1,localhost,::1' };
  return { ...lower, HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: lower.no_proxy };
}
