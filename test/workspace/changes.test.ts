import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch, diffLines } from 'diff';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_DIFF_LENGTH } from '../../src/workspace/diff.ts';
import { renderHunks } from '../../src/workspace/hunks.ts';
import { writeFiles } from '../support/project.ts';
import { COMMIT, INIT, changesOf, folder, sh, stateOf, useWorkspaces } from './support.ts';

const create = useWorkspaces();
const byName = (a, b) => a.localeCompare(b);
const FILES = { 'a.txt': 'one\ntwo\n', 'src/b.js': 'b\n', '.gitignore': 'ignored/\n', 'ignored/c': 'c\n' };

test.each([
  ['nothing', 'true', []],
  ['a write of the same content', 'touch a.txt; cp a.txt t; mv t a.txt; mkdir empty', []],
  [
    'an addition, an edit and a deletion',
    'echo n > new; echo x >> a.txt; rm src/b.js',
    ['modified a.txt', 'added new', 'deleted src/b.js'],
  ],
  ['a rename', 'mv src lib', ['renamed src/b.js lib/b.js']],
  ['a rename with a copy', 'cp a.txt y; mv a.txt z', ['renamed a.txt y', 'added z']],
  ['a mode', 'chmod +x a.txt', ['modified a.txt']],
  ['a binary file', "printf '\\0\\1' > a.bin", ['added a.bin']],
  ['ignored files', 'echo x > ignored/c; echo y > ignored/d', ['modified ignored/c', 'added ignored/d']],
  ['an edit hidden by .gitignore', 'echo "*" > .gitignore; echo x > new', ['modified .gitignore', 'added new']],
  ["an edit hidden in git's index", 'git update-index --assume-unchanged a.txt; echo x > a.txt', ['modified a.txt']],
  [
    'an edit with the same size and time',
    'cp -p a.txt .git/t; printf "eno\\ntwo\\n" > a.txt; touch -r .git/t a.txt',
    ['modified a.txt'],
  ],
  ['a commit', `echo x > a.txt; ${COMMIT}`, ['modified a.txt']],
  ['a removed repository', 'rm -rf .git; echo x > a.txt', ['modified a.txt']],
  ['a nested repository', `cd src; echo x > b.js; ${INIT}`, ['modified src/b.js']],
  [
    'odd names',
    'echo 1 > "a b"; echo 2 > é; echo 3 > ./-rf; echo 4 > "x\ny"; echo 5 > __proto__',
    ['added -rf', 'added __proto__', 'added a b', 'added x\ny', 'added é'],
  ],
  ['a file that became a link', 'ln -sf src/b.js a.txt', ['modified a.txt']],
  ['a folder that became a link', 'rm -r src; ln -s / src', ['added src', 'deleted src/b.js']],
  ['a folder moved behind a link', 'mv src .git/x; ln -s .git/x src', ['added src', 'deleted src/b.js']],
  ['a file that became a folder', 'rm a.txt; mkdir a.txt; echo x > a.txt/x', ['deleted a.txt', 'added a.txt/x']],
  ['a file that became a pipe', 'rm a.txt; mkfifo a.txt', ['deleted a.txt']],
  ['a folder named like our own', 'mkdir .agenttaskflow; echo x > .agenttaskflow/x', ['added .agenttaskflow/x']],
])('changes show %s', async (_, script, expected) => {
  const workspace = await create(folder(FILES, INIT));
  expect((await changesOf(workspace, script)).lines).toEqual(expected);
  expect((await changesOf(workspace, 'true')).lines).toEqual([]);
});

test.runIf(process.platform === 'linux')('a name that is not UTF-8 is copied and tracked', async () => {
  const workspace = await create(folder({}, `echo a > "$(printf 'caf\\351')"`));
  const { lines, diff } = await changesOf(workspace, 'for name in caf*; do echo b >> $name; done');
  expect(lines).toEqual(['modified caf\ufffd']);
  expect(diff).toContain(' a\n+b\n');
});

test('an edit within one tick of the clock is seen', async () => {
  const workspace = await create({ files: { a: '00' } });
  for (let round = 10; round < 60; round++) {
    writeFileSync(join(workspace.dir, 'a'), 'xx');
    const mark = await workspace.mark();
    writeFileSync(join(workspace.dir, 'a'), String(round));
    expect((await workspace.changesSince(mark)).diff).toContain(`-xx\n\\ No newline at end of file\n+${round}\n`);
  }
});

test('each mark is compared on its own, and what came before it is left out', async () => {
  const workspace = await create({ files: { a: '0\n' } });
  sh(workspace.dir, 'echo 1 > a; echo flow > b');
  const first = await workspace.mark();
  const { mark: second } = await changesOf(workspace, 'echo 2 > a');
  const { diff } = await changesOf(workspace, 'echo 3 > a');
  expect(diff).toBe('diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,1 +1,1 @@\n-2\n+3\n');
  for (const mark of [first, second]) {
    expect(await workspace.changesSince(mark)).toEqual({
      changes: [{ path: 'a', kind: 'modified' }],
      diff: diff.replace('-2', '-1'),
    });
  }
});

test('git can apply the diff, whatever .gitattributes says', async () => {
  const fixture = folder({
    ...FILES,
    crlf: 'a\r\nb\r\n',
    gone: 'x\ny',
    'a b': 'q\n',
    emptied: 'z\n',
    '.gitattributes': '* -diff\n',
  });
  const workspace = await create(fixture);
  const { diff } = await changesOf(
    workspace,
    `printf 'a\\r\\nc\\r\\n' > crlf; rm gone; chmod +x a.txt; echo three >> a.txt; mv src/b.js é.js; printf n > new
     touch empty; : > emptied; ln -s a.txt link; echo r > 'a b'`,
  );
  sh(fixture, `git apply ${JSON.stringify(join(folder({ patch: diff }), 'patch'))}`);
  expect(stateOf(fixture)).toEqual(stateOf(workspace.dir));
});

test('a flood of files neither outgrows the limit nor hides an edit', async () => {
  const workspace = await create({ files: { 'test.js': 'assert(x)\n' } });
  writeFiles(workspace.dir, { long: 'a\n'.repeat(50_000) });
  const mark = await workspace.mark();
  const flood = Array.from({ length: 100 }, (_, i) => [`a/${i}`, `${i}\n`.repeat(5000)]);
  writeFiles(workspace.dir, { ...Object.fromEntries(flood), long: 'b\n'.repeat(50_000), 'test.js': '\n' });
  const { changes, diff } = await workspace.changesSince(mark);
  expect(changes).toHaveLength(102);
  expect(diff.length).toBeLessThan(MAX_DIFF_LENGTH + 100);
  expect(diff).toContain('-assert(x)');
  expect(diff).toContain("[This file's diff is cut here");
  expect(diff).toMatch(/leaves out \d+ changed files\.\]\n$/);
});

test('a huge file is listed without being read', async () => {
  const workspace = await create({ files: {} });
  const { lines, diff, mark } = await changesOf(workspace, 'dd if=/dev/null of=huge bs=1048576 seek=8000');
  expect(lines).toEqual(['added huge']);
  expect(diff).toContain('too large');
  await expect(workspace.patchSince(mark)).rejects.toThrow('huge is too large to record');
});

test('making the same edit in the fixture does not hide it', async () => {
  const fixture = folder({ a: 'old\n' });
  const workspace = await create(fixture);
  const { lines } = await changesOf(workspace, `sleep 0.05; echo new > a; cp a "${fixture}/a"`);
  expect(readFileSync(join(fixture, 'a'), 'utf8')).toBe('new\n');
  expect(lines).toEqual(['modified a']);
});

test('a workspace swapped for a link to its fixture has lost every file', async () => {
  const fixture = folder({ a: 'a' });
  const workspace = await create(fixture);
  const { lines } = await changesOf(workspace, `cd /; rm -r "${workspace.dir}"; ln -s "${fixture}" "${workspace.dir}"`);
  expect(lines).toEqual(['deleted a']);
  await expect(workspace.copy(folder({ b: 'b' }))).rejects.toThrow('removed or replaced');
  await workspace.remove();
  expect(Object.keys(stateOf(fixture))).toEqual(['a']);
});

test('a workspace that was removed in one step and made again in the next has its new files', async () => {
  const workspace = await create({ files: { 'a/b': '1' } });
  const { root } = workspace;
  const start = await workspace.mark();
  sh('/', `rm -r "${root}"`);
  expect((await workspace.changesSince(start)).changes).toEqual([{ path: 'a/b', kind: 'deleted' }]);
  const gone = await workspace.mark();
  sh('/', `mkdir "${root}"; echo 2 > "${root}/c"`);
  expect((await workspace.changesSince(gone)).changes).toEqual([{ path: 'c', kind: 'added' }]);
});

test('after any edits, changes name exactly the paths that differ', async () => {
  const path = fc.array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 }).map(names => names.join('/'));
  const verb = fc.constantFrom(
    'echo $1 > $2',
    'mkdir -p $1',
    'rm -r $1',
    'mv $1 $2',
    'cp -R $1 $2',
    'ln -s $1 $2',
    'chmod o+x $1',
  );
  const edit = fc.tuple(verb, path, path).map(([script, a, b]) => `set -- ${a} ${b}; ${script} || true`);
  const property = fc.property(fc.array(fc.array(edit), { maxLength: 4 }), async steps => {
    const workspace = await create({ files: { 'a/a/a': '1', 'a/b': '2', 'b/a': '3' } });
    for (const edits of steps) {
      const before = stateOf(workspace.dir);
      const { changes } = await changesOf(workspace, edits.join('\n'));
      const after = stateOf(workspace.dir);
      const expected = Object.keys({ ...before, ...after }).filter(name => before[name] !== after[name]);
      expect(changes.flatMap(({ from, path }) => (from ? [from, path] : path)).toSorted(byName)).toEqual(
        expected.toSorted(byName),
      );
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

const TAG = 'CACHEDIR.TAG';

test.each([
  [
    "tools' caches",
    `mkdir -p node_modules/.vite src/__pycache__ target; touch node_modules/.vite/a src/__pycache__/a target/${TAG} target/a`,
    [],
  ],
  ['what ignoreChanges names', 'mkdir coverage; touch coverage/a x.log keep.log', ['added keep.log']],
  [
    'no folder that was only tagged as a cache',
    `touch src/${TAG}; echo x > src/b.js`,
    [`added src/${TAG}`, 'modified src/b.js'],
  ],
  ['no file that was moved into a cache', 'mkdir __pycache__; mv a.txt __pycache__', ['deleted a.txt']],
])('changes leave out %s', async (_, script, expected) => {
  const workspace = await create({ files: FILES }, { ignoreChanges: ['coverage', '*.log', '!keep.log'] });
  expect((await changesOf(workspace, script)).lines).toEqual(expected);
});

test("a diff starts with the agent's own work, and cuts ignored files first", async () => {
  const flood = folder => Array.from({ length: 60 }, (_, i) => [`${folder}/${i}`, `${folder} ${i}\n`.repeat(2000)]);
  const workspace = await create({
    files: { 'app/.gitignore': '/build\n', ...Object.fromEntries(flood('app/build')) },
  });
  const mark = await workspace.mark();
  sh(workspace.dir, 'rm app/build/*');
  writeFiles(workspace.dir, { ...Object.fromEntries(flood('node_modules')), 'src/work.js': 'the work\n' });
  const { diff } = await workspace.changesSince(mark);
  expect(diff).toMatch(/^diff --git a\/src\/work.js[^]*\+the work\ndiff --git a\/app\/build[^]*The diff is cut here/);
});

test('the hunks of any two texts turn the one into the other, with as few lines as a shortest diff', () => {
  const text = fc
    .tuple(
      fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'e', ''), { maxLength: 40, size: 'max' }),
      fc.constantFrom('', '\n'),
    )
    .map(([lines, end]) => lines.join('\n') + end);
  const property = fc.property(text, text, (old, now) => {
    fc.pre(old !== now);
    const hunks = renderHunks(old, now);
    expect(applyPatch(old, `--- a\n+++ b\n${hunks}\n`)).toBe(now);
    const shortest = diffLines(old, now).filter(part => part.added || part.removed);
    expect(hunks.match(/^[+-]/gm)).toHaveLength(shortest.reduce((sum, part) => sum + part.count, 0));
  });
  return fc.assert(property, { seed: 3, numRuns: 500 });
});

test('a shuffled file, whose shortest diff is too costly to find, still gets a right one', () => {
  const lines = Array.from({ length: 5000 }, (_, i) => `${i}\n`);
  const [old, now] = [lines.join(''), lines.map((_, i) => lines[(i * 2003) % lines.length]).join('')];
  expect(applyPatch(old, `--- a\n+++ b\n${renderHunks(old, now)}\n`)).toBe(now);
});
