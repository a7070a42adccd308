import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { StateError } from '../../src/common/errors.ts';
import { fileStore, memoryStore } from '../../src/store/frame-stores.ts';
import { group, memory, node, role, scene } from '../../src/scenes/index.ts';
import { tempDir } from '../support/project.ts';
import { crashedRun, crashOnce, failureOf, filesIn, gate, openStore, play, runnerOf } from './support.ts';

const checkpoint = { version: 1 };
const crash = () => Promise.reject(new Error('crash'));

describe.each([
  ['file', () => ((dir = tempDir()) => fileStore(runId => join(dir, runId)))()],
  ['memory', memoryStore],
])('the %s store', (_, createStore) => {
  test('gives back the frames of each run in order', async () => {
    const store = createStore();
    const frames = Array.from({ length: 12 }, (_, seq) => `frame\n${seq} é`);
    for (const [seq, frame] of frames.entries()) await store.append('a', seq, frame);
    await store.append('b', 0, 'other');
    (await store.load('a')).pop();
    expect([await store.load('a'), await store.load('b'), await store.load('c')]).toEqual([frames, ['other'], []]);
  });

  test('takes only the next frame, from one of two writers', async () => {
    const store = createStore();
    await expect(store.append('a', 1, 'gap')).rejects.toBeInstanceOf(StateError);
    const results = await Promise.allSettled([store.append('a', 0, 'first'), store.append('a', 0, 'second')]);
    expect(results.map(result => result.status)).toEqual(['fulfilled', 'rejected']);
    expect(await store.load('a')).toEqual(['first']);
  });
});

test('save takes only declared points with fitting state, and resolves after the store does', async () => {
  const stored = gate();
  const log = [];
  const append = async (_, __, frame) => frame.includes('"point"') && stored.promise.then(() => log.push('stored'));
  async function run({ save }) {
    for (const [point, state] of [
      ['other', 1],
      ['toString', 1],
      ['count', 'one'],
      ['any', new Date()],
    ]) {
      await expect(save(point, state)).rejects.toMatchObject({ code: 'value' });
    }
    setTimeout(() => stored.resolve(), 20);
    await save('count', 1);
    log.push('saved');
  }
  const points = { count: z.number(), any: z.unknown() };
  await play({ checkpoint: { version: 1, points }, run }, { store: { load: async () => [], append } });
  expect(log).toEqual(['stored', 'saved']);
});

test.each([undefined, 'memory'])('a loop goes on from its last point, with store %s', async store => {
  const stop = crashOnce();
  const step = vi.fn(({ id }) => id);
  async function run({ call, save, resumed, input }) {
    let ids = resumed?.state ?? [];
    if (resumed) expect([resumed.point, Object.isFrozen(ids)]).toEqual(['ids', true]);
    while (ids.length < input) {
      ids = [...ids, await call.step()];
      await save('ids', ids);
      if (ids.length === 2) await stop();
    }
    return ids;
  }
  const spec = {
    checkpoint: { version: 1, points: { ids: z.array(z.string()) } },
    members: { step: node('step', { run: step }) },
    run,
  };
  const runner = runnerOf(scene('root', spec), { store });
  await failureOf(runner.run(3, { runId: 'run' }));
  expect((await runner.resume('run')).output).toEqual(['root/step#0', 'root/step#1', 'root/step#2']);
  expect(step).toHaveBeenCalledTimes(3);
});

test('a run that starts over from the top repeats no call that a point covers', async () => {
  const stop = crashOnce();
  const step = vi.fn(() => 'made');
  const runner = await crashedRun({
    checkpoint: { version: 1, points: { made: z.string() } },
    members: { step: node('step', { run: step }) },
    async run({ call, save }) {
      await save('made', await call.step());
      await stop();
    },
  });
  await runner.resume('run');
  expect(step).toHaveBeenCalledOnce();
});

test('a call on the way to a loop is not repeated, and the loop goes on with new calls', async () => {
  const stop = crashOnce();
  const [plan, step] = [vi.fn(() => 2), vi.fn(({ id }) => id)];
  const runner = await crashedRun({
    checkpoint: { version: 1, points: { ids: z.array(z.string()) } },
    members: { plan: node('plan', { run: plan }), step: node('step', { run: step }) },
    async run({ call, save, resumed }) {
      const count = await call.plan();
      let ids = resumed?.state ?? [];
      while (ids.length < count) await save('ids', (ids = [...ids, await call.step()])).then(stop);
      return ids;
    },
  });
  expect((await runner.resume('run')).output).toEqual(['root/step#0', 'root/step#1']);
  expect([plan.mock.calls.length, step.mock.calls.length]).toEqual([1, 2]);
});

test('a call after a point never gets the value of its twin from before the point', async () => {
  const verdict = vi.fn().mockReturnValueOnce('passes').mockReturnValue('fails');
  const runner = await crashedRun({
    checkpoint: { version: 1, points: { changed: z.null() } },
    members: { verify: node('verify', { checkpoint, run: verdict }) },
    async run({ call, save, resumed }) {
      if (!resumed) {
        await call.verify();
        await save('changed', null).then(crash);
      }
      return call.verify();
    },
  });
  expect((await runner.resume('run')).output).toBe('fails');
});

test('saving a point again on resume does not pass over the calls that came after it', async () => {
  const stop = crashOnce();
  const step = vi.fn(() => 'made');
  const runner = await crashedRun({
    checkpoint: { version: 1, points: { ready: z.number() } },
    members: { step: node('step', { checkpoint, run: step }) },
    async run({ call, save, resumed }) {
      await save('ready', resumed?.state ?? 1);
      await call.step();
      await stop();
    },
  });
  await runner.resume('run');
  expect(step).toHaveBeenCalledOnce();
});

test('a child that had returned hands back its value, and only its acceptance runs', async () => {
  const ran = vi.fn(({ input }) => input);
  const accept = crashOnce().mockImplementation(length => length * 2);
  const child = node('child', { checkpoint, output: z.string().transform(text => text.length), run: ran });
  const runner = await crashedRun({ checkpoint, members: { child }, run: ({ call }) => call.child('abc', { accept }) });
  expect((await runner.resume('run')).output).toBe(6);
  expect(ran).toHaveBeenCalledOnce();
});

test('a call in doubt is named, and runs again only when redo says so', async () => {
  const ran = vi.fn(({ input }) => (input === 'b' && ran.mock.calls.length === 2 ? crash() : input));
  const all = group.each('all', node('item', { run: ran }), { checkpoint, concurrency: 1 });
  const runner = await crashedRun({ checkpoint, members: { all }, run: ({ call }) => call.all(['a', 'b', 'c']) });
  const before = filesIn(runner.stateDir);

  for (const redo of [undefined, () => false, () => 'yes']) {
    await expect(runner.resume('run', { redo })).rejects.toThrow(
      /in doubt.*\n {2}- "item" \(root\/all#0\/item:1\)\nWhere/,
    );
  }
  expect(filesIn(runner.stateDir)).toEqual(before);

  const redo = vi.fn(async () => true);
  expect((await runner.resume('run', { redo })).output).toEqual(['a', 'b', 'c']);
  expect(redo.mock.calls).toEqual([[{ id: 'root/all#0/item:1', parentId: 'root/all#0', name: 'item', input: 'b' }]]);
  expect(ran.mock.calls.map(([work]) => work.input)).toEqual(['a', 'b', 'b', 'c']);
});

test('a call that was accepted after the last point is in doubt, and so is a root without a checkpoint', async () => {
  const spec = { members: { child: node('child', { run() {} }) }, run: ({ call }) => call.child().then(crash) };
  await expect((await crashedRun({ ...spec, checkpoint })).resume('run')).rejects.toThrow('"child" (root/child#0)');
  await expect((await crashedRun(spec)).resume('run')).rejects.toThrow('"root" (root)');
});

test('nothing inside a call that has returned is in doubt', async () => {
  const stop = crashOnce();
  const inner = group('inner', {
    checkpoint,
    members: { leaf: node('leaf', { run: () => 7 }) },
    run: w => w.call.leaf(),
  });
  const runner = await crashedRun({ checkpoint, members: { inner }, run: ({ call }) => call.inner().finally(stop) });
  expect((await runner.resume('run')).output).toBe(7);
});

test('a child that is called again with a different input is refused', async () => {
  let input = 0;
  const members = { child: node('child', { checkpoint, run() {} }) };
  const runner = await crashedRun({ checkpoint, members, run: ({ call }) => call.child(input++).then(crash) });
  const error = await failureOf(runner.resume('run'));
  expect(error).toBeInstanceOf(StateError);
  expect(error.message).toMatch('root/child#0 was called before with a different input');
});

test('a call that is redone may get a different input', async () => {
  let input = 0;
  const stop = crashOnce();
  const members = { child: node('child', { run: work => work.input }) };
  const runner = await crashedRun({ checkpoint, members, run: ({ call }) => call.child(input++).finally(stop) });
  expect((await runner.resume('run', { redo: () => true })).output).toBe(1);
});

describe('resume refuses before anything runs, and leaves the run untouched', () => {
  const script = join(import.meta.dirname, 'fixtures/echo.mjs');

  function build({ version = 1, state = z.number(), model = 'small', extra = {}, notes, run, ...options }) {
    const agent = role('agent', {
      provider: 'scripted',
      script,
      display: false,
      model,
      env: { API_KEY: 'a-very-secret-value' },
    });
    const members = { child: node('child', { checkpoint, run() {} }), ...extra };
    const root = scene('root', { checkpoint: { version, points: { p: state } }, deps: { notes, agent }, members, run });
    return runnerOf(root, { resources: [agent, notes], ...options });
  }

  async function refusal(change, damage = () => {}) {
    const notes = memory('notes');
    async function run({ call, deps, save }) {
      await deps.notes.set('a', 'text');
      await deps.agent.run('Hello');
      await call.child();
      await save('p', 1);
      await crash();
    }
    const runner = build({ notes, run });
    const { stateDir } = runner;
    await failureOf(runner.run(undefined, { runId: 'run' }));
    const folder = join(stateDir, 'run/frames');
    damage(readdirSync(folder).map(name => join(folder, name)));
    const before = filesIn(stateDir);
    expect(JSON.stringify(before)).not.toContain('a-very-secret-value');

    const ran = vi.fn();
    const error = await failureOf(build({ stateDir, notes, run: ran, ...change }).resume('run', { redo: ran }));
    expect(error).toBeInstanceOf(StateError);
    expect(ran).not.toHaveBeenCalled();
    expect(filesIn(stateDir)).toEqual(before);
    return error.message;
  }

  const edit = (file, from, to) => writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
  function swap(a, b) {
    const text = readFileSync(a);
    writeFileSync(a, readFileSync(b));
    writeFileSync(b, text);
  }

  test.each([
    ['a missing frame', files => rmSync(files[1]), 'is missing'],
    ['a missing last frame', files => rmSync(files.at(-1)), 'is missing'],
    ['an altered frame', files => edit(files[1], '"type"', '"kind"'), 'frame 1 was altered'],
    ['an altered last frame', files => edit(files.at(-1), 'root', 'toor'), 'was altered'],
    ['half a frame', files => edit(files[2], /.{20}$/, ''), 'frame 2 is damaged'],
    ['reordered frames', files => swap(files[1], files[2]), 'frame 1 is missing or out of order'],
    ['a newer format', files => edit(files[0], '"format":2', '"format":3'), 'has format 3'],
  ])('%s', async (_, damage, message) => {
    expect(await refusal({}, damage)).toContain(message);
  });

  test.each([
    ['a changed tree', { extra: { child: node('renamed', { checkpoint, run() {} }) } }, 'root/child is different'],
    ['a changed checkpoint version', { version: 2 }, 'the checkpoint version of root is different'],
    ['a changed role', { model: 'large' }, 'the model of role "agent" is different'],
    ['a changed workspace', { workspace: { files: { a: '' } } }, 'the workspace was added'],
    ['state that fails its schema', { state: z.string() }, 'the point "p" of root does not fit its schema'],
    [
      'an entity that is older than the frame',
      { notes: memory('notes') },
      '"notes" is at version 0, older than the saved 1',
    ],
    ['a store that does not have the run', { store: 'memory' }, 'has no frames'],
  ])('%s', async (_, change, message) => {
    expect(await refusal(change)).toContain(message);
  });

  test('a run that has succeeded', async () => {
    const runner = runnerOf(scene('root', { checkpoint, run() {} }));
    const { runId } = await runner.run();
    await expect(runner.resume(runId)).rejects.toThrow('has already succeeded');
  });

  test('a frame from another history of the same run', async () => {
    const [one, two] = [openStore(), openStore()];
    const spec = { checkpoint, run: crash };
    const runner = runnerOf(scene('root', spec), { store: one });
    await failureOf(runner.run(1, { runId: 'run' }));
    await failureOf(runnerOf(scene('root', spec), { store: two }).run(2, { runId: 'run' }));
    one.frames[1] = two.frames[1];
    await expect(runner.resume('run')).rejects.toThrow('frame 1 does not follow');
  });

  test('a run that is still going', async () => {
    const [started, release] = [gate(), gate()];
    const runner = runnerOf(scene('root', { checkpoint, run: () => (started.resolve(), release.promise) }));
    const running = runner.run(undefined, { runId: 'run' });
    await started.promise;
    await expect(runner.resume('run')).rejects.toThrow('is locked');
    release.resolve();
    await running;
  });
});
