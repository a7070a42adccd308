import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addUsage, NO_USAGE } from '../../src/common/usage.ts';
import { play, seen } from '../conformance/tools.ts';
import { tempDir, writeFiles } from '../support/project.ts';
import { openClaude } from '../conformance/rig.ts';

const UNTIL_GO = 'until [ -e go ]; do sleep 0.05; done';
const allow = () => 'allow';
const used = claude => claude.eventsOf('usage').reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE);
const savedSessions = home => readdirSync(home, { recursive: true }).filter(path => /projects.*\.jsonl$/.test(path));

test('it reports the agent, and saves no session unless asked to', async () => {
  const home = tempDir();
  const claude = await openClaude({ home, model: 'claude-haiku-4-5' });
  await claude.say('Hello');
  await claude.session.close();
  expect(claude.eventsOf('agent')).toMatchObject([
    { info: { model: 'claude-haiku-4-5', login: 'api-key', version: expect.stringMatching(/^\d/) } },
  ]);
  expect(savedSessions(home)).toEqual([]);
});

test('a continued conversation has its history, and only its own cost', async () => {
  const place = { home: tempDir(), cwd: tempDir(), persist: true };
  const first = await openClaude(place);
  await first.say(play({ exec: 'echo one' }));
  await first.session.close();

  const second = await openClaude({ ...place, sessionId: first.session.sessionId });
  expect((await seen(second.say(play({ exec: 'echo two' })))).prompts).toEqual([play({ exec: 'echo one' })]);
  expect(used(first).usd).toBeGreaterThan(0);
  expect(used(second)).toEqual({ ...used(first), usd: expect.closeTo(used(first).usd, 9) });
  expect(second.requests[0].history.at(-1).role).toBe('assistant');
});

test('a turn that has ended is not lost if Claude Code is killed at once, as in a box whose owner crashed', async () => {
  const place = { home: tempDir(), cwd: tempDir(), persist: true };
  const first = await openClaude(place);
  await first.say('One');
  await first.say('Two');
  process.kill(first.session.pid, 'SIGKILL');
  await first.session.close();

  const second = await openClaude({ ...place, sessionId: first.session.sessionId });
  expect((await seen(second.say('Three'))).prompts).toEqual(['One', 'Two']);
});

test('an unknown session is named', async () => {
  const sessionId = '11111111-2222-4333-8444-555555555555';
  const claude = await openClaude({ sessionId });
  await expect(claude.say('Hello')).rejects.toMatchObject({
    name: 'AgentProcessError',
    message: expect.stringContaining(sessionId),
  });
});

test("a sub-agent's commands and tokens count, and its words are no answer", async () => {
  const claude = await openClaude();
  const prompt = play({ exec: 'echo below' }, { text: 'WRONG', usage: { input: 300, output: 70 } });
  const call = { tool: 'Agent', input: { description: 'Look', subagent_type: 'general-purpose', prompt } };

  expect(await claude.say(play(call, { text: 'Right' }))).toBe('Right');
  expect(
    claude
      .eventsOf('text')
      .map(({ text }) => text)
      .join(''),
  ).toBe('Right');
  expect(claude.eventsOf('command')).toMatchObject([{ command: 'echo below', exitCode: 0, output: 'below' }]);
  expect(used(claude)).toMatchObject({ inputTokens: 330, outputTokens: 85 });
});

test('the turn that a finished background command starts answers no step', async () => {
  const command = UNTIL_GO;
  const unasked = Promise.withResolvers();
  const replies = [{ tool: 'Bash', input: { command, run_in_background: true } }, 'Started', unasked.promise, 'Next'];
  const claude = await openClaude({ approve: allow, respond: () => replies.shift() });
  const queued = () => claude.eventsOf('raw').filter(({ message }) => message.state === 'queued');
  expect(await claude.say('Start it')).toBe('Started');
  expect(claude.eventsOf('command')).toMatchObject([{ command, exitCode: null }]);

  writeFiles(claude.cwd, { go: '' });
  await expect.poll(() => claude.requests.length, { timeout: 30_000 }).toBe(3);
  const next = claude.say('Go on');
  await expect.poll(queued, { timeout: 30_000 }).toHaveLength(2);
  unasked.resolve('WRONG');

  expect(await next).toBe('Next');
  expect(
    claude
      .eventsOf('text')
      .map(({ text }) => text)
      .join(''),
  ).toBe('StartedNext');
});

test('exit codes and the end of long output are the true ones', async () => {
  const command = `${UNTIL_GO}; echo late; exit 4`;
  const background = { tool: 'Bash', input: { command, run_in_background: true } };
  const replies = [{ exec: 'echo a | grep b' }, { exec: 'seq 100000' }, background, { exec: 'touch go' }];
  const hasEnded = () => claude.eventsOf('command').some(event => event.command === command);
  const respond = () => replies.shift() ?? (hasEnded() ? 'Done' : { exec: 'sleep 0.1' });
  const claude = await openClaude({ approve: allow, respond });
  await claude.say('Run them');
  const [noMatch, long, ...others] = claude.eventsOf('command');
  expect(noMatch.exitCode).toBe(1);
  expect(long.output.slice(-13)).toBe('99999\n100000\n');
  expect(long.output.length).toBeGreaterThan(65_000);
  expect(long.output.length).toBeLessThanOrEqual(65_536);
  expect(others).toContainEqual(expect.objectContaining({ exitCode: 4, output: expect.stringContaining('late') }));
});

test('an interrupt ends a command, the cost so far is known by then, and the session goes on', async () => {
  const claude = await openClaude({ approve: allow });
  const stop = new AbortController();
  const turn = claude.say(play({ exec: 'echo first' }, { exec: 'touch started; sleep 100' }), stop.signal);
  await expect.poll(() => existsSync(join(claude.cwd, 'started')), { timeout: 30_000 }).toBe(true);
  await expect.poll(() => used(claude).usd ?? 0, { timeout: 30_000 }).toBeGreaterThan(0);
  stop.abort(new Error('Enough'));

  await expect(turn).rejects.toBe(stop.signal.reason);
  expect(claude.eventsOf('command')).toMatchObject([{ exitCode: 0 }, { exitCode: null }]);
  expect(await claude.say(play({ text: 'Next' }))).toBe('Next');
});

test('an interrupt before the prompt has started leaves the session usable', async () => {
  const claude = await openClaude();
  await claude.say('Start up');
  const stop = new AbortController();
  const turn = claude.say(play({ hang: true }), stop.signal);
  stop.abort(new Error('Enough'));
  await expect(turn).rejects.toBe(stop.signal.reason);
  expect(await claude.say(play({ text: 'Next' }))).toBe('Next');
});

test('a full context window and a missing login are told apart', async () => {
  const tooLong = play({ status: 400, message: 'prompt is too long: 300000 tokens > 200000 maximum' });
  await expect((await openClaude()).say(tooLong)).rejects.toMatchObject({ fault: 'context-window' });
  const loggedOut = await openClaude({ env: { ANTHROPIC_API_KEY: undefined } });
  await expect(loggedOut.say('Hello')).rejects.toMatchObject({ name: 'ProviderError', fault: 'login' });
});
