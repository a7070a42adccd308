// What copies hold and leave out, and that a reused one is like a new one.
import { chmodSync, existsSync, lstatSync, readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ConfigError } from '../../src/common/errors.ts';
import { MIN_REUSED_FILES } from '../../src/workspace/copies.ts';
import { copyTree } from '../../src/workspace/copy.ts';
import { MIN_FILES_PER_THREAD } from '../../src/workspace/pool.ts';
import { COMMIT, INIT, changesOf, folder, sh, stateOf, useWorkspaces } from './support.ts';

const create = useWorkspaces();
const filesOf = dir => Object.keys(stateOf(dir)).filter(path => !path.startsWith('.git/'));
const everyObject = dir => sh(dir, 'git cat-file --batch-all-objects --batch | tr -d "\\0"');

describe('a large workspace', () => {
  const PACKAGES = `mkdir packages; cd packages; touch $(seq ${MIN_REUSED_FILES})`;
  const files = { 'a/a/a': '1', 'a/b': '2', 'b/a': '3' };
  const withFolders = dir => [
    stateOf(dir),
    sh(dir, 'find . -type d -exec ls -ld {} + | awk "{ print \\$1, \\$NF }" | sort'),
  ];
  const inodeOf = ({ root }) => lstatSync(join(root, 'packages/1')).ino;

  test('is reused, and after any edits is like a new one, as is its private copy', async () => {
    const cwd = folder(files, `${INIT}; echo packages > .git/info/exclude`);
    const open = () => create({ git: 'HEAD' }, { cwd, setup: [`sh -c '${PACKAGES}'`] });
    const first = await open();
    const [clean, inode] = [withFolders(first.dir), inodeOf(first)];
    await first.remove();
    const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map(names => names.join('/'));
    const anywhere = fc.oneof(path, fc.constantFrom('packages/2', '.git/HEAD', '.git/hooks'));
    const verb = fc.constantFrom(
      'echo $1 > $2',
      'mkdir -p $1',
      'rm -r $1',
      'mv $1 $2',
      'cp -Rp $1 $2',
      'ln -s $PWD/$1 $2',
      'chmod o+w $1',
    );
    const edit = fc.tuple(verb, anywhere, anywhere).map(([script, a, b]) => `set -- ${a} ${b}; ${script} || true`);
    const property = fc.property(fc.array(edit, { minLength: 3 }), fc.array(edit), async (edits, ofTests) => {
      const workspace = await open();
      expect([withFolders(workspace.dir), inodeOf(workspace)]).toEqual([clean, inode]);
      sh(workspace.dir, edits.join('\n'));
      const copy = await workspace.privateCopy({});
      const withoutLinks = dir => Object.entries(stateOf(dir)).filter(([, state]) => !state.startsWith('->'));
      expect(withoutLinks(copy.dir)).toEqual(withoutLinks(workspace.dir));
      const fresh = folder();
      copyTree({ root: workspace.root, outwardLinks: 'keep' }, fresh);
      chmodSync(fresh, lstatSync(copy.dir).mode);
      expect(withFolders(copy.dir)).toEqual(withFolders(fresh));
      sh(copy.dir, ofTests.join('\n'));
      await copy.remove();
      await workspace.remove();
    });
    await fc.assert(property, { seed: 7, numRuns: 20 });
  });

  test('that was reused has a new path, which its files know, and reports an edit that hides its time', async () => {
    const open = () => create({ files }, { setup: [`sh -c 'pwd > where; ${PACKAGES}; echo old > 7'`] });
    const first = await open();
    const inode = inodeOf(first);
    await first.remove();
    const second = await open();
    expect([inodeOf(second), existsSync(first.dir), sh(second.dir, 'cat where')]).toEqual([inode, false, second.dir]);
    const { lines, diff } = await changesOf(second, 'echo new > packages/7; touch -r packages/8 packages/7');
    expect([lines, diff]).toEqual([['modified packages/7'], expect.stringContaining('-old\n+new')]);
  });

  test('follows a fixture that changed, and is made anew after it was swapped for a link', async () => {
    const fixture = folder(files, PACKAGES);
    await (await create(fixture)).remove();
    sh(fixture, 'echo 4 > b/a; rm -r a; touch a c');
    const second = await create(fixture);
    const expected = stateOf(fixture);
    expect(stateOf(second.dir)).toEqual(expected);
    sh('/', `rm -r "${second.dir}"; ln -s "${fixture}" "${second.dir}"`);
    await second.remove();
    expect([stateOf((await create(fixture)).dir), stateOf(fixture)]).toEqual([expected, expected]);
  });

  test('that is scanned in shares has as complete a list of changes', async () => {
    const workspace = await create(
      folder(files, `mkdir packages; cd packages; touch $(seq ${2 * MIN_FILES_PER_THREAD})`),
    );
    const { lines } = await changesOf(
      workspace,
      'for file in packages/*; do echo x > $file; done; mv b .b; ln -s .b b',
    );
    expect(lines.filter(line => line.startsWith('modified packages/'))).toHaveLength(2 * MIN_FILES_PER_THREAD);
    expect(lines.slice(0, 2)).toEqual(['renamed b/a .b/a', 'added b']);
  });

  test('that is copied in shares has the links of its setup, and all that is in a linked folder', async () => {
    const links = 'mkdir -p deep/er; ln -s ../../a deep/er/link; ln -s $PWD/b absolute; ln -s /etc/hosts outward';
    const { dir } = await create({ files }, { setup: [`sh -c '${links}; ${PACKAGES}'`] });
    expect(stateOf(dir)).toMatchObject({ 'deep/er/link': '-> ../../a', absolute: '-> b', outward: '-> /etc/hosts' });
    expect(sh(dir, 'cat deep/er/link/b absolute/a')).toBe('23');
  });

  test('shares a private copy with the other trials, which holds none of their edits', async () => {
    const cwd = folder(files, 'mkdir packages; cd packages; touch $(seq 3000)');
    const [first, second] = [await create(cwd, { cwd }), await create(cwd, { cwd })];
    sh(first.dir, 'printf 9 > a/b');
    const look = async workspace => {
      const copy = await workspace.privateCopy({});
      const times = readdirSync(`${copy.dir}/packages`).map(name => lstatSync(`${copy.dir}/packages/${name}`).ctimeMs);
      const text = sh(copy.dir, 'cat a/b');
      await copy.remove();
      return { times, text };
    };
    const [before, after] = [await look(first), await look(second)];
    expect([before.text, after.text]).toEqual(['9', '2']);
    // Files from the last tick of the clock are copied again.
    expect(after.times.some((time, index) => time === before.times[index])).toBe(true);
  });

  test('has a private copy that follows each kind of edit, and its undoing in the next trial', async () => {
    const cwd = folder({ ...files, 'target/CACHEDIR.TAG': '', 'target/a': '' }, PACKAGES);
    const copyAfter = async script => {
      const workspace = await create(cwd, { cwd });
      sh(workspace.dir, script);
      const copy = await workspace.privateCopy({});
      const listed = sh(copy.dir, 'find . -path ./packages -prune -o ! -type d -print | sort | xargs grep -H ""');
      const packages = readdirSync(join(copy.dir, 'packages')).length;
      await copy.remove();
      await workspace.remove();
      return [listed.split('\n'), packages];
    };
    const clean = [['./a/a/a:1', './a/b:2', './b/a:3'], MIN_REUSED_FILES];
    for (const [script, listed, packages = MIN_REUSED_FILES] of [
      ['printf 9 > a/a/a; touch -r a/b a/a/a', ['./a/a/a:9', './a/b:2', './b/a:3']],
      ['chmod 700 a packages', clean[0]],
      ['mv a/a b/c; rm packages/1', ['./a/b:2', './b/a:3', './b/c/a:1'], MIN_REUSED_FILES - 1],
      ['echo > target/pyvenv.cfg', [...clean[0], './target/pyvenv.cfg:']],
      ['mkdir -p c/d; echo 4 > c/d/e; rm -r b; echo 5 > b', ['./a/a/a:1', './a/b:2', './b:5', './c/d/e:4']],
    ]) {
      expect(await copyAfter(':')).toEqual(clean);
      expect(await copyAfter(script), script).toEqual([listed, packages]);
    }
    expect(await copyAfter(':')).toEqual(clean);
  });

  test('leaves no hidden file in the copy that is put aside', async () => {
    const workspace = await create(folder({}, PACKAGES));
    const copy = await workspace.privateCopy({ 'only-hidden-here': join(folder({ key: '' }), 'key') });
    expect(readdirSync(copy.dir)).toContain('only-hidden-here');
    await copy.remove();
    const parent = dirname(copy.root);
    expect(
      readdirSync(parent).filter(name => name.startsWith('atf-') && existsSync(join(parent, name, 'only-hidden-here'))),
    ).toEqual([]);
  });
});

describe('what is left out', () => {
  const PROJECT = {
    'src/a.js': 'kept',
    'src/__snapshots__/a.test.js.snap': 'kept',
    'é key/"answer".txt': 'SECRET',
    'evals/a.flow.ts': 'SECRET',
    'evals/b.eval.ts': 'SECRET',
    'evals/__snapshots__/b.eval.ts.codex.snap': 'SECRET',
    'evals/__recordings__/a.flow.ts/codex/a.json': 'SECRET',
  };
  const exclude = ['é key'];
  const HISTORY = `git init -q -b main; git commit -q --allow-empty -m first; git add -A; git commit -qm 'M 100644 0 evals/a.flow.ts'
    git checkout -qb side; echo SECRET 2 > evals/a.flow.ts; ${COMMIT}; git checkout -q main; echo more >> src/a.js; ${COMMIT}; git merge -q side`;

  test.each([
    ['a revision', () => ({ git: 'HEAD', exclude })],
    ['the working tree', () => ({ git: 'working-tree', exclude })],
    ["the project's folder", dir => ({ dir, exclude })],
  ])('of %s is in no file and no commit', async (_, source) => {
    const cwd = folder(PROJECT, HISTORY);
    const flows = { root: cwd, globs: ['**/*.eval.ts'], file: join(cwd, 'evals/b.eval.ts') };
    const { dir } = await create(source(cwd), { cwd, flows });
    expect(filesOf(dir)).toEqual(['src/__snapshots__/a.test.js.snap', 'src/a.js']);
    expect(everyObject(dir)).not.toContain('SECRET');
    expect(sh(dir, 'git fsck 2>&1; git status --short')).toBe('');
    const log = 'git log --format="%s %ad"; git rev-list --max-parents=0 HEAD';
    expect(sh(dir, log)).toBe(sh(cwd, log));
  });

  test('of a shallow clone is gone too', async () => {
    const cwd = join(folder(PROJECT, `${HISTORY}; git clone -q --depth 2 "file://$PWD" it`), 'it');
    const { dir } = await create({ git: 'HEAD', exclude: [...exclude, 'evals'] }, { cwd });
    expect(everyObject(dir)).not.toContain('SECRET');
    sh(dir, `git fsck; touch b; ${COMMIT}`);
  });

  test('does not include the flow files of a fixture', async () => {
    expect(filesOf((await create({ dir: folder(PROJECT), exclude })).dir)).toContain('evals/a.flow.ts');
  });
});

describe('files that are laid in', () => {
  const repository = () =>
    folder(
      { 'test/a.js': 'old', 'test/gone.js': '', 'run.sh': '', 'AGENTS.md': 'old' },
      `${INIT}; echo new > test/a.js; rm test/gone.js; chmod +x run.sh; ln -s ../run.sh test/in; ln -s /etc test/out; ${COMMIT}; printf today > AGENTS.md`,
    );
  const copyWith = async (hidden, script) => {
    const workspace = await create({ git: 'HEAD^' }, { cwd: repository() });
    sh(workspace.dir, script);
    const copy = await workspace.privateCopy(hidden);
    const state = {
      files: filesOf(copy.dir),
      test: sh(copy.dir, 'cat test/a.js; test -x run.sh && echo executable || true'),
    };
    await copy.remove();
    return state;
  };

  test('from a revision take the place of the whole folder', async () => {
    const fix = { git: 'HEAD' };
    expect(await copyWith({ test: fix, 'run.sh': fix, 'AGENTS.md': null }, 'touch test/conftest.py')).toEqual({
      files: ['run.sh', 'test/a.js', 'test/in'],
      test: 'new\nexecutable',
    });
  });

  test('by a glob take the place of all that matches, outside installed packages', async () => {
    const planted = 'mkdir -p node_modules/x; touch conftest.py test/conftest.py node_modules/x/conftest.py';
    expect(
      (await copyWith({ '**/conftest.py': { git: 'HEAD' } }, planted)).files.filter(path => path.endsWith('.py')),
    ).toEqual(['node_modules/x/conftest.py']);
  });

  test("never remove or write through an agent's link", async () => {
    const outside = folder({ 'a.js': 'mine', 'gone.js': 'mine' });
    const before = stateOf(outside);
    const hidden = { 'test/gone.js': null, 'test/a.js': { git: 'HEAD' } };
    expect((await copyWith(hidden, `rm -r test; ln -s "${outside}" test`)).test).toBe('new');
    expect(stateOf(outside)).toEqual(before);
  });

  test.each([
    [{ tests: { git: 'HEAD' } }, /has no "tests"/],
    [{ test: { git: 'v9' } }, /hidden: .* has no commit "v9"/],
    [{ '../x': null }, /outside the workspace/],
    [{ '.': null }, /the whole workspace/],
    [{ test: '/no/such' }, /does not exist/],
  ])('as %o are refused', async (hidden, message) => {
    const error = await copyWith(hidden, 'true').catch(error => error);
    expect([error.constructor, error.message]).toEqual([ConfigError, expect.stringMatching(message)]);
  });

  test('as an overlay are no change, and part of the fingerprint', async () => {
    const cwd = repository();
    const plain = await create({ git: 'HEAD' }, { cwd });
    const workspace = await create(
      { git: 'HEAD' },
      { cwd, overlay: { 'AGENTS.md': { git: 'working-tree' }, test: null } },
    );
    const [before, after] = [await plain.fingerprint(), await workspace.fingerprint()];
    expect(readFileSync(join(workspace.dir, 'AGENTS.md'), 'utf8')).toBe('today');
    expect(after).toEqual({
      'AGENTS.md': expect.not.stringContaining(before['AGENTS.md']),
      'run.sh': before['run.sh'],
    });
    expect((await changesOf(workspace, 'true')).lines).toEqual([]);
  });

  test('are refused after a step where the workspace had their source, unless they go back to their place', async () => {
    const fixture = folder({ 'hidden/a.js': '', 'test/b.js': '' });
    const workspace = await create(fixture);
    await workspace.copy(join(fixture, 'hidden'), 'shown');
    await changesOf(workspace, 'rm -r hidden');
    await workspace.copy(join(fixture, 'test'), 'test');
    await workspace.copy(folder({ 'b.js': '' }), 'test');
    await expect(workspace.copy(join(fixture, 'hidden'), 'test')).rejects.toThrow('exclude: ["hidden"]');
  });
});
