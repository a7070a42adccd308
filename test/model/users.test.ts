// The ACP and model providers, from the built package.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../src/testing/index.ts';
import { cleanEnv, config, createProject, ROOT, start, tempDir, writeFiles } from '../support/project.ts';

test('the example runs one flow file on four providers', async () => {
  const project = createProject({});
  for (const path of ['providers', 'scripted.ts']) {
    const filter = file => !file.includes('.agenttaskflow');
    cpSync(join(ROOT, 'examples', path), join(project.dir, path), { recursive: true, filter });
  }

  const { exitCode, output } = await project.flows(['--root', 'providers']);

  expect(exitCode, output).toBe(0);
  const { flows } = project.readJson('providers/.agenttaskflow/report.json');
  expect(
    Object.fromEntries(flows.map(({ cell, outcome, trials }) => [cell, [outcome, trials[0].steps.length]])),
  ).toEqual({
    codex: ['passed', 4],
    claude: ['passed', 4],
    acp: ['passed', 4],
    model: ['passed', 4],
  });
});

test.each([
  ['in a box, where its write fails', undefined, /EROFS/],
  ['without a box, in a copy', false, /Flows +passed/],
])('an ACP agent that edits without asking leaves the checkout as it was: %s', async (_, isolation, result) => {
  const command = [process.execPath, join(ROOT, 'test/acp/agent.mjs'), '{}'];
  const project = createProject({
    'vitest.config.ts': config({ agent: { provider: 'acp', command, isolation } }),
    'notes.txt': 'original',
    'edit.flow.ts': `import { flow } from 'agenttaskflow';
flow(step => void step('[{"write":"notes.txt"}]'));`,
  });

  const { output } = await project.flows();

  expect(output).toMatch(result);
  expect(project.read('notes.txt')).toBe('original');
});

const MODEL_MODULE = `import { createOpenAI } from '@ai-sdk/openai';
const baseURL: string = process.env.MODEL_URL + '/v1';
export default createOpenAI({ baseURL, apiKey: 'test-key' })('gpt-5');
`;

async function serve(script) {
  const server = await startModelServer(script);
  onTestFinished(() => server.close());
  return { MODEL_URL: server.url };
}

test("a synchronous script loads a model's module, and the same runId continues its conversation", async () => {
  const env = await serve(({ history }) => `Earlier: ${history.filter(({ role }) => role === 'user').length}`);
  const project = createProject({
    'model.ts': MODEL_MODULE,
    'flow.ts': `import { flow } from 'agenttaskflow';
flow({ provider: 'model', model: './model.ts', runId: 'again' }, step => step('Count'));`,
  });

  expect((await project.atf(['flow.ts'], env)).output).toContain('Earlier: 0');
  expect((await project.atf(['flow.ts'], env)).output).toContain('Earlier: 1');
});

test("a matrix cell loads a model's module", async () => {
  const env = await serve(() => 'Yes');
  const project = createProject({
    'vitest.config.ts': config({ matrix: { plain: { provider: 'model', model: 'models/plain.ts' } } }),
    'models/plain.ts': MODEL_MODULE,
    'ask.flow.ts': `import { flow } from 'agenttaskflow';
flow(step => step.assert('Are you there?'));`,
  });

  const { exitCode, output } = await project.flows([], env);

  expect(exitCode, output).toBe(0);
});

test('a synchronous flow that is given a model object says to use a path', async () => {
  const project = createProject({
    'model.ts': MODEL_MODULE,
    'flow.ts': `import { flow } from 'agenttaskflow';
import model from './model.ts';
flow({ provider: 'model', model }, step => step('Hello'));`,
  });

  expect((await project.atf(['flow.ts'], await serve(() => 'Hi'))).output).toMatch(/ConfigError.*path/);
});

test('each can be the judge of another agent', async () => {
  const worker = [process.execPath, join(ROOT, 'test/conformance/stand-in/agent.mjs'), 'acp'];
  const env = await serve(({ text }) =>
    JSON.stringify({ reason: 'Model', score: 1, pass: text.includes('answer to Work') }),
  );
  const project = createProject({
    'model.ts': MODEL_MODULE,
    'judge.js': `export default ({ text }) => JSON.stringify({ reason: 'ACP', score: 1, pass: text.includes('answer to Work') });`,
    'flow.js': `import { flow } from 'agenttaskflow';
flow({ provider: 'acp', command: ${JSON.stringify(worker)}, env: { FOR_THE_WORKER: '1' }, maxCorrections: 0, display: false }, step => {
  step('Work');
  console.log(step.judge('Is it good?', { agent: { provider: 'model', model: './model.ts' } }).reason);
  console.log(step.judge('Is it good?', { agent: { provider: 'acp', command: 'codex-acp', script: './judge.js' } }).reason);
});`,
  });

  expect((await project.node(['flow.js'], env)).output).toBe('Model\nACP\n');
});

const runOn = options => `import { flow } from 'agenttaskflow';
console.log(await flow.async({ ...${JSON.stringify(options)}, script: './model.js', display: false }, step => step('Hi')));`;

test.each([
  [{ provider: 'scripted' }, []],
  [{ provider: 'model' }, ['ai', 'zod/v4']],
  // ACP's library is bundled, and shows by what it imports.
  [{ provider: 'acp', command: 'codex-acp' }, ['zod/v4']],
])('atf with %j loads %j', async (options, libraries) => {
  const project = createProject({
    'model.js': `export default () => 'Hello';`,
    'flow.js': runOn(options),
    'watch.js': `import { registerHooks } from 'node:module';
registerHooks({ resolve: (name, context, next) => (console.log('loads', name), next(name, context)) });`,
  });
  const atf = join(project.dir, '../node_modules/agenttaskflow/dist/atf.js');

  const { output } = await project.node(['--import', './watch.js', atf, 'flow.js']);

  expect(output).toContain('Hello');
  expect(['ai', 'zod/v4'].filter(name => output.includes(`loads ${name}\n`))).toEqual(libraries);
});

test('without ai the package works, and the model provider says what to install', async () => {
  const cwd = tempDir();
  const installed = join(inject('scratch'), 'vitest-5/node_modules/agenttaskflow');
  cpSync(installed, join(cwd, 'node_modules/agenttaskflow'), { recursive: true });
  writeFiles(cwd, {
    'package.json': '{ "type": "module" }',
    'model.js': `export default () => 'Hello';`,
    'scripted.js': runOn({ provider: 'scripted' }),
    'plain.js': runOn({ provider: 'model' }),
  });
  const run = file => start(process.execPath, [file], { cwd, env: cleanEnv() }).done;

  expect(await run('scripted.js')).toMatchObject({ exitCode: 0, output: 'Hello\n' });
  expect(await run('plain.js')).toMatchObject({
    exitCode: 1,
    output: expect.stringMatching(/ConfigError.*npm install/),
  });
});
