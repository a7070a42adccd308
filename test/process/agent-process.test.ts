import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { AgentProcess, childEnv } from '../../src/process/index.ts';
import { MAX_LINE_BYTES } from '../../src/process/limits.ts';
import { parsePs } from '../../src/process/table.ts';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';
import { countRunning, eventually, isAlive, uniqueSleep } from './support.ts';

function start(argv, options = {}) {
  const [messages, events, ends] = [[], [], []];
  const ended = Promise.withResolvers();
  const agent = new AgentProcess({
    argv: typeof argv === 'string' ? ['sh', '-c', argv] : argv,
    cwd: tempDir(),
    env: cleanEnv(),
    host: { emit: event => events.push(event), touch() {} },
    onMessage: message => messages.push(message),
    onEnd: error => (ends.push(error), ended.resolve(error)),
    ...options,
  });
  onTestFinished(() => agent.close());
  return { agent, messages, events, ends, ended: ended.promise };
}

test('a missing command, a missing folder, a file that cannot run and an early exit differ', async () => {
  const folder = tempDir();
  writeFiles(folder, { plain: '' });
  const agents = [
    start(['My flow']),
    start(['cat'], { cwd: join(folder, 'gone') }),
    start([join(folder, 'plain')]),
    start('echo "No such flag" >&2; exit 3'),
  ];
  for (const { agent } of agents) agent.send({ prompt: 'x'.repeat(1_000_000) });

  const [command, cwd, plain, exit] = await Promise.all(agents.map(({ ended }) => ended));

  expect(command).toMatchObject({
    missing: true,
    message: expect.stringMatching(/"My flow" was not found.*\{ name \}/),
  });
  expect(cwd.message).toContain('gone does not exist');
  expect(cwd.missing).toBeUndefined();
  expect(plain.message).toContain('EACCES');
  expect(exit).toMatchObject({ name: 'AgentProcessError', exitCode: 3, stderr: 'No such flag' });
});

test('what is no JSON object is logged and skipped, and fragments stay out of the log', async () => {
  const script = `printf 'hello\\n[1]\\n{"delta":"sec\\n{"delta":"ret"}\\n{"last":true}'`;
  const { messages, events, ended } = start(script, { isUnlogged: message => 'delta' in message });
  await ended;

  expect(messages).toEqual([{ delta: 'ret' }, { last: true }]);
  expect(events.map(event => event.message)).toEqual([
    'hello',
    '[1]',
    expect.stringContaining('broken'),
    { last: true },
  ]);
});

test('a line past the limit ends the process with a ProtocolError', async () => {
  const { agent, ended } = start(`head -c ${MAX_LINE_BYTES + 1} /dev/zero; exec sleep 100`);

  expect(await ended).toMatchObject({ name: 'ProtocolError', message: expect.stringContaining('64 MiB') });
  await eventually(() => isAlive(agent.pid)).toBe(false);
});

test('a grandchild that holds stdout open delays nothing, even one that cannot be traced', async () => {
  const escape = `const c = require('child_process').spawn('/bin/sleep', ['100'], { env: {}, detached: true, stdio: 'inherit' });
    console.log(JSON.stringify({ pid: c.pid })); process.exit(5)`;
  const { messages, ended } = start(['node', '-e', escape]);

  expect(await ended).toMatchObject({ exitCode: 5 });
  process.kill(messages[0].pid);
});

test('close() ends what ignores SIGTERM, left the session or cleared its environment, and nothing else', async () => {
  const sleep = uniqueSleep();
  const script = `const run = options => require('child_process').spawn('/bin/sh', ['-c', "trap '' TERM; ${sleep} & wait"], options);
    run({}); run({ detached: true }); run({ detached: true, env: {} }); process.on('SIGTERM', () => {})`;
  const { agent, ends } = start(['node', '-e', script]);
  const stranger = spawn('sleep', sleep.split(' ').slice(1), { detached: true });
  onTestFinished(() => void stranger.kill());
  await eventually(() => countRunning(sleep)).toBe(4);

  await Promise.all([agent.close({ busy: true }), agent.close()]);

  expect([isAlive(agent.pid), countRunning(sleep), isAlive(stranger.pid)]).toEqual([false, 1, true]);
  expect(ends).toHaveLength(1);
});

test('childEnv drops what belongs to an outer session or a git hook, and keeps the login', () => {
  const inherited = { CLAUDECODE: '1', CODEX_THREAD_ID: 'a', GIT_DIR: '.git', OPENAI_API_KEY: 'key', UNWANTED: '1' };

  expect(childEnv(inherited, { UNWANTED: undefined, GIT_INDEX_FILE: 'own' })).toStrictEqual({
    OPENAI_API_KEY: 'key',
    GIT_INDEX_FILE: 'own',
  });
});

test("the process table of macOS's ps is read, without the dead", () => {
  const output = [
    '  501     1   501 Ss   Sat Jan  2 04:54:17 2027     /bin/sleep 9 MARK=1',
    '  502   501   501 Z    Sat Jan 12 04:54:18 2027     <defunct>',
  ];

  expect(parsePs(output.join('\n'))).toEqual([
    {
      pid: 501,
      parent: 1,
      group: 501,
      isRunning: false,
      startedAt: 'Sat Jan  2 04:54:17 2027',
      environment: '/bin/sleep 9 MARK=1',
    },
  ]);
});
