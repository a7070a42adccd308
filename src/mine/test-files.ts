// Which files of a repository are tests, their configuration, or source.
import { globMatcher } from '../common/globs.ts';
import { FLOW_OR_RECORDING } from '../workspace/exclusion.ts';

const TEST_FOLDERS = ['test', 'tests', '__tests__', 'spec', 'testdata', '__snapshots__', '__mocks__', '__fixtures__'];
const TEST_FILES = [
  '*.test.*',
  '*.spec.*',
  '*.test-d.ts',
  '*_test.*',
  '*-test.js',
  'test_*.py',
  '{test,tests}.{js,mjs,ts,py}',
];
const TEST_GLOBS = [...TEST_FOLDERS.map(name => `**/${name}/**`), ...TEST_FILES.map(name => `**/${name}`)];

/** What decides how tests run, by a file that shows the language. An agent could add any of it, so absent files count too. */
const CONFIGURATION: [RegExp, string[]][] = [
  [
    /(?:^|\/)package\.json$/,
    ['**/package.json', '**/{vite,vitest,jest,babel}.{config,setup,workspace}.*', '**/.{npm,mocha}rc*'],
  ],
  [/\.py$/, ['**/conftest.py', '**/{pyproject.toml,setup.cfg,tox.ini,*pytest.ini,*pytest.toml}']],
];
const CONFIGURATION_GLOBS = CONFIGURATION.flatMap(([, globs]) => globs);
const NOT_SOURCE =
  /\.(?:md|mdx|rst|txt|lock|png|jpe?g|gif)$|-lock\.\w+$|(?:^|\/)(?:\.[^/]*$|\.github\/|docs?\/|(?:LICEN[CS]E|CHANGES|CHANGELOG|AUTHORS)[^/]*$)/;

const matchesTests = globMatcher(TEST_GLOBS);
const isConfiguration = globMatcher(CONFIGURATION_GLOBS);

export function isTest(path: string): boolean {
  return matchesTests(path) && !FLOW_OR_RECORDING.test(path);
}

export function isSource(path: string): boolean {
  return !matchesTests(path) && !isConfiguration(path) && !NOT_SOURCE.test(path) && !FLOW_OR_RECORDING.test(path);
}

/** A few globs that cover the tests among `paths`, and their configuration. */
export function hiddenGlobs(paths: readonly string[]): string[] {
  let uncovered = paths.filter(isTest);
  const needed = TEST_GLOBS.filter(glob => {
    const [count, matches] = [uncovered.length, globMatcher([glob])];
    uncovered = uncovered.filter(path => !matches(path));
    return uncovered.length < count;
  });
  return [...needed, ...CONFIGURATION.flatMap(([sign, globs]) => (paths.some(path => sign.test(path)) ? globs : []))];
}
