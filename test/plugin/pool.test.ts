import { expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';

test('agents that wait run side by side on a machine with no idle core', async () => {
  // Files keep ending, so the run never looks stalled.
  const source = `import { threadId } from 'node:worker_threads';
    flow(step => { step('wait 100'); fs.appendFileSync('threads', threadId + '\\n'); });`;
  const project = flowProject({
    'busy.mjs': `import os from 'node:os';
      import { syncBuiltinESMExports } from 'node:module';
      os.cpus = () => [{ times: { idle: 0 } }];
      syncBuiltinESMExports();`,
    ...Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`${index}.flow.ts`, source])),
  });

  const { exitCode } = await project.run([], { NODE_OPTIONS: '--import ./busy.mjs' });

  expect(new Set(project.read('threads').trim().split('\n')).size).toBeGreaterThan(1);
  expect(exitCode).toBe(0);
});
