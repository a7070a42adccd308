import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../src/testing/index.ts';
import { folderWith, openDriver } from '../conformance/rig.ts';
import { allText, play, seen } from '../conformance/tools.ts';
import { cleanEnv, tempDir } from '../support/project.ts';

describe.for(['claude', 'codex'])('%s under a script', provider => {
  const open = launch => openDriver(provider, { script: '/model.ts', approve: () => 'allow', ...launch });

  test("has a private home, and nothing of the user's leads it to a login or another service", async () => {
    let strayRequests = 0;
    const other = await startModelServer(() => (strayRequests++, 'WRONG'));
    onTestFinished(() => other.close());
    const home = folderWith({ '.claude/CLAUDE.md': 'MARK_home', '.codex/AGENTS.md': 'MARK_home' });
    const theirs = {
      ANTHROPIC_API_KEY: 'user-key',
      ANTHROPIC_BASE_URL: other.url,
      CLAUDE_CONFIG_DIR: join(home, '.claude'),
      CODEX_HOME: join(home, '.codex'),
      OPENAI_API_KEY: 'user-key',
      OPENAI_BASE_URL: other.url,
      HTTPS_PROXY: other.url,
    };
    const agent = await open({
      cwd: folderWith({ '.claude/settings.json': { env: { ANTHROPIC_BASE_URL: other.url } } }),
      inheritedEnv: cleanEnv({ ...theirs, HOME: home, GITHUB_TOKEN: 'user-key', PLAIN: 'kept' }),
      env: { ...theirs, GIVEN: 'kept' },
    });

    const { marks } = await seen(agent.say(play({ exec: 'printenv' })));
    const [{ output }] = agent.eventsOf('command');
    expect([marks, strayRequests]).toEqual([[], 0]);
    expect(output.match(/^\w+=kept$/gm).sort()).toEqual(['GIVEN=kept', 'PLAIN=kept']);
    for (const text of ['user-key', home, other.url]) expect(output).not.toContain(text);

    const privateHome = /^HOME=(.*)$/m.exec(output)[1];
    expect(existsSync(privateHome)).toBe(true);
    await agent.session.close();
    expect(existsSync(privateHome)).toBe(false);
  });

  test('continues a saved conversation that holds no secret, and counts only the new tokens', async () => {
    const saved = {
      persist: true,
      sessionDir: join(tempDir(), 'not-yet'),
      cwd: tempDir(),
      env: { MY_TOKEN: 'hush-91be04' },
    };
    const first = await open(saved);
    await first.say('One hush-91be04');
    // This is what a kill would leave.
    expect(allText(saved.sessionDir).includes('toolResults')).toBe(true);
    expect(allText(saved.sessionDir).includes('hush-91be04')).toBe(false);
    await first.session.close();
    expect(allText(saved.sessionDir).includes('hush-91be04')).toBe(false);

    const second = await open({ ...saved, sessionId: first.session.sessionId });
    expect((await seen(second.say('Two'))).prompts).toEqual(['One ***']);
    expect(second.eventsOf('usage').reduce((sum, { usage }) => sum + usage.inputTokens, 0)).toBe(10);
    await second.session.close();

    const third = await open({ ...saved, sessionId: first.session.sessionId });
    expect((await seen(third.say('Three'))).prompts).toEqual(['One ***', 'Two']);
  });

  test('fails when something other than the script answers', async () => {
    const command = [process.execPath, join(import.meta.dirname, '../conformance/stand-in/agent.mjs'), provider];
    await expect((await open({ command })).say('Hello')).rejects.toMatchObject({
      name: 'ConfigError',
      message: expect.stringContaining('without asking the script'),
    });
  });
});
