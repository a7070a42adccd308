import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { CancelledError, StateError } from '../../src/common/errors.ts';
import { group, node, resource, scene } from '../../src/scenes/index.ts';
import { failureOf, gate, openStore, play, runnerOf } from './support.ts';

const echo = (spec = {}) => node('echo', { run: ({ input }) => input, ...spec });

describe.each([undefined, { version: 1 }])('values, with checkpoint %j', checkpoint => {
  test('inputs, outputs and accepted values are frozen copies', async () => {
    const given = { list: [{ n: 1 }] };
    const seen = [];
    const child = echo({ checkpoint, run: ({ input }) => (seen.push(input), given) });
    const { output } = await play({
      checkpoint,
      members: { child },
      async run({ call }) {
        seen.push(await call.child(given), await call.child(given, { accept: () => given }));
        return given;
      },
    });
    for (const value of [...seen, output]) {
      expect(value).toEqual(given);
      expect(Object.isFrozen(value.list[0])).toBe(true);
    }
    expect(Object.isFrozen(given)).toBe(false);
  });

  test('an input is fixed at the moment of the call', async () => {
    const run = ({ call }) => {
      const list = [1];
      const result = call.child(list);
      list.push(2);
      return result;
    };
    expect((await play({ checkpoint, members: { child: echo() }, run })).output).toEqual([1]);
  });

  test.each([new Date(0), NaN, { a: undefined }, [1n], new Map(), -0])('%o is refused everywhere', async bad => {
    const members = { child: echo(), bad: node('bad', { run: () => bad }) };
    const run = async ({ call }) => {
      const attempts = [call.child(bad), call.bad(), call.child(1, { accept: () => bad })];
      return Promise.all(attempts.map(async attempt => (await failureOf(attempt)).code));
    };
    expect((await play({ checkpoint, members, run })).output).toEqual(['value', 'value', 'value']);
    await expect(play({ checkpoint, run() {} }, { input: bad })).rejects.toMatchObject({ code: 'value' });
  });

  test('schemas check and shape inputs and outputs', async () => {
    const child = echo({ input: z.object({ n: z.number().default(1) }), output: z.object({ n: z.number().max(5) }) });
    const run = async ({ call }) => [
      await call.child({}),
      (await failureOf(call.child({ n: 'x' }))).message,
      (await failureOf(call.child({ n: 6 }))).message,
    ];
    expect((await play({ checkpoint, members: { child }, run })).output).toEqual([
      { n: 1 },
      expect.stringMatching(/^The input of root\/child#1 does not fit its schema: n: /),
      expect.stringMatching(/^The output of root\/child#2 does not fit its schema: n: /),
    ]);
  });

  test('undefined passes as a whole value, and a thrown error keeps its identity', async () => {
    const error = new RangeError('mine');
    const members = { child: echo({ checkpoint }), fail: node('fail', { run: () => Promise.reject(error) }) };
    expect((await play({ checkpoint, members, run: ({ call }) => call.child() })).output).toBeUndefined();
    await expect(play({ checkpoint, members, run: ({ call }) => call.fail() })).rejects.toBe(error);
  });
});

test('an async schema is awaited', async () => {
  const even = z.number().refine(async n => n % 2 === 0, 'is odd');
  const spec = { input: even, output: even, run: ({ input }) => input / 2 };
  expect((await play(spec, { input: 4 })).output).toBe(2);
  await expect(play(spec, { input: 3 })).rejects.toThrow('The input of root does not fit its schema: is odd');
  await expect(play(spec, { input: 2 })).rejects.toThrow('The output of root does not fit its schema: is odd');
});

test('calls start in the order in which they are made, with or without a schema', async () => {
  const started = [];
  const run = ({ id }) => void started.push(id);
  const members = { a: node('a', { input: z.object({ n: z.number().min(1) }), run }), b: node('b', { run }) };
  await play({ members, run: ({ call }) => Promise.all([call.a({ n: 1 }), call.b()]).then(() => null) });
  expect(started).toEqual(['root/a#0', 'root/b#0']);
});

test('a call sees only the operations and members that it declared', async () => {
  class Store {
    #value = 'kept';
    get() {
      return this.#value;
    }
    wipe() {}
  }
  const db = resource('db', { offer: () => new Store() });
  const run = ({ deps, call }) => [Object.keys(deps.db), Object.keys(call), deps.db.get()];
  const child = node('child', { deps: { db: db.only('get') }, run });
  const spec = { deps: { db }, members: { child }, run: async work => [run(work), await work.call.child()] };
  expect((await play(spec)).output).toEqual([
    [['get', 'wipe'], ['child'], 'kept'],
    [['get'], [], 'kept'],
  ]);
});

test('what a call was given has no effect after it has ended', async () => {
  const effect = vi.fn();
  let work, window;
  const db = resource('db', {
    offer: given => ((window = given), { now: () => effect(), later: async () => effect() }),
  });
  const store = openStore();
  const checkpoint = { version: 1, points: { p: z.number() } };
  await play(
    { deps: { db }, checkpoint, members: { child: node('child', { run: effect }) }, run: w => void (work = w) },
    { store },
  );
  const frames = store.frames.length;

  const closed = expect.objectContaining({ code: 'window-closed' });
  expect(() => work.deps.db.now()).toThrow(closed);
  expect(() => window.publish('late', null)).toThrow(closed);
  for (const late of [work.deps.db.later(), work.call.child(), work.save('p', 1)])
    await expect(late).rejects.toEqual(closed);
  expect(window.signal.aborted).toBe(true);
  expect(effect).not.toHaveBeenCalled();
  expect(store.frames).toHaveLength(frames);
});

test('a refused value rejects the call, and the child stays returned and is not run again', async () => {
  const refusal = new Error('not good enough');
  const ran = vi.fn(() => 'draft');
  const records = [];
  const run = async ({ call }) => {
    expect(await failureOf(call.child(1, { key: 'k', accept: () => Promise.reject(refusal) }))).toBe(refusal);
    expect(records.map(record => record.type)).toEqual(['call.started', 'call.started', 'call.returned']);
    return call.child(1, { key: 'k', accept: text => text.length });
  };
  const { output } = await play(
    { members: { child: node('child', { run: ran }) }, run },
    { onRecord: r => records.push(r) },
  );
  expect(output).toBe(5);
  expect(ran).toHaveBeenCalledOnce();
});

test('a call is named by its parent, its member and its key or count', async () => {
  const run = ({ call }) =>
    Promise.all([call.who(), call.who(), call.who(0, { key: '0' }), call.who(0, { key: 'a/b' })]);
  const { output } = await play({ members: { who: node('id', { run: ({ id }) => id }) }, run });
  expect(output).toEqual(['root/who#0', 'root/who#1', 'root/who:0', 'root/who:a%2Fb']);
});

test('a key refuses a second input, and may be tried again after a failure', async () => {
  const flaky = vi.fn().mockRejectedValueOnce(new Error('once')).mockResolvedValue('ok');
  const run = async ({ call }) => {
    await failureOf(call.child(1, { key: 'k' }));
    expect(await call.child(1, { key: 'k' })).toBe('ok');
    await call.child(2, { key: 'k' });
  };
  await expect(play({ members: { child: node('child', { run: flaky }) }, run })).rejects.toBeInstanceOf(StateError);
});

test.each(['returns', 'throws'])('a call that %s settles only after all that it started has exited', async how => {
  const log = [];
  const slowly = async what => void log.push(await sleep(10, what));
  const db = resource('db', { offer: () => ({ write: () => slowly('operation') }) });
  const run = ({ call, deps }) => {
    void call.child('child').then(() => call.child('its follower'));
    void deps.db.write();
    if (how === 'throws') throw new Error('early');
  };
  await play({ deps: { db }, members: { child: node('child', { run: w => slowly(w.input) }) }, run }).catch(() => {});
  expect(new Set(log)).toEqual(new Set(['child', 'its follower', 'operation']));
});

test('a failure that nobody awaited fails the call', async () => {
  const error = new Error('unseen');
  const members = { child: node('child', { run: () => Promise.reject(error) }) };
  await expect(play({ members, run: ({ call }) => void call.child() })).rejects.toBe(error);
  await expect(play({ members, run: ({ call }) => void call.child().catch(() => {}) })).resolves.toBeDefined();
});

test('an operation that waits on its window ends with the call, and does not fail it', async () => {
  const watcher = resource('watcher', { offer: ({ signal }) => ({ watch: () => sleep(60_000, null, { signal }) }) });
  expect((await play({ deps: { watcher }, run: ({ deps }) => (void deps.watcher.watch(), 'done') })).output).toBe(
    'done',
  );
});

test('after an abort no child starts, and catching it makes no success', async () => {
  const controller = new AbortController();
  const ran = vi.fn();
  const run = async ({ call, signal }) => {
    controller.abort('enough');
    expect(signal.aborted).toBe(true);
    return call.child().catch(() => 'fallback');
  };
  const error = await failureOf(
    play({ members: { child: node('child', { run: ran }) }, run }, { signal: controller.signal }),
  );
  expect(error).toBeInstanceOf(CancelledError);
  expect(error.cause).toBe('enough');
  await expect(play({ run: ran }, { signal: controller.signal })).rejects.toBeInstanceOf(CancelledError);
  expect(ran).not.toHaveBeenCalled();
});

test('catching a store failure makes no success', async () => {
  const full = new Error('disk full');
  const append = vi.fn(async (_, seq) => seq === 0 || Promise.reject(full));
  const checkpoint = { version: 1, points: { p: z.null() } };
  const run = ({ save }) => save('p', null).catch(() => 'fine');
  await expect(play({ checkpoint, run }, { store: { load: async () => [], append } })).rejects.toBe(full);
  expect(append).toHaveBeenCalledTimes(2);
});

describe('groups', () => {
  const through = (member, input) => play({ members: { member }, run: ({ call }) => call.member(input) });

  test('a sequence pipes each output to the next member', async () => {
    const add = text => node('add', { run: ({ input }) => input + text });
    expect((await through(group.sequence('all', [add('a'), add('b'), add('c')]), '>')).output).toBe('>abc');
  });

  test.each([
    [undefined, 4],
    [2, 2],
    [Infinity, 6],
  ])('each and parallel keep the order, with concurrency %s', async (concurrency, expected) => {
    const delays = [12, 2, 8, 1, 5, 3];
    let running = 0;
    let most = 0;
    async function wait(ms) {
      most = Math.max(most, ++running);
      await sleep(ms);
      running--;
      return ms;
    }
    const each = group.each('each', node('wait', { run: ({ input }) => wait(input) }), { concurrency });
    expect([(await through(each, delays)).output, most]).toEqual([delays, expected]);

    most = 0;
    const members = Object.fromEntries(delays.map(ms => [`in${ms}`, node('wait', { run: () => wait(ms) })]));
    const { output } = await through(group.parallel('parallel', members, { concurrency }));
    expect([Object.values(output), most]).toEqual([delays, expected]);
  });

  test('after a failure they start nothing new, wait for the running, and throw the first error', async () => {
    const log = [];
    const first = gate();
    async function run({ input }) {
      if (input === 'slow') await first.promise.then(() => sleep(10));
      if (input === 'fast') first.resolve();
      log.push(input);
      throw new Error(input);
    }
    const each = group.each('each', node('item', { run }), { concurrency: 2 });
    await expect(through(each, ['slow', 'fast', 'never'])).rejects.toThrow('fast');
    expect(log).toEqual(['fast', 'slow']);
  });

  test('members may return nothing, and a list may be empty', async () => {
    const silent = () => node('silent', { run() {} });
    expect((await through(group.each('each', silent()), [1, 2])).output).toEqual([null, null]);
    expect((await through(group.each('each', silent()), [])).output).toEqual([]);
    expect((await through(group.parallel('parallel', { a: silent() }))).output).toEqual({});
    await expect(through(group.each('each', silent()), 'text')).rejects.toThrow('must be an array');
  });
});

test('a run id is used once', async () => {
  const runner = runnerOf(scene('root', { run() {} }));
  await runner.run(undefined, { runId: 'a/../b' });
  await expect(runner.run(undefined, { runId: 'a/../b' })).rejects.toThrow('exists already');
  await expect(runner.resume(undefined)).rejects.toMatchObject({ name: 'ConfigError' });
});

test('a scene is refused in replay mode', async ({ onTestFinished }) => {
  vi.stubEnv('ATF_REPLAY', 'replay');
  onTestFinished(() => void vi.unstubAllEnvs());
  const run = vi.fn();
  await expect(play({ run })).rejects.toMatchObject({ name: 'ReplayError' });
  expect(run).not.toHaveBeenCalled();
});
