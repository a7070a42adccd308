// What live models and services do to the real Claude Code.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RetryWatch } from '../../src/drivers/claude/failures.ts';
import { SessionStatus } from '../../src/drivers/claude/session-status.ts';
import { folderWith, openClaude } from '../conformance/rig.ts';
import { play } from '../conformance/tools.ts';

const WORKSPACE = { inWorkspace: true, access: 'edit' };
const DONE = { text: 'Done' };

test('an answer that went on after the output limit is whole', async () => {
  const pieces = [
    { text: '{"items": [1,', stop: 'output-limit' },
    { text: ' 2,', stop: 'output-limit' },
    ' 3]}',
    'Next',
  ];
  const claude = await openClaude({ respond: () => pieces.shift() });

  expect(await claude.say('List them')).toBe('{"items": [1, 2, 3]}');
  expect(await claude.say('And then?')).toBe('Next');
});

test('text that was cut off before a tool call is no part of the answer', async () => {
  const pieces = [{ text: 'First I', stop: 'output-limit' }, { text: ' look.', exec: 'ls' }, 'Empty'];
  const claude = await openClaude({ respond: () => pieces.shift() });

  expect(await claude.say('Look')).toBe('Empty');
});

test('the fallback model gets the credit', async () => {
  const respond = ({ body }) =>
    body.model.includes('haiku') ? 'Hello' : { status: 529, headers: { 'retry-after': '0' } };
  const claude = await openClaude({ respond, extraArgs: ['--fallback-model=claude-haiku-4-5'] });

  await claude.say('Hello');

  expect(claude.eventsOf('fallback').at(-1)).toMatchObject({ model: 'claude-haiku-4-5' });
});

test('a spent subscription is a spent quota', async () => {
  const headers = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-representative-claim': 'seven_day',
    'anthropic-ratelimit-unified-reset': String(Math.floor(Date.now() / 1000) + 86_400),
    'retry-after': '86400',
  };
  const env = { ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'sk-ant-oat01-made-up' };
  const claude = await openClaude({ env });

  await expect(claude.say(play({ status: 429, headers }))).rejects.toMatchObject({ fault: 'quota' });
});

test('an answer that leaves a command running comes with a warning', async () => {
  const claude = await openClaude({ approve: () => 'allow' });

  await claude.say(play({ tool: 'Bash', input: { command: 'sleep 60', run_in_background: true } }, DONE));

  expect(claude.eventsOf('command')).toMatchObject([{ command: 'sleep 60', running: true }]);
  expect(claude.eventsOf('warning')).toMatchObject([{ message: expect.stringContaining('still running: sleep 60') }]);
});

test('a sub-agent that is still at work leaves a gap', async () => {
  const input = { description: 'Work', prompt: play({ hang: true }), run_in_background: true };
  const claude = await openClaude();

  await claude.say(play({ tool: 'Agent', input }, DONE));

  expect(claude.eventsOf('gap').map(({ of }) => of)).toEqual(['commands', 'tools']);
});

test("in a workspace, a tool's settings file needs no approval, and Claude Code's own does", async () => {
  const files = ['.npmrc', '.vscode/settings.json', '.claude/settings.json'];
  const claude = await openClaude(WORKSPACE);

  await claude.say(play(...files.map(file_path => ({ tool: 'Write', input: { file_path, content: '{}' } })), DONE));

  expect(files.map(file => existsSync(join(claude.cwd, file)))).toEqual([true, true, false]);
  expect(claude.asked).toHaveLength(1);
});

test('a wake-up leaves no file in a workspace', async () => {
  const claude = await openClaude(WORKSPACE);

  await claude.say(
    play({ tool: 'ScheduleWakeup', input: { delaySeconds: 900, reason: 'Wait', prompt: 'Go on' } }, DONE),
  );

  expect(claude.eventsOf('tool')).toMatchObject([{ name: 'ScheduleWakeup' }]);
  expect(readdirSync(claude.cwd)).toEqual([]);
});

test.each([
  ['is no JSON', '{ "mcpServers": ', undefined],
  ['has an invalid entry', { mcpServers: { odd: { program: 'node' } } }, 'odd'],
])('an .mcp.json that %s is a gap', async (_, content, name) => {
  const claude = await openClaude({ ...WORKSPACE, cwd: folderWith({ '.mcp.json': content }) });

  await claude.say('Hello');

  expect(
    claude
      .eventsOf('gap')
      .filter(({ of }) => of === 'tools')
      .map(gap => gap.name),
  ).toEqual([name]);
});

test('an MCP server that was slow to start is no gap once it has served a call', () => {
  const status = new SessionStatus({ servers: [], gaps: [] }, {});
  const servers = ['slow', 'stuck'].map(name => ({ name, status: 'pending' }));
  status.read({ type: 'system', subtype: 'init', mcp_servers: servers });
  status.read({ type: 'assistant', message: { content: [{ type: 'tool_use', id: 'a', name: 'mcp__slow__find' }] } });
  status.read({ type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 'a' }] } });
  expect(status.gaps).toMatchObject([{ name: 'stuck' }]);
});

test('a service that has answered in this turn may be away for longer than one that never did', () => {
  const retry = { attempt: 1, error_status: null, retry_delay_ms: 20_000 };
  expect(new RetryWatch().onRetry(retry)).toMatchObject({ fault: 'unreachable' });
  expect(Object.assign(new RetryWatch(), { hasAnswered: true }).onRetry(retry)).toBeUndefined();
});
