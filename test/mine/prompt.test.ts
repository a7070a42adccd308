import { expect, test } from 'vitest';
import { cleanMessage, isThin, withoutFix } from '../../src/mine/prompt.ts';
import { signaturesIn } from '../../src/mine/signatures.ts';

test.each([
  [
    'export async function load<T>(url: string, o = f(1)): Promise<T> {\n  return x;\n}',
    'load<T>(url: string, o = f(1)): Promise<T>',
  ],
  ['export const twice = (n) => n * 2;', 'twice(n)'],
  ['const twice = (n: number): number => n * 2;', 'twice(n: number): number'],
  ['export const twice = n => n * 2;', 'twice'],
  ['exports.pad = function (text) { return text + 1; };', 'pad(text)'],
  ['function f(\n  a, // times two\n  b,\n) {', 'f(a, b)'],
  ['  static parse(text) {', 'parse(text)'],
  ['    def size(self): return len(self.x)', 'size(self)'],
  ['    def size(self): return {1}', 'size(self)'],
  ['export const LIMIT = 42;', 'LIMIT'],
  ['class Stack(list):', 'Stack'],
  ['pub fn area(r: f64) -> f64 { r * r }', 'area(r: f64) -> f64'],
])('the signature in %j has none of its body', (code, signature) => {
  expect([...signaturesIn(code).values()]).toEqual([signature]);
});

test('a condition, a call and a local value declare nothing', () => {
  expect(signaturesIn('  if (a) {\n  run(b);\n  const sum = (a + b) * 2;\n  total = 1').size).toBe(0);
});

const facts = { fixLines: ['returnitems.length-1', 'exportfunctionlast(items)'] };

test.each([
  ['Fix last.\n\n    return items.length\n      - 1;\n\nThanks', 'Fix last.\n\nThanks'],
  ['Use `items.length - 1` there', 'Use `…` there'],
  ['Add `last(items)`, by `items.length`', 'Add `last(items)`, by `items.length`'],
])('of %j, a prompt keeps %j', (message, kept) => {
  expect(withoutFix(message, facts)).toBe(kept);
});

test('a message with CRLF loses its trailers and issue numbers', () => {
  expect(cleanMessage('fix: a (#12)\r\n\r\nWhy.\r\nCo-authored-by: B')).toBe('fix: a\n\nWhy.');
});

test('a message loses its links to the change, and keeps others', () => {
  const message = 'See https://a.test/rfc/7 (https://a.test/o/r/pull/12/files).\nPR-URL: https://a.test/12';
  expect(cleanMessage(message)).toBe('See https://a.test/rfc/7 (…).');
});

test('a prefix does not count as words', () => {
  expect(['fix(a, b, c): edge case', 'Keep the last item of a list', '修复空列表的错误'].map(isThin)).toEqual([
    true,
    false,
    false,
  ]);
});
