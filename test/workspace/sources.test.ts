import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { ConfigError, StateError, WorkspaceError } from '../../src/common/errors.ts';
import { Workspaces } from '../../src/workspace/index.ts';
import { cleanEnv, tempDir } from '../support/project.ts';
import { COMMIT, INIT, changesOf, folder, sh, stateOf, useWorkspaces } from './support.ts';

const workspaces = new Workspaces();
const create = useWorkspaces(workspaces);
const filesOf = dir => Object.keys(stateOf(dir)).filter(path => !path.startsWith('.git/'));

describe('a fixture', () => {
  test('is copied with its modes, times and inner links, but without runs', async () => {
    const fixture = folder(
      { 'bin/run': 'x', large: 'z'.repeat(200_000), '.env': 'y' },
      'chmod 777 bin/run; chmod 400 large; touch -t 200101010000 .env; ln -s ../.env bin/env; ln -s later dangling',
    );
    const expected = stateOf(fixture);
    sh(fixture, 'mkdir .agenttaskflow runs; touch .agenttaskflow/x runs/x; mkfifo pipe');
    const workspace = await create(fixture, { stateDir: join(fixture, 'runs') });
    expect(stateOf(workspace.dir)).toEqual(expected);
    expect(sh(workspace.dir, 'find . -type f -mtime +1000')).toBe('./.env');
  });

  test('stays as it is when the agent writes through every link', async () => {
    const project = folder(
      { 'fixture/a': 'a', 'fixture/sub/b': 'b', 'peer/c': 'c', outside: 'o' },
      `cd fixture; ln -s a relative; ln -s "$PWD/a" absolute; ln -s ../fixture/a round-trip; ln -s ../outside out
       ln -s ../peer peer; ln -s ../fixture/a ../peer/back; ln -s "$PWD/../peer" ../peer/loop
       ln -s . self; ln -s self/../outside sneaky; ln -s "$PWD/../nothing" dangling; ln -s "$PWD/new" dangling-in
       ln a hard; ln -s /dev/null null; ln -s ./../../outside sub/up`,
    );
    const before = stateOf(project);
    const workspace = await create(join(project, 'fixture'));
    expect(sh(workspace.dir, 'cat absolute round-trip out peer/c peer/back peer/loop/c sneaky sub/up')).toBe(
      'aaocacoo',
    );
    const links =
      'relative absolute round-trip out peer/c peer/back peer/loop/c sneaky dangling dangling-in hard null sub/up';
    const { lines } = await changesOf(workspace, `for link in ${links}; do echo edit >> $link; done`);
    await workspace.remove();
    expect(stateOf(project)).toEqual(before);
    expect(lines).toEqual([
      'modified a',
      'added dangling',
      'modified hard',
      'added new',
      'modified out',
      'modified peer/c',
      'modified sneaky',
      'modified sub/up',
    ]);
    expect(existsSync(workspace.dir)).toBe(false);
  });

  test.each([
    ['a linked worktree', 'git worktree add -q linked', 'linked'],
    ['a .git that is a link', 'mkdir other; ln -s ../.git other/.git', 'other'],
    ['core.worktree', 'git config core.worktree "$PWD"', '.'],
    ['worktrees of its own', 'git worktree add -q "$PWD/linked"', '.'],
  ])('with %s leads git nowhere else', async (_, script, path) => {
    const repository = folder({ a: 'a' }, `${INIT}; ${script}`);
    const before = stateOf(repository);
    const workspace = await create(join(repository, path));
    sh(workspace.dir, `echo x > a; git rm -qf a || true; ${COMMIT} || true; git worktree repair || true`);
    expect(stateOf(repository)).toEqual(before);
  });

  test.each([
    ['is missing', dir => join(dir, 'nope'), /nope does not exist/],
    ['is a file', dir => join(dir, 'a'), /is not a folder/],
    ['links to a folder above it', dir => join(dir, 'sub'), /link up leads to .* a folder above/],
    ['names a path outside', () => ({ files: { '../x': '' } }), /"..\/x" is no path inside/],
    ['names a file as a folder', () => ({ files: { a: '', 'a/b': '' } }), /one name for a file and a folder/],
  ])('that %s is refused', async (_, source, message) => {
    const error = await create(source(folder({ a: '' }, 'mkdir sub; ln -s .. sub/up'))).catch(error => error);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  });
});

describe('{ git }', () => {
  test('at an old revision holds nothing later, and no remote', async () => {
    const cwd = folder(
      { a: '1' },
      `${INIT}; echo 2 > a; ${COMMIT}; git tag -am old old; echo solution > fix; ${COMMIT}; git remote add origin https://user:hunter2@example.invalid/r; git gc -q`,
    );
    const workspace = await create({ git: 'old' }, { cwd });
    expect(filesOf(workspace.dir)).toEqual(['a']);
    expect(sh(workspace.dir, 'git log --all --format=%H')).toBe(sh(cwd, 'git log old --format=%H'));
    expect(
      sh(workspace.dir, 'git cat-file --batch-all-objects --batch-check="%(objectname)"').split('\n'),
    ).toHaveLength(6);
    expect(sh(workspace.dir, `git status --short; git remote; grep -rlF -e hunter2 -e "${cwd}" .git || true`)).toBe('');
  });

  test('working-tree holds edits, new files and submodules, but nothing ignored or outside', async () => {
    const library = folder({ 'lib.js': '', '.gitignore': '*.log' }, INIT);
    const cwd = folder(
      { a: '1', gone: '', '.gitignore': '.env\nbuild/' },
      `${INIT}; git -c protocol.file.allow=always submodule add -q "${library}" lib; ${COMMIT}; echo 2 > a; rm gone
       mkdir build nested; touch .env build/x new lib/x.log nested/n; ln -s "${library}" out; cd nested; git init -q`,
    );
    const workspace = await create({ git: 'working-tree' }, { cwd });
    expect(filesOf(workspace.dir)).toEqual([
      '.gitignore',
      '.gitmodules',
      'a',
      'lib/.gitignore',
      'lib/lib.js',
      'nested/n',
      'new',
    ]);
    expect(sh(workspace.dir, 'git diff --name-status')).toBe('M\ta\nD\tgone');
  });

  test.runIf(process.platform === 'linux')('working-tree holds files however their accents are encoded', async () => {
    const cwd = folder({ 'e\u0301/a': 'a' }, `echo b > "$(printf 'f\\351')"; ${INIT}`);
    expect(sh((await create({ git: 'working-tree' }, { cwd })).dir, 'cat e*/a f*')).toBe('ab');
  });

  test('16 agents that edit and commit leave the checkout alone, also from a git hook', async () => {
    const cwd = folder({ a: '1' }, `${INIT}; touch a staged; git add staged; ln -s "$PWD/a" link`);
    const before = stateOf(cwd);
    const inheritedEnv = cleanEnv({
      GIT_DIR: join(cwd, '.git'),
      GIT_INDEX_FILE: join(cwd, '.git/index'),
      GIT_WORK_TREE: cwd,
    });
    const edit = async (_, index) => {
      const workspace = await create({ git: index % 2 ? 'HEAD' : 'working-tree' }, { cwd, inheritedEnv });
      return (await changesOf(workspace, `echo ${index} >> ${index % 2 ? 'a' : 'link'}; ${COMMIT}; git branch b`))
        .lines;
    };
    expect(await Promise.all(Array.from({ length: 16 }, edit))).toEqual(Array(16).fill(['modified a']));
    expect(stateOf(cwd)).toEqual(before);
  });

  test('from a subfolder, the agent starts in that subfolder of the whole repository', async () => {
    const repository = folder({ 'packages/app/a': '1', lock: '1' }, INIT);
    const request = { cwd: join(repository, 'packages/app'), setup: ['touch installed'] };
    const workspace = await create({ git: 'HEAD' }, request);
    expect(filesOf(workspace.dir)).toEqual(['a', 'installed']);
    const reopened = await create({ git: 'HEAD' }, { ...request, dir: workspace.dir });
    expect((await changesOf(reopened, 'echo 2 > a; echo 2 > ../../lock')).lines).toEqual([
      'modified ../../lock',
      'modified a',
    ]);
    await reopened.remove();
    expect(existsSync(join(workspace.dir, '../..'))).toBe(false);
  });

  test.each([
    ['a shallow clone', `${INIT}; echo 2 > a; ${COMMIT}; git clone -q --depth 1 "file://$PWD" it`, 'HEAD'],
    ['a linked worktree', `${INIT}; git worktree add -q it`, 'HEAD'],
    ['SHA-256', `mkdir it; mv a it; cd it; git init -q --object-format=sha256; ${COMMIT}`, 'HEAD'],
    ['no commit yet', 'mkdir it; mv a it; cd it; git init -q', 'working-tree'],
  ])('works with %s', async (_, script, git) => {
    const workspace = await create({ git }, { cwd: join(folder({ a: '1' }, script), 'it') });
    expect(filesOf(workspace.dir)).toEqual(['a']);
    sh(workspace.dir, `touch b; ${COMMIT}; git log; git fsck`);
  });

  test.each([
    ['outside a repository', 'true', 'HEAD', '.', /is not in one/],
    ['with an unknown revision', INIT, '--all', '.', /has no commit "--all"/],
    ['in a folder that came later', `${INIT}; mkdir later`, 'HEAD', 'later', /has no files in later/],
  ])('is refused %s', async (_, script, git, path, message) => {
    const error = await create({ git }, { cwd: join(folder({ a: '' }, script), path) }).catch(error => error);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  });
});

describe('setup', () => {
  const counting = script => {
    const counter = join(tempDir(), 'count');
    return { setup: [`sh -c 'echo >> ${counter}; ${script}'`], runs: () => readFileSync(counter).length };
  };

  test('runs once, in a copy, and what it made is neither a change nor part of the fingerprint', async () => {
    const fixture = folder({ a: 'a' });
    const { setup, runs } = counting('echo made > made');
    const [first, second] = await Promise.all([create(fixture, { setup }), create(fixture, { setup })]);
    expect((await changesOf(first, 'echo x >> a')).lines).toEqual(['modified a']);
    expect((await changesOf(first, 'rm made')).diff).toContain('-made');
    expect([filesOf(fixture), filesOf(second.dir), runs()]).toEqual([['a'], ['a', 'made'], 1]);
    expect(await first.fingerprint()).toEqual(await (await create({ files: { a: 'a' } })).fingerprint());
    expect(await first.fingerprint()).not.toEqual(await (await create({ files: { a: 'b' } })).fingerprint());
  });

  test("paths that it wrote down lead to the trial's own copy", async () => {
    const workspace = await create(
      { files: { a: 'old' } },
      { setup: [`sh -c 'pwd > where; ln -s "$PWD/a" link; ln -s /bin/sh shell'`] },
    );
    expect((await changesOf(workspace, 'printf new > a')).lines).toEqual(['modified a']);
    expect(sh(workspace.dir, 'cat link "$(cat where)/a"')).toBe('newnew');
    expect(readlinkSync(join(workspace.dir, 'shell'))).toBe('/bin/sh');
  });

  test('that fails is reported to every user, and runs again only after dispose', async () => {
    const { setup, runs } = counting('echo no network >&2; exit 3');
    const attempt = () => create({ files: {} }, { setup }).catch(error => error);
    const errors = [await attempt(), await attempt()];
    for (const error of errors) {
      expect(error).toBeInstanceOf(WorkspaceError);
      expect(error.message).toMatch(/exit code 3\.\nno network/);
    }
    expect(errors[0]).not.toBe(errors[1]);
    expect(runs()).toBe(1);
    await workspaces.dispose();
    await attempt();
    expect(runs()).toBe(2);
  });

  test('whose result was written to is never copied again', async () => {
    const where = join(tempDir(), 'where');
    const request = [{ files: { a: 'bug' } }, { setup: [`sh -c 'pwd > ${where}'`] }];
    await create(...request);
    sh('/', `sleep 0.05; echo fixed > "$(cat ${where})/a"`);
    await expect(create(...request)).rejects.toThrow('no clean workspace');
  });

  test('with a missing program says so', async () => {
    const error = await create({ files: {} }, { setup: ['no-such-installer ci'] }).catch(error => error);
    expect(error).toBeInstanceOf(WorkspaceError);
    expect(error.message).toContain('"no-such-installer" was not found');
  });

  test('goes on for the others when one flow is cancelled', async () => {
    const gate = join(tempDir(), 'gate');
    const { setup, runs } = counting(`until test -e ${gate}; do sleep 0.05; done`);
    const controller = new AbortController();
    const [cancelled, other] = [
      create({ files: {} }, { setup, signal: controller.signal }),
      create({ files: {} }, { setup }),
    ];
    await vi.waitFor(runs, 20_000);
    controller.abort(new Error('cancelled'));
    await expect(cancelled).rejects.toThrow('cancelled');
    sh('/', `touch ${gate}`);
    await other;
    expect(runs()).toBe(1);
  });
});

test('a continued run reopens only a workspace that we made and that is still there', async () => {
  const workspace = await create({ files: {} });
  await workspace.remove();
  for (const dir of [workspace.dir, folder({ mine: '' })])
    await expect(create({ files: {} }, { dir })).rejects.toThrow(StateError);
});

test('a workspace that is made while the last ones are cleared away works', async () => {
  await create({ files: { a: 'a' } });
  const [, workspace] = await Promise.all([workspaces.dispose(), create({ files: { a: 'a' } })]);
  expect((await changesOf(workspace, 'rm a')).diff).toContain('-a');
});

test('the fingerprint follows a fixture that changes between workspaces', async () => {
  const fixture = folder({ a: 'one' });
  const first = await (await create(fixture)).fingerprint();
  sh(fixture, 'echo two > a');
  expect(await (await create(fixture)).fingerprint()).not.toEqual(first);
});
