// The CLIs as CI runs them: no script, no login, their own retry settings, and only a key in the environment.
import { describe, expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../src/testing/index.ts';
import { openDriver, unreachableUrl } from './rig.ts';
import { cleanEnv } from '../support/project.ts';
import respond from './model.mjs';
import { allText, play, seen } from './tools.ts';

const KEY = 'key-4c1d9e7b20';
const LAUNCHES = {
  claude: url => ({
    env: { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
  }),
  codex: url => ({ env: { OPENAI_API_KEY: KEY }, extraArgs: ['-c', `openai_base_url="${url}/v1"`] }),
};

describe.for(['claude', 'codex'])('%s', provider => {
  async function open({ reachable = true } = {}) {
    const requests = [];
    const server = await startModelServer(request => (requests.push(request), respond(request)));
    const { env, extraArgs = [] } = LAUNCHES[provider](reachable ? server.url : await unreachableUrl());
    const inheritedEnv = cleanEnv({ ...env, HTTPS_PROXY: server.url, NO_PROXY: '127.0.0.1' });
    onTestFinished(() => server.close());
    return { requests, home: inheritedEnv.HOME, ...(await openDriver(provider, { inheritedEnv, extraArgs })) };
  }

  test('runs on the key, writes it nowhere, waits out a passing error and gives up on a refused login', async () => {
    const agent = await open();
    expect((await seen(agent.say('Hello'))).text).toBe('Hello');
    expect(JSON.stringify(agent.requests[0].headers)).toContain(KEY);

    for (const status of [429, 529]) {
      const retries = agent.eventsOf('retry').length;
      const prompt = `${play({ status, times: 1 })}\n${provider}`;
      expect((await seen(agent.say(prompt))).text).toBe(prompt);
      expect(agent.eventsOf('retry').length).toBeGreaterThan(retries);
    }

    const refused = agent.say(play({ status: 401 }), AbortSignal.timeout(30_000));
    await expect(refused).rejects.toMatchObject({ name: 'ProviderError', fault: 'login' });
    await agent.session.close();
    expect(allText(agent.home).includes(KEY)).toBe(false);
    expect(JSON.stringify(agent.eventsOf('raw')).includes(KEY)).toBe(false);
  });

  test('gives up on a service that it cannot reach', async () => {
    const agent = await open({ reachable: false });
    const turn = agent.say('Hello', AbortSignal.timeout(30_000));
    await expect(turn).rejects.toMatchObject({ name: 'ProviderError', fault: 'unreachable' });
  });
});
