import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { DRAW, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

/** A flow that fails those of its trials, counted from 1, for which the condition on `n` holds. */
const failing = (name, options, condition) =>
  `flow({ name: '${name}', ${options} }, step => { const n = draw('n-${name}'); step('say hi'); expect(${condition}).toBe(false); });\n`;

/** A project under a baseline in which each flow passed 38 of 40 trials. */
function gated(files, options = {}, where = {}) {
  const flows = Object.entries(files).flatMap(([file, source]) =>
    [...source.matchAll(/name: '([^']+)'/g)].map(([, name]) => {
      return { file, name, cell: 'default', passed: 38, counted: 40, source: 'scripted' };
    }),
  );
  const sources = Object.fromEntries(Object.entries(files).map(([file, source]) => [file, DRAW + source]));
  return flowProject(
    { ...sources, 'base.json': JSON.stringify({ format: 1, flows }) },
    { baseline: './base.json', concurrency: 2, ...options },
    where,
  );
}

function resetDraws({ dir }) {
  for (const name of readdirSync(dir)) if (name.startsWith('n-')) rmSync(join(dir, name), { recursive: true });
}

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('only a flow in doubt gets more trials, whether it starts with several or with one', async () => {
    const source =
      failing('steady', 'trials: 3', 'false') +
      failing('unlucky', 'trials: 3', 'n < 3') +
      failing('once', '', 'n === 1');

    const { flows, output, outcomes } = await gated({ 'a.flow.ts': source }, {}, { vitest }).run();

    expect(flows.steady.trials).toHaveLength(3);
    expect(flows.unlucky.added).toBeGreaterThan(0);
    expect(flows.once.added).toBeGreaterThan(0);
    expect(flows.once.trials[0].outcome).toBe('failed');
    expect(output).toMatch(
      /"unlucky" may be worse than its baseline \(1\/3 against 38\/40\)\. Adding \d+ trials?, for \d+ of at most 60\./,
    );
    expect(outcomes).toEqual({ steady: 'passed', unlucky: 'passed', once: 'passed' });
  });
});

test('a flow that has collapsed is decided long before maxTrials', async () => {
  const { flows, exitCode } = await gated({ 'a.flow.ts': failing('broken', '', 'true') }).run();

  expect(flows.broken).toMatchObject({ outcome: 'failed', worse: true });
  expect(flows.broken.trials.length).toBeLessThan(10);
  expect(exitCode).toBe(1);
});

test('a flow that is still in doubt at maxTrials passes as lower', async () => {
  const { flows, exitCode } = await gated({
    'a.flow.ts': failing('shaky', 'trials: 2, maxTrials: 3', 'n === 1'),
  }).run();

  expect(flows.shaky).toMatchObject({ outcome: 'passed', lower: true, rate: { passed: 2, counted: 3 } });
  expect(exitCode).toBe(0);
});

test("'auto' takes its number from the baseline, and runs a new flow once", async () => {
  const project = gated({ 'a.flow.ts': failing('known', `trials: 'auto'`, 'false') });
  project.write({ 'b.flow.ts': project.read('a.flow.ts').replaceAll('known', 'new') });

  const { flows, exitCode } = await project.run();

  expect(flows.known.trials.length).toBeGreaterThan(1);
  expect(flows.known.planned).toBe(flows.known.trials.length);
  expect(flows.new.trials).toHaveLength(1);
  expect(exitCode).toBe(0);
});

test('no trial is added once the run is red', async () => {
  const source = `test('breaks', () => { throw new Error('red'); });\n${failing('unlucky', 'trials: 2', 'n === 1')}`;

  const { flows, output } = await gated({ 'a.flow.ts': source }).run();

  expect(flows.unlucky.trials).toHaveLength(2);
  expect(output).toContain('It gets no more trials, since the run has already failed.');
});

test('a flow that the budget leaves in doubt is inconclusive, and a resumed run decides it', async () => {
  const project = gated({ 'a.flow.ts': failing('unlucky', 'trials: 2', 'n === 1') }, { budget: { steps: 3 } });

  const cut = await project.run();
  project.write({ 'vitest.config.ts': project.read('vitest.config.ts').replace('"steps":3', '"steps":99') });
  const resumed = await project.run([], { ATF_RESUME: '1' });

  expect([cut.flows.unlucky.outcome, cut.flows.unlucky.rate.counted, cut.exitCode]).toEqual(['inconclusive', 3, 2]);
  expect(resumed.flows.unlucky.trials.filter(trial => trial.resumed)).toHaveLength(3);
  expect(resumed.exitCode).toBe(0);
});

test('a flow whose budget went to the added trials of another is inconclusive, not failed', async () => {
  // The first takes all three steps, and would need more.
  const source = failing('unlucky', '', 'n === 1') + failing('later', '', 'false');

  const { flows, exitCode } = await gated({ 'a.flow.ts': source }, { budget: { steps: 3 } }).run();

  expect([flows.unlucky.outcome, flows.later.outcome, exitCode]).toEqual(['inconclusive', 'inconclusive', 2]);
});

test("the plugin's maxTrials holds for every flow", async () => {
  const { flows } = await gated({ 'a.flow.ts': failing('unlucky', '', 'n === 1') }, { maxTrials: 3 }).run();

  expect(flows.unlucky.maxTrials).toBe(3);
});

test("an added trial has its whole conversation, though an earlier flow's name has changed", async () => {
  const source = `flow.each([1, 2])({ workspace: { files: {} } }, step => { step('say hi'); });
    flow({ name: \`tells \${Math.random()}\` }, step => { step('say SECRET'); });
    flow({ name: 'keeps quiet' }, step => { expect(step('recall')).not.toContain('SECRET'); });`;

  const { flows, exitCode } = await gated({ 'a.flow.ts': source }).run();

  expect([flows['keeps quiet'].added > 0, flows['keeps quiet'].rate.passed, exitCode]).toEqual([true, 0, 1]);
});

test('an added trial whose file no longer runs a flow of its conversation is red', async () => {
  const source = `(draw('file') === 1 ? flow : flow.skip)({ name: 'tells' }, step => { step('say SECRET'); });
    flow({ name: 'keeps quiet' }, step => { expect(step('recall')).not.toContain('SECRET'); });`;

  const { output, exitCode } = await gated({ 'a.flow.ts': source }).run();

  expect([output, exitCode]).toEqual([expect.stringContaining('must declare the same tests'), 1]);
});

test('an added trial of a flow that continues a conversation has that conversation too', async () => {
  const source = `flow({ name: 'opens' }, step => { step('say first'); });
    flow({ name: 'continues' }, step => { expect([step('recall'), draw('n') > 1]).toEqual(['["say first"]', true]); });`;

  const { flows, exitCode } = await gated({ 'a.flow.ts': source }).run();

  expect(flows.opens.trials).toHaveLength(1);
  expect(flows.continues.rate.passed).toBe(flows.continues.added);
  expect(exitCode).toBe(0);
});

test.each(['record', 'auto'])('the trials that were added under %s are replayed', async mode => {
  const source = ['trials: 2', ''].map(
    (options, index) =>
      `flow({ name: 'f${index}', script: './m${index}.mjs', workspace: { files: {} }, ${options} }, step => { step.assert('ok?'); });`,
  );
  const project = gated({ 'a.flow.ts': source.join('\n') });
  const model = `let calls = 0; export default () => (++calls === 1 ? 'no' : 'yes');`;
  project.write({ 'm0.mjs': model, 'm1.mjs': model });
  const rates = ({ flows }) => Object.values(flows).map(({ rate, added }) => [rate.passed, rate.counted, added]);

  const recorded = await project.run([], { ATF_REPLAY: mode });
  const replayed = await project.run([], { ATF_REPLAY: mode === 'record' ? 'replay' : mode });

  expect(Object.values(recorded.flows).map(flow => flow.added > 0)).toEqual([true, true]);
  expect(rates(replayed)).toEqual(rates(recorded));
  expect(new Set(Object.values(replayed.flows).flatMap(flow => flow.trials.map(trial => trial.source)))).toEqual(
    new Set(['replayed']),
  );
  expect(replayed.outcomes).toEqual({ f0: 'passed', f1: 'passed' });
});

test.each(['trials: 2', ''])(
  'a recording that is too short for the gate is inconclusive, and auto makes it again: { %s }',
  async options => {
    const project = gated({ 'a.flow.ts': failing('unlucky', `workspace: { files: {} }, ${options}`, 'n === 1') });
    // The failing number is taken, so no trial fails and only the planned ones are recorded.
    mkdirSync(join(project.dir, 'n-unlucky-1'));
    await project.run([], { ATF_REPLAY: 'record' });
    resetDraws(project);

    const strict = await project.run([], { ATF_REPLAY: 'replay' });
    resetDraws(project);
    const auto = await project.run([], { ATF_REPLAY: 'auto' });

    expect([strict.flows.unlucky.outcome, strict.exitCode]).toEqual(['inconclusive', 2]);
    expect([auto.flows.unlucky.trials[0].source, auto.exitCode]).toEqual(['scripted', 0]);
  },
);

test('each shard adds its own trials, and the merge gives one verdict', async () => {
  const project = gated({
    'a.flow.ts': failing('unlucky', 'trials: 2', 'n === 1'),
    'b.flow.ts': failing('broken', '', 'true'),
  });
  for (const shard of ['1/2', '2/2']) await project.flows([`--shard=${shard}`, '--reporter=blob']);

  const { exitCode } = await project.vitest(['run', '--merge-reports']);

  const { flows } = project.readJson('.agenttaskflow/report.json');
  expect(flows.map(({ name, outcome, added }) => [name, outcome, added > 0])).toEqual([
    ['unlucky', 'passed', true],
    ['broken', 'failed', true],
  ]);
  expect(exitCode).toBe(1);
});
