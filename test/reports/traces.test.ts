import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { TraceExporter } from '../../reporter/traces/exporter.ts';
import { readReceiver } from '../../reporter/traces/otlp.ts';
import { flowProject } from '../support/flows.ts';
import { step, trial } from './sample.ts';

const FLOW = { file: 'a.flow.ts', name: 'fixes', cell: 'default' };

/** An OTLP receiver on loopback, which keeps what it gets. */
async function startReceiver(respond = response => response.end('{}')) {
  const requests = [];
  const server = createServer((request, response) => {
    void json(request).then(body => {
      requests.push({ url: request.url, headers: request.headers, body });
      respond(response);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const plain = ({ attributes, events = [], ...rest }) => ({
    ...rest,
    attributes: Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
    events: events.map(plain),
  });
  return {
    requests,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}` },
    spans: () => requests.flatMap(({ body }) => body.resourceSpans[0].scopeSpans[0].spans.map(plain)),
  };
}

async function send(env, trials, withContent = false) {
  const exporter = new TraceExporter(env, withContent);
  exporter.add(FLOW, trials);
  return exporter.finish();
}

describe('a run with traces', () => {
  const files = {
    'a.flow.ts': `flow({ name: 'works', trials: 2 }, step => {
      step('say the key is ' + process.env.SHOP_API_KEY);
      step.assert('say {"reason":"it is so","answer":true}', { name: 'Is it sound?' });
    });`,
  };
  const secret = { SHOP_API_KEY: 'plum-orchard-4471' };

  test('sends a trace per trial, with no content', async () => {
    const receiver = await startReceiver();
    const { exitCode, output } = await flowProject(files, { traces: true }).run([], { ...receiver.env, ...secret });

    expect(exitCode, output).toBe(0);
    const traces = [...Map.groupBy(receiver.spans(), span => span.traceId).values()];
    const names = ['invoke_workflow works', 'invoke_agent scripted', 'invoke_agent scripted'];
    expect(traces.map(spans => spans.map(span => span.name))).toEqual([names, names]);
    const [root, , check] = traces[0];
    expect(check.parentSpanId).toBe(root.spanId);
    expect(check.events[0].attributes).toEqual({
      'gen_ai.evaluation.name': 'Is it sound?',
      'gen_ai.evaluation.score.value': 1,
      'gen_ai.evaluation.score.label': 'pass',
    });
    expect(JSON.stringify(receiver.requests)).not.toMatch(/the key is|it is so/);
  });

  test('sends content on request, masked', async () => {
    const receiver = await startReceiver();
    await flowProject(files, { traces: { content: true } }).run([], { ...receiver.env, ...secret });

    expect(JSON.parse(receiver.spans()[1].attributes['gen_ai.output.messages'])).toEqual([
      { role: 'assistant', parts: [{ type: 'text', content: 'the key is ***' }], finish_reason: 'stop' },
    ]);
    expect(JSON.stringify(receiver.requests)).not.toContain(secret.SHOP_API_KEY);
  });

  test('passes although its receiver drops every connection', async () => {
    const receiver = await startReceiver(response => response.destroy());
    const { exitCode, output } = await flowProject(files, { traces: true }).run([], receiver.env);

    expect(output).toContain('2 traces did not reach http://127.0.0.1');
    expect(exitCode).toBe(0);
  });
});

test('an unknown key of the option is refused', async () => {
  const { exitCode, output } = await flowProject({}, { traces: { contents: true } }).flows();
  expect(output).toContain('true, false or { content: true }');
  expect(exitCode).toBe(1);
});

test("an agent's turn has its model, usage and tool calls, by the conventions", async () => {
  const receiver = await startReceiver();
  const tools = [
    {
      name: 'db/query',
      id: 'call-7',
      input: { sql: 'private' },
      result: 'private',
      ok: false,
      startedAt: 1200,
      endedAt: 1500,
    },
  ];
  const agent = { provider: 'claude', version: '2.1.0', model: 'big-1' };
  await send(receiver.env, [trial('failed', { agent, steps: [step({ prompt: 'private', startedAt: 1000, tools })] })]);

  const [root, turn, call] = receiver.spans();
  expect(root).toMatchObject({ status: { code: 2 }, attributes: { 'error.type': 'CheckError' } });
  expect(turn.attributes).toMatchObject({
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.request.model': 'big-1',
    'gen_ai.usage.input_tokens': '900',
    'gen_ai.usage.output_tokens': '100',
  });
  expect(call).toMatchObject({
    name: 'execute_tool db/query',
    parentSpanId: turn.spanId,
    startTimeUnixNano: '1200000000',
    endTimeUnixNano: '1500000000',
    attributes: { 'gen_ai.tool.call.id': 'call-7', 'error.type': 'tool_error' },
  });
  expect(JSON.stringify(receiver.requests)).not.toMatch(/private|The agent said no/);
});

test("a judge's score is on its span and the flow's own on the trace, and an unnamed judge's rubric is not sent", async () => {
  const receiver = await startReceiver();
  const judge = step({ kind: 'judge', prompt: 'private rubric', value: { pass: false, score: 0.25 } });
  await send(receiver.env, [trial('passed', { steps: [judge], scores: { 'private rubric': 0.25, style: 0.5 } })]);

  expect(receiver.spans().map(span => span.events.map(event => Object.values(event.attributes)))).toEqual([
    [
      ['fixes', 1, 'pass'],
      ['style', 0.5],
    ],
    [['judge', 0.25, 'fail']],
  ]);
});

test('a resumed trial is not sent again', async () => {
  const receiver = await startReceiver();
  await send(receiver.env, [trial('passed', { resumed: true, steps: [] }), trial('passed', { steps: [] })]);
  expect(receiver.spans().map(span => span.attributes['agenttaskflow.trial'])).toEqual(['2']);
});

test('the standard variables choose the address, the headers and the service', async () => {
  const receiver = await startReceiver();
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${receiver.env.OTEL_EXPORTER_OTLP_ENDPOINT}/own/path`,
    OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Basic%20YQ==, x-team = blue',
    OTEL_SERVICE_NAME: 'shop',
  };
  await send(env, [trial('passed')]);

  const [{ url, headers, body }] = receiver.requests;
  expect([url, headers.authorization, headers['x-team']]).toEqual(['/own/path', 'Basic YQ==', 'blue']);
  expect(body.resourceSpans[0].resource.attributes).toEqual([{ key: 'service.name', value: { stringValue: 'shop' } }]);
  expect(readReceiver({}).url).toBe('http://localhost:4318/v1/traces');
});

test('a receiver that never answers is given up, however many trials wait', async () => {
  const receiver = await startReceiver(() => {});
  const trials = Array.from({ length: 500 }, () => trial('passed'));

  const warning = await send({ ...receiver.env, OTEL_EXPORTER_OTLP_TIMEOUT: '200' }, trials, true);

  expect(warning).toMatch(/^500 traces did not reach/);
  expect(receiver.requests.length).toBeLessThan(5);
});

test('the warning about a bad header does not quote it', async () => {
  const receiver = await startReceiver();
  const warning = await send({ ...receiver.env, OTEL_EXPORTER_OTLP_HEADERS: 'x-key=plum%0Aorchard' }, [
    trial('passed'),
  ]);
  expect(warning).toContain('a header is not valid');
  expect(warning).not.toContain('plum');
});
