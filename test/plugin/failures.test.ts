import { describe, expect, test } from 'vitest';
import { FIRST_LINE, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';
import { NEVER_SUSPENDED } from './support.ts';

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('a failure shows the prompt, the answer, the reason, the line and the logs', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => {\n  step.assert('say {"reason":"No test covers it.","answer":false}', { name: 'tested' });\n});`,
      },
      {},
      { vitest },
    );

    const { exitCode, output, flows } = await project.run();

    const [trial] = flows.a.trials;
    expect(output).toContain('Reason: No test covers it.');
    expect(output).toMatch(/Prompt +│ say \{"reason"/);
    expect(output).toMatch(/Answer +│ \{"reason"/);
    expect(output).toContain(`❯ a.flow.ts:${FIRST_LINE + 1}:8`);
    expect(output).toContain(`${project.dir}/.agenttaskflow/${trial.runId}/steps/${trial.steps[0].id}`);
    expect(project.readJson(`.agenttaskflow/${trial.runId}/steps/${trial.steps[0].id}/status.json`).status).toBe(
      'failed',
    );
    expect(trial.error.location).toEqual({ file: 'a.flow.ts', line: FIRST_LINE + 1, column: 8 });
    expect(exitCode).toBe(1);
  });

  test('each mistake gives its own error and a red flow', async () => {
    const mistakes = {
      'never fits': [
        `flow(N, step => { step.data('say nonsense', z.object({ a: z.number() })); })`,
        /after 2 corrections/,
      ],
      'no JSON form': [`flow(N, step => { step.data('say 1', z.object({ when: z.date() })); })`, /ConfigError.*JSON/s],
      'not awaited': [`flow.async(N, async step => { step('say hi'); })`, /was not awaited/],
      'ended unawaited': [
        `flow.async(N, async step => { step.assert('say no'); await step('say hi'); })`,
        /was not awaited/,
      ],
      'truthy promise': [
        `flow.async(N, async step => { if (step.check('say no')) await step('say hi'); })`,
        /was not awaited/,
      ],
      'async forEach': [
        `flow.async(N, async step => { [1].forEach(() => step('wait 50').catch(() => {})); })`,
        /was not awaited/,
      ],
      'soft assertion': [`flow(N, step => { expect.soft(step('say a')).toBe('b'); })`, /expected 'a' to be 'b'/],
      'bad step option': [
        `flow(N, step => { step('say hi', { timeout: 5 }); })`,
        /Unknown option "timeout". Did you mean "timeoutMs"/,
      ],
      'empty prompt': [`flow(N, step => { step(' '); })`, /prompt can't be empty/],
      'missing folder': [`flow({ ...N, cwd: './nowhere' }, step => { step('say hi'); })`, /nowhere/],
      'too many passes': [`flow({ ...N, trials: 2, pass: 3 }, () => {})`, /"pass" is 3, but "trials" is only 2/],
      'untracked changes': [
        `flow(N, step => { step('say hi'); expect(step.last).not.toHaveChanged('**'); })`,
        /workspace/,
      ],
      'step of an ended flow': [
        `let kept; flow({ name: 'keeps' }, step => { kept = step; }); flow(N, () => { kept('say hi'); })`,
        /flow has ended/,
      ],
    };
    const source = Object.entries(mistakes).map(([name, [code]]) =>
      String(code).replace(/\bN\b/, `{ name: '${name}' }`),
    );
    const project = flowProject({ 'a.flow.ts': [`import { z } from 'zod';`, ...source].join(';\n') }, {}, { vitest });

    const { flows, exitCode } = await project.run();

    for (const [name, [, message]] of Object.entries(mistakes)) {
      expect
        .soft(flows[name], name)
        .toMatchObject({ outcome: 'failed', errors: [{ message: expect.stringMatching(message) }] });
    }
    expect(exitCode).toBe(1);
  });

  test('a bad option and a file with no flow fail their files, whatever passWithNoTests says', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow.async({ aprovals: 'auto' }, () => {});`,
        'b.flow.ts': '',
        'c.flow.ts': `flow(step => step('say hi'));`,
      },
      {},
      { vitest },
    );

    const { exitCode, output } = await project.run(['--passWithNoTests']);

    expect(output).toContain('ConfigError: Unknown option "aprovals"');
    expect(output).toContain('b.flow.ts has no flow and no test');
    expect(output).toMatch(/Test Files\s+2 failed \| 1 passed/);
    expect(exitCode).toBe(1);
  });

  test('--bail ends the steps of other files, which count as stopped and not as passed', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => { while (!fs.existsSync('hanging')) step('wait 30'); step.assert('say no'); });`,
        'b.flow.ts': `flow(step => { step('wait 30'); fs.writeFileSync('hanging', ''); try { step('hang'); } catch {} });`,
      },
      {},
      { vitest },
    );

    const { outcomes, exitCode } = await project.run(['--bail', '1']);

    expect(outcomes).toEqual({ a: 'failed', b: 'skipped' });
    expect(exitCode).toBe(1);
  });
});

test('a caught error shows as handled', async () => {
  const project = flowProject({
    'a.flow.ts': `flow(step => { expect(() => step.assert('say no')).toThrow(); step('say on'); });`,
  });

  const { flows, exitCode } = await project.run();

  expect(flows.a.trials[0].steps).toMatchObject([{ status: 'failed', handled: true }, { status: 'completed' }]);
  expect(exitCode).toBe(0);
});

test('a missing CLI ends its cell with one message, and the run is inconclusive', async () => {
  const source = `flow(step => { step('say hi'); }); flow({ trials: 3 }, step => { step('say hi'); });`;
  const project = flowProject(
    { 'a.flow.ts': source, 'b.flow.ts': source.split(' flow(')[0] },
    { matrix: { fine: {}, broken: { provider: 'codex', command: 'no-such-cli' } }, concurrency: 1 },
  );

  const { outcomes, exitCode, output } = await project.run();

  expect(outcomes).toEqual({
    'a [fine]': 'passed',
    'a (2) [fine]': 'passed',
    'b [fine]': 'passed',
    'a [broken]': 'inconclusive',
    'a (2) [broken]': 'inconclusive',
    'b [broken]': 'inconclusive',
  });
  expect(output.match(/^AgentProcessError: .*no-such-cli/gm)).toHaveLength(1);
  expect(exitCode).toBe(2);
});

test("after a timeout, later flows of the file don't run, rather than talk to an empty conversation", async () => {
  const project = flowProject({
    'a.flow.ts': `flow(step => step('hang', { timeoutMs: 200 })); flow(step => step('say hi'));`,
  });

  const { report } = await project.run([], NEVER_SUSPENDED);

  expect(report.flows.map(flow => [flow.outcome, flow.trials[0].error.name])).toEqual([
    ['failed', 'AgentTimeoutError'],
    ['inconclusive', 'StateError'],
  ]);
});

test('a run in which every flow is filtered out is red', async () => {
  const project = flowProject({ 'a.flow.ts': `flow(() => {});` });

  const { exitCode, output } = await project.run(['-t', 'no such flow']);

  expect(output).toContain('No flow ran');
  expect(exitCode).toBe(1);
});

test.each([
  [{ concurency: 2 }, 'Unknown option "concurency"'],
  [{ matrix: { a: { provider: 'gemini' } } }, `The option "matrix.a.provider" must be one of 'codex'`],
  [{ matrix: { '../a': {} } }, "A cell's name must be"],
  [{ baseline: './none.json' }, 'none.json'],
])('the plugin refuses %j', async (options, message) => {
  const { exitCode, output } = await flowProject({ 'a.flow.ts': `flow(() => {});` }, options).flows();

  expect(output).toContain(message);
  expect(exitCode).toBe(1);
});

test('a live flow that one of our own agents started is refused', async () => {
  const project = flowProject(
    { 'a.flow.ts': `flow(step => step('hi'));` },
    { agent: { provider: 'codex', script: undefined } },
  );

  const { exitCode, output } = await project.run([], { ATF_AGENT: '1' });

  expect(output).toContain('would recurse');
  expect(exitCode).toBe(1);
});
