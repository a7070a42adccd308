import type { Driver } from '../../common/driver.ts';
import { SCRIPTED_RETRIES } from '../scripted-model/script.ts';
import { planStart } from './start.ts';
import { ClaudeSession } from './session.ts';

export const driver: Driver = {
  capabilities: { usage: true, cost: true, evidence: true, skillsAndHooks: true, nativeTools: false },

  async open(launch, host) {
    if (launch.script === undefined) return new ClaudeSession(await planStart(launch), launch, host);

    const { openScriptedCli } = await import('../scripted-model/scripted-cli.ts');
    return openScriptedCli(launch.script, launch, host, async ({ url, home, launch: scripted }) => {
      const start = await planStart(scripted);
      const env = {
        CLAUDE_CODE_MAX_RETRIES: String(SCRIPTED_RETRIES),
        ...start.env,
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: 'scripted',
        // Without it, the `env` of a project's settings could name another service or key.
        CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: '1',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        // Labels background requests, which the server keeps from the script.
        CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
        // A turn is written down before its result, so that it can be copied to the run's folder then.
        CLAUDE_CODE_EAGER_FLUSH: '1',
        CLAUDE_CODE_TMPDIR: home,
      };
      return new ClaudeSession({ ...start, env }, launch, host);
    });
  },
};
