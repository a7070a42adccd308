import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { heirsOf } from '../process/ps.ts';
import { config, createProject, tempDir } from '../support/project.ts';

const WRAPPER = 'echo >> "$0"; exec codex "$@"';
const flowFile = (options, body) => `import { expect } from 'vitest';
import { flow } from 'agenttaskflow';
flow(${JSON.stringify(options)}, step => { ${body} });`;

test("with share, files use one Codex, which one flow's timeout doesn't end and the run doesn't leave behind", async () => {
  const project = createProject({
    'model.js': `export default ({ text, history }) => (text === 'hang' ? { hang: true } : \`\${history.length} \${text}\`);`,
    'a-slow.flow.js': flowFile({}, `step('warm up'); step('hang', { timeoutMs: 200 });`),
    ...Object.fromEntries(
      ['b', 'c', 'd'].map(name => [
        `${name}.flow.js`,
        flowFile({}, `expect([step('${name}'), step('again')]).toEqual(['0 ${name}', '2 again']);`),
      ]),
    ),
  });
  project.write({ starts: '' });
  const command = ['sh', '-c', WRAPPER, `${project.dir}/starts`];
  const agent = { script: './model.js', command, isolation: { write: ['./starts'] } };
  project.write({ 'vitest.config.ts': config({ share: true, concurrency: 2, agent }) });
  const TMPDIR = tempDir();

  const { output } = await project.flows([], { TMPDIR });

  expect(output).toMatch(/Test Files +1 failed \| 3 passed/);
  expect(project.read('starts')).toBe('\n');
  expect(heirsOf(`TMPDIR=${TMPDIR}`)).toEqual([]);
  expect(readdirSync(TMPDIR).filter(name => /^atf-(?:home|box)-/.test(name))).toEqual([]);
});
