// The README's commands, run as it gives them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { splitWords } from '../../src/common/text/words.ts';
import { ROOT, createProject, writeFiles } from '../support/project.ts';
import { COMMIT, INIT, sh } from '../workspace/support.ts';

const README = readFileSync(join(ROOT, 'README.md'), 'utf8');
const [FIRST_RUN, OWN_CODE, ...OTHERS] = [...README.matchAll(/```sh\n(.*?)```/gs)]
  .map(([, block]) => block.split('\n').filter(line => /^(?:\w+=\S+ )?npx /.test(line)))
  .filter(commands => commands.length > 0);
const FIXER = `export default ({ toolResults }) => toolResults.length ? 'Done' : { exec: 'echo "export default 2;" > two.js' };`;

/** Runs a line such as `NAME=value npx program args # comment`, and expects it to succeed. */
async function run(project, line) {
  const [, name, value, program, args] = /^(?:(\w+)=(\S+) )?npx (\w+) (.*?)(?: +#.*)?$/.exec(line);
  const { exitCode, output } = await project[program](splitWords(args), name && { [name]: value });
  expect(exitCode, `${line}\n${output}`).toBe(0);
}

test("the tarball's name has the package's version", () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(new Set(README.match(/agenttaskflow-\S+\.tgz/g))).toEqual(new Set([`agenttaskflow-${version}.tgz`]));
});

test('no block of npx commands goes untested', () => {
  expect(OTHERS).toEqual([]);
});

test('an empty folder gets to a green run', async () => {
  const project = createProject({ 'package.json': '{}' });

  for (const line of FIRST_RUN) await run(project, line);

  expect(project.readJson('.agenttaskflow/report.json').flows.map(flow => flow.outcome)).toEqual(['passed']);
});

test('a repository gets to a mined suite, a workflow and a baseline', { timeout: 180_000 }, async () => {
  const project = createProject({ '.gitignore': 'node_modules\n', 'two.js': 'export default 1;\n' });
  const check =
    "import { expect, test } from 'vitest';\nimport two from './two.js';\ntest('two', () => expect(two).toBe(2));";
  sh(project.dir, INIT);
  writeFiles(project.dir, { 'two.js': 'export default 2;\n', 'two.test.js': check });
  sh(project.dir, COMMIT);
  // The mined tests need a Vitest inside the repository.
  sh(project.dir, `ln -s '${join(ROOT, 'node_modules')}' node_modules`);

  for (const line of OWN_CODE) {
    await run(project, line);
    if (!line.includes('atf init')) continue;
    const cells = /codex: {.*\n *claude: {.*/;
    const config = project.read('vitest.config.ts');
    expect(config).toMatch(cells);
    project.write({
      'vitest.config.ts': config.replace(cells, "scripted: { provider: 'scripted', script: './fixer.ts' },"),
      'fixer.ts': FIXER,
    });
  }

  expect(project.read('.github/workflows/flows.yml')).toContain('cell: [codex, claude]');
  expect(project.readJson('flows.baseline.json').flows).toMatchObject([{ passed: 5, counted: 5 }]);
});
