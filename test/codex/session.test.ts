import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { countRunning, eventually, isAlive, uniqueSleep } from '../process/support.ts';
import { tempDir } from '../support/project.ts';
import { createUser, obey } from './support.ts';

const FULL_ACCESS = 'sandbox_mode = "danger-full-access"';
const tokens = codex => codex.eventsOf('usage').map(({ usage }) => [usage.inputTokens, usage.outputTokens]);

test("the native binary runs in place of npm's script, and saves no conversation", async () => {
  const user = await createUser();
  const codex = await user.open({ env: { NODE_OPTIONS: '--no-such-option' } });

  expect(await codex.say('a\u2028b')).toBe('answer to a\u2028b');
  await codex.session.close();

  expect(existsSync(join(user.env.HOME, '.codex/sessions'))).toBe(false);
});

test.each([['--listen', 'off'], ['--listen=off'], ['resume']])('extraArgs %s is refused', async (...extraArgs) => {
  await expect((await createUser()).open({ extraArgs })).rejects.toMatchObject({ name: 'ConfigError' });
});

test('a resumed conversation keeps its history, counts only its own tokens and shows blocked commands', async () => {
  const user = await createUser();
  const first = await user.open({ persist: true });
  await first.say({ text: 'one', usage: { input: 100, output: 7 } });
  await first.say({ text: 'two', usage: { input: 200, output: 9 } });
  await first.session.close();

  const second = await user.open({ persist: true, sessionId: first.session.sessionId, access: 'read-only' });
  await second.say({ exec: 'touch blocked', usage: { input: 300, output: 1 } });

  expect([...tokens(first), ...tokens(second)].join(' ')).toBe('100,7 200,9 300,1 10,5');
  expect(user.requests.at(-1).history).toHaveLength(4);
  expect(second.eventsOf('command')).toMatchObject([{ command: 'touch blocked', exitCode: 1 }]);
});

test('an unknown conversation is a StateError', async () => {
  const codex = await (await createUser()).open({ sessionId: '01a2d3d0-7518-7591-96ec-53c363b92e09' });

  await expect(codex.say('hello')).rejects.toMatchObject({ name: 'StateError' });
});

test('a command that a rule forbids is evidence', async () => {
  const home = { '.codex/rules/own.rules': 'prefix_rule(pattern = ["rm"], decision = "forbidden")' };
  const codex = await (await createUser({ home })).open();

  await codex.say({ exec: 'rm file' });

  expect(codex.eventsOf('command')).toMatchObject([{ command: 'rm file', exitCode: null, refused: true }]);
  expect(codex.eventsOf('tool')).toMatchObject([{ name: 'exec_command' }]);
});

test('a schema goes out in strict form, or not at all', async () => {
  const user = await createUser();
  const codex = await user.open({ nativeSchema: true });
  const schema = { type: 'object', properties: { score: { type: 'number' } } };

  await codex.say('closed', { schema: { ...schema, required: ['score'] } });
  await codex.say('optional', { schema });

  expect(user.requests[0].body.text.format.schema).toMatchObject({ additionalProperties: false });
  expect(user.requests[1].body.text?.format).toBeUndefined();
  expect(codex.eventsOf('warning')).toHaveLength(1);
});

test('an interrupt ends the running command, reports it, and leaves the conversation usable', async () => {
  const codex = await (await createUser()).open();
  const [sleep, abort] = [uniqueSleep(), new AbortController()];
  const turn = codex.say({ exec: sleep }, { signal: abort.signal });
  await eventually(() => codex.eventsOf('tool')).toHaveLength(1);

  abort.abort(new Error('Stop'));

  await expect(turn).rejects.toThrow('Stop');
  await eventually(() => countRunning(sleep)).toBe(0);
  expect(await codex.say('next')).toBe('answer to next');
  expect(codex.eventsOf('command')).toMatchObject([{ command: sleep, exitCode: null }]);
});

test('a start that loses the lock on the home is repeated, and no other', async () => {
  const user = await createUser();
  const launch = complaint => {
    const starts = join(tempDir(), 'starts');
    const script = `echo >> "$0"; [ $(wc -l < "$0") -gt 2 ] && exec codex "$@"; echo '${complaint}' >&2; exit 1`;
    return { command: ['sh', '-c', script, starts], starts: () => readFileSync(starts, 'utf8').length };
  };
  const [locked, broken] = [launch('Error: database is locked'), launch('Error: bad flag')];

  expect(await (await user.open(locked)).say('hello')).toBe('answer to hello');
  await expect((await user.open(broken)).say('hello')).rejects.toMatchObject({ exitCode: 1 });
  expect([locked.starts(), broken.starts()]).toEqual([3, 1]);
});

describe('share', () => {
  test('each workspace has a thread of one process, which outlasts a gap', async () => {
    const user = await createUser();
    const open = cwd => user.open({ share: true, inWorkspace: true, access: 'edit', cwd });
    const folders = [tempDir(), tempDir()];
    const agents = await Promise.all(folders.map(open));

    const answers = await Promise.all(agents.map(codex => codex.say({ exec: 'pwd' })));
    await Promise.all(agents.map(codex => codex.session.close()));
    const later = await open(tempDir());

    expect(answers).toEqual(folders.map(folder => expect.stringContaining(folder)));
    expect(JSON.stringify(agents[0].events)).not.toContain(folders[1]);
    expect(await later.say('hello')).toBe('answer to hello');
    expect(new Set([...agents, later].map(codex => codex.session.pid)).size).toBe(1);
    await later.session.close();
    await eventually(() => isAlive(later.session.pid)).toBe(false);
  });

  test("closing one conversation ends its commands and nobody else's", async () => {
    const user = await createUser({ config: FULL_ACCESS });
    const [one, other] = await Promise.all([user.open({ share: true }), user.open({ share: true })]);
    const [ownSleep, otherSleep] = [uniqueSleep(), uniqueSleep()];
    const daemon = sleep => ({
      exec: `node -e "require('child_process').spawn('sh', ['-c', 'exec ${sleep}'], { detached: true, stdio: 'ignore' }).unref()"`,
    });
    await Promise.all([one.say(daemon(ownSleep)), other.say(daemon(otherSleep))]);
    const hanging = one.say({ hang: true }).catch(error => error);
    await eventually(() => [user.requests.length, countRunning(ownSleep), countRunning(otherSleep)]).toEqual([5, 1, 1]);

    await one.session.close();

    expect(await hanging).toMatchObject({ name: 'AgentProcessError' });
    expect([countRunning(ownSleep), countRunning(otherSleep)]).toEqual([0, 1]);
    expect(await other.say('still there')).toBe('answer to still there');
  });

  test('a crash fails every conversation, and the next one gets a new process', async () => {
    const user = await createUser();
    const agents = await Promise.all([user.open({ share: true }), user.open({ share: true })]);
    await Promise.all(agents.map(codex => codex.say('hello')));

    process.kill(agents[0].session.pid, 'SIGKILL');

    for (const codex of agents) await expect(codex.say('again')).rejects.toMatchObject({ signal: 'SIGKILL' });
    expect(await (await user.open({ share: true })).say('hello')).toBe('answer to hello');
  });

  test('scripted conversations share a process and keep their own scripts', async () => {
    const user = await createUser();
    const open = script => user.open({ share: true, script: 'model.ts' }, { load: async () => script });
    const [first, second] = [await open(() => 'first'), await open(obey)];

    expect(await first.say('hello')).toBe('first');
    await first.session.close();

    expect(await second.say({ exec: 'echo second' })).toContain('second');
    expect(second.session.pid).toBe(first.session.pid);
    expect(user.requests).toEqual([]);
  });
});

test('an interrupt that comes before the turn has begun still stops it', async () => {
  const codex = await (await createUser()).open();
  await codex.say('hello');

  for (let round = 0; round < 30; round++) {
    const signal = AbortSignal.timeout(round % 5);
    await expect(codex.say({ hang: true }, { signal })).rejects.toMatchObject({ name: 'TimeoutError' });
  }

  expect(await codex.say('next')).toBe('answer to next');
});

test('a read-only conversation can be continued with edits', async () => {
  const user = await createUser();
  const first = await user.open({ persist: true, access: 'read-only' });
  await first.say('hello');
  await first.session.close();

  await (
    await user.open({ persist: true, access: 'edit', sessionId: first.session.sessionId })
  ).say({ exec: 'touch new' });

  expect([existsSync(join(user.cwd, 'new')), user.isConfigUnchanged()]).toEqual([true, true]);
});

test('a broken config.toml is named', async () => {
  const codex = await (await createUser({ config: 'oops =' })).open();

  await expect(codex.say('hello')).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringContaining('config.toml:'),
  });
});

test('a prompt that is too long for Codex fails its step alone', async () => {
  const codex = await (await createUser()).open();

  await expect(codex.say('x'.repeat(2_000_000))).rejects.toMatchObject({ fault: 'context-window' });
  expect(await codex.say('next')).toBe('answer to next');
});
