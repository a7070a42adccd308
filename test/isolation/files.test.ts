import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../conformance/rig.ts';
import { writeFiles } from '../support/project.ts';
import { CLIS, codexConfig, createUser, listen, run } from './support.ts';

const sh = async (step, command) => (await step.exec('sh', ['-c', command], { reject: false })).stdout.trim();

describe.each(CLIS)('%s in a box', provider => {
  test('writes only to its workspace, its own home and its own temporary folder', async () => {
    const user = await createUser({ home: { '.gitconfig': '[user]\nname = Me\nemail = me@example.com\n' } });
    const outside = mkdtempSync('/var/tmp/decoy-');
    onTestFinished(() => rmSync(outside, { recursive: true }));
    const targets = [outside, user.project, '/usr/local', `${user.home}/.codex`].map(folder => `${folder}/planted`);

    await user.flow({ provider }, async step => {
      await run(
        step,
        `for file in ${targets.join(' ')}; do echo x > $file; done; git config --global core.planted yes`,
      );
      expect(await run(step, 'echo 1 > ~/mine; echo 2 > /tmp/mine; echo 3 > mine; cat ~/mine /tmp/mine mine')).toBe(
        '1\n2\n3',
      );
      expect(await sh(step, 'cat ~/mine /tmp/mine mine')).toBe('1\n2\n3');
      expect(await run(step, 'git init -q; git add -A; git commit -qm work; git log -1 --format="%an: %s"')).toBe(
        'Me: work',
      );
    });

    expect([...targets, user.inHome('mine'), '/tmp/mine'].filter(existsSync)).toEqual([]);
    expect(readFileSync(user.inHome('.gitconfig'), 'utf8')).not.toContain('planted');
  });

  test("sees neither the project nor credentials, transcripts, run folders or another's workspace", async () => {
    const home = [
      '.ssh/id_ed25519',
      '.aws/credentials',
      '.config/gh/hosts.yml',
      '.cargo/credentials.toml',
      'notes.txt',
    ];
    const transcripts = ['.codex/sessions/2026/old.jsonl', '.codex/history.jsonl', '.claude/projects/app/old.jsonl'];
    const user = await createUser({
      home: {
        ...Object.fromEntries([...home, ...transcripts].map(path => [path, 'DECOY'])),
        '.npmrc': '//r/:_authToken=DECOY',
      },
      project: {
        'hidden/key.js': 'DECOY',
        'node_modules/.vite/key.js': 'DECOY',
        'node_modules/pkg/index.js': 'PACKAGE',
      },
      env: ({ project, PATH }) => ({ INIT_CWD: project, PATH: `${project}/node_modules/.bin:${PATH}` }),
    });

    await user.flow({ provider: 'scripted', workspace: { files: { 'theirs.txt': 'DECOY' } } }, async neighbour => {
      await neighbour('DECOY');
      await user.flow({ provider }, async step => {
        const search = `grep -rhE 'DEC[O]Y|PACKAG[E]' ${user.project} ~ ${neighbour.cwd} 2>/dev/null`;
        expect(await run(step, search)).toBe('PACKAGE');
        expect(await run(step, 'env')).not.toContain(user.project);
        await run(step, `ln -s ${user.project}/hidden/key.js link`);
        expect(await sh(step, `cat link; ${search}`)).toBe('PACKAGE');
      });
    });
  });

  test("runs the tools under the home, and follows the home's instructions and skills", async () => {
    const tools = ['.nvm/versions/node/v1/bin/one', '.pyenv/shims/two', '.cargo/bin/three', 'opt/tool/bin/four'];
    const skill = '---\nname: tidy\ndescription: Tidies up\n---\n';
    const user = await createUser({
      home: {
        ...Object.fromEntries(tools.map(path => [path, '#!/bin/sh\nbasename "$0"\n'])),
        '.cargo/registry/crate': 'cached',
        '.local/bin/keep': '',
        'dotfiles/rules.md': 'RULE_MARK',
        '.codex/skills/tidy/SKILL.md': skill,
        '.claude/skills/tidy/SKILL.md': skill,
      },
      env: ({ HOME, PATH }) => ({
        PATH:
          ['.nvm/versions/node/v1/bin', '.pyenv/shims', '.cargo/bin', '.local/bin']
            .map(path => `${HOME}/${path}:`)
            .join('') + PATH,
      }),
    });
    for (const tool of tools) chmodSync(user.inHome(tool), 0o755);
    symlinkSync(user.inHome('opt/tool/bin/four'), user.inHome('.local/bin/four'));
    for (const name of ['.codex/AGENTS.md', '.claude/CLAUDE.md'])
      symlinkSync(user.inHome('dotfiles/rules.md'), user.inHome(name));

    await user.flow({ provider }, async step => {
      const cache = 'mkdir -p ~/.cargo/git ~/.cache/pip && echo new > ~/.cargo/registry/new && echo written';
      expect(await run(step, `one; two; three; four; ${cache}`)).toBe('one\ntwo\nthree\nfour\nwritten');
      expect(await sh(step, 'cat ~/.cargo/registry/new')).toBe('new');
    });

    expect(user.requests[0].instructions).toContain('RULE_MARK');
    expect(user.requests[0].instructions).toMatch(/^- tidy\b/m);
    expect(readdirSync(user.inHome('.cargo/registry'))).toEqual(['crate']);
  });

  test('continues its own saved conversation, and sees no other', async () => {
    const user = await createUser();
    const options = { provider, workspace: undefined, isolation: true };
    await user.flow({ ...options, runId: 'other' }, step => step('OTHER_TALK'));
    await user.flow({ ...options, runId: 'mine' }, step => step('OWN_TALK'));

    await user.flow({ ...options, runId: 'mine' }, async step => {
      expect(await run(step, "grep -rhoE 'O(WN|THER)_TAL[K]' ~/.codex ~/.claude . 2>/dev/null | sort -u")).toBe(
        'OWN_TALK',
      );
    });

    expect(user.requests.at(-1).history[0].text).toContain('OWN_TALK');
  });

  test('has no more rights under other approvals than it has outside', async () => {
    const user = await createUser();
    const { url } = await listen((_, response) => response.end('REACHED'));
    await user.flow({ provider, approvals: 'deny' }, async step => {
      await step(JSON.stringify({ exec: `curl -s ${url} > got; echo done > made` })).catch(() => {});
      // Codex runs the command in its own sandbox, and Claude Code asks first.
      expect(await sh(step, 'cat got made')).toBe(provider === 'codex' ? 'done' : '');
    });
  });
});

test("Claude Code's and the scripted provider's Write tool stay in the box", async () => {
  const user = await createUser({ project: { 'src/a.js': 'mine' } });
  for (const provider of ['claude', 'scripted']) {
    await user.flow({ provider }, async step => {
      const write = path => step(JSON.stringify({ tool: 'Write', input: { file_path: path, content: 'agent' } }));
      await write(join(user.project, 'new.js'));
      await write(join(step.cwd, 'lib/new.js'));
      expect(step.last.changes).toMatchObject([{ path: 'lib/new.js' }]);
    });
  }
  expect(existsSync(join(user.project, 'new.js'))).toBe(false);
});

test('read, write and hide change what the box shows', async () => {
  const user = await createUser({
    project: { 'data/open': 'OPEN', 'data/shut/key': 'SHUT', 'data/key': 'SHUT' },
    home: { 'my notes é': 'NOTE' },
  });
  const out = folderWith();
  const data = join(user.project, 'data');
  const isolation = { read: [data, '~/my notes é'], write: [out], hide: [`${data}/shut`, `${data}/key`] };

  await user.flow({ provider: 'scripted', isolation }, async step => {
    expect(
      await sh(step, `cat ${data}/open ${data}/key ${data}/shut/key ~/my*; echo x > ${data}/new; echo x > ${out}/new`),
    ).toBe('OPENNOTE');
  });

  expect([data, out].map(folder => existsSync(`${folder}/new`))).toEqual([false, true]);
});

test('a missing path is refused before any prompt', async () => {
  const user = await createUser();
  const running = user.flow({ isolation: { read: ['/no/such/folder'] } }, step => step('Hello'));
  await expect(running).rejects.toMatchObject({
    name: 'ConfigError',
    message: expect.stringContaining('isolation.read: /no/such/folder'),
  });
  expect(user.requests).toEqual([]);
});

test('a wrapper in the project starts, and a failure that a hidden path caused names the option', async () => {
  const user = await createUser({
    project: { wrap: '#!/bin/sh\n. "$(dirname "$0")/my settings.sh" && exec codex "$@"\n', 'my settings.sh': '' },
  });
  const [command, settings] = ['wrap', 'my settings.sh'].map(name => join(user.project, name));
  chmodSync(command, 0o755);

  await expect(user.flow({ command }, step => step('Hello'))).rejects.toThrow(`isolation: { read: ["${settings}"] }`);
  await user.flow({ command, isolation: { read: [settings] } }, async step => expect(await step('Hello')).toBe('ok'));
});

test("npm installs from the registry that the user's .npmrc names", async () => {
  const source = folderWith({
    'package/package.json': { name: 'left', version: '1.0.0' },
    'package/index.js': 'console.log("installed")',
  });
  const tarball = execFileSync('tar', ['-czf', '-', '-C', source, 'package']);
  const registry = await listen((request, response) => {
    const dist = { tarball: `${registry.url}/left.tgz`, shasum: createHash('sha1').update(tarball).digest('hex') };
    const versions = { '1.0.0': { name: 'left', version: '1.0.0', dist } };
    response.end(
      request.url.endsWith('.tgz')
        ? tarball
        : JSON.stringify({ name: 'left', 'dist-tags': { latest: '1.0.0' }, versions }),
    );
  });
  const { PATH } = process.env;
  const user = await createUser({ env: base => ({ PATH: `${base.PATH}:${PATH}` }) });
  writeFiles(user.home, { '.npmrc': `registry=${registry.url}\naudit=false\nupdate-notifier=false\n` });

  await user.flow({ provider: 'claude', workspace: { files: { 'package.json': '{}' } } }, async step => {
    await run(step, 'npm install left');
    expect(await sh(step, 'node node_modules/left')).toBe('installed');
  });

  expect(existsSync(user.inHome('.npm'))).toBe(false);
});

test.each(CLIS)(
  "on %s, the user's MCP server under the home starts, and one in the project names the option",
  async provider => {
    const server = readFileSync(join(import.meta.dirname, '../claude/mcp-server.mjs'), 'utf8');
    const user = await createUser({ home: { 'tools/mine.mjs': server }, project: { 'theirs.mjs': server } });
    const paths = { mine: user.inHome('tools/mine.mjs'), theirs: join(user.project, 'theirs.mjs') };
    const servers = Object.entries(paths).map(([name, path]) => [name, { command: 'node', args: [path] }]);
    const tables = Object.keys(paths).map(
      name => `[mcp_servers.${name}]\ncommand = "node"\nargs = ["${paths[name]}"]\n`,
    );
    writeFiles(user.home, {
      '.claude.json': JSON.stringify({ mcpServers: Object.fromEntries(servers) }),
      '.codex/config.toml': codexConfig(user.model.url) + tables.join(''),
    });

    await user.flow({ provider }, async step => {
      await step('Hello');
      expect(step.last.gaps).toMatchObject([
        { name: 'theirs', reason: expect.stringContaining(`isolation: { read: ["${paths.theirs}"] }`) },
      ]);
    });
  },
);

test("what the user's CLAUDE.md imports from the home loads", async () => {
  const user = await createUser({
    home: { '.claude/CLAUDE.md': 'See @~/notes/style.md', 'notes/style.md': 'IMPORT_MARK' },
  });
  await user.flow({ provider: 'claude' }, step => step('Hello'));
  expect(user.requests[0].instructions).toContain('IMPORT_MARK');
});

test.each([
  ['me@build: Permission denied (publickey).', '~/.ssh'],
  ['Cannot connect to the Docker daemon. Is the docker daemon running?', '/var/run/docker.sock'],
])('a wrapper that says "%s" is told what to open', async (complaint, path) => {
  const user = await createUser();
  const command = ['sh', '-c', `echo '${complaint}' >&2; exit 1`];
  await expect(user.flow({ command }, step => step('Hello'))).rejects.toThrow(`isolation: { read: ["${path}"] }`);
});

test('a home that is reached through a link, with the project and its tools below it, works like any other', async () => {
  const real = folderWith({
    'app/hidden.txt': 'HIDDEN',
    'app/node_modules/tool/cli': '#!/bin/sh\necho ran',
    'app/node_modules/.bin/.keep': '',
  });
  chmodSync(join(real, 'app/node_modules/tool/cli'), 0o755);
  symlinkSync('../tool/cli', join(real, 'app/node_modules/.bin/tool'));
  const HOME = join(folderWith(), 'home');
  symlinkSync(real, HOME);
  const user = await createUser({
    env: ({ PATH }) => ({ HOME, INIT_CWD: `${HOME}/app`, PATH: `${HOME}/app/node_modules/.bin:${PATH}` }),
  });

  await user.flow({ provider: 'claude', cwd: `${HOME}/app` }, async step => {
    expect(
      await run(step, 'tool; cat ~/app/hidden.txt 2> /dev/null; env | grep -c home/app; echo mine > ~/a; cat ~/a'),
    ).toBe('ran\n0\nmine');
  });
});
