// Each area's tests run its own examples. These cover what none of them does.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, onTestFinished, test } from 'vitest';
import { startModelServer } from '../../src/testing/index.ts';
import { createProject, ROOT } from '../support/project.ts';

const read = path => readFileSync(join(ROOT, path), 'utf8');

test('the README lists every example that can be run', () => {
  const runnable = globSync('**/*.ts', { cwd: join(ROOT, 'examples') }).filter(file =>
    /from 'agenttaskflow(?:\/scenes)?'/.test(read(`examples/${file}`)),
  );
  const listed = [...read('examples/README.md').matchAll(/\]\((\S+\.ts)\)/g)].map(([, file]) => file);

  expect(runnable).toContain('simple.ts');
  expect(new Set(listed)).toEqual(new Set(runnable));
});

test.each(['scenes', 'skill-and-mcp'])('the suite in %s passes in both cells of `npm start`', async folder => {
  const project = createProject({});
  for (const path of [folder, 'scripted.ts', 'vitest.config.ts']) {
    cpSync(join(ROOT, 'examples', path), join(project.dir, path), { recursive: true });
  }

  const { exitCode, output } = await project.flows();

  expect(output).toMatch(/Tests\s+2 passed \(2\)/);
  expect(exitCode).toBe(0);
});

test("the manual's module for a plain model can judge a flow", async () => {
  const server = await startModelServer(() => '{ "pass": true, "score": 1, "reason": "It greets." }');
  onTestFinished(() => server.close());
  const project = createProject({
    'judge-model.ts': /```ts\n(import \{ openai \}.*?)```/s.exec(read('docs/acp-and-models.md'))[1],
    'flow.ts': `import { flow } from 'agenttaskflow';
flow({ provider: 'model', model: './judge-model.ts', display: false }, step => {
  step('Greet me');
  console.log(step.judge('It greets', { agent: { provider: 'model', model: './judge-model.ts' } }).reason);
});`,
  });

  const result = await project.atf(['flow.ts'], { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: 'test-key' });

  expect(result).toMatchObject({ output: 'It greets.\n', exitCode: 0 });
});
