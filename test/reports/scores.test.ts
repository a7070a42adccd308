// Scores and costs on their way from a flow, through a saved baseline, to the gate.
import { describe, expect, test } from 'vitest';
import { createSuite, suiteConfig } from './suite.ts';

const MODEL = `
export default ({ text }) => ({
  text: text.includes('<rubric>') ? JSON.stringify({ reason: 'as told', pass: true, score: 0.75 }) : 'done',
  usage: { input: Number(process.env.TOKENS ?? 100), output: 0 },
});
`;

const flowOf = (body, options = {}) =>
  `import { flow } from 'agenttaskflow';\nflow(${JSON.stringify({ name: 'a', ...options })}, step => {\n${body}\n});\n`;
const suiteOf = (body, options) => createSuite({ 'a.flow.ts': flowOf(body, options), 'model.ts': MODEL });

describe('a trial records', () => {
  test("its own scores, a judge's and that of verify", async () => {
    const suite = suiteOf(
      `step('work');
      step.score('tidy', 0.5);
      step.score('tidy', 1);
      step.score('__proto__', 0);
      step.judge('Is it polite?');
      step.verify('true', { name: 'tests' });`,
      { workspace: { files: { 'a.txt': 'a' } } },
    );
    const { exitCode, output } = await suite.flows();
    expect(exitCode, output).toBe(0);
    const means = suite.report().flows[0].scores.map(({ name, mean }) => `${name} ${mean}`);
    expect(means).toEqual(['Is it polite? 0.75', 'tests 1', 'tidy 0.75', '__proto__ 0']);
  });

  test('no score outside 0 to 1, whatever its pass mark', async () => {
    const { exitCode, output } = await suiteOf(`step('work'); step.score('tidy', 7);`, { pass: 0 }).flows();
    expect(output).toContain('The score "tidy" must be a number from 0 to 1, but got 7.');
    expect(exitCode).toBe(1);
  });
});

test('a saved baseline fails a score that fell, and a cost past maxIncrease', async () => {
  const suite = suiteOf(`step('work'); step.score('tidy', Number(process.env.TIDY ?? 0.9));`, { trials: 6 });
  await suite.flows();
  await suite.atf(['baseline']);
  suite.write({ 'vitest.config.ts': suiteConfig({ baseline: './flows.baseline.json', maxIncrease: { tokens: 0.5 } }) });

  expect((await suite.flows([], { TOKENS: '140' })).exitCode).toBe(0);
  expect((await suite.atf(['baseline', '--add'])).output).toContain('Added 1 flow');
  expect(suite.readJson('flows.baseline.json').flows).toMatchObject([{ passed: 12, counted: 12 }]);

  const { exitCode, output } = await suite.flows([], { TIDY: '0.3', TOKENS: '17000' });
  expect(output).toContain('the score "tidy" is 0.3 against 0.9');
  expect(output).toContain('17.0k tokens a trial against 120 tokens');
  expect(exitCode).toBe(1);
});
