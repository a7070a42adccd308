import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { foldersOfProject, worktreesOf } from '../../src/isolation/project.ts';
import { folderWith } from '../conformance/rig.ts';
import { tempDir } from '../support/project.ts';
import { createUser, run } from './support.ts';

test('git knows the user from the files that its settings include, and no settings file shows a token', async () => {
  const user = await createUser({
    home: {
      '.config/git/config': '[include]\r\n\tpath = "~/my git/me"\r\n[http]\r\n\textraHeader = Authorization: DECOY\r\n',
      'my git/me': '[user]\nname = Ann\nemail = ann@example.com\n[include]\npath = signing\n[github]\ntoken = DECOY\n',
      'my git/signing': '[commit]\ngpgsign = true\n[core]\nexcludesFile = ~/.ignored\n',
      '.ignored': '*.log\n',
      '.gitconfig.local': 'DECOY',
      '.config/mise/config.toml': '[env]\nMAPS_API_KEY = "DECOY"\n',
    },
  });

  await user.flow({ provider: 'scripted' }, async step => {
    const commit = 'touch x.log; git init -q; git add -A; git commit -qm work; git show --name-only --format=%an';
    expect(await run(step, `${commit}; grep -rl 'DEC[O]Y' ~`)).toBe('Ann\n\na.txt');
  });
});

test('a toolchain on the PATH finds its whole folder, and another program only its own files', async () => {
  const show = '#!/bin/sh\ncat "$(dirname "$0")/../src/text" 2> /dev/null\n';
  const user = await createUser({
    home: {
      'sdk/go/bin/one': show,
      'sdk/go/pkg/tool/compile': '',
      'sdk/go/src/text': 'library',
      'work/bin/two': show,
      'work/src/text': 'DECOY',
    },
    env: ({ HOME, PATH }) => ({ PATH: `${HOME}/sdk/go/bin:${HOME}/work/bin:${PATH}` }),
  });
  for (const program of ['sdk/go/bin/one', 'work/bin/two']) chmodSync(user.inHome(program), 0o755);

  await user.flow({ provider: 'scripted' }, async step => expect(await run(step, 'one; two')).toBe('library'));
});

test.each(['auto', 'deny'])(
  "under %s approvals Codex's commands find its own programs, wherever TMPDIR is",
  async approvals => {
    const TMPDIR = mkdtempSync('/var/tmp/decoy-');
    onTestFinished(() => rmSync(TMPDIR, { recursive: true }));
    const user = await createUser({ env: { TMPDIR } });
    await user.flow({ provider: 'codex', approvals }, async step => {
      expect(await run(step, 'command -v rg')).toMatch(/^\S*codex.*\/rg$/);
    });
  },
);

test('a skill that is linked into the home loads, and a hook whose path is quoted runs', async () => {
  const hook = command => ({ hooks: [{ type: 'command', command }] });
  const hooks = { Stop: [hook('"$HOME/my hooks/a"'), hook('"$HOME"/b')] };
  const user = await createUser({
    home: {
      'dotfiles/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies up\n---\n',
      '.agents/skills/.keep': '',
      '.claude/settings.json': JSON.stringify({ hooks }),
      'my hooks/a': '#!/bin/sh\n',
      b: '#!/bin/sh\n',
    },
  });
  symlinkSync('../../dotfiles/tidy', user.inHome('.agents/skills/tidy'));
  for (const program of ['my hooks/a', 'b']) chmodSync(user.inHome(program), 0o755);

  await user.flow({ provider: 'codex' }, step => step('Hello'));
  expect(user.requests[0].instructions).toMatch(/^- tidy\b/m);
  await user.flow({ provider: 'claude' }, async step => {
    await step('Hello');
    expect(step.last.hooks.map(({ decision }) => decision)).toEqual(['allow', 'allow']);
  });
});

test("a workspace's source is hidden outside the project too, even inside a folder that is shown", async () => {
  const user = await createUser();
  const tasks = folderWith({ 'one/a.txt': 'a', 'one/solution/a.txt': 'SOLVED', 'notes.txt': 'shown' });
  const options = { workspace: { dir: join(tasks, 'one'), exclude: ['solution'] }, isolation: { read: [tasks] } };
  await user.flow({ provider: 'scripted', ...options }, async step => {
    expect(await run(step, `grep -rh . ${tasks}`)).toBe('shown');
  });
});

test("a repository's other worktrees are found from any of them", async () => {
  const { project } = await createUser({ project: { 'a.txt': 'a' } });
  const [mine, other] = ['mine', 'other'].map(name => join(tempDir(), name));
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], {
      cwd: project,
      stdio: 'pipe',
    });
  git('init');
  git('commit', '--allow-empty', '-m', 'Start');
  for (const folder of [mine, other]) git('worktree', 'add', folder);

  expect(foldersOfProject(mine).flatMap(worktreesOf).sort()).toEqual([mine, other].sort());
});
