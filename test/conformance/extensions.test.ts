// Skills, hooks and MCP servers of a workspace, as a flow sees them on each real CLI.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { matchers } from '../../plugin/matchers.ts';
import { flow } from '../../src/index.ts';
import { startModelServer } from '../../src/testing/index.ts';
import { tempDir } from '../support/project.ts';
import respond from './model.mjs';
import { folderWith } from './rig.ts';
import { useCleanEnv } from './suite.ts';
import { CODE_MODE_MODEL, play, seen } from './tools.ts';

expect.extend(matchers);
beforeAll(useCleanEnv);
afterAll(() => void vi.unstubAllEnvs());

const NOTES_SERVER = readFileSync(join(import.meta.dirname, '../claude/mcp-server.mjs'), 'utf8');
const DONE = { text: 'Done' };
const skill = (name, body) => `---\nname: ${name}\ndescription: A skill\n---\n\n# Steps\n\nSay "${body}".\n`;
const skillFiles = (name, body) => ({
  [`.agents/skills/${name}/SKILL.md`]: skill(name, body),
  [`.claude/skills/${name}/SKILL.md`]: skill(name, body),
});
const hookFiles = text => ({ '.claude/settings.json': text, '.codex/hooks.json': text });
const serverFiles = servers => ({
  ...Object.fromEntries(Object.entries(servers).map(([name, source]) => [`${name}.mjs`, source])),
  '.mcp.json': JSON.stringify({
    mcpServers: Object.fromEntries(
      Object.keys(servers).map(name => [name, { command: 'node', args: [`${name}.mjs`] }]),
    ),
  }),
  '.codex/config.toml': Object.keys(servers)
    .map(name => `[mcp_servers.${name}]\ncommand = "node"\nargs = ["${name}.mjs"]\n`)
    .join(''),
});

describe.for([
  ['Codex', { provider: 'codex' }],
  ['Codex in code mode', { provider: 'codex', model: CODE_MODE_MODEL }],
  ['Claude Code', { provider: 'claude' }],
])('%s', ([, cell]) => {
  const script = join(import.meta.dirname, 'model.mjs');
  const run = (files, steps, more = {}) =>
    flow.async(
      { ...cell, script, workspace: { files }, approvals: 'auto', stateDir: tempDir(), display: false, ...more },
      steps,
    );

  test('a skill counts in the step that loaded it, and only if it did', () =>
    run(skillFiles('tidy', 'neat'), async step => {
      await step(
        play({ skill: 'missing' }, { exec: 'ls .*/skills/tidy/SKILL.md; head -3 .agents/skills/tidy/SKILL.md' }, DONE),
      );
      expect(step.last.skills).toEqual([]);
      expect((await seen(step(play({ skill: 'tidy' })))).toolResults).toHaveLength(1);
      expect(step.last).toHaveUsedSkill('tidy');
      await step('Nothing more');
      expect(step.last).not.toHaveUsedSkill('tidy');
    }));

  test("the workspace's skill wins over the user's of that name", async () => {
    const requests = [];
    const server = await startModelServer(request => (requests.push(request), respond(request)));
    onTestFinished(() => server.close());
    const toml = `model = "scripted"\nopenai_base_url = "${server.url}/v1"\nfeatures.plugins = false`;
    const env = {
      HOME: folderWith({ ...skillFiles('tidy', 'from the home'), '.codex/config.toml': toml }),
      OPENAI_API_KEY: 'made-up-key',
      ANTHROPIC_API_KEY: 'made-up-key',
      ANTHROPIC_BASE_URL: server.url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      HTTPS_PROXY: server.url,
      NO_PROXY: '127.0.0.1',
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    onTestFinished(useCleanEnv);

    await run(skillFiles('tidy', 'from the workspace'), step => step(play({ skill: 'tidy' }, DONE)), {
      script: undefined,
    });

    const sent = JSON.stringify(requests.map(request => request.body));
    expect([
      sent.includes('from the workspace'),
      sent.includes('from the home'),
      sent.includes(`${env.HOME}/.agents`),
    ]).toEqual([true, false, false]);
  });

  test("the workspace's hook runs, and its decisions are evidence", () => {
    const command = 'if grep -q release; then echo "No releases today" >&2; exit 2; fi';
    const hooks = { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] };
    return run(hookFiles(JSON.stringify({ hooks })), async step => {
      await step(play({ exec: 'touch release' }, { exec: 'touch draft' }, DONE));
      expect(step.last).toHaveChangedOnly('draft');
      expect(step.last.commands).toMatchObject([{ command: 'touch release', refused: true, ok: false }, { ok: true }]);
      expect(step.last.hooks).toEqual([
        { event: 'PreToolUse', decision: 'block', message: 'No releases today' },
        { event: 'PreToolUse', decision: 'allow' },
      ]);
      expect(step.last.gaps).toEqual([]);
    });
  });

  test('a hook that crashes at the start of the session shows in the first step', () => {
    const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'exit 1' }] }] };
    return run(hookFiles(JSON.stringify({ hooks })), async step => {
      await step('Hello');
      expect(step.last.hooks).toMatchObject([{ event: 'SessionStart', decision: 'failed' }]);
    });
  });

  test('a file of hooks that is broken is named', () =>
    run(hookFiles('{ "hooks": { "PreToolUse": 5 } }'), async step => {
      await step('Hello');
      expect(step.last.gaps).toContainEqual({ of: 'hooks', reason: expect.stringMatching(/(hooks|settings)\.json/) });
    }));

  test('the first step waits for an MCP server that is slow to start', () =>
    run(
      serverFiles({ notes: `await new Promise(resolve => setTimeout(resolve, 2000));\n${NOTES_SERVER}` }),
      async step => {
        await step(play({ tool: 'notes/add', input: { text: 'Milk' } }, DONE));
        expect(step.last).toHaveUsedTool('notes/add', { ok: true });
      },
    ));

  test("an MCP tool's result and failure are evidence, and a server that crashed is named", () => {
    return run(serverFiles({ notes: NOTES_SERVER, mail: 'process.exit(1)' }), async step => {
      await step(
        play(
          { tool: 'notes/add', input: { text: 'Milk' } },
          { tool: 'notes/add', input: { text: '' } },
          { tool: 'mail/send' },
          DONE,
        ),
      );
      expect(step.last.tools.filter(({ name }) => name === 'notes/add')).toMatchObject([
        { input: { text: 'Milk' }, ok: true, result: 'Noted' },
        { ok: false, result: expect.stringContaining('The note is empty') },
      ]);
      expect(() => expect(step.last).toHaveUsedTool('mail/send')).toThrow('"mail" did not start');

      await step('Nothing more');
      expect(step.last).not.toHaveUsedTool('notes/add');
      expect(() => expect(step.last).not.toHaveUsedTool('mail/send')).toThrow('"mail" did not start');
    });
  });
});

test("Codex waits for an MCP server no longer than the workspace's own settings say", () => {
  const files = serverFiles({ notes: 'process.stdin.resume();' });
  files['.codex/config.toml'] =
    `mcp_optional_startup_grace_ms = 1\n${files['.codex/config.toml']}startup_timeout_sec = 600`;
  const script = join(import.meta.dirname, 'model.mjs');
  return flow.async(
    { provider: 'codex', script, workspace: { files }, stateDir: tempDir(), display: false },
    async step => {
      await step('Hello');
      expect(step.last.gaps).toMatchObject([{ of: 'tools', name: 'notes' }]);
    },
  );
});
