import { expect, test } from 'vitest';
import { assessTests, readJUnit } from '../../src/workspace/junit.ts';

const SOURCES = {
  'test/sums.js': "import check from 'node:test';\r\nfor (const name of ['adds']) {\r\n  check(name, () => {});\r\n}",
  'test/helper.js': "export function shared() {\n  test('adds', () => {});\n}",
  'a.test.js': 'assert(true);',
};
const read = body =>
  readJUnit(`\ufeff<?xml version="1.0"?>\r\n<testsuites>${body}</testsuites>`, name => SOURCES[name]);
const assess = (body, required = []) => assessTests(read(body), required);

test("Jest's class repeats the name, so its suite tells namesakes apart", () => {
  const suite = name => `<testsuite name="${name}"><testcase classname="adds up" name="adds up"/></testsuite>`;
  expect(assess(suite('a') + suite('b'), ['b > adds up'])).toMatchObject({
    passed: ['a > adds up', 'b > adds up'],
    missing: [],
  });
});

test("an agent's own test of the same name does not stand in for one that was skipped", () => {
  const body = '<testcase classname="mine" name="t"/><testcase classname="hidden" name="t"><skipped/></testcase>';
  expect(assess(body, ['t']).missing).toEqual(['t']);
});

test('an error is a failure, and markup in a message is no test', () => {
  const body =
    '<testcase name="a"><error><![CDATA[<testcase name="b"/>]]></error></testcase><!-- <testcase name="c"/> -->';
  expect(assess(body, ['b', 'c'])).toEqual({ passed: [], failed: ['a'], missing: ['b', 'c'], score: 0 });
});

test('characters that XML forbids are dropped, and line breaks in a name stay', () => {
  const [{ names, message }] = read('<testcase name="a&#10;&quot;é"><failure message="\x1b[1m&#27;\0x"/></testcase>');
  expect([names, message]).toEqual([['a\n"é'], '[1mx']);
});

test('a report that was cut short is refused', () => {
  expect(() => readJUnit('<testsuites><testcase name="a"/>', () => undefined)).toThrow('Missing end tag');
});

test('a file without tests passes only where it is named, and a helper is left out', () => {
  const body = '<testcase name="a.test.js"/><testcase name="test/helper.js"/>';
  expect(assess(body)).toMatchObject({ passed: [], missing: ['a.test.js'] });
  expect(assess(body, ['a.test.js'])).toMatchObject({ passed: ['a.test.js'], missing: [] });
});

test('a file that declares tests and ran none is missing, whatever its name and even if it is named', () => {
  const body = '<testcase name="adds"/><testcase name="test/sums.js"/>';
  for (const required of [[], ['adds'], ['test/sums.js']]) {
    expect(assess(body, required)).toMatchObject({ passed: ['adds'], missing: ['test/sums.js'] });
  }
});

test('with named tests, those that passed anyway do not raise the score', () => {
  const body = '<testcase name="old"/><testcase name="one"/><testcase name="two"><failure/></testcase>';
  expect([assess(body).score, assess(body, ['one', 'two']).score]).toEqual([2 / 3, 1 / 2]);
});
