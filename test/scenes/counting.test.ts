// Which call or request a statement without a key makes after a resume.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { interaction, node, scene } from '../../src/scenes/index.ts';
import { config, createProject } from '../support/project.ts';
import { runnerOf } from './support.ts';

const checkpoint = { version: 1, points: { at: z.number() } };

/** Runs until `stop()`, then resumes. The member `next` and the interaction `ask` each count how often they ran. */
async function resumeOnce(run, points = checkpoint.points) {
  let [calls, sends] = [0, 0];
  const stop = vi.fn().mockRejectedValueOnce(new Error('crash'));
  const ask = interaction('ask', { request: z.string(), reply: z.number(), send: async () => ++sends });
  const members = { next: node('next', { run: () => ++calls }) };
  const spec = { checkpoint: { version: 1, points }, deps: { ask }, members, run: run(stop) };
  const runner = runnerOf(scene('root', spec), { resources: [ask] });
  await expect(runner.run(undefined, { runId: 'run' })).rejects.toThrow('crash');
  return (await runner.resume('run')).output;
}

const replyTo = async ask => (await ask.wait(await ask.start('Ship?'))).reply;

test('a call before a loop is not repeated, though the state was read before it', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        const start = resumed?.state ?? 0;
        const seen = [await call.next()];
        for (let round = start; round < 2; round++) {
          seen.push(await call.next());
          await save('at', round + 1).then(stop);
        }
        return seen;
      },
  );
  expect(output).toEqual([1, 3]);
});

test('a loop or a callback that ended before the point is not repeated', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        const start = resumed?.state ?? 0;
        const seen = await Promise.all([1, 2].map(() => call.next()));
        while (seen.length < 4) seen.push(await call.next());
        for (let round = start; round < 2; round++) {
          for (const _ of [1, 2]) seen.push(await call.next());
          await save('at', round + 1).then(stop);
        }
        return seen;
      },
  );
  expect(output).toEqual([1, 2, 3, 4, 7, 8]);
});

test('a loop that saves through a helper goes on with a new call', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        const mark = async round => {
          await Promise.resolve();
          await save('at', round).then(stop);
        };
        let last;
        for (let round = resumed?.state ?? 0; round < 2; round++) {
          last = await call.next();
          await mark(round + 1);
        }
        return last;
      },
  );
  expect(output).toBe(2);
});

test('a call in a helper before the loop is not repeated, though save is in a helper too', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        const plan = () => call.next();
        const mark = round => save('at', round);
        const planned = await plan();
        for (let round = resumed?.state ?? 0; round < 2; round++) await mark(round + 1).then(stop);
        return planned;
      },
  );
  expect(output).toBe(1);
});

test('a call that shares an unknown callback with save is in doubt', async () => {
  const locked = async work => work();
  const resumed = resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        await locked(async () => {
          await call.next();
          await save('at', resumed?.state ?? 0).then(stop);
        });
      },
  );
  await expect(resumed).rejects.toThrow(/the same calls or new ones:\n {2}- "next" \(root\/next#0\)/);
});

test('a statement is the same one, whatever else the event loop was doing', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        // Node runs the first one's continuation between the two, from inside its own frames.
        await new Promise(resolve => [setImmediate(resolve), resumed || setImmediate(() => {})]);
        const value = await call.next();
        await save('at', value).then(stop);
        return value;
      },
  );
  expect(output).toBe(1);
});

test('a helper does not give a call after a point the value of one before it', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ call, save, resumed }) {
        const verify = () => call.next();
        if (!resumed) await save('at', await verify()).then(stop);
        return await verify();
      },
  );
  expect(output).toBe(2);
});

test.each([
  [
    'a loop',
    stop =>
      async function run({ call, save, resumed }) {
        let last;
        for (let round = resumed ? 1 : 0; round < 2; round++) await save('at', (last = await call.next())).then(stop);
        return last;
      },
  ],
  [
    'a chain of promises',
    stop =>
      function run({ call, save, resumed }) {
        const round = earlier =>
          earlier
            .then(() => call.next())
            .then(n =>
              save('at', n)
                .then(stop)
                .then(() => n),
            );
        return (resumed ? [1] : [0, 1]).reduce(round, Promise.resolve());
      },
  ],
  [
    'a recursion',
    stop =>
      async function run({ call, save, resumed }) {
        async function round(left) {
          const value = await call.next();
          await save('at', left - 1).then(stop);
          return left > 1 ? await round(left - 1) : value;
        }
        return await round(resumed?.state ?? 2);
      },
  ],
])('%s goes on with a new call', async (_, run) => {
  expect(await resumeOnce(run)).toBe(2);
});

test('nobody is asked twice, when the point before the request is saved again', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ deps, save, resumed }) {
        await save('at', resumed?.state ?? 0);
        return replyTo(deps.ask).finally(stop);
      },
  );
  expect(output).toBe(1);
});

test('nobody is asked twice, when the request comes before the point', async () => {
  const output = await resumeOnce(
    stop =>
      async function run({ deps, save, resumed }) {
        const reply = await replyTo(deps.ask);
        if (!resumed) await save('at', reply).then(stop);
        return [reply, await replyTo(deps.ask)];
      },
  );
  expect(output).toEqual([1, 2]);
});

test('points keep their order, however long an async schema takes', async () => {
  const slow = z.number().refine(ms => new Promise(resolve => setTimeout(resolve, ms, true)));
  const output = await resumeOnce(
    stop =>
      async function run({ save, resumed }) {
        return resumed?.state ?? Promise.all([save('at', 20), save('at', 0)]).then(stop);
      },
    { at: slow },
  );
  expect(output).toBe(0);
});

describe('a scene that is edited before its resume', () => {
  const PLAN = `const start: number = resumed?.state ?? 0;
    const outline = () => call.plan('outline', );
    if (start >= 0) await outline()
    const book = await call.plan({ start: 0 })`;

  async function resumeEdited(plan, redo = 'undefined') {
    const source = (lines, go) => `
      import { createRunner, node, scene } from 'agenttaskflow/scenes';
      import { z } from 'zod';
      const runner = createRunner(scene('root', {
        checkpoint: { version: 1, points: { at: z.number() } },
        members: { plan: node('plan', { run: () => console.log('planning') }) },
        run: async ({ call, save, resumed }) => {
          ${lines}
          await save('at', 0);
          if (!resumed) throw new Error('bug');
        },
      }));
      await runner.${go};`;
    const project = createProject({ 'scene.ts': source(PLAN, "run(undefined, { runId: 'run' })") });
    const { output } = await project.atf(['scene.ts']);
    expect(output.match(/^planning$/gm)).toHaveLength(2);
    expect(output).toContain('bug');
    project.write({ 'scene.ts': source(plan, `resume('run', { redo: ${redo} })`) });
    return project.atf(['scene.ts']);
  }

  test('repeats no call after a mend, new formatting, comments and new names', async () => {
    const edited = `type Added = string;
      const first = (resumed?.state ?? 0), work = { call };
      console.assert(first === 0);
      const sketch = () => {
        return work.call /* the planner */
          .plan("outline");
      };
      if (first >= 0) {
        await sketch();
      }
      try { await (call.plan({
        'start': 0,
      })); } finally {}`;
    expect(await resumeEdited(edited)).toMatchObject({ exitCode: 0, output: '' });
  });

  const withTwin = `${PLAN}; if (start < 0) await call.plan({ start: 0 });`;

  test('has a call in doubt that now has a twin, which no catch can pass over', async () => {
    const { output, exitCode } = await resumeEdited(withTwin.replace('0 })', '0 }).catch(() => {})'));
    expect(output).toMatch(/StateError[^]*in doubt[^]*"plan" \(root\/plan#1\)/);
    expect([exitCode, output.includes('planning')]).toEqual([1, false]);
  });

  test.each([
    ["'keep'", ''],
    ['true', 'planning\n'],
  ])('settles that doubt when redo gives %s', async (answer, output) => {
    expect(await resumeEdited(withTwin, `() => ${answer}`)).toMatchObject({ exitCode: 0, output });
  });
});

describe('a scene that was saved in format 1', () => {
  const read = name => readFileSync(join(import.meta.dirname, 'fixtures/format-1', name), 'utf8');
  const resume = source =>
    createProject({ 'scene.mjs': source, 'frames.json': read('frames.json') }).node(['scene.mjs']);

  test('tells the statements from before its point from a new one', async () => {
    expect((await resume(read('scene.mjs'))).output).toBe('ran root/count#2\nroot/count#0 root/count#2\n');
  });

  test('has a call in doubt once its line has been formatted', async () => {
    const { output } = await resume(
      read('scene.mjs').replace('first = await call.count();', 'first = await call.count()'),
    );
    expect(output).toMatch(/in doubt.*\n {2}- "count" \(root\/count#0\)/);
    expect(output).not.toContain('ran root');
  });
});

test('each cell of a matrix has its own run under one id, and resumes it', async () => {
  const project = createProject({
    'vitest.config.ts': config({ matrix: { one: {}, two: {} } }),
    'scene.flow.ts': `
      import { createRunner, scene } from 'agenttaskflow/scenes';
      import { expect, test } from 'vitest';
      test('resumes', async () => {
        let runs = 0;
        const run = () => { if (++runs === 1) throw new Error('crash'); };
        const runner = createRunner(scene('root', { checkpoint: { version: 1 }, run }));
        await expect(runner.run(undefined, { runId: 'fixed' })).rejects.toThrow('crash');
        const { runId } = await runner.resume('fixed');
        expect(runId).toMatch(/^fixed-(one|two)$/);
        for (const id of [runId, (await runner.run()).runId]) {
          await expect(runner.resume(id)).rejects.toThrow('has already succeeded');
        }
      });`,
  });
  const { exitCode, output } = await project.flows();
  expect(exitCode, output).toBe(0);
});
