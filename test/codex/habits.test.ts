// What live models and services do to the real Codex.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { UsageMeter } from '../../src/drivers/codex/usage.ts';
import { allText, CODE_MODE_MODEL } from '../conformance/tools.ts';
import { addFile, createUser } from './support.ts';

const js = input => ({ tool: 'exec', input });
const commandsOf = codex => codex.eventsOf('command').map(({ command }) => command);
const WRITABLE = { config: 'sandbox_mode = "danger-full-access"' };

async function openInCodeMode({ user: settings, host, ...launch } = {}) {
  const user = await createUser(settings);
  return { user, ...(await user.open({ model: CODE_MODE_MODEL, ...launch }, host)) };
}

describe('in code mode', () => {
  test('commands are those that ran, in order, however the JavaScript built them', async () => {
    const codex = await openInCodeMode();

    await codex.say(
      js(`for (const word of ['seccomp', 'fine', 'landlock']) await tools.exec_command({ cmd: 'echo ' + word + '; test ' + word + ' = fine' });
          if (false) await tools.exec_command({ cmd: 'never' });`),
    );

    const calls = codex.eventsOf('tool').map(({ name, input }) => input.cmd?.split(';')[0] ?? name);
    expect(calls).toEqual(['exec', 'echo seccomp', 'echo fine', 'echo landlock']);
    expect(codex.eventsOf('command').filter(({ exitCode }) => exitCode !== 0)).toMatchObject([
      { output: 'seccomp\n' },
      { output: 'landlock\n' },
    ]);
    expect(codex.eventsOf('gap')).toEqual([]);
  });

  test('a continued conversation has the same evidence, and our hook leaves nothing encoded behind', async () => {
    const project = { '.agents/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies\n---\nBe neat.' };
    const first = await openInCodeMode({ user: { project }, persist: true });
    await first.say('Hello');
    await first.session.close();
    const codex = await first.user.open({ model: CODE_MODE_MODEL, persist: true, sessionId: first.session.sessionId });

    await codex.say({ exec: 'ls sandbox' });
    await codex.say({ skill: 'tidy' });

    expect(codex.eventsOf('command')[0]).toMatchObject({ command: 'ls sandbox', exitCode: 2 });
    expect(codex.eventsOf('skill')).toMatchObject([{ name: 'tidy' }]);
    const encodedStart = Buffer.from('{"session_id":"').toString('base64');
    expect(
      (JSON.stringify(codex.events) + allText(join(first.user.env.HOME, '.codex/sessions'))).includes(encodedStart),
    ).toBe(false);
  });

  test("a sub-agent's commands count", async () => {
    const model = ({ text, toolResults }) => {
      if (text !== 'Delegate') return toolResults.length > 0 ? 'Listed' : { exec: 'ls sandbox' };
      const spawn = { tool: 'spawn_agent', input: { task_name: 'list', message: 'List', fork_turns: 'none' } };
      return [spawn, { tool: 'wait_agent' }, 'Done'][toolResults.length];
    };
    const codex = await openInCodeMode({ user: { model } });

    expect(await codex.say('Delegate')).toBe('Done');
    expect(commandsOf(codex)).toEqual(['ls sandbox']);
    expect(codex.eventsOf('gap')).toEqual([]);
  });

  test('with hooks turned off, the evidence says that it is incomplete', async () => {
    const codex = await openInCodeMode({ extraArgs: ['-c', 'features.hooks=false'] });

    await codex.say('Hello');
    expect(codex.eventsOf('gap')).toEqual([]);
    await codex.say({ exec: 'ls sandbox' });
    expect(codex.eventsOf('gap').map(({ of }) => of)).toEqual(['commands', 'tools']);
  });

  test('JavaScript that outlasts the step leaves a gap', async () => {
    const codex = await openInCodeMode();
    await codex.say(js('// @exec: {"yield_time_ms": 10}\nawait new Promise(done => setTimeout(done, 60_000));'));
    expect(codex.eventsOf('gap')[0]).toMatchObject({
      of: 'commands',
      reason: expect.stringContaining('still running'),
    });
  });

  test('a command that a rule forbids is refused', async () => {
    const home = { '.codex/rules/default.rules': 'prefix_rule(pattern=["touch"], decision="forbidden")' };
    const codex = await openInCodeMode({ user: { home } });
    await codex.say({ exec: 'touch note' });
    expect(codex.eventsOf('command')).toMatchObject([{ command: 'touch note', refused: true }]);
  });

  test('an edit is one call of apply_patch, and no command, also when it fails', async () => {
    const codex = await openInCodeMode({ user: WRITABLE });
    await codex.say(addFile('new.txt'));
    await codex.say({ tool: 'apply_patch', input: '*** Begin Patch\n*** Delete File: missing\n*** End Patch' });
    const edits = codex.eventsOf('tool').filter(({ name }) => name === 'apply_patch');
    expect(edits.map(({ id }) => codex.eventsOf('tool_result').find(end => end.id === id).ok)).toEqual([true, false]);
    expect(commandsOf(codex)).toEqual([]);
  });

  const TYPE_INTO_SHELL =
    js(`const { session_id } = await tools.exec_command({ cmd: 'sh', tty: true, yield_time_ms: 250 });
    for (const chars of ['tou', 'ch typed; exit\\n']) await tools.write_stdin({ session_id, chars, yield_time_ms: 250 });`);

  test('a line that is typed into a shell is a command', async () => {
    const codex = await openInCodeMode({ user: WRITABLE });
    await codex.say(TYPE_INTO_SHELL);
    expect(commandsOf(codex).toSorted()).toEqual(['sh', 'touch typed; exit']);
  });

  test('under an approvals function, nothing can be typed past it', async () => {
    const codex = await openInCodeMode({ user: WRITABLE, asksApproval: true, host: { approve: () => 'allow' } });
    expect(await codex.say(TYPE_INTO_SHELL)).toContain('TTY execution is disabled');
    expect(existsSync(join(codex.cwd, 'typed'))).toBe(false);
  });

  test('an answer that comes after the turn has ended still reaches the model within the step', async () => {
    const host = {
      async answer() {
        await expect.poll(() => JSON.stringify(codex.eventsOf('raw')), { timeout: 30_000 }).toContain('turn/completed');
        return 'Tabs';
      },
    };
    const codex = await openInCodeMode({ asksQuestions: true, host });

    const answer = await codex.say({
      tool: 'AskUserQuestion',
      input: { questions: [{ question: 'Tabs or spaces?' }] },
    });

    expect(answer).toMatch(/Tabs or spaces\?\s+Tabs$/);
  });
});

test('a skill that the prompt names is loaded, and one without front matter is a gap', async () => {
  const project = {
    '.agents/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies\n---\nBe neat.',
    '.agents/skills/broken/SKILL.md': 'No front matter',
  };
  const codex = await (await createUser({ project })).open({ inWorkspace: true, access: 'edit' });

  await codex.say('Use $tidy');

  expect(codex.eventsOf('skill')).toMatchObject([{ name: 'tidy' }]);
  expect(codex.eventsOf('gap')).toMatchObject([{ of: 'skills', name: 'broken' }]);
});

describe('hooks that nobody has reviewed', () => {
  const hooksThat = command =>
    JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks: [{ type: 'command', command }] }] } });
  const files = {
    project: { '.codex/hooks.json': hooksThat('touch by-project') },
    home: { '.codex/hooks.json': hooksThat('touch by-user') },
  };
  const ranIn = ({ cwd }) => ['by-project', 'by-user'].filter(name => existsSync(join(cwd, name)));

  test("run if they are a workspace's, and not if they are the user's", async () => {
    const user = await createUser(files);
    await (await user.open({ inWorkspace: true, access: 'edit' })).say('Hello');
    expect(ranIn(user)).toEqual(['by-project']);
    expect(user.isConfigUnchanged()).toBe(true);
  });

  test("don't run under instructionFiles: 'none'", async () => {
    const user = await createUser(files);
    await (await user.open({ inWorkspace: true, access: 'edit', instructionFiles: 'none' })).say('Hello');
    expect(ranIn(user)).toEqual([]);
  });

  test('are named where the folder is no workspace', async () => {
    const user = await createUser({ ...files, config: '[projects."$CWD"]\ntrust_level = "trusted"' });
    const codex = await user.open();
    await codex.say('Hello');
    expect(ranIn(user)).toEqual([]);
    expect(codex.eventsOf('gap')).toMatchObject([{ of: 'hooks', reason: expect.stringContaining('does not trust') }]);
  });
});

test('on a shared server, an MCP server that cannot be started is a gap', async () => {
  const user = await createUser({ config: '[mcp_servers.gone]\ncommand = "/no/such/program"' });
  const codex = await user.open({ share: true });
  await codex.say('Hello');
  expect(codex.eventsOf('gap')).toMatchObject([{ of: 'tools', name: 'gone' }]);
});

test("Codex's warning about another model is passed on", async () => {
  const codex = await (await createUser()).open();
  await codex.say({ text: 'Hello', model: 'gpt-5.5' });
  expect(codex.eventsOf('warning')).toMatchObject([{ message: expect.stringContaining('routed to') }]);
});

test('a turn that has done work outlasts more dropped connections than Codex allows', async () => {
  let drops = 0;
  const model = ({ toolResults }) =>
    toolResults.length === 0 ? { exec: 'true' } : drops++ < 3 ? { drop: true } : 'Done';
  const codex = await (await createUser({ model, provider: 'stream_max_retries = 0' })).open();

  expect(await codex.say('Work')).toBe('Done');
  expect(commandsOf(codex)).toEqual(['true']);
});

test.each([
  ['the service', 1000],
  ['Codex', 1070],
])('a compaction by %s counts once', (_, totalAfter) => {
  const meter = new UsageMeter();
  const tokens = inputTokens => ({ inputTokens, outputTokens: 0 });
  const totals = total => ['thread/tokenUsage/updated', { tokenUsage: { total: tokens(total), last: tokens(total) } }];
  const item = { type: 'contextCompaction' };
  const notifications = [
    totals(1000),
    ['item/started', { item }],
    ['rawResponse/completed', { usage: tokens(70) }],
    totals(totalAfter),
    ['item/completed', { item }],
    ['rawResponse/completed', { usage: tokens(3) }],
    totals(totalAfter + 3),
  ];

  const counted = notifications.flatMap(([method, params]) => meter.read({ method, params })?.inputTokens ?? []);

  expect(counted).toEqual([1000, 70, 3]);
});
