import { describe, expect, test, vi } from 'vitest';
import { DRAW, flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

/** Starts the flows, and sends `signal` once the output matches `ready`. */
async function stopped(project, signal, ready) {
  const { child, output, done } = project.startVitest(['run', '--project', 'flows']);
  await vi.waitFor(() => expect(output()).toMatch(ready), { timeout: 60_000 });
  child.kill(signal);
  const result = await done;
  const report = project.readJson('.agenttaskflow/report.json');
  return { ...result, report, flows: Object.fromEntries(report.flows.map(flow => [flow.name, flow])) };
}

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test.each([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('%s leaves a report of what had finished, and exits with %i', async (signal, code) => {
    const source = `flow({ name: 'done' }, step => { step('say hi'); });
      flow({ name: 'stuck' }, step => { step('hang'); });`;

    const { exitCode, report, flows } = await stopped(
      flowProject({ 'a.flow.ts': source }, {}, { vitest }),
      signal,
      /hang running/,
    );

    expect([flows.done.outcome, flows.stuck.outcome]).toEqual(['passed', 'skipped']);
    expect(report.outcome).not.toBe('passed');
    expect(exitCode).toBe(code);
  });
});

test('a flow that never yields does not keep a stopped run from its report', async () => {
  const project = flowProject({
    'a.flow.ts': `flow({ name: 'done' }, step => { step('say hi'); });
      test('lets the result out', () => new Promise(resolve => setTimeout(resolve, 200)));
      flow({ name: 'loops' }, step => { step('say looping'); for (;;); });`,
  });

  const { exitCode, flows } = await stopped(project, 'SIGINT', /say looping/);

  expect(flows.done.outcome).toBe('passed');
  expect(exitCode).toBe(130);
});

test('the report of a stopped run has the finished trials of an unfinished flow, and says how to go on', async () => {
  const source = `${DRAW}flow({ name: 'half', trials: 4 }, step => { step(draw('n') > 2 ? 'hang' : 'say hi'); });`;

  const { flows, output } = await stopped(
    flowProject({ 'a.flow.ts': source }, { concurrency: 1 }),
    'SIGINT',
    /hang running/,
  );

  expect(flows.half).toMatchObject({ outcome: 'inconclusive', rate: { passed: 2, counted: 2 } });
  expect(output).toContain('ATF_RESUME=1');
});
