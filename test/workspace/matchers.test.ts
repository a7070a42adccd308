import { expect, test } from 'vitest';
import { matchers } from '../../plugin/matchers.ts';

expect.extend(matchers);

const evidence = more => ({
  text: 'Done!',
  commands: [],
  tools: [],
  skills: [],
  changes: [],
  diff: '',
  corrections: 0,
  ...more,
});
const changed = (...paths) => evidence({ changes: paths.map(path => ({ path, kind: 'modified' })) });
const ran = (...commands) => evidence({ commands: commands.map(command => ({ command, exitCode: 0, output: '' })) });
const flowOf = (...history) => Object.assign(() => {}, { history });

test.each([
  ['test/**', 'test/.hidden/a.js', true],
  ['./test/**', 'test/a.js', true],
  ['test', 'test/a/b.js', true],
  ['test/', 'test/a.js', true],
  ['test', 'tests/a.js', false],
  ['src/*', 'src/a/b.js', false],
  ['**/*.test.js', 'a.test.js', true],
  ['**/*.test.js', '../other/a.test.js', true],
  ['**', '../a', true],
  ['src/**', '../src/a', false],
  ['test/**', 'test/line\nbreak.js', true],
  ['test/**', 'test/\nbreak.js', true],
  ['src/**', 'src\\a', false],
  ['app/[id]/page.tsx', 'app/[id]/page.tsx', true],
  ['app/(shop)/page.tsx', 'app/(shop)/page.tsx', true],
  ['app/(shop)/**', 'app/(shop)/page.tsx', true],
  ['app/[...slug]/*.tsx', 'app/[...slug]/page.tsx', true],
  ['app/[user-id]/*.tsx', 'app/[user-id]/page.tsx', true],
  ['app/[[...slug]]/*.tsx', 'app/[[...slug]]/page.tsx', true],
  ['app/[ab]/*.tsx', 'app/a/page.tsx', true],
  ['{src,lib}/*.@(js|ts)', 'lib/a.ts', true],
  ['app/[id]/**', 'app/[id]/page.tsx', true],
  ['caf\u00e9/*', 'cafe\u0301/a', true],
  [['src/**', '!src/*.test.js'], 'src/a.js', true],
  [['src/**', '!src/*.test.js'], 'src/a.test.js', false],
  [['src/**', '!src/*.test.js'], 'README.md', false],
  ['!test/**', 'test/.a', false],
  ['!test/**', 'src/a', true],
])('%j against %j is %s', (globs, path, pass) => {
  expect([
    matchers.toHaveChanged(changed(path), globs).pass,
    matchers.toHaveChangedOnly(changed(path), globs).pass,
  ]).toEqual([pass, pass]);
});

test('a rename counts under both names', () => {
  const step = evidence({ changes: [{ kind: 'renamed', from: 'test/a.js', path: 'src/a.js' }] });
  expect(step).toHaveChanged('test/**');
  expect(() => expect(step).toHaveChangedOnly('src/**')).toThrow('renamed test/a.js → src/a.js');
});

test('an edit that a later step takes back still counts for the flow', () => {
  const step = flowOf(changed('test/a'), changed('test/a'), changed('src/a'));
  expect(() => expect(step).toHaveChangedOnly('src/**')).toThrow('modified test/a');
  expect(step).toHaveChangedOnly(['src/**'], 'test/**');
});

test('a failure shows what the agent did or said', () => {
  const diff = 'diff --git a/src/a b/src/a\n+fine\ndiff --git a/test/a b/test/a\n-assert()\n';
  expect(matchers.toHaveChangedOnly({ ...changed('src/a', 'test/a'), diff }, 'src/**').message()).toBe(
    'Expected the agent to have changed only "src/**".\nOutside of that, it changed 1 file:\n  modified test/a\n\ndiff --git a/test/a b/test/a\n-assert()',
  );
  expect(() => expect(evidence()).toHaveChangedOnly('src/**')).toThrow('It changed no file. It said: Done!');
  expect(() => expect(ran('ls \x1b[2J-l')).toHaveRun('npm test')).toThrow('It ran 1 command:\n  ls -l (exit code 0)');
  const refused = evidence({ commands: [{ command: 'rm -rf x', exitCode: null, refused: true }] });
  expect(() => expect(refused).not.toHaveRun('rm -rf')).toThrow('rm -rf x (refused)');
});

test('a RegExp with state matches every time', () => {
  const pattern = /rm/g;
  for (let round = 0; round < 3; round++) expect(ran('rm a')).toHaveRun(pattern);
});

test('a tool is matched by its whole name', () => {
  const step = evidence({ tools: [{ name: 'github/create_issue', input: {} }] });
  expect(step).toHaveUsedTool('github/create_issue');
  expect(step).toHaveUsedTool(/^github\//);
  expect(() => expect(step).toHaveUsedTool('github')).toThrow('It used 1 tool:\n  github/create_issue');
});

test.each(Object.keys(matchers))('.not.%s fails where there is nothing to go by', name => {
  const untracked = { corrections: 0 };
  for (const key of ['commands', 'tools', 'skills', 'changes']) {
    Object.defineProperty(untracked, key, { get: () => expect.unreachable('not tracked') });
  }
  expect(() => expect(untracked).not[name]('x')).toThrow('not tracked');
  expect(() => expect(flowOf(evidence(), untracked)).not[name]('x')).toThrow('not tracked');
  expect(() => expect(flowOf()).not[name]('x')).toThrow('no step yet');
  for (const wrong of [undefined, 'an answer', {}, Promise.resolve(), ['a']])
    expect(() => expect(wrong).not[name]('x')).toThrow('takes step');
  for (const wrong of [undefined, '', [], 5]) expect(() => expect(evidence()).not[name](wrong)).toThrow('needs');
});

test('an absolute glob, which could never match, is refused', () => {
  expect(() => expect(changed('a')).not.toHaveChanged('/tmp/x/a')).toThrow('relative to step.cwd');
});
