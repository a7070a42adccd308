import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ConfigError, ReplayError } from '../../src/common/errors.ts';
import { changesOf, folder, sh, stateOf, useWorkspaces } from './support.ts';

const create = useWorkspaces();

describe('copy', () => {
  test.each([
    ['.', undefined, ['a.js', 'test/h.js', 'test/old.js']],
    ['test', 'test', ['test/h.js', 'test/old.js']],
    ['a.js', undefined, ['a.js', 'test/old.js']],
    ['a.js', 'new/b.js', ['new/b.js', 'test/old.js']],
    ['a.js', 'new/', ['new/a.js', 'test/old.js']],
    ['a.js', 'test', ['test/a.js', 'test/old.js']],
  ])('lays %s at %s', async (from, to, expected) => {
    const workspace = await create({ files: { 'test/old.js': '' } });
    await workspace.copy(join(folder({ 'a.js': '', 'test/h.js': '' }), from), to);
    expect(Object.keys(stateOf(workspace.dir))).toEqual(expected);
  });

  test.each([
    ['a link to a folder', 'ln -s "$OUT" test'],
    ['a link to a file', 'mkdir test; ln -s "$OUT/h.js" test/h.js'],
    ['a dangling link', 'mkdir test; ln -s "$OUT/new" test/h.js'],
    ['a hard link', 'mkdir test; ln "$OUT/h.js" test/h.js'],
    ['a loop', 'ln -s test test'],
    ['a file', 'touch test'],
    ['a folder', 'mkdir -p test/h.js/index.js'],
  ])('replaces %s that the agent left in its way', async (_, script) => {
    const [outside, hidden] = [folder({ 'h.js': 'mine' }), folder({ 'test/h.js': 'hidden' })];
    const before = stateOf(outside);
    for (const [from, to] of [['.'], ['test', 'test'], ['test/h.js', 'test/h.js']]) {
      const workspace = await create({ files: {} });
      sh(workspace.dir, `OUT="${outside}"; ${script}`);
      await workspace.copy(join(hidden, from), to);
      expect(stateOf(workspace.dir)).toEqual(stateOf(hidden));
      expect(stateOf(outside)).toEqual(before);
    }
  });

  test('refuses a missing source, a target outside, and a copy onto itself', async () => {
    const workspace = await create({ files: { a: 'a' } });
    const from = folder({ a: '' });
    for (const args of [
      [join(from, 'nope')],
      [from, '../x'],
      [from, from],
      [join(workspace.dir, 'a')],
      [workspace.dir, 'sub'],
    ]) {
      await expect(workspace.copy(...args)).rejects.toThrow(ConfigError);
    }
    expect(sh(workspace.dir, 'cat *')).toBe('a');
  });
});

test("hidden files follow the fixture's own links, and none that the agent made", async () => {
  const workspace = await create(folder({ 'spec/old.js': '', 'test/old.js': '' }, 'ln -s spec own'));
  sh(workspace.dir, 'mv test .unseen; ln -s .unseen test');
  const hidden = folder({ 'h.js': '' });

  const copy = await workspace.privateCopy({ test: hidden, own: hidden });

  expect(sh(copy.dir, 'find . -name h.js | sort').trim().split('\n')).toEqual(['./spec/h.js', './test/h.js']);
  await copy.remove();
});

describe('a patch', () => {
  test('repeats a step in another workspace', async () => {
    const source = { files: { a: 'a', 'dir/b': 'b', 'moved/c': 'c', file: 'f' } };
    const [live, replayed] = await Promise.all([create(source), create(source)]);
    const { mark, changes, diff } = await changesOf(
      live,
      `printf '\\0\\377' > a; chmod 700 a; rm -r dir file; echo x > dir; mkdir file; ln -s ../a file/link; mv moved there`,
    );
    const start = await replayed.mark();
    await replayed.applyPatch(await live.patchSince(mark));
    expect(stateOf(replayed.dir)).toEqual(stateOf(live.dir));
    expect(await replayed.changesSince(start)).toEqual({ changes, diff });
  });

  test('removes the folders that its deletions empty, at any depth, and no other', async () => {
    const source = { files: { 'a/b/c/1': '', 'a/b-2/1': '', 'a/1': '', 'd/e/1': '', 'd/2': '' } };
    const [live, replayed] = await Promise.all([create(source), create(source)]);
    await replayed.applyPatch(await live.patchSince((await changesOf(live, 'rm -r a d/e')).mark));
    expect(sh(replayed.dir, 'find . | sort')).toBe('.\n./d\n./d/2');
  });

  test('leaves a mode alone that the step left alone', async () => {
    const [live, replayed] = await Promise.all(
      ['644', '664'].map(mode => create(folder({ a: 'a' }, `chmod ${mode} a`))),
    );
    await replayed.applyPatch(await live.patchSince((await changesOf(live, 'printf b > a')).mark));
    expect(sh(replayed.dir, 'cat a; find a -perm 664')).toBe('ba');
  });

  const file = path => ({ path, type: 'file', mode: 0o644, content: new Uint8Array([1]) });
  const link = (path, target) => ({ path, type: 'link', target });

  test.each([
    ['..', () => [file('a/../../x')]],
    ['an absolute path', outside => [file(join(outside, 'mine'))]],
    ['an empty path', () => [{ path: '', type: 'deleted' }]],
    ["git's hooks", () => [file('.GIT/hooks/pre-commit')]],
    ['a link that leads out', outside => [link('l', outside), file('l/mine')]],
    ['a link that climbs out', () => [link('a/l', '../../x')]],
    ['a link that climbs out and back', () => [link('l', '../workspace-root')]],
    ['links that lead out together', () => [link('a/up', '..'), link('l', 'a/up/..')]],
    ['a write behind an existing link', () => [file('out/mine')]],
    ['a deletion behind an existing link', () => [{ path: 'out/mine', type: 'deleted' }]],
  ])('with %s is refused', async (_, patch) => {
    const outside = folder({ mine: 'mine' });
    const workspace = await create({ files: {} });
    sh(workspace.dir, `ln -s "${outside}" out`);
    await expect(workspace.applyPatch(patch(outside))).rejects.toThrow(ReplayError);
    expect(sh(outside, 'cat *')).toBe('mine');
  });
});
