import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';
import { createSuite, flowFile, results, suiteConfig } from './suite.ts';

const JUNIT = ['--reporter=junit', '--outputFile.junit=out.xml'];
const MATRIX = { matrix: { north: {}, south: {} } };

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('JUnit says which cell failed', async () => {
    const suite = createSuite({ 'a.flow.ts': flowFile(['one']) }, { vitest, ...MATRIX });
    await suite.flows(JUNIT, results({ 'one:south': 'F' }));

    const failed = suite
      .read('out.xml')
      .split('<testsuite ')
      .filter(text => text.includes('<failure'));
    expect(failed).toHaveLength(1);
    expect(failed[0]).toContain(vitest === 4 ? 'name="cell" value="south"' : 'classname="a.flow.ts [south]"');
  });

  test("a client of Vitest's API, such as its UI, gets each step while the flow is blocked", async () => {
    const project = flowProject(
      {
        'a.flow.ts': `flow(step => { step('say a', { name: 'Make a plan' }); step('hang', { name: 'Think' }); });`,
        'client.ts': `export default class { onTestCaseAnnotate(test, { type, message }) { console.log('GOT', test.name, type, message); } }`,
      },
      {},
      { vitest },
    );
    const api = ['--api.host=127.0.0.1', `--api.port=${await freePort()}`];
    const { output } = project.startVitest(['run', '--project=flows', '--reporter=./client.ts', ...api]);

    await expect.poll(output, { timeout: 60_000 }).toContain('GOT a started ◌ Think');
    expect(output()).toContain('GOT a step ✓ Make a plan');
  });
});

test("JUnit keeps the user's own template", async () => {
  const suite = createSuite({ 'a.flow.ts': flowFile(['one']) });
  const reporters = "test: { reporters: [['junit', { classnameTemplate: 'mine' }]] }, plugins:";
  suite.write({ 'vitest.config.ts': suiteConfig(MATRIX).replace('plugins:', reporters) });
  await suite.flows(JUNIT);

  expect(suite.read('out.xml')).toMatch(/<testsuite name="a\.flow\.ts \[north\]".*\n.*classname="mine"/);
});

test("with Vitest's own tracing, no trial runs on a thread whose SDK has shut down", async () => {
  // Vitest needs only this much of OpenTelemetry's API.
  const api = `const span = new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : () => span) });
    const tracer = { startSpan: () => span, startActiveSpan: (...args) => args.at(-1)(span) };
    export const trace = { getTracer: () => tracer, setSpan: value => value };
    export const context = { active: () => ({}), bind: (_, fn) => fn };
    export const propagation = { inject() {}, extract: value => value }, SpanKind = {}, SpanStatusCode = {};`;
  const suite = createSuite({
    'api.mjs': api,
    'resolve.mjs': `import { registerHooks } from 'node:module';
      const api = { url: import.meta.resolve('./api.mjs'), shortCircuit: true };
      registerHooks({ resolve: (name, context, next) => (name === '@opentelemetry/api' ? api : next(name, context)) });`,
    'sdk.mjs': 'export default { async shutdown() { process.sdkClosed = true; } };',
    'a.flow.ts': `import { flow } from 'agenttaskflow';
      flow({ name: 'open', trials: 3 }, step => {
        if (process.sdkClosed) throw new Error('The SDK is closed');
        step.assert('Is open fine in default?');
      });`,
  });
  const tracing = "test: { experimental: { openTelemetry: { enabled: true, sdkPath: './sdk.mjs' } } }, plugins:";
  suite.write({ 'vitest.config.ts': suiteConfig().replace('plugins:', tracing) });

  const { output } = await suite.flows([], { NODE_OPTIONS: '--import=./resolve.mjs' });
  expect(suite.report().flows[0].rate, output).toMatchObject({ passed: 3, counted: 3 });
});

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
