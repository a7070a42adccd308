import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { flowProject } from '../support/flows.ts';
import { tempDir } from '../support/project.ts';

// Until `atf clean` has listed the runs, the run has saved nothing and its process lives.
const ENDS_MEANWHILE = `import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const [{ readdirSync }, { kill }] = [fs, process];
  let hasEnded = false;
  process.kill = (...args) => !hasEnded || kill(...args);
  fs.readdirSync = (path, options) => {
    if (hasEnded || !path.endsWith('.agenttaskflow')) return readdirSync(path, options);
    hasEnded = true;
    return [];
  };
  syncBuiltinESMExports();`;

test('atf clean leaves the workspace that a run keeps as it ends meanwhile', async () => {
  const project = flowProject({
    'ends.mjs': ENDS_MEANWHILE,
    'a.flow.ts': `flow({ workspace: { files: { a: '' } } }, step => { fs.writeFileSync('kept', step.cwd); step.assert('say no'); });`,
  });
  const env = { TMPDIR: tempDir() };
  await project.run([], env);

  const { exitCode } = await project.atf(['clean'], { ...env, NODE_OPTIONS: '--import ./ends.mjs' });

  expect([exitCode, existsSync(project.read('kept'))]).toEqual([0, true]);
});
