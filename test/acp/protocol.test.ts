import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { flow } from '../../src/index.ts';
import { openDriver } from '../conformance/rig.ts';
import { tempDir } from '../support/project.ts';

const command = (offers = {}) => [process.execPath, join(import.meta.dirname, 'agent.mjs'), JSON.stringify(offers)];
const play = (...actions) => JSON.stringify(actions);
const run = (options, steps) =>
  flow.async({ provider: 'acp', command: command(), cwd: tempDir(), display: false, ...options }, steps);

async function open(offers, launch = {}) {
  const rig = await openDriver('acp', { command: command(offers), ...launch });
  return { ...rig, told: async (...actions) => JSON.parse(await rig.say(play(...actions))) };
}

const call = fields => ({ update: { sessionUpdate: 'tool_call', toolCallId: 'call', title: 'A call', ...fields } });
const ask = (toolCall, kinds = ['allow_always', 'allow_once', 'reject_always', 'reject_once']) => ({
  ask: 'session/request_permission',
  params: {
    toolCall: { toolCallId: JSON.stringify(toolCall), ...toolCall },
    options: kinds.map(kind => ({ kind, optionId: kind, name: kind })),
  },
});
const chosen = ({ replies }) => replies.map(({ outcome }) => outcome.optionId ?? outcome.outcome);

test.each([
  [{ command: undefined }, 'needs the option command'],
  [{ nativeSchema: true }, 'nativeSchema'],
  [{ instructionFiles: 'none' }, 'instructionFiles'],
  [{ model: 'large' }, 'no choice of model'],
  [{ sessionId: 'earlier' }, "can't continue a session"],
])('refuses %j', async (options, message) => {
  await expect(run(options, step => step(play()))).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringContaining(message),
  });
});

test('names a missing login and another protocol version', async () => {
  await expect((await open({ needsLogin: true })).told()).rejects.toMatchObject({ fault: 'login' });
  await expect((await open({ version: 2 })).told()).rejects.toMatchObject({ name: 'ProtocolError' });
});

test('usage that the agent does not report is unknown, and cached tokens count once', async () => {
  await run({}, async step => {
    await step(play());
    expect(() => step.last.usage).toThrow(/usage/);
    for (const inputTokens of [10, 100]) {
      const usage = { totalTokens: 105, inputTokens, cachedReadTokens: 90, outputTokens: 5 };
      await step(play({ end: { stopReason: 'end_turn', usage } }));
      expect(step.last.usage).toEqual({ inputTokens: 100, cachedInputTokens: 90, outputTokens: 5 });
    }
  });
});

test('only a turn that ends well has an answer, which is what follows its last tool call', async () => {
  const { say } = await open();
  const end = stopReason => ({ say: 'Yes', end: { stopReason } });

  expect(await say(play({ say: 'No' }, call({}), { update: { sessionUpdate: 'new' } }, end('end_turn')))).toBe('Yes');
  for (const reason of ['max_tokens', 'max_turn_requests', 'refusal', 'cancelled']) {
    await expect(say(play(end(reason)))).rejects.toMatchObject({ name: 'ProviderError' });
  }
  await expect(say(play(end('next_month')))).rejects.toMatchObject({ name: 'ProtocolError' });
});

test('puts a call together from its updates, and invents no exit code', async () => {
  await run({}, async step => {
    const content = [{ type: 'content', content: { type: 'text', text: 'a.txt' } }];
    await step(
      play(
        call({ kind: 'execute', name: 'Bash', status: 'pending', rawInput: {} }),
        call({ sessionUpdate: 'tool_call_update', rawInput: { command: 'ls' } }),
        call({ sessionUpdate: 'tool_call_update', status: 'completed', content }),
        call({ toolCallId: 'mcp', name: 'mcp__docs__search', rawInput: { query: 'x' } }),
        call({ toolCallId: 'open', kind: 'execute', title: 'sleep 9', name: 'Bash', status: 'in_progress' }),
      ),
    );
    expect(step.last.commands).toMatchObject([
      { command: 'ls', exitCode: null, output: 'a.txt' },
      { command: 'sleep 9', exitCode: null, output: '', endedAt: null },
    ]);
    expect(step.last.tools.slice(0, 2)).toMatchObject([
      { name: 'Bash', input: { command: 'ls' } },
      { name: 'docs/search', input: { query: 'x' } },
    ]);
  });
});

test('opens only the working folder for edits, and never decides for always', async () => {
  const { told, cwd, asked } = await open(
    {},
    { access: 'edit', approve: ({ kind }) => (kind === 'tool' ? 'allow' : 'deny') },
  );
  symlinkSync(tempDir(), join(cwd, 'link'));
  symlinkSync(join(tempDir(), 'not-yet.txt'), join(cwd, 'dangling'));
  const edit = path => ask({ kind: 'edit', locations: [{ path }] });

  const seen = await told(
    edit('new/a.txt'),
    edit('../a.txt'),
    edit('link/a.txt'),
    edit('dangling'),
    ask({ kind: 'fetch' }),
    ask({}, ['allow_always']),
  );

  expect(chosen(seen)).toEqual(['allow_once', 'reject_once', 'reject_once', 'reject_once', 'allow_once', 'cancelled']);
  expect(asked.map(request => request.kind ?? request)).toEqual([
    'edit',
    'edit',
    'edit',
    'tool',
    'tool',
    expect.stringContaining("can't be given just once"),
  ]);
});

test('refuses to write a file for the agent, and fails the step', async () => {
  const write = { ask: 'fs/write_text_file', params: { path: join(tempDir(), 'a.txt'), content: '' } };
  await expect(run({}, step => step(play(write)))).rejects.toThrow('fs/write_text_file');
});

test('a probe for an optional method gets "method not found", and the step goes on', async () => {
  const answer = await run({}, step => step(play({ ask: '_vendor/peek' }, { ask: 'vendor/drainQueue' })));
  expect(JSON.parse(answer).replies).toEqual([-32601, -32601]);
});

test('a copy of an edit that the agent makes itself is declined without failing the step', async () => {
  const { told, cwd, asked } = await open({}, { access: 'edit' });
  const write = name => ({ ask: 'fs/write_text_file', params: { path: join(cwd, name), content: '' } });
  await told(ask({ kind: 'edit', locations: [{ path: 'a.txt' }] }), write('a.txt'));
  expect(asked).toEqual([]);
  await told(ask({ kind: 'edit', locations: [{ path: 'a.txt' }] }), write('b.txt'));
  expect(asked).toEqual(['fs/write_text_file']);
});

test('OpenCode, which we make ask, may still read in its folder, unless a function decides', async () => {
  const asks = ['cat src/a.txt', 'cat /etc/hosts', 'rm a.txt'].map(command =>
    ask({ kind: 'execute', rawInput: { command } }),
  );
  const decisions = async (name, launch) => chosen(await (await open({ name }, launch)).told(...asks));
  expect(await decisions('OpenCode')).toEqual(['allow_once', 'reject_once', 'reject_once']);
  expect(await decisions('OpenCode', { asksApproval: true })).not.toContain('allow_once');
  expect(await decisions('another')).not.toContain('allow_once');
});

test("a sub-agent's calls are a gap in the evidence", async () => {
  const { told, eventsOf } = await open();
  await told(call({ status: 'completed', rawInput: { subagent_type: 'general', prompt: 'Push it' } }));
  expect(eventsOf('gap').map(gap => gap.of)).toEqual(['commands', 'tools']);
});

test("only Copilot's answer is read for errors, and only in its last piece", async () => {
  const end = { end: { stopReason: 'end_turn' } };
  const failure = { say: 'Error: Failed to get response (HTTP 429)' };
  const copilot = await open({ name: 'Copilot' });
  await expect(copilot.say(play({ say: 'Half an answer' }, failure, end))).rejects.toMatchObject({
    fault: 'rate-limit',
  });
  expect(await copilot.say(play({ say: 'Error: ' }, { say: 'none found' }, end))).toBe('Error: none found');
  expect(await (await open()).say(play(failure, end))).toBe(failure.say);
});

test("puts the agent's form to the flow", async () => {
  const oneOf = ['Red', 'Blue'].map(title => ({ title, const: title.toLowerCase() }));
  const requestedSchema = { type: 'object', properties: { colour: { type: 'string', oneOf } } };
  const form = { ask: 'elicitation/create', params: { mode: 'form', message: 'Which?', requestedSchema } };

  const answer = await run({ answers: ({ options }) => options[1] }, step => step(play(form)));

  expect(JSON.parse(answer).replies).toEqual([{ action: 'accept', content: { colour: 'blue' } }]);
  await expect(run({}, step => step(play(form)))).rejects.toThrow('Which?');
});

test.each([
  ['default', 'default'],
  ['edit', 'acceptEdits'],
])('access %s leaves a mode that skips permissions for %s', async (access, mode) => {
  const { told } = await open({ modes: ['bypassPermissions', 'plan', 'acceptEdits', 'default'] }, { access });
  expect((await told()).mode).toBe(mode);
});

test('an edit that a read-only agent reports fails the step', async () => {
  const { told } = await open({ modes: ['read-only'] }, { access: 'read-only' });
  const edit = call({ kind: 'edit', status: 'completed', locations: [{ path: 'a.txt' }] });
  await expect(told(edit)).rejects.toMatchObject({ name: 'ApprovalError', message: expect.stringContaining('a.txt') });
});

test('a persona is the system prompt where there is one, and else opens the first prompt', async () => {
  const plain = await open({}, { persona: 'Be brief' });
  expect([(await plain.told()).preface, (await plain.told()).preface]).toEqual(['Be brief', undefined]);

  const able = await open({ capabilities: { sessionCapabilities: { systemPrompt: {} } } }, { persona: 'Be brief' });
  expect(await able.told()).toMatchObject({ systemPrompt: { content: [{ text: 'Be brief' }] } });
});

test("a loaded session's history is no part of the next answer", async () => {
  const { say, session } = await open({ capabilities: { loadSession: true } }, { sessionId: 'earlier' });
  expect(await say(play({ say: 'New', end: { stopReason: 'end_turn' } }))).toBe('New');
  expect(session.sessionId).toBe('earlier');
});
