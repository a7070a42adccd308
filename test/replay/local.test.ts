// What a recording depends on beside the flow and the checkout: tools that setup installs, ignored files, and variables.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { projectPathsIn } from '../../src/replay/named-files.ts';
import { tempDir, writeFiles } from '../support/project.ts';
import { INIT, sh } from '../workspace/support.ts';
import { CLIS, errorOf, replayProject } from './support.ts';

const hello = (name, options = '') => `flow({ name: '${name}', ${options} }, step => void step('say hi'));\n`;
const reasonsOf = ({ flows }) =>
  Object.fromEntries(Object.entries(flows).map(([name, flow]) => [name, errorOf(flow)?.message.split('\n')[1].trim()]));

test.for([
  ['cp "ROOT/my tools/cli" . && make', ['my tools/cli']],
  [`sh -c 'cp "ROOT"/my\\ tools/cli ROOT/b.tgz .'`, ['my tools/cli', 'b.tgz']],
  [`sh -c 'cp "ROOT/my tools"/c* .'`, ['my tools']],
  ['npm install file:ROOT/b.tgz --userconfig=ROOT/missing', ['b.tgz']],
  ['npm install "ROOT"', ['']],
  ['ROOT/node_modules/.bin/tsc', []],
])('the setup command %s names %j', ([command, paths]) => {
  const root = tempDir('a project-');
  writeFiles(root, { 'my tools/cli': '', 'b.tgz': '', 'node_modules/.bin/tsc': '' });
  const found = projectPathsIn([command.replaceAll('ROOT', root)], [root]);
  expect([...found]).toEqual(paths.map(path => join(root, path)));
});

test("a change to a project file that setup or the agent's PATH names outdates that recording alone", async () => {
  const empty = 'workspace: { files: {} }';
  const project = replayProject({
    'a.flow.ts':
      hello('script', `${empty}, setup: [\`node "\${import.meta.dirname}/install.mjs"\`]`) +
      hello('project', `${empty}, setup: [\`ls "\${import.meta.dirname}"\`]`) +
      hello('path', `${empty}, env: { PATH: import.meta.dirname + '/bin:' + process.env.PATH }`) +
      hello('other', `${empty}, setup: ['node -v']`),
    'install.mjs': "import './version.mjs';",
    'version.mjs': '// 1',
    'bin/tool': '1',
  });
  await project.pass('record');
  project.edit('a.flow.ts', "flow({ name: 'other'", "// A comment\nflow({ name: 'other'");
  await project.pass('replay');

  project.write({ 'version.mjs': '// 2', 'bin/tool': '2' });

  expect(reasonsOf(await project.run('replay'))).toEqual({
    script: 'install.mjs changed',
    project: '. changed',
    path: 'bin changed',
    other: undefined,
  });
});

test('a link to a folder counts when it is new, gone or pointed elsewhere', async () => {
  const project = replayProject({ 'a.flow.ts': hello('plain'), 'v1/a.txt': '1', 'v2/a.txt': '2' });
  sh(project.dir, `ln -s v1 current; ${INIT}`);
  await project.pass('record');
  await project.pass('replay');

  for (const [change, reason] of [
    ['ln -sfn v2 current', 'current changed'],
    ['rm current', 'current is gone'],
    ['ln -s v1 current; ln -s v2 next', 'next is new'],
  ]) {
    sh(project.dir, change);
    expect(reasonsOf(await project.run('replay'))).toEqual({ plain: reason });
  }

  // As 0.1.0 wrote it.
  const [path] = project.paths();
  project.write({ [path]: JSON.stringify({ ...project.readJson(path), tools: undefined, local: undefined }) });
  await project.pass('replay');
});

test('links fit in a clone that lacks their folder, and at another path', async () => {
  const project = replayProject({
    'a.flow.ts': `flow({ name: 'links' }, step => {
      fs.symlinkSync(import.meta.dirname + '/v1', 'current');
      fs.symlinkSync(process.env.OUTSIDE, 'outside');
      step('say hi');
    });`,
    '.gitignore': 'dist\nnode_modules',
    'dist/a.js': '',
    'v1/a.txt': '1',
  });
  sh(project.dir, `ln -s dist public; ${INIT}`);
  await project.pass('record', [], { OUTSIDE: tempDir() });

  const clone = replayProject({});
  sh(clone.dir, `rm -r *; git clone -q '${project.dir}' .; cp -r '${project.dir}/__recordings__' .`);

  expect((await clone.pass('replay', [], { OUTSIDE: tempDir() })).asked).toEqual([]);
});

test("what a script imports by `#` counts as the script's", async () => {
  const project = replayProject({
    'a.flow.ts': hello('own', `workspace: { files: {} }, script: './own.ts'`),
    'package.json':
      '{ "type": "module", "imports": { "#*": { "require": "./own.ts", "import": { "module-sync": "./*.ts" } } } }',
    'own.ts': `export { default } from '#answers';`,
    'answers.ts': `export default () => 'one';`,
  });
  await project.pass('record');
  await project.pass('replay');
  project.edit('answers.ts', 'one', 'two');
  expect(reasonsOf(await project.run('replay'))).toEqual({ own: 'script changed' });
});

test('a git-ignored instruction file counts when it is new or different, and not when it is absent', async () => {
  const ignored = {
    'CLAUDE.local.md': 'See @notes/private.md',
    'notes/private.md': '1',
    'shop/AGENTS.override.md': '1',
  };
  const project = replayProject({
    'a.flow.ts': hello('plain', "inputs: ['package.json']") + hello('fixture', "workspace: './shop'"),
    '.gitignore': 'CLAUDE.local.md\nAGENTS.override.md\nnotes\n.claude\n',
    'shop/a.txt': 'a',
    ...ignored,
  });
  sh(project.dir, INIT);
  await project.pass('record');

  project.write({ 'notes/private.md': '2', 'shop/AGENTS.override.md': '2' });
  expect(reasonsOf(await project.run('replay'))).toEqual({
    plain: 'notes/private.md changed',
    fixture: 'AGENTS.override.md changed',
  });

  for (const path of Object.keys(ignored)) rmSync(join(project.dir, path));
  project.write({ '.claude/scheduled_tasks.lock': '1' });
  await project.pass('replay');

  project.write({ '.claude/skills/deploy/SKILL.md': 'Deploy' });
  expect(reasonsOf(await project.run('replay'))).toEqual({
    plain: '.claude/skills/deploy/SKILL.md is new',
    fixture: undefined,
  });
});

test("a variable that names the agent's or the judge's model counts, unless it is absent", async () => {
  const judged =
    "flow({ name: 'judged' }, step => { step('say a'); step.judge('Good', { agent: { provider: 'claude' } }) });";
  const project = replayProject({ 'a.flow.ts': judged }, { matrix: CLIS });
  await project.pass('record', [], { ANTHROPIC_DEFAULT_OPUS_MODEL: 'one' });
  const { flows } = await project.pass('replay', [], { CAR_MODEL: 'T' });
  expect(flows['judged [claude]'].trials[0].recording.scripted).toBe(true);

  const changed = await project.run('replay', [], { ANTHROPIC_DEFAULT_OPUS_MODEL: 'two' });

  expect(errorOf(changed.flows['judged [claude]']).message).toMatch(/files changed:\n  \$ANTHROPIC_\w+ changed/);
  expect(errorOf(changed.flows['judged [codex]']).message).toMatch(/step "Good" changed:\n  \$ANTHROPIC_\w+ changed/);
});

test.for([
  ['a flow', "flow(options, step => void step('run ln -s /etc out'));"],
  ['a bare Agent', "const agent = new Agent(options); agent.run('run ln -s /etc out'); agent.close();"],
])('in a script, %s that could not be recorded fails under record, and passes under auto', async ([, code]) => {
  const project = replayProject({
    'main.ts': `import { Agent, flow } from 'agenttaskflow';
      const options = { provider: 'scripted', script: './model.ts', workspace: { files: {} } };
      ${code}`,
  });
  const output = expect.stringContaining('was not recorded: the link "out" leads out');
  expect(await project.script('record', 'main.ts')).toMatchObject({ exitCode: 1, output });
  expect(await project.script('auto', 'main.ts')).toMatchObject({ exitCode: 0, output });
});

test('a glob in inputs that matches no file keeps a flow from being recorded', async () => {
  const copy = "workspace: { git: 'working-tree' }";
  const project = replayProject({
    'a.flow.ts': [
      hello('mistyped', "trials: 1, inputs: ['package.json', 'scr/**']"),
      hello('mistyped in a copy', `${copy}, inputs: ['src', 'scr']`),
      hello('copy', `${copy}, inputs: ['src/']`),
      hello('optional', "trials: 1, inputs: ['{package.json,.npmrc}', '!src/none']"),
      hello('nothing', 'trials: 1, inputs: []'),
      hello('fixture', "workspace: './src', inputs: ['elsewhere']"),
    ].join(''),
    'src/code.js': 'one',
  });
  sh(project.dir, INIT);

  const { output, exitCode } = await project.run('record');

  expect(exitCode).toBe(1);
  expect(output).toContain('"mistyped" (a.flow.ts, default) was not recorded: "scr/**" in "inputs" matches no file');
  expect(output).toContain('"mistyped in a copy" (a.flow.ts, default) was not recorded: "scr" in "inputs"');
  const recorded = project.paths().map(path => /([a-z]+)-\w+\.json$/.exec(path)[1]);
  expect(recorded).toEqual(['copy', 'fixture', 'nothing', 'optional']);

  project.write({ '.npmrc': 'fund=false' });
  const { flows } = await project.run('replay', ['-t', 'optional|nothing']);
  expect([errorOf(flows.optional).message, errorOf(flows.nothing)]).toEqual([
    expect.stringContaining('.npmrc is new'),
    undefined,
  ]);
});
