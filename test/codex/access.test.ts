import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/project.ts';
import { addFile, createUser } from './support.ts';

const TRUSTED = '[projects."$CWD"]\ntrust_level = "trusted"';
const escalate = cmd => ({
  tool: 'exec_command',
  input: { cmd, sandbox_permissions: 'require_escalated', justification: 'Please' },
});
const MCP_SERVER = join(import.meta.dirname, '../claude/mcp-server.mjs');

/** Settings for an MCP server that leaves the file `started`. */
function mcpServer(started = '/dev/null') {
  const args = ['-c', ': > "$0"; exec node "$1"', started, MCP_SERVER];
  return `[mcp_servers.notes]\ncommand = "sh"\nrequired = true\nargs = ${JSON.stringify(args)}\n`;
}

describe('access', () => {
  const RULES = { '.codex/rules/own.rules': 'prefix_rule(pattern = ["touch"], decision = "allow")' };

  test.each([
    ['no rule', {}, {}],
    ["the home's allow-rule", RULES, {}],
    ["the project's allow-rule", {}, RULES],
  ])('read-only holds against full access, trust, approvals and %s', async (_, home, project) => {
    const user = await createUser({
      config: `sandbox_mode = "danger-full-access"\n${TRUSTED}`,
      home,
      project: { ...project, 'readme.txt': 'readable' },
    });
    const codex = await user.open({ access: 'read-only' }, { approve: () => 'allow' });

    expect(await codex.say({ exec: 'cat readme.txt' })).toContain('readable');
    for (const attempt of [{ exec: 'touch new' }, escalate('mkdir new'), addFile('new')]) await codex.say(attempt);

    expect(existsSync(join(user.cwd, 'new'))).toBe(false);
    expect(codex.eventsOf('command')[1]).toMatchObject({ command: 'touch new', exitCode: 1 });
  });

  test.each([false, true])('edit opens the folder and saves no trust (share: %s)', async share => {
    const user = await createUser();
    const codex = await user.open({ access: 'edit', share });

    await codex.say({ exec: 'touch by-shell' });
    await codex.say(addFile('by-patch'));

    expect(['by-shell', 'by-patch'].filter(name => existsSync(join(user.cwd, name)))).toHaveLength(2);
    expect(codex.asked).toEqual([]);
    expect(user.isConfigUnchanged()).toBe(true);
  });

  test.each([
    ['sandbox_mode = "workspace-write"', false],
    ['sandbox_mode = "workspace-write"', true],
    ['default_permissions = ":workspace"', true],
  ])("the user's %s holds by default and saves no trust (share: %s)", async (config, share) => {
    const user = await createUser({ config });
    await (await user.open({ share })).say({ exec: 'touch new' });

    expect(existsSync(join(user.cwd, 'new'))).toBe(true);
    expect(user.isConfigUnchanged()).toBe(true);
  });

  test("a workspace's settings load without being saved as trusted, and the agent can commit", async () => {
    const user = await createUser({ project: { '.codex/config.toml': 'developer_instructions = "PROJECT-SETTING"' } });
    const codex = await user.open({ access: 'edit', inWorkspace: true });

    await codex.say({ exec: 'git -c user.name=a -c user.email=a@example.com commit --allow-empty -m done' });

    expect(codex.eventsOf('command')).toMatchObject([{ exitCode: 0 }]);
    expect(user.requests[0].instructions).toContain('PROJECT-SETTING');
    expect(codex.eventsOf('agent')[0].info.settings).toContain('project');
    expect(user.isConfigUnchanged()).toBe(true);
  });

  test('a workspace that is no repository does not become one', async () => {
    const user = await createUser();
    const cwd = tempDir();
    const codex = await user.open({ access: 'edit', inWorkspace: true, cwd });

    await codex.say({ exec: 'touch new' });

    expect([existsSync(join(cwd, 'new')), existsSync(join(cwd, '.git'))]).toEqual([true, false]);
  });
});

describe('the flow plays the user', () => {
  test('commands are asked about without their wrapper, and a refused one is evidence', async () => {
    const user = await createUser();
    const approve = ({ command }) => (command.includes('yes') ? 'allow' : 'deny');
    const codex = await user.open({ access: 'edit', asksApproval: true }, { approve });

    await codex.say({ exec: `touch "it's yes"` });
    await codex.say({ exec: 'touch no' });

    expect(codex.asked).toMatchObject([{ kind: 'command', command: `touch "it's yes"` }, { command: 'touch no' }]);
    expect(codex.eventsOf('command')).toMatchObject([{ exitCode: 0 }, { exitCode: null, refused: true }]);
    expect([existsSync(join(user.cwd, "it's yes")), existsSync(join(user.cwd, 'no'))]).toEqual([true, false]);
  });

  test('an edit is asked about only when it leads out of the folder', async () => {
    const user = await createUser();
    const outside = tempDir();
    symlinkSync(outside, join(user.cwd, 'link'));
    const codex = await user.open({ access: 'edit', asksApproval: true });

    await codex.say(addFile('inside'));
    await codex.say(addFile('link/escaped'));

    expect(codex.asked).toMatchObject([{ kind: 'edit', paths: [join(user.cwd, 'link/escaped')] }]);
    expect([existsSync(join(user.cwd, 'inside')), existsSync(join(outside, 'escaped'))]).toEqual([true, false]);
  });

  test('an MCP tool is asked about as server/tool', async () => {
    const user = await createUser({ config: mcpServer() });
    const codex = await user.open({ asksApproval: true }, { approve: () => 'allow' });

    expect(await codex.say({ tool: 'notes/add', input: { times: 1 } })).toContain('Noted');

    expect(codex.asked).toMatchObject([{ kind: 'tool', tool: 'notes/add', input: { times: 1 } }]);
    expect(codex.eventsOf('tool')).toMatchObject([{ type: 'tool', name: 'notes/add', input: { times: 1 } }]);
  });

  test('a question is answered', async () => {
    const user = await createUser();
    const codex = await user.open({ asksQuestions: true }, { answer: async ({ options }) => `${options[1]}, please` });
    const questions = [{ question: 'Which colour?', options: ['red', 'blue'] }];

    expect(await codex.say({ tool: 'request_user_input', input: { questions } })).toContain('blue, please');
  });
});

describe('instructionFiles', () => {
  const skill = name => `---\nname: ${name}\ndescription: A skill\n---\nBody of ${name}.`;
  const MARKERS = ['HOME-AGENTS', 'PROJECT-AGENTS', 'Body of home-skill', 'Body of project-skill', 'PROJECT-SETTING'];

  test.each([
    ['all', MARKERS],
    ['project', ['HOME-AGENTS', 'PROJECT-AGENTS', 'Body of project-skill', 'PROJECT-SETTING']],
    ['none', ['HOME-AGENTS']],
  ])('%s', async (instructionFiles, expected) => {
    const started = join(tempDir(), 'started');
    const user = await createUser({
      model: () => 'ok',
      config: TRUSTED,
      home: { '.codex/AGENTS.md': 'HOME-AGENTS', '.agents/skills/home-skill/SKILL.md': skill('home-skill') },
      project: {
        'AGENTS.md': 'PROJECT-AGENTS',
        '.agents/skills/project-skill/SKILL.md': skill('project-skill'),
        '.codex/config.toml': `developer_instructions = "PROJECT-SETTING"\n${mcpServer(started)}`,
      },
    });
    const codex = await user.open({ instructionFiles, persona: 'PERSONA' });

    await codex.say('Use $home-skill and $project-skill');

    const sent = JSON.stringify(user.requests[0].body);
    expect([...MARKERS, 'PERSONA'].filter(marker => sent.includes(marker))).toEqual([...expected, 'PERSONA']);
    expect(existsSync(started)).toBe(instructionFiles !== 'none');
    expect(codex.eventsOf('agent')[0].info.unavoidableInstructions).toEqual(
      instructionFiles === 'all' ? [] : [join(user.env.HOME, '.codex/AGENTS.md')],
    );
  });
});
