// The real codex-acp and Codex, against the scripted model. The conformance suite has more.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import respond from '../conformance/model.mjs';
import { openDriver } from '../conformance/rig.ts';
import { play, seen } from '../conformance/tools.ts';
import { tempDir } from '../support/project.ts';

const open = (launch = {}) => openDriver('acp', { command: ['codex-acp'], script: 'model.mjs', ...launch });
const escalated = cmd => ({
  tool: 'exec_command',
  input: { cmd, sandbox_permissions: 'require_escalated', justification: 'It is needed' },
});
const PATCH = { exec: "apply_patch <<'E'\n*** Begin Patch\n*** Add File: patched\n+a\n*** End Patch\nE" };

test('a read-only agent changes nothing but what is allowed, and refusals show', async () => {
  const { say, cwd, asked, eventsOf } = await open({
    access: 'read-only',
    approve: ({ command }) => (command === 'touch allowed' ? 'allow' : 'deny'),
  });

  await say(play({ exec: 'touch blocked' }));
  expect(await say(play(PATCH))).toBe('');
  await say(play(escalated('touch refused')));
  expect(await say(play(escalated('touch allowed'), { exec: 'cat allowed' }, { text: 'Done' }))).toBe('Done');

  expect(readdirSync(cwd)).toEqual(['allowed']);
  expect(asked.map(({ kind }) => kind)).toEqual(['edit', 'command', 'command']);
  expect(eventsOf('command').slice(-3)).toMatchObject([
    { command: 'touch refused', exitCode: null, refused: true },
    { command: 'touch allowed', exitCode: 0 },
    { command: expect.stringContaining('allowed'), exitCode: 0 },
  ]);
});

test('one process outlives a slash, a failed turn and an interrupt', async () => {
  const stop = new AbortController();
  const hang = play({ hang: true });
  const load = () => request => (request.text === hang && stop.abort(new Error('Enough')), respond(request));
  const { say, session } = await open({ load });
  const { pid } = session;

  expect((await seen(say('/status'))).text).toBe('\u2060/status');
  expect((await seen(say('/usr/bin is a folder'))).text).toBe('/usr/bin is a folder');
  await expect(say(play({ status: 429 }))).rejects.toMatchObject({ name: 'ProviderError', fault: 'rate-limit' });
  await expect(say(hang, stop.signal)).rejects.toThrow('Enough');

  expect((await seen(say('Still there?'))).text).toBe('Still there?');
  expect(session.pid).toBe(pid);
});

test('a later process continues the session, with its persona', async () => {
  const launch = { persist: true, sessionDir: tempDir(), cwd: tempDir(), persona: 'MARK_persona' };
  const first = await open(launch);
  await first.say('Remember me');
  await first.session.close();

  const second = await open({ ...launch, sessionId: first.session.sessionId });
  const answer = await second.say('Again');

  expect(JSON.parse(answer).prompts).toContain('Remember me');
  expect(answer).toContain('MARK_persona');
  const lost = await open({ ...launch, sessionId: '01a2d4cb-0000-7000-9000-000000000000' });
  await expect(lost.say('Hello')).rejects.toMatchObject({ name: 'StateError' });
});

test('the model is chosen from those that the agent offers', async () => {
  const models = [];
  const load = () => request => (models.push(request.body.model), 'Hello');
  const error = await (await open({ model: 'no-such-model', load })).say('Hello').catch(error => error);
  expect(error.name).toBe('ConfigError');

  const model = /offers: scripted, ([^,]+),/.exec(error.message)[1];
  await (await open({ model, load })).say('Hello');
  expect(models).toContain(model);
});
