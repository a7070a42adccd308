// What counts after a call in doubt is done again, or kept.
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { group, interaction, node } from '../../src/scenes/index.ts';
import { crashOnce, crashedRun, failureOf, gate, openStore, playedRole, runnerWith } from './support.ts';

const checkpoint = { version: 1 };
const replyTo = async (ask, options) => (await ask.wait(await ask.start('Publish?', options))).reply;

/** `draft` makes the next version. `proof` and the editor's reply name the version that they saw. */
function pressRoom({ proofed = { checkpoint }, key } = {}) {
  let version = 0;
  const stop = crashOnce();
  const send = vi.fn(async () => version);
  const editor = interaction('editor', { request: z.string(), reply: z.number(), send });
  const members = {
    draft: node('draft', { run: () => ++version }),
    proof: node('proof', { ...proofed, run: () => version }),
  };
  async function run({ call, deps }) {
    const seen = { draft: await call.draft(), proof: await call.proof(), editor: await replyTo(deps.editor, { key }) };
    await stop();
    return seen;
  }
  return { send, spec: { checkpoint, deps: { editor }, members, run } };
}

test.each([undefined, 'publish'])('a redone call is reviewed and approved anew (key: %s)', async key => {
  const runner = await crashedRun(pressRoom({ key }).spec);
  expect((await runner.resume('run', { redo: () => true })).output).toEqual({ draft: 2, proof: 2, editor: 2 });
});

test('a kept call keeps its review and its approval', async () => {
  const { spec, send } = pressRoom({ proofed: {} });
  const redo = vi.fn(() => 'keep');
  expect((await (await crashedRun(spec)).resume('run', { redo })).output).toEqual({ draft: 1, proof: 1, editor: 1 });
  expect(redo.mock.calls[0]).toMatchObject([{ name: 'draft', returned: true, output: 1 }]);
  expect(send).toHaveBeenCalledOnce();
});

test.each([false, 'keep'])('a result that rested on a redone call is neither used nor repeated on %j', async answer => {
  const runner = await crashedRun(pressRoom().spec);
  const redo = call => call.name === 'draft' || answer;
  await expect(runner.resume('run', { redo })).rejects.toThrow(/no longer count:\n {2}- "proof" \(root\/proof#0\)/);
  expect((await runner.resume('run', { redo: () => 'keep' })).output.draft).toBe(1);
});

test('a call that was cut off has nothing to keep', async () => {
  const controller = new AbortController();
  const members = { half: node('half', { run: () => controller.abort(new Error('crash')) }) };
  const runner = await crashedRun(
    { checkpoint, members, run: ({ call }) => call.half() },
    { signal: controller.signal },
  );
  await expect(runner.resume('run', { redo: () => 'keep' })).rejects.toThrow('in doubt');
});

test('an old reply stays stale when the redone call crashes, and is done a third time', async () => {
  let version = 0;
  const stop = crashOnce();
  const editor = interaction('editor', { request: z.string(), reply: z.number(), send: async () => version });
  const draft = node('draft', { run: () => (++version === 2 ? Promise.reject(new Error('again')) : version) });
  const run = ({ call, deps }) => call.draft().then(() => replyTo(deps.editor).finally(stop));
  const runner = await crashedRun({ checkpoint, deps: { editor }, members: { draft }, run });
  await expect(runner.resume('run', { redo: () => true })).rejects.toThrow('again');
  expect((await runner.resume('run', { redo: () => true })).output).toBe(3);
});

test('a late answer to a stale question approves nothing', async () => {
  const keys = [];
  const stop = crashOnce();
  const editor = interaction('editor', { request: z.string(), reply: z.boolean(), send: () => new Promise(() => {}) });
  async function run({ call, deps }) {
    await call.draft();
    keys.push(await deps.editor.start('Publish?'));
    await stop();
    await runner.answer('run', editor, keys[0], true);
    return Promise.all(keys.map(async key => (await deps.editor.wait(key, { timeoutMs: 0 })).status));
  }
  const runner = await crashedRun({
    checkpoint,
    deps: { editor },
    members: { draft: node('draft', { run() {} }) },
    run,
  });
  expect((await runner.resume('run', { redo: () => true })).output).toEqual(['unknown', 'pending']);
  await runner.answer('run', editor, keys[1], false);
});

test('a reply that the frames do not mention, as in format 1, is stale after any redo', async () => {
  const { spec } = pressRoom();
  const store = openStore();
  const runner = await crashedRun(spec, { store });
  // All that is left says that the draft had started.
  store.frames.length = 2;
  expect((await runner.resume('run', { redo: () => true })).output).toEqual({ draft: 2, proof: 2, editor: 2 });
});

test('a reply inside a redone call is asked for again', async () => {
  let version = 0;
  const stop = crashOnce();
  const editor = interaction('editor', { request: z.string(), reply: z.number(), send: async () => version });
  const both = node('both', { deps: { editor }, run: ({ deps }) => (version++, replyTo(deps.editor).finally(stop)) });
  const runner = await crashedRun(
    { checkpoint, members: { both }, run: ({ call }) => call.both() },
    { resources: [editor] },
  );
  expect((await runner.resume('run', { redo: () => true })).output).toBe(2);
});

test('a redone call that only waited gets the answer that came in the meantime', async () => {
  const stop = crashOnce();
  const send = vi.fn(() => new Promise(() => {}));
  const editor = interaction('editor', { request: z.string(), reply: z.boolean(), send });
  const run = async ({ deps }) => deps.editor.wait(await deps.editor.start('Publish?', { key: 'k' }).finally(stop));
  const members = { ask: node('ask', { deps: { editor }, run }) };
  const runner = await crashedRun({ checkpoint, members, run: ({ call }) => call.ask() }, { resources: [editor] });
  await runner.answer('run', editor, 'k', true);
  expect((await runner.resume('run', { redo: () => true })).output).toEqual({ status: 'answered', reply: true });
  expect(send).toHaveBeenCalledOnce();
});

test('a call that only happened to start after a redone one keeps its result', async () => {
  const stop = crashOnce();
  const drafted = gate();
  const index = vi.fn(() => 'indexed');
  const members = { draft: node('draft', { run() {} }), index: node('index', { checkpoint, run: index }) };
  const run = ({ call }) =>
    Promise.all([call.draft().then(drafted.resolve), drafted.promise.then(() => call.index())]).then(stop);
  await (await crashedRun({ checkpoint, members, run })).resume('run', { redo: () => true });
  expect(index).toHaveBeenCalledOnce();
});

test('a failure that the scene went on from is in doubt, and can be kept', async () => {
  const stop = crashOnce();
  const [translate, bill] = [vi.fn().mockRejectedValueOnce(new RangeError('No dictionary')), vi.fn()];
  const members = {
    translate: node('translate', { checkpoint, run: translate }),
    bill: node('bill', { checkpoint, run: bill }),
  };
  async function run({ call }) {
    const problem = await call.translate().catch(error => `${error.name}: ${error.message}`);
    await call.bill();
    await stop();
    return problem;
  }
  const runner = await crashedRun({ checkpoint, members, run });
  await expect(runner.resume('run')).rejects.toThrow('they failed, and the scene went on');
  expect((await runner.resume('run', { redo: () => 'keep' })).output).toBe('RangeError: No dictionary');
  expect([translate.mock.calls.length, bill.mock.calls.length]).toEqual([1, 1]);
});

test('trying a failed item again repeats none of the items after it', async () => {
  const stop = crashOnce();
  const print = vi.fn().mockRejectedValueOnce(new Error('Jam'));
  async function run({ call }) {
    for (const page of ['a', 'b']) await call.print(page, { key: page }).catch(() => {});
    await stop();
  }
  await (
    await crashedRun({ checkpoint, members: { print: node('print', { checkpoint, run: print }) }, run })
  ).resume('run');
  expect(print.mock.calls.map(([{ input }]) => input)).toEqual(['a', 'b', 'a']);
});

test('a finished turn that came after a redone call is taken again', async () => {
  const stop = crashOnce();
  const critic = playedRole('critic', () => `Review ${critic.heard.length}`);
  const run = ({ call, deps }) => call.draft().then(() => deps.critic.run('Review it').finally(stop));
  const runner = await crashedRun({
    checkpoint,
    deps: { critic },
    members: { draft: node('draft', { run() {} }) },
    run,
  });
  expect((await runner.resume('run', { redo: () => true })).output).toBe('Review 2');
});

test('a part that never started may change, be added or be removed', async () => {
  const later = (model, extra) => {
    const critic = playedRole('critic', () => model, { model });
    const review = node(`review by ${model}`, { deps: { critic }, run: ({ deps }) => deps.critic.run('Review') });
    return { resources: [critic], members: { draft: node('draft', { checkpoint, run: draft }), review, ...extra } };
  };
  const draft = vi.fn();
  const stop = crashOnce();
  const run = ({ call }) =>
    call
      .draft()
      .then(stop)
      .then(() => call.review());
  const before = later('small', { unused: node('unused', { run() {} }) });
  const { stateDir } = await crashedRun({ checkpoint, members: before.members, run }, { resources: before.resources });
  const after = later('large', { added: node('added', { run() {} }) });
  const resumed = runnerWith({ checkpoint, members: after.members, run }, { resources: after.resources, stateDir });
  expect((await resumed.resume('run')).output).toBe('large');
  expect(draft).toHaveBeenCalledOnce();
});

test('a sequence that has returned cannot gain a member', async () => {
  const spec = names => ({
    checkpoint,
    members: {
      steps: group.sequence(
        'steps',
        names.map(name => node(name, { run() {} })),
        { checkpoint },
      ),
    },
    run: ({ call }) => call.steps().then(crashOnce()),
  });
  const { stateDir } = await crashedRun(spec(['a', 'b']));
  const error = await failureOf(runnerWith(spec(['a', 'b', 'c']), { stateDir }).resume('run'));
  expect(error.message).toContain('root/steps/3.c was added');
});

test('a redone call that works before it asks keeps its open request only when redo says so', async () => {
  const [stop, write] = [crashOnce(), vi.fn()];
  const editor = interaction('editor', { request: z.string(), reply: z.boolean(), send: () => new Promise(() => {}) });
  const both = node('both', {
    deps: { editor },
    async run({ deps }) {
      write();
      const key = await deps.editor.start('Publish?', { key: 'k' }).finally(stop);
      return (await deps.editor.wait(key, { timeoutMs: 0 })).status;
    },
  });
  async function answeredRun() {
    stop.mockReset().mockRejectedValueOnce(new Error('crash'));
    const spec = { checkpoint, members: { both }, run: ({ call }) => call.both() };
    const runner = await crashedRun(spec, { resources: [editor] });
    await runner.answer('run', editor, 'k', true);
    return runner;
  }
  const kept = await answeredRun();
  await expect(kept.resume('run', { redo: call => call.name === 'both' })).rejects.toThrow('other work has since');
  expect((await kept.resume('run', { redo: call => call.name === 'both' || 'keep' })).output).toBe('answered');
  const redone = await answeredRun();
  expect((await redone.resume('run', { redo: () => true })).output).toBe('pending');
  await redone.answer('run', editor, 'k', false);
});

test.each([
  ['call', true, 1],
  ['call', 'keep', 0],
  ['turn', true, 1],
  ['turn', 'keep', 0],
])('a %s that is added in front of a review and a reply puts them in doubt (redo: %s)', async (kind, answer, seen) => {
  let [version, isAdded] = [0, false];
  const stop = crashOnce();
  const [author, critic] = [playedRole('author', () => `${++version}`), playedRole('critic', () => `${version}`)];
  const editor = interaction('editor', { request: z.string(), reply: z.number(), send: async () => version });
  const members = {
    polish: node('polish', { checkpoint, run: () => ++version }),
    proof: node('proof', { checkpoint, run: () => version }),
  };
  async function run({ call, deps }) {
    if (isAdded) await (kind === 'call' ? call.polish() : deps.author.run('Polish it'));
    const verdicts = [await replyTo(deps.editor), Number(await deps.critic.run('Review it')), await call.proof()];
    await stop();
    return verdicts;
  }
  const runner = await crashedRun({ checkpoint, deps: { author, critic, editor }, members, run });
  isAdded = true;
  await expect(runner.resume('run')).rejects.toThrow('other work has since been done before them');
  // The added work has a saved result by now, and the doubt must outlive that.
  expect((await runner.resume('run', { redo: () => answer })).output).toEqual([seen, seen, seen]);
  expect(version).toBe(1);
});

test('an item that is added to a list puts no other item in doubt', async () => {
  const [stop, print, pages] = [crashOnce(), vi.fn(), ['b']];
  async function run({ call }) {
    for (const page of pages) await call.print(page, { key: page });
    await stop();
  }
  const runner = await crashedRun({ checkpoint, members: { print: node('print', { checkpoint, run: print }) }, run });
  pages.unshift('a');
  await runner.resume('run');
  expect(print.mock.calls.map(([{ input }]) => input)).toEqual(['b', 'a']);
});
