import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { CancelledError, StateError } from '../../src/common/errors.ts';
import { interaction, node, scene } from '../../src/scenes/index.ts';
import { createProject } from '../support/project.ts';
import { failureOf, filesIn, gate, play, runnerOf } from './support.ts';

const asking = (send, more) => interaction('ask', { request: z.string(), reply: z.boolean(), send, ...more });
const askAndWait = async ({ deps }) => deps.ask.wait(await deps.ask.start('Ship?', { key: 'k' }));
const checkpoint = { version: 1 };

test('the request is saved before it is sent, and the reply before it is seen', async () => {
  const saved = () =>
    Object.keys(filesIn(runner.stateDir)).flatMap(path => /\.(request|reply)\.json/.exec(path)?.[1] ?? []);
  const ask = asking(async (request, { key }) => `${request} ${key} ${saved().join()}` === 'Ship? k request');
  const run = async work => [await askAndWait(work), saved().sort()];
  const runner = runnerOf(scene('root', { deps: { ask }, run }), { resources: [ask] });
  expect((await runner.run()).output).toEqual([{ status: 'answered', reply: true }, ['reply', 'request']]);
});

test('a wait that times out leaves the send running, and a later call gets the reply', async () => {
  const reply = gate();
  const ask = asking(() => reply.promise);
  const later = node('later', { deps: { ask }, run: ({ deps, input }) => deps.ask.wait(input) });
  async function run({ deps, call }) {
    const key = await deps.ask.start('Ship?');
    expect(await deps.ask.wait(key, { timeoutMs: 5 })).toEqual({ status: 'pending' });
    setTimeout(() => reply.resolve(true), 5);
    return call.later(key);
  }
  expect((await play({ deps: { ask }, members: { later }, run })).output).toEqual({ status: 'answered', reply: true });
});

test('a cancelled wait leaves the send running, and the resumed run gets the reply', async () => {
  const controller = new AbortController();
  const reply = gate();
  const send = vi.fn(() => (setTimeout(() => controller.abort(), 5), reply.promise));
  const ask = asking(send);
  const runner = runnerOf(scene('root', { deps: { ask }, checkpoint, run: askAndWait }), { resources: [ask] });
  await expect(runner.run(undefined, { runId: 'run', signal: controller.signal })).rejects.toBeInstanceOf(
    CancelledError,
  );
  const resumed = runner.resume('run');
  setTimeout(() => reply.resolve(false), 50);
  expect((await resumed).output).toEqual({ status: 'answered', reply: false });
  expect(send).toHaveBeenCalledOnce();
});

test('open waits and readers end with their call, and closing the runner waits for the send', async () => {
  const reply = gate();
  const ask = asking(() => reply.promise);
  const open = [];
  async function run({ deps }) {
    const key = await deps.ask.start('Ship?');
    open.push(deps.ask.wait(key), Array.fromAsync(deps.ask.progress(key)));
  }
  const runner = runnerOf(scene('root', { deps: { ask }, run }), { resources: [ask] });
  await runner.run();
  expect(await Promise.all(open)).toEqual([{ status: 'pending' }, []]);

  const closing = runner.close();
  expect(await Promise.race([closing, sleep(30, 'open')])).toBe('open');
  reply.resolve(true);
  await closing;
  expect(Object.keys(filesIn(runner.stateDir)).join()).toContain('.reply.json');
});

test('a key is sent once, and refuses a different request', async () => {
  const send = vi.fn(async () => true);
  async function run({ deps }) {
    await Promise.all([deps.ask.start('Ship?', { key: '../k' }), deps.ask.start('Ship?', { key: '../k' })]);
    await expect(deps.ask.start('Sink?', { key: '../k' })).rejects.toMatchObject({ code: 'conflict' });
    await expect(deps.ask.start(7)).rejects.toMatchObject({ code: 'value' });
    await expect(deps.ask.wait('never started')).rejects.toMatchObject({ code: 'value' });
  }
  await play({ deps: { ask: asking(send) }, run });
  expect(send).toHaveBeenCalledOnce();
});

test('without a key, a resume neither repeats a question nor reuses an earlier answer', async () => {
  const send = vi.fn().mockResolvedValueOnce(true).mockResolvedValue(false);
  const stop = vi.fn().mockResolvedValueOnce().mockRejectedValueOnce(new Error('crash'));
  const ask = asking(send);
  async function run({ deps, save, resumed }) {
    let replies = resumed?.state ?? [];
    while (replies.length < 3) {
      replies = [...replies, (await deps.ask.wait(await deps.ask.start('Go on?'))).reply];
      await stop();
      await save('replies', replies);
    }
    return replies;
  }
  const points = { replies: z.array(z.boolean()) };
  const runner = runnerOf(scene('root', { deps: { ask }, checkpoint: { version: 1, points }, run }), {
    resources: [ask],
  });
  await failureOf(runner.run(undefined, { runId: 'run' }));
  expect((await runner.resume('run')).output).toEqual([true, false, false]);
  expect(send).toHaveBeenCalledTimes(3);
});

test.each([
  ['throws', () => Promise.reject(new RangeError('offline')), { code: 'RangeError', message: 'offline' }],
  ['gives a bad reply', async () => 'yes', { code: 'value' }],
])('a send that %s is a failed outcome', async (_, send, fault) => {
  expect((await play({ deps: { ask: asking(send) }, run: askAndWait })).output).toMatchObject({
    status: 'failed',
    fault,
  });
});

test('after a crash a request reads unknown until another process answers it, once', async () => {
  const project = createProject({
    'ask.mjs': `
      import { createRunner, interaction, scene } from 'agenttaskflow/scenes';
      import { z } from 'zod';
      const ask = interaction('ask', { request: z.string(), reply: z.boolean(), send: () => process.kill(process.pid, 'SIGKILL') });
      const root = scene('root', { deps: { ask }, checkpoint: { version: 1 }, run: ({ deps }) => deps.ask.start('Ship?', { key: 'k' }) });
      await createRunner(root, { resources: [ask], stateDir: 'state' }).run(undefined, { runId: 'run' });`,
  });
  expect(await project.node(['ask.mjs'])).toMatchObject({ signal: 'SIGKILL' });

  const send = vi.fn();
  const ask = asking(send);
  async function run(work) {
    expect(await askAndWait(work)).toEqual({ status: 'unknown' });
    expect(await work.deps.ask.wait('k', { timeoutMs: 1 })).toEqual({ status: 'unknown' });
    const waiting = work.deps.ask.wait('k', { timeoutMs: Infinity });
    await expect(runner.answer('run', ask, 'k', 'yes')).rejects.toMatchObject({ code: 'value' });
    await expect(runner.answer('run', ask, 'other', true)).rejects.toBeInstanceOf(StateError);
    await runner.answer('run', ask, 'k', true);
    await expect(runner.answer('run', ask, 'k', false)).rejects.toMatchObject({ code: 'conflict' });
    expect(await waiting).toEqual({ status: 'answered', reply: true });
    return askAndWait(work);
  }
  const runner = runnerOf(scene('root', { deps: { ask }, checkpoint, run }), {
    resources: [ask],
    stateDir: `${project.dir}/state`,
  });
  vi.spyOn(process, 'cwd').mockReturnValue(project.dir);
  const { output } = await runner.resume('run').finally(() => vi.restoreAllMocks());
  expect(output).toEqual({ status: 'answered', reply: true });
  expect(send).not.toHaveBeenCalled();
});

test('an answer from another process ends a wait whose send is still open', async () => {
  const project = createProject({
    'answer.mjs': `
      import { createRunner, interaction, scene } from 'agenttaskflow/scenes';
      import { z } from 'zod';
      const ask = interaction('ask', { request: z.string(), reply: z.boolean(), send() {} });
      await createRunner(scene('root', { run() {} }), { stateDir: 'state' }).answer('run', ask, 'k', true);`,
  });
  const sent = gate();
  const ask = asking(() => new Promise(sent.resolve));
  const runner = runnerOf(scene('root', { deps: { ask }, run: askAndWait }), {
    resources: [ask],
    stateDir: `${project.dir}/state`,
  });
  const running = runner.run(undefined, { runId: 'run' });
  await sent.promise;
  expect(await project.node(['answer.mjs'])).toMatchObject({ exitCode: 0 });
  expect((await running).output).toEqual({ status: 'answered', reply: true });
  await runner.close();
});

test.each([
  [undefined, 256],
  [3, 3],
])('with maxProgress %s a slow reader gets the newest %i values, and how many it lost', async (maxProgress, kept) => {
  const firstRead = gate();
  async function send(_, { progress }) {
    progress(0);
    await firstRead.promise;
    for (let value = 1; value <= 1000; value++) progress(value);
    return true;
  }
  async function run({ deps }) {
    const key = await deps.ask.start('Build');
    const seen = [];
    for await (const update of deps.ask.progress(key)) {
      seen.push(update);
      firstRead.resolve();
      await deps.ask.wait(key);
    }
    return seen;
  }
  const { output } = await play({ deps: { ask: asking(send, { maxProgress }) }, run });
  expect(output).toHaveLength(1 + kept);
  expect([output[0], output[1], output.at(-1)]).toEqual([
    { value: 0, dropped: 0 },
    { value: 1001 - kept, dropped: 1000 - kept },
    { value: 1000, dropped: 0 },
  ]);
});
