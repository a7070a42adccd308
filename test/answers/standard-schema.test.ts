import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { scope, type } from 'arktype';
import * as v from 'valibot';
import { describe, expect, test } from 'vitest';
import { dataFormat } from '../../src/answers/index.ts';
import { flow } from '../../src/index.ts';
import { createRunner, node, scene } from '../../src/scenes/index.ts';
import { tempDir, writeFiles } from '../support/project.ts';

const isEven = n => n % 2 === 0;
const split = text => text.split(',');

/** The same schemas in each library: an object with a transform and a custom check, and a list. */
const LIBRARIES = {
  valibot: {
    order: toStandardJsonSchema(
      v.object({
        tags: v.pipe(v.string(), v.transform(split)),
        items: v.array(v.object({ n: v.pipe(v.number(), v.check(isEven, 'must be even')) })),
      }),
    ),
    list: toStandardJsonSchema(v.array(v.number())),
  },
  arktype: {
    order: type({
      tags: type('string').pipe(split),
      items: type({ n: type('number').narrow((n, context) => isEven(n) || context.mustBe('even')) }).array(),
    }),
    list: type('number[]'),
  },
};

describe.each(Object.entries(LIBRARIES))('%s', (_, { order, list }) => {
  test('shows the agent the input side, corrects with the path, and gives the output side', async () => {
    const cwd = tempDir();
    writeFiles(cwd, {
      'model.mjs': `export default ({ text }) =>
        JSON.stringify({ tags: 'a,b', items: [{ n: /- items\\[0\\]\\.n: .*must be even/.test(text) ? 2 : 1 }] });`,
    });
    expect(dataFormat(order).schema).toMatchObject({ type: 'object', properties: { tags: { type: 'string' } } });

    await flow.async(
      { provider: 'scripted', script: `${cwd}/model.mjs`, cwd, display: false, maxCorrections: 1 },
      async step => {
        expect(await step.data('Order', order)).toEqual({ tags: ['a', 'b'], items: [{ n: 2 }] });
        expect(step.last.corrections).toBe(1);
      },
    );
  });

  test('wraps a root that is no object', () => {
    expect(dataFormat(list).read('{"answer":[1,2]}').value).toEqual([1, 2]);
    expect(dataFormat(list).read('{"answer":[1,"2"]}').issues).toEqual([expect.stringMatching(/^answer\[1\]: /)]);
  });

  test("checks and converts a scene's values", async () => {
    const tags = node('tags', { input: order, run: ({ input }) => input.tags });
    const root = scene('root', { members: { tags }, run: ({ call, input }) => call.tags(input) });
    const run = n => createRunner(root, { stateDir: tempDir() }).run({ tags: 'a,b', items: [{ n }] });

    expect((await run(2)).output).toEqual(['a', 'b']);
    await expect(run(1)).rejects.toThrow(/items\.0\.n: .*must be even/);
  });
});

test('a Valibot type that JSON cannot hold is refused', () => {
  expect(() => dataFormat(toStandardJsonSchema(v.object({ due: v.date() })))).toThrow('no JSON form');
});

test('a bare Valibot schema is told how to get a JSON Schema', () => {
  expect(() => dataFormat(v.string())).toThrow('toStandardJsonSchema()');
});

test('a recursive ArkType schema is read', () => {
  const { tree } = scope({ tree: { name: 'string', 'children?': 'tree[]' } }).export();
  const value = { name: 'a', children: [{ name: 'b' }] };
  expect(dataFormat(tree).schema.type).toBe('object');
  expect(dataFormat(tree).read(JSON.stringify(value)).value).toEqual(value);
});

test('a schema that validates asynchronously needs an asynchronous step', async () => {
  const jsonSchema = { input: () => ({ type: 'number' }) };
  const format = dataFormat({ '~standard': { vendor: 'own', jsonSchema, validate: async value => ({ value }) } });
  expect(() => format.read('7')).toThrow('flow.async');
  expect((await format.readAsync('7')).value).toBe(7);
});
