import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { AgentTaskFlowError, CheckError, ConfigError, flow, ResultValidationError, StateError } from 'agenttaskflow';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { scriptedOptions, thrownBy } from './support.ts';

describe('outside a suite', () => {
  test('a flow runs at once and gives its result, and a false check that it uses is only a value', () => {
    const result = flow(scriptedOptions(), step => {
      return [
        step.check('say no'),
        step.cell,
        step.choose('say b', ['a', 'b']),
        step.data('say {"answer":"3"}', z.string().transform(Number)),
      ];
    });

    expect(result).toEqual([false, 'default', 'b', 3]);
  });

  test('a promise from a synchronous flow is awaited before the agent closes', async () => {
    const result = flow(scriptedOptions(), async step => {
      await new Promise(setImmediate);
      return step('say late');
    });

    expect(await result).toBe('late');
  });

  test('each runs its cases in turn with fresh agents, and skip runs nothing', async () => {
    const options = scriptedOptions();
    const body = (step, word) => step('count') + step(`say ${word}`);

    expect(flow.each(['a', 'b'])(options, body)).toEqual(['0a', '0b']);
    expect(
      await flow.async.each([1, 2])(
        () => options,
        step => step('count'),
      ),
    ).toEqual(['0', '0']);
    expect(flow.skip(options, () => 'ran')).toBeUndefined();
  });

  test('overlapping asynchronous steps take turns in order', async () => {
    const answers = await flow.async(scriptedOptions(), step =>
      Promise.all([step('wait 20'), step('count'), step('count')]),
    );

    expect(answers).toEqual(['waited', '1', '2']);
  });

  test("the user's own error keeps its identity, and the run's lock is freed", () => {
    const options = scriptedOptions({ runId: 'same' });
    const mine = new RangeError('mine');

    const thrown = thrownBy(() =>
      flow(options, () => {
        throw mine;
      }),
    );

    expect(thrown).toBe(mine);
    expect(flow(options, step => step('say again'))).toBe('again');
  });
});

describe('errors', () => {
  test("keep their class across threads, and name the step, the run's folder and the user's line", () => {
    const error = thrownBy(() =>
      flow(scriptedOptions(), step => step.assert('say {"reason":"It is red.","answer":false}', { name: 'Green?' })),
    );

    expect(error).toBeInstanceOf(CheckError);
    expect(error).toBeInstanceOf(AgentTaskFlowError);
    expect(error).toMatchObject({ step: 'Green?', message: expect.stringContaining('Reason: It is red.') });
    expect(readdirSync(join(error.runDir, 'steps'))).toHaveLength(1);
    expect(error.stack.split('\n').find(line => /^\s+at /.test(line))).toContain('flow.test.ts');
  });

  test('corrections that run out give the issues and every answer, and the agent goes on', () => {
    flow(scriptedOptions({ maxCorrections: 5 }), step => {
      const error = thrownBy(() => step.data('say {"n":"x"}', z.object({ n: z.number() }), { maxCorrections: 1 }));

      expect(error).toBeInstanceOf(ResultValidationError);
      expect(error).toMatchObject({ answers: ['{"n":"x"}', '{"n":"x"}'], issues: [expect.stringContaining('n')] });
      expect(step('count')).toBe('1');
    });
  });

  test("endless corrections end with the step's timeout, also on the caller's own thread", async () => {
    const result = flow.async(scriptedOptions({ timeoutMs: 200 }), step => step.check('say perhaps'));

    await expect(result).rejects.toMatchObject({ name: 'AgentTimeoutError' });
  });

  test.each([
    [{ timeoutMs: -1 }, 'The option "timeoutMs" must be a number of milliseconds above 0, but got -1.'],
    [{ budget: { token: 1 } }, 'Unknown option "budget.token". Did you mean "tokens"?'],
    [{ approvals: 'yes' }, `The option "approvals" must be 'deny', 'auto' or a function, but got 'yes'.`],
    [
      { env: { KEY: 'top-secret', PORT: 1 } },
      'The option "env" must be an object whose values are strings, but got an object.',
    ],
    [{ command: [] }, 'The option "command" must be an executable or an argv array, but got an array.'],
    [{ workspace: { git: 'main', files: {} } }, 'The option "workspace" must be'],
    [{ setup: ['npm ci'] }, 'The option "setup" needs a workspace to run in.'],
    [{ toString: 1 }, 'Unknown option "toString"'],
  ])('%j is refused before anything is written', (bad, message) => {
    const options = scriptedOptions(bad);

    const error = thrownBy(() => flow(options, () => {}));

    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(message);
    expect(existsSync(join(options.cwd, '.agenttaskflow'))).toBe(false);
  });

  test('a generator is no flow', () => {
    expect(() => flow(scriptedOptions(), function* () {})).toThrow(ConfigError);
  });

  test('an asynchronous flow rejects where a synchronous one throws', async () => {
    await expect(flow.async({ nope: 1 }, () => {})).rejects.toBeInstanceOf(ConfigError);
    await expect(flow.async(scriptedOptions(), step => step(''))).rejects.toBeInstanceOf(ConfigError);
  });
});

describe('callbacks', () => {
  test('onEvent gets each event in order while the thread is blocked', () => {
    const types = [];

    flow(scriptedOptions({ onEvent: event => types.push(event.type), progressIntervalMs: 10 }), step =>
      step('wait 100'),
    );

    const order = [...new Set(types)].filter(type =>
      ['step_start', 'input', 'waiting', 'text', 'output', 'step_end'].includes(type),
    );
    expect(order.filter(type => type !== 'waiting')).toEqual(['step_start', 'input', 'text', 'output', 'step_end']);
    expect(order).toContain('waiting');
  });

  test("a listener's error is raised once the step has ended, and the agent goes on", () => {
    const mine = new Error('mine');
    const seen = [];
    const onEvent = event => {
      seen.push(event.type);
      if (event.type === 'input' && event.text === 'say a') throw mine;
    };

    flow(scriptedOptions({ onEvent }), step => {
      expect(thrownBy(() => step('say a'))).toBe(mine);
      expect(seen.at(-1)).toBe('step_end');
      expect(step('count')).toBe('1');
    });
  });

  test('a callback that calls its own agent gets a StateError', async () => {
    let own;
    const options = scriptedOptions({ approvals: () => own('say hi') });
    const body = step => (own = step)('run touch file');

    expect(thrownBy(() => flow(options, body))).toBeInstanceOf(StateError);
    await expect(flow.async(options, body)).rejects.toBeInstanceOf(StateError);
    expect(existsSync(join(options.cwd, 'file'))).toBe(false);
  });

  test.each([
    [() => true, "What approvals returns must be one of 'allow', 'deny', but got true."],
    [async () => 'allow', 'Use flow.async'],
  ])('an approvals function that gives no decision allows nothing', (approvals, message) => {
    const options = scriptedOptions({ approvals });

    expect(() => flow(options, step => step('run touch file'))).toThrow(message);
    expect(existsSync(join(options.cwd, 'file'))).toBe(false);
  });
});
