// What a call that is entered again does not do twice: turns, tools, sends, writes and selections.
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import {
  createRunner,
  interaction,
  memory,
  node,
  role,
  scene,
  tool,
  transcript,
  view,
} from '../../src/scenes/index.ts';
import { tempDir } from '../support/project.ts';
import { crashedRun, crashOnce, failureOf, openStore, play, playedRole, runnerWith } from './support.ts';

const checkpoint = { version: 1 };
const withPoint = { version: 1, points: { at: z.number() } };
const textsOf = ({ items }) => items.map(item => item.text);

test('finished turns give their saved answers, through their schemas', async () => {
  const stop = crashOnce();
  const answers = ['Tuesday', '{"day":"2030-01-01"}', 'Done'];
  const planner = playedRole('planner', () => answers.shift());
  async function run({ deps }) {
    const name = await deps.planner.run('Pick a day');
    const { day } = await deps.planner.data(
      'As a date',
      z.object({ day: z.string().transform(text => new Date(text)) }),
    );
    await stop();
    return [name, day.getUTCFullYear(), deps.planner.last.name, await deps.planner.run('Book it')];
  }
  const { output } = await (await crashedRun({ checkpoint, deps: { planner }, run })).resume('run');
  expect(output).toEqual(['Tuesday', 2030, 'As a date', 'Done']);
  expect(planner.heard).toHaveLength(3);
});

test('a loop that goes on from its point takes new turns with the same prompt', async () => {
  const stop = crashOnce();
  const poet = playedRole('poet', () => `Verse ${poet.heard.length}`);
  async function run({ deps, resumed, save }) {
    const said = [await deps.poet.run('Go on')];
    for (let verse = resumed?.state ?? 0; verse < 2; verse++) {
      said.push(await deps.poet.run('Go on'));
      await save('at', verse + 1).then(stop);
    }
    return said;
  }
  const { output } = await (await crashedRun({ checkpoint: withPoint, deps: { poet }, run })).resume('run');
  // The second verse was the loop's first round, which the point has passed.
  expect(output).toEqual(['Verse 1', 'Verse 3']);
});

test.each([
  ['changed', ['Write a sonnet', 'Review it'], true, ['Write a sonnet', 'Review it']],
  ['added', ['Find a title', 'Write a poem', 'Review it'], 'keep', ['Find a title']],
])('after a %s prompt, later turns are taken again only if redo says so', async (_, edited, answer, paid) => {
  const stop = crashOnce();
  let prompts = ['Write a poem', 'Review it'];
  const poet = playedRole('poet', () => 'ok');
  async function run({ deps }) {
    for (const prompt of prompts) await deps.poet.run(prompt);
    await stop();
  }
  const runner = await crashedRun({ checkpoint, deps: { poet }, run });
  prompts = edited;
  await expect(runner.resume('run')).rejects.toThrow(new RegExp(`in doubt.*${edited[1]}`, 's'));
  await runner.resume('run', { redo: () => answer });
  expect(poet.heard.slice(2)).toEqual(paid);
});

test('a failed assert that the call went on from fails again, and an outage that was retried is not paid for', async () => {
  const stop = crashOnce();
  const replies = ['false', { status: 400, message: 'Down' }, 'Fixed'];
  const poet = playedRole('poet', () => replies.shift());
  async function run({ deps }) {
    const error = await failureOf(deps.poet.assert('Does it rhyme?'));
    const fixed = await deps.poet.run('Fix it').catch(() => deps.poet.run('Fix it'));
    await stop();
    return [error.name, fixed];
  }
  const { output } = await (await crashedRun({ checkpoint, deps: { poet }, run })).resume('run');
  expect([output, poet.heard.length]).toEqual([['CheckError', 'Fixed'], 3]);
});

test.each(['role', 'runner'])("a %s's budget holds across a resume", async owner => {
  const stop = crashOnce();
  const budgetOf = name => (owner === name ? { budget: { tokens: 250 } } : {});
  const poet = playedRole('poet', () => ({ text: 'ok', usage: { input: 100, output: 0 } }), budgetOf('role'));
  async function run({ deps }) {
    for (const verse of ['one', 'two']) await deps.poet.run(verse);
    await stop();
    await deps.poet.run('three');
  }
  const runner = await crashedRun({ checkpoint, deps: { poet }, run }, budgetOf('runner'));
  await expect(runner.resume('run')).rejects.toThrow(new RegExp(`The ${owner}.* has used 300 of 250 tokens`));
});

test('the tokens of a turn that a crash cut off still count', async () => {
  const store = openStore();
  const reply = usage => ({ usage: { input: usage, output: 0 } });
  const replies = [{ exec: 'true', ...reply(100) }, { hang: true }, { text: 'ok', ...reply(1) }];
  const poet = playedRole('poet', () => replies.shift(), { approvals: 'auto' });
  const runner = runnerWith({ checkpoint, deps: { poet }, run: ({ deps }) => deps.poet.run('Rhyme') }, { store });
  const controller = new AbortController();
  const running = failureOf(runner.run(undefined, { runId: 'run', signal: controller.signal }));
  await vi.waitFor(
    () => expect([replies.length, store.frames.join()]).toEqual([1, expect.stringContaining('spent')]),
    20_000,
  );
  const storedAtCrash = store.frames.length;
  controller.abort();
  await running;
  store.frames.length = storedAtCrash;
  expect((await runner.resume('run')).usage.inputTokens).toBe(101);
});

test("a runner's budget counts all roles together, and its result has their usage", async () => {
  const [a, b] = ['a', 'b'].map(name => playedRole(name, () => ({ text: 'ok', usage: { input: 7, output: 2 } })));
  const spec = { deps: { a, b }, run: ({ deps }) => deps.a.run('Hi').then(() => deps.b.run('Hi')) };
  expect((await play(spec, { budget: { steps: 2 } })).usage).toMatchObject({ inputTokens: 14, outputTokens: 4 });
  await expect(play(spec, { budget: { steps: 1 } })).rejects.toThrow("Raise the runner's budget.steps");
  expect(() => runnerWith(spec, { budget: { turns: 1 } })).toThrow('budget');
});

test.each([{ trials: 3 }, { maxTrials: 3 }, { pass: 1 }, { stopEarly: true }, { replay: 'auto' }, { setup: ['true'] }])(
  'a role with %j is refused by name',
  options => {
    const build = () => createRunner(scene('root', { run() {} }), { resources: [role('a', options)] });
    expect(build).toThrow(new RegExp(`the role "a" has (a )?${Object.keys(options)[0]}`));
  },
);

test.each([undefined, 'chat.jsonl'])(
  'a message is written once, by a resumed or a redone call (file: %s)',
  async name => {
    const chat = transcript('chat', { file: name && join(tempDir(), name) });
    const stop = crashOnce();
    const poet = playedRole('poet', () => 'Roses', { transcript: chat });
    const sign = node('sign', { deps: { chat }, run: ({ deps }) => deps.chat.append('me', 'Yours').then(stop) });
    async function run({ deps, call }) {
      for (const _ of ['first', 'second']) await deps.chat.append('me', 'Dear');
      await deps.poet.run('Rhyme');
      await call.sign();
    }
    const runner = await crashedRun({ checkpoint, deps: { chat, poet }, members: { sign }, run });
    await runner.resume('run', { redo: () => true });
    expect(textsOf(chat.read())).toEqual(['Dear', 'Dear', 'Rhyme', 'Roses', 'Yours']);
  },
);

test('a call that is entered again puts no old text over a newer one', async () => {
  const notes = memory('notes');
  const stop = crashOnce();
  const finish = node('finish', { checkpoint, deps: { notes }, run: ({ deps }) => deps.notes.set('state', 'done') });
  const run = ({ deps, call }) => deps.notes.set('state', 'begun').then(() => call.finish().then(stop));
  await (await crashedRun({ checkpoint, deps: { notes }, members: { finish }, run })).resume('run');
  expect(textsOf(notes.read())).toEqual(['done']);
});

test.each([
  ['a call that has returned', ({ call }) => call.select()],
  ['the code before a point', ({ deps, resumed, save }) => resumed ?? (deps.desk.include('notes'), save('at', 1))],
  ['code that runs again, after the source has grown', ({ deps }) => deps.desk.include('notes')],
])('a view keeps the selection of %s', async (_, select) => {
  const notes = memory('notes');
  const desk = view('desk', [notes]);
  const stop = crashOnce();
  async function run(work) {
    await work.deps.notes.set('a', 'selected');
    await select(work);
    await work.deps.notes.set('b', 'added later');
    await stop();
    return textsOf(work.deps.desk.take());
  }
  const members = {
    select: node('select', { checkpoint, deps: { desk }, run: ({ deps }) => deps.desk.include('notes') }),
  };
  const runner = await crashedRun({ checkpoint: withPoint, deps: { notes, desk }, members, run });
  expect((await runner.resume('run')).output).toEqual(['selected']);
});

test('a view forgets what a call selected before it was redone', async () => {
  const notes = memory('notes');
  const desk = view('desk', [notes]);
  const [stop, picks] = [crashOnce(), ['a', 'b']];
  const select = node('select', { deps: { desk }, run: ({ deps }) => deps.desk.include('notes', [picks.shift()]) });
  async function run({ deps, call }) {
    for (const id of ['a', 'b']) await deps.notes.set(id, id);
    await call.select().then(stop);
    return textsOf(deps.desk.take());
  }
  const runner = await crashedRun({ checkpoint, deps: { notes, desk }, members: { select }, run });
  expect((await runner.resume('run', { redo: () => true })).output).toEqual(['b']);
});

const asking = send => interaction('ask', { request: z.any(), reply: z.boolean(), send });
const downOnce = () => vi.fn().mockRejectedValueOnce(new Error('Chat is down')).mockResolvedValue(true);

test('a send that failed is tried again by its key', async () => {
  const ask = asking(downOnce());
  const attempt = async deps => (await deps.ask.wait(await deps.ask.start('Ship?', { key: 'k' }))).status;
  const run = async ({ deps }) => [await attempt(deps), await attempt(deps), await attempt(deps)];
  expect((await play({ deps: { ask }, run })).output).toEqual(['failed', 'answered', 'answered']);
});

test('a failed send that the scene had followed up is not sent again on resume', async () => {
  const [send, stop] = [downOnce(), crashOnce()];
  async function run({ deps }) {
    while ((await deps.ask.wait(await deps.ask.start('Ship?'))).status === 'failed');
    await stop();
  }
  await (await crashedRun({ checkpoint, deps: { ask: asking(send) }, run })).resume('run');
  expect(send).toHaveBeenCalledTimes(2);
});

/** Calls `pay` twice, with one order each, and then answers with the results that it got. */
function cashier(provider, { pay, approval, replies = () => undefined }) {
  const results = [];
  const clerk = playedRole(
    'clerk',
    request => {
      const fault = replies(request);
      if (fault) return fault;
      const order = clerk.answered++;
      results.push(request.toolResults.at(-1) ?? /"(?:result|error)":"(.*?)"/.exec(request.text)?.[1]);
      if (provider === 'model') return order < 2 ? { tool: 'pay', input: { order } } : 'Done';
      return JSON.stringify(order < 2 ? { calls: [{ name: 'pay', input: { order } }] } : { text: 'Done' });
    },
    { provider },
  );
  clerk.answered = 0;
  const members = { pay: node('pay', { input: z.object({ order: z.number() }), run: pay }) };
  const spec = {
    checkpoint,
    members: { serve: tool('serve', { role: clerk, members, approval }) },
    run: ({ call }) => call.serve('Pay'),
  };
  return { runner: runnerWith(spec, { resources: approval ? [clerk, approval] : [clerk] }), results };
}

test.for(['scripted', 'model'])(
  'a tool loop on %s resumes after an outage, and repeats no tool or turn',
  async provider => {
    const pay = vi.fn().mockRejectedValueOnce(new Error('Declined')).mockResolvedValue('Paid');
    const faults = [undefined, undefined, { status: 400, message: 'Down' }];
    const { runner, results } = cashier(provider, { pay, replies: () => faults.shift() });
    await expect(runner.run(undefined, { runId: 'run' })).rejects.toThrow('Down');
    expect((await runner.resume('run')).output).toBe('Done');
    expect(pay).toHaveBeenCalledTimes(2);
    expect(results).toEqual([undefined, expect.stringContaining('Declined'), expect.stringContaining('Paid')]);
  },
);

test('an approval that could not be sent fails the run, and a resume asks again', async () => {
  const pay = vi.fn(() => 'Paid');
  const { runner, results } = cashier('scripted', { pay, approval: asking(downOnce()) });
  await expect(runner.run(undefined, { runId: 'run' })).rejects.toThrow(/approval of "pay".*Chat is down/);
  expect(pay).not.toHaveBeenCalled();
  await runner.resume('run');
  expect(results).toEqual([undefined, 'Paid', 'Paid']);
});
