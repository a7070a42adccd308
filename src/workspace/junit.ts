import { XmlElement, parseXml } from '@rgrove/parse-xml';
import type { TestResults } from '../common/steps.ts';

export interface TestCase {
  /** Its own name, after those of its suites and its class or file. */
  names: string[];
  /**
   * `node --test` reports a file that ran no test as a test that passed. Such a file is `empty`, or `cut short` if it
   * declares tests, as after process.exit(0).
   */
  status: 'passed' | 'failed' | 'skipped' | 'empty' | 'cut short';
  /** Why it failed. */
  message?: string;
}

const SEPARATOR = ' > ';
/** Runners copy colors and worse from an error into their reports, though XML allows none of them. */
// oxlint-disable-next-line no-control-regex
const NOT_XML = /[\0-\x08\v\f\x0e-\x1f\ufeff\ufffe\uffff]|&#(?:x0*(?:1?[\da-f])|0*(?:[12]?\d|3[01]));/gi;
const TEST_FILE = /(?:[._-](?:test|spec)|(?:^|[/\\])test(?:-[^/\\]*)?)\.[cm]?[jt]s$/;

/** Throws when the text is no XML. `sourceOf` gives the text of the file that a name is the path of, if any. */
export function readJUnit(xml: string, sourceOf: (name: string) => string | undefined): TestCase[] {
  const cases: TestCase[] = [];
  function visit(element: XmlElement, suites: string[]): void {
    const children = element.children.filter(child => child instanceof XmlElement);
    const { name = '', classname = '' } = element.attributes;
    if (element.name !== 'testcase') {
      for (const child of children) visit(child, element.name === 'testsuite' && name ? [...suites, name] : suites);
      return;
    }
    const failure = children.find(child => child.name === 'failure' || child.name === 'error');
    const isSkipped = children.some(child => child.name === 'skipped');
    const source = suites.length === 0 && /\.[cm]?[jt]s$/.test(name) ? sourceOf(name) : undefined;
    const withoutFailure = source === undefined ? 'passed' : declaresTests(source) ? 'cut short' : 'empty';
    const status = isSkipped ? 'skipped' : failure ? 'failed' : withoutFailure;
    // Node's class is "test" or repeats the suites, Vitest's repeats the file, and Jest's repeats the name.
    const saysMore = !['', 'test', name, suites.join('.')].includes(classname);
    const message = failure && (failure.attributes.message ?? failure.text);
    cases.push({ names: [...(saysMore ? [classname] : suites), name], status, message });
  }
  visit(parseXml(xml.replace(NOT_XML, withLineBreaksOnly), { ignoreUndefinedEntities: true }).root!, []);
  return cases;
}

function declaresTests(source: string): boolean {
  const imported = /\bimport (\w+)[^;'"]*['"]node:test['"]/.exec(source)?.[1] ?? 'test';
  // A helper may export a function that declares tests.
  const indent = /^(?:module\.)?exports?\b/m.test(source) ? '' : '[ \\t]*';
  return new RegExp(`^${indent}(?:await |void )?(?:test|it|describe|suite|${imported})\\(`, 'm').test(source);
}

function withLineBreaksOnly(text: string): string {
  return /^&#(?:x0*[9ad]|0*(?:9|10|13));$/i.test(text) ? text : '';
}

export function fullName({ names }: TestCase): string {
  return names.join(SEPARATOR);
}

/** Each test's own name, or its full name where that of another test is the same. */
function shortNames(cases: readonly TestCase[]): string[] {
  const namesakes = Map.groupBy(cases, ({ names }) => names.at(-1)!);
  return cases.map(test => (namesakes.get(test.names.at(-1)!)!.length > 1 ? fullName(test) : test.names.at(-1)!));
}

/** `score` is the share that passed: of the `required` tests and any that failed or, with none required, of all. */
export function assessTests(cases: readonly TestCase[], required: readonly string[]): TestResults & { score: number } {
  const byName = new Map<string, TestCase[]>();
  for (const test of cases) {
    const parts = fullName(test).split(SEPARATOR);
    for (const start of parts.keys()) {
      const name = parts.slice(start).join(SEPARATOR);
      if (!byName.get(name)?.push(test)) byName.set(name, [test]);
    }
  }
  const found = [...new Set(required)].map(name => ({
    name,
    tests: byName.get(name) ?? byName.get(fromPytestId(name)) ?? [],
  }));
  const named = new Set(found.flatMap(({ tests }) => tests));
  // A file of plain assertions passes where `tests` names it. Otherwise its tests were cut short, as by process.exit(0).
  const statusOf = (test: TestCase): TestCase['status'] =>
    test.status === 'empty' && named.has(test) ? 'passed' : test.status;
  const names = shortNames(cases);
  const withStatus = (status: string): string[] => names.filter((_, index) => statusOf(cases[index]!) === status);

  const [passed, failed] = [withStatus('passed'), withStatus('failed')];
  const notRun = found.filter(({ tests }) => tests.length === 0 || tests.some(test => test.status === 'skipped'));
  const silentFiles = [...withStatus('cut short'), ...withStatus('empty').filter(name => TEST_FILE.test(name))];
  const missing = [...notRun.map(({ name }) => name), ...silentFiles];
  const won = required.length > 0 ? [...named].filter(test => statusOf(test) === 'passed').length : passed.length;
  return { passed, failed, missing, score: won && won / (won + failed.length + missing.length) };
}

/** `tests/test_a.py::TestB::test_c` is reported as the class `tests.test_a.TestB` and the name `test_c`. */
function fromPytestId(id: string): string {
  const [, file, classes = '', name] = /^(.+?)\.py((?:::\w+)*?)::(\w+(?:\[.*)?)$/s.exec(id) ?? [];
  return file ? `${file.replaceAll('/', '.')}${classes.replaceAll('::', '.')}${SEPARATOR}${name}` : id;
}
