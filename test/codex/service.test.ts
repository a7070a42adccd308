import { spawnSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { unreachableUrl } from '../conformance/rig.ts';
import { createUser } from './support.ts';

const KEY = 'sk-made-up-for-this-test';

describe('login', () => {
  test.each([
    ['OPENAI_API_KEY', { provider: null, config: 'openai_base_url = "$URL/v1"' }],
    ['CODEX_API_KEY', { provider: 'requires_openai_auth = true' }],
  ])('%s is enough, and reaches neither the disk nor the log', async (variable, settings) => {
    const user = await createUser(settings);
    const codex = await user.open({ env: { [variable]: KEY }, persist: true });

    await codex.say({ exec: 'echo hello' });

    expect(user.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
    expect(codex.eventsOf('agent')[0].info).toMatchObject({ login: 'api-key', version: expect.stringMatching(/^\d/) });
    // Codex still runs, and a file that it removes meanwhile changes grep's exit code.
    expect(spawnSync('grep', ['-rl', KEY, user.env.HOME], { encoding: 'utf8' }).stdout).toBe('');
    expect(JSON.stringify(codex.events)).not.toContain(KEY);
  });

  test('an existing login goes before a key in the environment', async () => {
    const home = { '.codex/auth.json': '{ "OPENAI_API_KEY": "sk-saved-login" }' };
    const user = await createUser({ provider: 'requires_openai_auth = true', home });

    await (await user.open({ env: { OPENAI_API_KEY: KEY } })).say('hello');

    expect(user.requests[0].headers.authorization).toBe('Bearer sk-saved-login');
  });

  test('with no login and no key, nothing is sent', async () => {
    const user = await createUser({ provider: 'requires_openai_auth = true' });

    await expect((await user.open()).say('hello')).rejects.toMatchObject({ name: 'ProviderError', fault: 'login' });
    expect(user.requests).toEqual([]);
  });

  test('a token in config.toml stays out of the log', async () => {
    const codex = await (await createUser({ provider: 'experimental_bearer_token = "hidden-token"' })).open();
    await codex.say('hello');

    expect(JSON.stringify(codex.events)).not.toContain('hidden-token');
  });
});

describe("with Codex's default retry settings", () => {
  test('a 401 is not waited out, and the conversation goes on', async () => {
    const user = await createUser();
    const codex = await user.open();

    await expect(codex.say({ status: 401, message: 'Bad key' })).rejects.toMatchObject({
      fault: 'login',
      message: expect.stringContaining('Bad key'),
    });

    // Codex alone would ask six times.
    expect(user.requests.length).toBeLessThan(6);
    expect(await codex.say('again')).toBe('answer to again');
  });

  test('an unreachable service is given up on', async () => {
    const extraArgs = ['-c', `model_providers.own.base_url="${await unreachableUrl()}/v1"`];
    const codex = await (await createUser()).open({ extraArgs });

    await expect(codex.say('hello')).rejects.toMatchObject({ name: 'ProviderError', fault: 'unreachable' });
    // The patience runs from when the first failure is read, which may be late.
    expect(codex.eventsOf('retry').length).toBeOneOf([1, 2]);
  });

  test.each([429, 529, 500])('a passing %i shows as retries, and the prompt is not repeated', async status => {
    const user = await createUser({ model: () => (user.requests.length <= 2 ? { status } : 'at last') });
    const codex = await user.open();

    expect(await codex.say('hello')).toBe('at last');
    expect(codex.eventsOf('retry')).toHaveLength(2);
    expect(user.requests.at(-1)).toMatchObject({ text: 'hello', history: [] });
  });
});

test("a lasting 429 fails after the provider's own number of retries", async () => {
  const user = await createUser({ provider: 'stream_max_retries = 1' });

  await expect((await user.open()).say({ status: 429 })).rejects.toMatchObject({ fault: 'rate-limit' });
  expect(user.requests).toHaveLength(2);
});
