import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { createProject } from '../support/project.ts';

const PATIENCE = { timeout: 60_000 };
const flowWith = (provider, body) => `import { flow } from 'agenttaskflow';
  flow({ provider: '${provider}', script: './model.ts' }, step => { ${body} });`;

test.for(['codex', 'claude'])('%s streams while the flow is blocked, and Ctrl+C ends the flow', async provider => {
  const project = createProject({
    'model.ts': `export default ({ toolResults }) =>
      toolResults.length > 0 ? { hang: true } : { text: 'Let me look.', exec: 'echo hi' };`,
    'flow.ts': flowWith(provider, `step('Go'); console.log('went on');`),
  });
  const running = project.startAtf(['flow.ts']);
  await expect.poll(running.output, PATIENCE).toContain('Let me look.');
  running.child.kill('SIGINT');

  const { signal, output } = await running.done;
  expect(signal).toBe('SIGINT');
  expect(output).not.toMatch(/done|went on/);
});

function startPiped(project, env = {}) {
  const atf = join(project.dir, '../node_modules/agenttaskflow/dist/atf.js');
  return spawn(process.execPath, [atf, 'flow.ts'], { cwd: project.dir, env: { ...project.env, ...env } });
}

const LONG = {
  'model.ts': `export default () => 'a'.repeat(1e6);`,
  'flow.ts': flowWith('scripted', `console.log('b'.repeat(1e6)); step('Go'); console.log('c'); process.exit(3);`),
};

test("a pipe gets all of the output, in order with the flow's own, and no colour", async () => {
  const child = startPiped(createProject(LONG));
  const output = await text(child.stdout);
  const shortened = output.replace(/(.)\1{999,}/g, (run, letter) => `${letter}×${run.length}`);
  expect(shortened).toMatch(/^b×1000000\n▶ Go \[scripted\]\n┌─ input\n│ Go\n└─\na×1000000\n✓ done.*\n\nc\n$/);
});

test('flows that run side by side each show their own answer', async () => {
  const project = createProject({
    'model.ts': `const both = Promise.withResolvers();
      let count = 0;
      export default async ({ text }) => (++count === 2 && both.resolve(), await both.promise, 'Answer to ' + text);`,
    'flow.ts': `import { flow } from 'agenttaskflow';
      await Promise.all(['A', 'B'].map(name => flow.async({ provider: 'scripted', script: './model.ts' }, step => step(name))));`,
  });
  const { output } = await project.atf(['flow.ts']);
  // Each answer, with the title above it.
  const answers = [...output.matchAll(/^[▶▷] (\w)[^▶▷]*?^Answer to (\w)$/gm)].map(
    ([, title, answer]) => title + answer,
  );
  expect(answers.sort(), output).toEqual(['AA', 'BB']);
});

test('a reader that has gone does not stop the flow', async () => {
  const child = startPiped(createProject(LONG));
  child.stdout.destroy();
  expect(await once(child, 'exit')).toEqual([3, null]);
});

test.for([
  [{ FORCE_COLOR: '1' }, true],
  [{ FORCE_COLOR: '1', NO_COLOR: '1' }, false],
])('with %j colour is %s', async ([env, coloured]) => {
  const project = createProject({
    'model.ts': `export default () => 'Hi';`,
    'flow.ts': flowWith('scripted', `step('Go')`),
  });
  expect((await text(startPiped(project, env).stdout)).includes('\x1b[')).toBe(coloured);
});
