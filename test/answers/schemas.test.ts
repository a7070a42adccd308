import { expect, test } from 'vitest';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { assertSynchronous, chooseFormat, correctionPrompt, dataFormat } from '../../src/answers/index.ts';
import { ConfigError } from '../../src/common/errors.ts';

test('describes the input side, and gives both sides', () => {
  const format = dataFormat(z.object({ tags: z.string().transform(text => text.split(',')), n: z.int().default(1) }));

  expect(format.schema).toEqual({
    type: 'object',
    properties: { tags: { type: 'string' }, n: { type: 'integer', default: 1 } },
    required: ['tags'],
  });
  expect(format.read('{"tags":"a,b"}')).toEqual({ ok: true, value: { tags: ['a', 'b'], n: 1 }, json: { tags: 'a,b' } });
});

test('follows coercions', () => {
  const format = dataFormat(z.object({ due: z.coerce.date(), n: z.coerce.number() }));
  expect(format.read('{"due":"2030-01-02T00:00:00Z","n":"3"}').value).toEqual({ due: new Date('2030-01-02'), n: 3 });
});

test('a recursive root keeps its meaning when it is wrapped', () => {
  const Tree = z.lazy(() => z.array(z.union([z.number(), Tree])));
  const asked = z.fromJSONSchema(dataFormat(Tree).schema);

  expect(asked.safeParse({ answer: [1, [2, []]] }).success).toBe(true);
  expect(asked.safeParse({ answer: [{ answer: [] }] }).success).toBe(false);
});

test('an object with an id is not wrapped', () => {
  expect(dataFormat(z.object({ a: z.string() }).meta({ id: 'Named' })).schema.required).toEqual(['a']);
});

test('a union of objects is taken with or without its wrapper, and names failing paths', () => {
  const format = dataFormat(z.union([z.object({ ok: z.boolean() }), z.object({ why: z.string(), code: z.int() })]));

  expect(format.read('So {"ok":true}').value).toEqual({ ok: true });
  expect(format.read('So {"answer":{"ok":true}}').value).toEqual({ ok: true });
  expect(format.read('{"answer":{"ok":1}}').issues).toEqual([expect.stringMatching(/^answer\.ok: /)]);
});

test('takes zod/mini', () => {
  const format = dataFormat(mini.object({ a: mini.string().check(mini.describe('A word')) }));
  expect(format.schema.properties).toEqual({ a: { type: 'string', description: 'A word' } });
  expect(format.read('{"a":"b"}').value).toEqual({ a: 'b' });
});

test.each([
  [z.object({ due: z.date() }), 'z.date() at due'],
  [z.map(z.string(), z.string()), 'z.map()'],
  [z.instanceof(URL), 'no JSON form'],
  [z.literal(1n), 'no JSON form'],
  [{ type: 'object' }, 'must be a Zod schema'],
  [undefined, 'must be a Zod schema'],
  [{ _def: {} }, 'Zod 3'],
])('refuses bad schema %#', (schema, message) => {
  expect(() => dataFormat(schema)).toThrow(ConfigError);
  expect(() => dataFormat(schema)).toThrow(message);
});

test.each([[[]], [['a', 'a']], [['a', 1]], [['']], ['ab'], [undefined]])('refuses the options %j', options => {
  expect(() => chooseFormat(options)).toThrow(ConfigError);
});

test('async refinements need an async reading', async () => {
  const schema = z.object({ list: z.lazy(() => z.array(z.int().refine(async n => n > 0, 'Too small'))) });

  expect(() => assertSynchronous(schema)).toThrow(ConfigError);
  expect(() => assertSynchronous(z.string().transform(async text => text))).toThrow(ConfigError);
  expect(() => assertSynchronous(z.json())).not.toThrow();
  expect(() => dataFormat(schema).read('{"list":[1]}')).toThrow(ConfigError);
  expect(await dataFormat(schema).readAsync('{"list":[1,0]}')).toEqual({ ok: false, issues: ['list[1]: Too small'] });
});

test('the words that recordings hold stay as they are', () => {
  expect(correctionPrompt(['The answer is empty.'], chooseFormat(['a', 'b']).instructions)).toMatchInlineSnapshot(`
    "Your last answer could not be used:
    - The answer is empty.

    Do not redo any work. Give the answer again, in the right format.
    Reply with one JSON object and nothing else: {"reason": string, "answer": "a" | "b"}"
  `);
});
