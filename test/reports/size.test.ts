import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fitReport, fitTrial, toJson } from '../../src/results/report/fit.ts';
import { flowProject } from '../support/flows.ts';
import { flow, report, step, trial } from './sample.ts';
import { createSuite, flowFile, results } from './suite.ts';

const sizeOf = ({ flows }) => Buffer.byteLength(flows.flatMap(({ trials }) => trials.map(toJson)).join(''));
const talkative = (length, steps = 1) => ({
  steps: Array(steps).fill(step({ text: `start ${'x'.repeat(length)} end` })),
});

describe('a report that is too large', () => {
  test('keeps the detail of failures first, and both ends of each text', () => {
    const result = report([flow('a', 'PPFPFPPPPP', { each: talkative(100_000) })]);
    fitReport(result.flows, 400_000);

    const [pass, , firstFailure, , laterFailure] = result.flows[0].trials;
    expect(firstFailure.cut).toBeUndefined();
    expect(laterFailure.steps[0].text.length).toBeGreaterThan(5 * pass.steps[0].text.length);
    expect(pass.cut).toBe(true);
    expect(pass.steps[0].text).toMatch(/^start x.*x end\n\[Cut\. The step's log has all 100010 characters\.\]$/s);
    expect(sizeOf(result)).toBeLessThanOrEqual(400_000);
  });

  test('drops the first steps where cutting texts is not enough, and keeps its figures', () => {
    const result = report([flow('a', 'PF', { each: talkative(10, 1000) })]);
    fitReport(result.flows, 50_000);

    const [pass, failure] = result.flows[0].trials;
    expect(failure.steps.length).toBeGreaterThan(pass.steps.length);
    expect(failure.steps.length + failure.stepsLeftOut).toBe(1000);
    expect(result.flows[0].cost.tokens).toEqual({ value: 2 * 1000 * 1000 });
  });

  test('fits whatever the steps hold', () => {
    const text = fc
      .tuple(fc.constantFrom('x', '<', '\0', '界', '😀'), fc.nat(30_000))
      .map(([unit, count]) => unit.repeat(count));
    const evidence = fc.record({ text, diff: text, value: fc.nat(20_000).map(length => Array(length).fill(7)) });
    const flows = fc.array(fc.tuple(fc.stringMatching(/^[PFI]{1,4}$/), fc.array(evidence, { maxLength: 4 })), {
      maxLength: 4,
    });
    fc.assert(
      fc.property(flows, all => {
        const result = report(
          all.map(([letters, steps], index) => flow(`f${index}`, letters, { each: { steps: steps.map(step) } })),
        );
        fitReport(result.flows, 100_000);
        // A trial with no room at all still has its outcome and error, which take some 250 bytes.
        expect(sizeOf(result)).toBeLessThanOrEqual(100_000 + 16 * 250);
        expect(toJson(result)).not.toMatch(/\\ud[89a-f]/);
      }),
      { seed: 20, numRuns: 25 },
    );
  });
});

test('a trial of a flow with many trials is cut shorter, and a small one is left alone', () => {
  const [few, many, small] = [
    trial('passed', talkative(150_000)),
    trial('passed', talkative(150_000)),
    trial('passed'),
  ];
  fitTrial(few, 3);
  fitTrial(many, 1000);
  fitTrial(small, 1000);

  expect([few.cut, many.cut, small.cut]).toEqual([undefined, true, undefined]);
});

test('a cut trial points to logs that have its whole text', async () => {
  const project = flowProject({
    'model.ts': `export default () => 'word '.repeat(30_000);`,
    'a.flow.ts': `flow({ trials: 40 }, step => void step('Talk'));`,
  });

  const [{ cut, logs, steps }] = (await project.run()).flows.a.trials;

  expect(cut).toBe(true);
  expect(project.read(`${logs}/steps/${steps[0].id}/0.output.txt`)).toHaveLength(150_000);
});

test('the verdict is printed when no report can be written, and the run is not green', async () => {
  const suite = createSuite({ 'a.flow.ts': flowFile(['one']) });
  mkdirSync(join(suite.dir, '.agenttaskflow/report.json/in the way'), { recursive: true });

  const { exitCode, output } = await suite.flows();

  expect(output).toMatch(/Flows +passed[^]*Report +could not be written/);
  expect(exitCode).toBe(2);
  expect(readdirSync(join(suite.dir, '.agenttaskflow'))).not.toContain('.reports');
});

test('two runs at once each keep their own reports, until a later run starts', async () => {
  const waits = `import { existsSync, writeFileSync } from 'node:fs';
    writeFileSync('started', '');
    while (!existsSync('go')) await new Promise(resolve => setTimeout(resolve, 20));\n`;
  const suite = createSuite({ 'slow.flow.ts': waits + flowFile(['slow']), 'quick.flow.ts': flowFile(['quick']) });
  const flowsIn = ({ output }) =>
    suite
      .readJson(/Report +(\S+)\.html/.exec(output)[1] + '.json')
      .flows.map(({ name, outcome }) => `${name} ${outcome}`);

  const slow = suite.flows(['slow.flow.ts']);
  await expect.poll(() => readdirSync(suite.dir), { timeout: 60_000 }).toContain('started');
  const quick = await suite.flows(['quick.flow.ts'], results({ quick: 'F' }));
  writeFileSync(join(suite.dir, 'go'), '');

  expect(flowsIn(await slow)).toEqual(['slow passed']);
  expect(flowsIn(quick)).toEqual(['quick failed']);
  expect((await suite.flows(['quick.flow.ts'])).output).toContain('Report  .agenttaskflow/report.html');
  expect(readdirSync(join(suite.dir, '.agenttaskflow'))).not.toContain('.reports');
});

test('a thread lets go of the trials that it has run', async () => {
  const project = flowProject(
    {
      'a.flow.ts': `import { setFlagsFromString } from 'node:v8';
        import { runInNewContext } from 'node:vm';
        flow({ trials: 6 }, async step => {
          await step('say hi');
          setFlagsFromString('--expose-gc');
          runInNewContext('gc')();
          const earlier = (process.earlierTests ??= []);
          fs.appendFileSync('seen', earlier.length + ':' + earlier.filter(test => test.deref()).length + '\\n');
          earlier.push(new WeakRef((await import('vitest')).TestRunner.getCurrentTest()));
        });`,
    },
    { concurrency: 1 },
  );
  await project.run();

  const [ran, held] = project.read('seen').trim().split('\n').at(-1).split(':').map(Number);
  expect(ran).toBeGreaterThan(2);
  // Vitest's own state may still point to the last one.
  expect(held).toBeLessThanOrEqual(1);
});

test('the diff of a failed comparison is cut where many trials each hold one', async () => {
  const project = flowProject({
    'a.flow.ts': `flow({ trials: 20 }, step => { expect(step('say a').concat('\\n').repeat(9000)).toBe('b'); });`,
  });

  const [{ diff }] = (await project.run()).flows.a.errors;

  expect(diff).toMatch(/- b\n\+ a.*…$/s);
  expect(diff.length).toBeLessThan(20_001);
});
