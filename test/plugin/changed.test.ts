import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { flowProject, MODEL } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const flow = (options, body = '') => `flow({ ${options} }, step => { step('say hi'); ${body} });`;
const OWN = 'workspace: { files: {} }';

const FILES = {
  'computed.flow.ts': `const name = 'one'; ${flow('workspace: `./tasks/${name}`')}`,
  'other.flow.ts': `const name = 'two'; ${flow('workspace: `./tasks/${name}`')}`,
  'script.flow.ts': flow(`${OWN}, script: './own.ts'`),
  'copies.flow.ts': flow(OWN, `step.copy('./checks');`),
  'checkout.flow.ts': flow(''),
  'inputs.flow.ts': flow(`${OWN}, inputs: ['prompts/*.txt']`),
  'tasks/one/AGENTS.md': 'one',
  'tasks/two/AGENTS.md': 'two',
  'own.ts': `export { default } from './answers.ts';`,
  'answers.ts': MODEL,
  'checks/check.sh': 'true',
  'prompts/a.txt': 'a',
  'CLAUDE.md': 'See @docs/rules.md',
  'docs/rules.md': 'rules',
};

function committed(vitest) {
  const project = flowProject(FILES, {}, { vitest });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...args], { cwd: project.dir, env: project.env });
  git('init', '-q');
  git('add', '-A');
  git('commit', '-qm', 'Start');
  return { ...project, git };
}

const filesIn = project => project.readJson('.agenttaskflow/report.json').flows.map(({ name }) => name);

test.each([
  ['tasks/one/AGENTS.md', ['computed']],
  ['answers.ts', ['script']],
  ['checks/new.sh', ['copies']],
  ['docs/rules.md', ['checkout']],
  ['src/.claude/skills/new/SKILL.md', ['checkout']],
  ['GEMINI.md', ['checkout']],
  ['prompts/a.txt', ['inputs']],
])('--changed runs only the flows that use %s', async (path, expected) => {
  const project = committed();
  project.write({ [path]: `${FILES[path] ?? ''}\n` });

  const { exitCode } = await project.flows(['--changed']);

  expect([filesIn(project), exitCode]).toEqual([expected, 0]);
});

test('--changed runs the flows that a file was moved away from, in a commit or in the index', async () => {
  const project = committed();
  project.git('mv', 'CLAUDE.md', 'CLAUDE.old.txt');
  project.git('commit', '-qm', 'Move');
  project.git('mv', 'prompts/a.txt', 'a.txt');

  await project.flows(['--changed', 'HEAD~1']);

  expect(filesIn(project)).toEqual(['checkout', 'inputs']);
});

test('--changed runs no flow for a file that none uses', async () => {
  const project = committed();
  project.write({ 'notes.txt': 'new' });

  const { output, exitCode } = await project.flows(['--changed']);

  expect(output).not.toContain('say hi');
  expect(exitCode).toBe(0);
});

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('related knows fixtures as well as imports, and counts only the files that ran', async () => {
    const project = flowProject(FILES, {}, { vitest });

    const { output, exitCode } = await project.vitest([
      'related',
      '--run',
      '--project',
      'flows',
      'tasks/two/AGENTS.md',
      'copies.flow.ts',
    ]);

    expect([filesIn(project), exitCode]).toEqual([['copies', 'other'], 0]);
    expect(output).toMatch(/Test Files\s+2 passed \(2\)/);
  });
});

test('shards of --changed merge into one whole run', async () => {
  const project = committed();
  project.write({ 'tasks/one/new': '', 'tasks/two/new': '' });
  for (const shard of ['1/2', '2/2']) await project.flows(['--changed', `--shard=${shard}`, '--reporter=blob']);

  const { exitCode } = await project.vitest(['run', '--merge-reports']);

  expect([filesIn(project), exitCode]).toEqual([['computed', 'other'], 0]);
});
