import { MockLanguageModelV4, simulateReadableStream } from 'ai/test';
import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { BudgetError, ProviderError } from '../../src/common/errors.ts';
import { group, interaction, node, role, tool } from '../../src/scenes/index.ts';
import { failureOf, play, playedRole } from './support.ts';

const Sum = z.object({ a: z.number(), b: z.number() });
const ADD = { name: 'add', input: { a: 1, b: 2 } };
const catalog = [{ name: 'add', input: Sum }];
const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

// In both kinds of role a reply is a final text, a list of calls, or an Error.
function writtenRole(replies) {
  const agent = playedRole('agent', () => {
    const reply = replies.shift();
    if (reply instanceof Error) return { status: 400, message: reply.message };
    return JSON.stringify(Array.isArray(reply) ? { calls: reply } : { text: reply });
  });
  const results = () =>
    agent.heard
      .flatMap(prompt => prompt.split('\n').filter(line => /^\{"name".*"(error|result)":/.test(line)))
      .map(line => JSON.parse(line))
      .map(({ error, result }) => (error === undefined ? result : { error }));
  return { agent, results, requests: () => agent.heard.length };
}

function nativeRole(replies) {
  let ids = 0;
  function partsOf(reply) {
    const finish = unified => ({ type: 'finish', finishReason: { unified }, usage });
    const call = ({ name, input }) => ({
      type: 'tool-call',
      toolCallId: `c${ids++}`,
      toolName: name,
      input: JSON.stringify(input),
    });
    if (reply instanceof Error)
      return [call(ADD), reply.message === 'cut off' ? finish('length') : { type: 'error', error: reply }];
    if (Array.isArray(reply)) return [...reply.map(call), finish('tool-calls')];
    return [
      { type: 'text-start', id: 't' },
      { type: 'text-delta', id: 't', delta: reply },
      { type: 'text-end', id: 't' },
      finish('stop'),
    ];
  }
  const model = new MockLanguageModelV4({
    doStream: async () => ({ stream: simulateReadableStream({ chunks: partsOf(replies.shift()) }) }),
  });
  const sent = () => model.doStreamCalls.at(-1).prompt;
  const results = () =>
    sent()
      .flatMap(message => (message.role === 'tool' ? message.content : []))
      .map(({ output }) => (output.type.startsWith('error') ? { error: output.value } : output.value));
  return {
    agent: role('agent', { provider: 'model', model, display: false }),
    results,
    sent,
    requests: () => model.doStreamCalls.length,
  };
}

function loop(agent, run, { approval, ...options } = {}) {
  const members = { add: node('add', { description: 'Adds', input: Sum, run }) };
  const spec = {
    members: { loop: tool('loop', { role: agent, members, approval, ...options }) },
    run: ({ call }) => call.loop('Go'),
  };
  return play(spec, { resources: approval ? [agent, approval] : [agent] });
}

describe.each([
  ['a CLI role', writtenRole],
  ['a model role', nativeRole],
])('%s', (_, createRole) => {
  test('gets the results of its calls until it answers in text', async () => {
    const { agent, results } = createRole([[ADD, { name: 'add', input: { a: 3, b: 4 } }], [ADD], 'Done']);
    expect((await loop(agent, ({ input }) => input.a + input.b)).output).toBe('Done');
    expect(results()).toEqual([3, 7, 3]);
  });

  test('gets an error result for an unknown name, bad input, a refusal and a member’s error', async () => {
    const refused = { name: 'add', input: { a: 0, b: 0 } };
    const { agent, results } = createRole([
      [{ name: 'constructor', input: {} }, { name: 'add', input: { a: 1 } }, refused, ADD],
      'Sorry',
    ]);
    const send = vi.fn(async call => call.input.a !== 0);
    const approval = interaction('approval', { request: z.any(), reply: z.boolean(), send });
    const run = vi.fn(() => Promise.reject(new Error('Out of digits')));

    expect((await loop(agent, run, { approval })).output).toBe('Sorry');
    const causes = ['no tool "constructor"', 'does not fit its schema: b:', 'not approved', 'Out of digits'];
    expect(results()).toEqual(causes.map(cause => ({ error: expect.stringContaining(cause) })));
    expect([run.mock.calls.length, send.mock.calls.length]).toEqual([1, 2]);
  });

  test('is stopped at maxTurns', async () => {
    for (const [maxTurns, expected] of [
      [undefined, 20],
      [2, 2],
    ]) {
      const { agent, requests } = createRole(Array(30).fill([ADD]));
      const run = vi.fn(() => 3);
      await expect(loop(agent, run, { maxTurns })).rejects.toMatchObject({ code: 'limit' });
      expect([requests(), run.mock.calls.length]).toEqual([expected, expected - 1]);
    }
  });

  test('runs no tool for a failed reply, which is not asked for again', async () => {
    const { agent, requests } = createRole([new Error('broken'), 'Done']);
    const run = vi.fn();
    await expect(loop(agent, run)).rejects.toBeInstanceOf(ProviderError);
    expect([requests(), run.mock.calls.length]).toEqual([1, 0]);
  });

  test('takes no turn until each open call has exactly one result', async () => {
    const { agent, requests } = createRole([[ADD, ADD], 'Done']);
    const child = node('child', { deps: { agent }, run: ({ deps }) => deps.agent.run('Me too') });
    async function run({ deps, call }) {
      const refused = turn => expect(turn).rejects.toMatchObject({ code: 'conflict' });
      await refused(deps.agent.exchange([], catalog));
      const [a, b] = (await deps.agent.exchange('Go', catalog)).calls.map(({ id }) => ({ id, result: 3 }));
      for (const wrong of ['A prompt', [a], [a, a], [a, b, b], [a, { id: 'x', result: 3 }]])
        await refused(deps.agent.exchange(wrong, catalog));
      await refused(deps.agent.run('A prompt'));
      await refused(call.child());
      return deps.agent.exchange([b, a], catalog);
    }
    expect((await play({ deps: { agent }, members: { child }, run })).output).toEqual({ text: 'Done', calls: [] });
    expect(requests()).toBe(2);
  });

  test('serves only the call whose tool calls are open', async () => {
    const { agent } = createRole([[ADD], 'First', [ADD], 'Second']);
    const members = { add: node('add', { input: Sum, run: () => 3 }) };
    const all = group.each('all', tool('loop', { role: agent, members }));
    const { output } = await play(
      { members: { all }, run: ({ call }) => call.all(['a', 'b']) },
      { resources: [agent] },
    );
    expect(output).toEqual(['First', 'Second']);
  });

  test('gets an error result for the calls that were open when their call ended', async () => {
    const { agent, results } = createRole([[ADD], 'Done']);
    const quit = node('quit', { deps: { agent }, run: ({ deps }) => deps.agent.exchange('Go', catalog) });
    await play({
      deps: { agent },
      members: { quit },
      run: ({ call, deps }) => call.quit().then(() => deps.agent.exchange('Next', catalog)),
    });
    expect(results()).toEqual([{ error: expect.any(String) }]);
  });
});

test.each(['broken', 'cut off'])('a %s reply is not added to a model’s session', async fault => {
  const { agent, sent } = nativeRole([new Error(fault), 'Done']);
  async function run({ deps }) {
    await failureOf(deps.agent.exchange('Go', catalog));
    await deps.agent.exchange('Again', catalog);
  }
  await play({ deps: { agent }, run });
  expect(sent().filter(message => message.role !== 'user')).toEqual([]);
});

test('a fault that is not the member’s own fails the run', async () => {
  const error = new BudgetError('Spent');
  await expect(loop(writtenRole([[ADD], 'Done']).agent, () => Promise.reject(error))).rejects.toBe(error);
});

test('a CLI role is shown the catalog, and corrected when it answers in prose', async () => {
  const answers = ['I would add them.', '{}', '{"text":"Done"}'];
  const agent = playedRole('agent', () => answers.shift());
  expect((await loop(agent, () => 3)).output).toBe('Done');
  expect(agent.heard[0]).toMatch(/^Go\n[^]*\{"name":"add","description":"Adds","input":\{.*"required":\["a","b"]/);
});
