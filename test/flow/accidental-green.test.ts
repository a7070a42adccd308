import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';

const OPTIONS = `{ provider: 'scripted', script: './model.ts' }`;
const JUDGE = `export default ({ text }) =>
  text.includes('<rubric>') ? '{"reason":"off topic","score":0.2,"pass":false}' : 'fine';`;
const JUDGED = `{ provider: 'scripted', script: './judge.ts' }`;

const UNUSED = {
  'a statement': `flow(${OPTIONS}, step => { step.check('say no'); });`,
  'an awaited statement': `await flow.async(${OPTIONS}, async step => { await step.check('say no'); });`,
  'the result of a flow that is a statement': `flow(${OPTIONS}, step => step.check('say no'));`,
  'the result of an awaited flow': `await flow.async(${OPTIONS}, async step => step.check('say no'));`,
  "a helper's result": `const ask = step => step.check('say no'); flow(${OPTIONS}, step => { ask(step); });`,
};
const USED = {
  'a condition': `flow(${OPTIONS}, step => { if (step.check('say no')) throw new Error('yes'); });`,
  'a result that is printed': `console.log(flow(${OPTIONS}, step => step.check('say no')));`,
  'an awaited result': `console.log(await flow.async(${OPTIONS}, async step => step.check('say no')));`,
  'a judgement that is printed': `console.log(flow(${JUDGED}, step => { step('hi'); return step.judge('Good', { reject: false }); }));`,
};

const script = body => `import { flow } from 'agenttaskflow';\ntype Shifts = { lines: true };\n\n${body}\n`;

describe('under atf', () => {
  test.each(Object.entries(UNUSED))('a no fails the script as %s', async (_, body) => {
    const { exitCode, output } = await flowProject({ 'main.ts': script(body) }).atf(['main.ts']);

    expect(output).toContain('The agent answered no');
    expect(exitCode).toBe(1);
  });

  test('a no that is looked at is only a value', async () => {
    const project = flowProject({ 'judge.ts': JUDGE, 'main.ts': script(Object.values(USED).join('\n')) });

    expect((await project.atf(['main.ts'])).exitCode).toBe(0);
  });
});

test('a no stays a value where there is no source to read', async () => {
  const code = `import { flow } from 'agenttaskflow'; ${UNUSED['a statement']}`;

  expect((await flowProject({}).node(['--input-type=module', '-e', code])).exitCode).toBe(0);
});

test('in an ordinary test file, only a no that nothing looks at fails', async () => {
  const tests = Object.entries({ ...UNUSED, ...USED }).map(
    ([name, body]) => `test("${name}", async () => { ${body} });`,
  );
  const project = flowProject({
    'judge.ts': JUDGE,
    'plain.test.ts': `import { test } from 'vitest';\n${script(tests.join('\n'))}`,
  });

  await project.vitest(['run', '--reporter=json', '--outputFile=out.json', '--testTimeout=60000']);

  const results = project.readJson('out.json').testResults[0].assertionResults;
  expect(results.filter(({ status }) => status === 'failed').map(({ title }) => title)).toEqual(Object.keys(UNUSED));
});

test('a flow that returns a failed judgement fails, with its reason', async () => {
  const project = flowProject({
    'judge.ts': JUDGE,
    'a.flow.ts': `flow(${JUDGED}, step => { step('hi'); return [step.judge('Good', { reject: false })]; });`,
  });

  const { outcomes, output } = await project.run();

  expect(outcomes).toEqual({ a: 'failed' });
  expect(output).toContain('off topic');
});

test("a judge's pass with a score of 0 is corrected", async () => {
  const project = flowProject({
    'model.ts': `export default ({ text }) => JSON.stringify({ reason: 'none of it', score: 0, pass: text.includes('<rubric>') });`,
    'a.flow.ts': `flow(step => { step('hi'); step.judge('Good'); });`,
  });

  const { flows } = await project.run();

  expect(flows.a.trials[0].steps[1]).toMatchObject({ corrections: 1, status: 'failed', value: { pass: false } });
});

test("a judge with script: undefined is not answered by the flow's script", async () => {
  const project = flowProject({
    'model.ts': `export default () => '{"reason":"played","score":1,"pass":true}';`,
    'a.flow.ts': `flow(step => {
      step('hi');
      step.judge('Good', { agent: { provider: 'claude', command: 'no-such-cli', script: undefined } });
    });`,
  });

  const { outcomes, output } = await project.run();

  expect(outcomes).toEqual({ a: 'inconclusive' });
  expect(output).toContain('no-such-cli');
});

test("a flow's budget keeps the limits of the configuration that it doesn't name", async () => {
  const project = flowProject(
    { 'a.flow.ts': `flow({ budget: { tokens: 1e9, steps: undefined } }, step => { step('say a'); step('say b'); });` },
    { agent: { budget: { steps: 1 } } },
  );

  expect((await project.run()).flows.a.trials[0].error.name).toBe('BudgetError');
});
