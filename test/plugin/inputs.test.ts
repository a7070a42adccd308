// The less direct ways in which a flow depends on a file. `--changed`, resuming and replay must each see them.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { flowProject, MODEL } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';
import { COMMIT, folder, INIT, sh } from '../workspace/support.ts';

const OWN = 'workspace: { files: {} }';
const flow = (options, body = '') => `flow({ ${options} }, step => { step('say hi'); ${body} });`;
const configWith = settings => `import { flows } from 'agenttaskflow/plugin';
  export default { ${settings}, plugins: [flows({ agent: { provider: 'scripted', script: './model.ts' } })] };`;
const kept = ({ flows }) => Object.keys(flows).filter(name => flows[name].trials[0].resumed);

/** By name: a flow, and the file that it depends on. */
const CASES = {
  'linked-fixture': [flow(`workspace: './link'`), 'real/a.txt'],
  'link-in-fixture': [flow(`workspace: './fixture'`), 'common/notes.md'],
  'linked-instructions': [flow(`cwd: './app', inputs: []`), 'docs/rules.md'],
  'linked-skills': [flow(`cwd: './site', inputs: []`), 'skills/one/SKILL.md'],
  submodule: [flow(`workspace: './tasks/one'`), 'tasks/one/a.txt'],
  'fixture-snapshot': [flow(`workspace: './tested'`), 'tested/__snapshots__/a.snap'],
  brackets: [flow(`${OWN}, inputs: ['pages/(shop)/**']`), 'pages/(shop)/a.txt'],
  absolute: [flow(`${OWN}, inputs: [import.meta.dirname + '/lib/*.txt']`), 'lib/a.txt'],
  tool: [flow(`${OWN}, env: { PATH: import.meta.dirname + '/bin:' + process.env.PATH }`), 'bin/gh'],
  'subpath-import': [flow(`${OWN}, script: './own.ts'`), 'answers.ts'],
  'later-import': [
    `flow.async({ ${OWN} }, async step => { await step('say hi'); await import('./later.ts'); });`,
    'deep.ts',
  ],
  'aliased-helper': [`import { copy } from '@/copy.ts'; ${flow(OWN, 'copy(step);')}`, 'checks/a.sh'],
  'hidden-from-git': [flow(OWN, `step.verify('true', { hidden: { spec: { git: 'working-tree' } } });`), 'spec/a.sh'],
  'flows/read-folder': [
    flow(OWN, `fs.readFileSync(['prompts', fs.readdirSync('prompts')[0]].join('/'));`),
    'prompts/a.md',
  ],
  'flows/listed-folder': [flow(OWN, `fs.readdirSync('cases');`), 'cases/a.md'],
};
const NAMES = Object.keys(CASES).map(name => name.split('/').at(-1));
const LINKS = `ln -s real link; mkdir -p fixture app site/.claude; ln -s ../common/notes.md fixture/
  ln -s ../docs/rules.md app/CLAUDE.md; ln -s ../../skills site/.claude/skills`;
const addSubmodule = () =>
  `git -c protocol.file.allow=always submodule -q add '${folder({ 'one/a.txt': '' }, INIT)}' tasks`;

function committed(vitest) {
  const cases = Object.entries(CASES);
  const project = flowProject(
    {
      ...Object.fromEntries(cases.map(([name, [source]]) => [`${name}.flow.ts`, source])),
      ...Object.fromEntries(cases.flatMap(([name, [, path]]) => (name === 'submodule' ? [] : [[path, '']]))),
      'flows/untouched.flow.ts': `import { join } from 'node:path';
${flow(`workspace: { files: { 'x/a': '' } }, setup: ['cp -r x lib']`, `fs.readFileSync(join(step.cwd, 'lib', 'a'));`)}`,
      'vitest.config.ts': configWith(`resolve: { alias: { '@': import.meta.dirname + '/helpers' } }`),
      'package.json': '{ "type": "module", "imports": { "#answers": "./answers.ts" } }',
      '.gitignore': 'node_modules',
      'own.ts': `export { default } from '#answers';`,
      'answers.ts': MODEL,
      'later.ts': `import './deep.ts';`,
      'helpers/copy.ts': 'export const copy = step => step.copy(`${import.meta.dirname}/../checks`);',
    },
    {},
    { vitest },
  );
  sh(project.dir, `${LINKS}; git init -q; ${addSubmodule()}; ${COMMIT}`);
  const edit = () => sh(project.dir, cases.map(([, [, path]]) => `echo >> '${path}'`).join('\n'));
  return { ...project, edit };
}

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('--changed runs each flow whose file was edited, and no other', async () => {
    const project = committed(vitest);
    project.edit();
    const { outcomes } = await project.run(['--changed']);
    expect(outcomes).toEqual(Object.fromEntries(NAMES.map(name => [name, 'passed'])));
  });

  test('a resumed run keeps every flow until its file is edited', async () => {
    const project = committed(vitest);
    await project.run();
    expect(new Set(kept(await project.run([], { ATF_RESUME: '1' })))).toEqual(new Set([...NAMES, 'untouched']));
    project.edit();
    expect(kept(await project.run([], { ATF_RESUME: '1' }))).toEqual(['untouched']);
  });

  test.each([
    ['env', value => `test: { env: { ...process.env, WORD: '${value}' } }`],
    ['env from the shell', value => `test: { env: { WORD: (process.env.WORD = '${value}') } }`],
    ['define', value => `define: { WORD: '"${value}"', BUILT: Date.now() }`],
  ])("a resumed run starts again when the config's %s has changed", async (_, settings) => {
    const project = flowProject(
      { 'a.flow.ts': flow(OWN, 'void typeof WORD;'), 'vitest.config.ts': configWith(settings('a')) },
      {},
      { vitest },
    );
    await project.run();
    expect(kept(await project.run([], { ATF_RESUME: '1' }))).toEqual(['a']);
    project.write({ 'vitest.config.ts': configWith(settings('b')) });
    expect(kept(await project.run([], { ATF_RESUME: '1' }))).toEqual([]);
  });
});

test('uncommitted work in a submodule is a change of the working tree', async () => {
  const project = flowProject({
    'a.flow.ts': flow(`workspace: { git: 'working-tree' }`),
    'b.flow.ts': flow(''),
    '.gitignore': 'node_modules',
  });
  sh(project.dir, `git init -q; ${addSubmodule()}; ${COMMIT}`);
  await project.run();
  expect(kept(await project.run([], { ATF_RESUME: '1' }))).toHaveLength(2);
  sh(join(project.dir, 'tasks'), 'echo >> one/a.txt');
  expect(kept(await project.run([], { ATF_RESUME: '1' }))).toEqual([]);
  expect((await project.run(['--changed'])).outcomes).toEqual({ a: 'passed' });
});

test('a recording with inputs stops fitting when a file behind a link or a special glob is edited', async () => {
  const files = {
    'skills.flow.ts': flow(`cwd: './site', inputs: []`),
    'copied.flow.ts': flow(`cwd: './app', workspace: { git: 'working-tree' }, inputs: []`),
    'brackets.flow.ts': flow(`inputs: ['pages/(shop)/**']`),
    'absolute.flow.ts': flow(`inputs: [import.meta.dirname + '/lib/*.txt']`),
    'untouched.flow.ts': flow(`inputs: ['package.json']`),
  };
  const edited = ['skills/one/SKILL.md', 'docs/rules.md', 'pages/(shop)/a.txt', 'lib/a.txt'];
  const withText = text => Object.fromEntries(edited.map(path => [path, text]));
  const project = flowProject({ ...files, ...withText('one'), '.gitignore': 'node_modules' });
  sh(project.dir, `${LINKS}; ${INIT}`);
  await project.run([], { ATF_REPLAY: 'record' });
  expect((await project.run([], { ATF_REPLAY: 'replay' })).exitCode).toBe(0);

  project.write(withText('two'));
  const { outcomes } = await project.run([], { ATF_REPLAY: 'replay' });

  expect(Object.keys(outcomes).filter(name => outcomes[name] === 'passed')).toEqual(['untouched']);
});
