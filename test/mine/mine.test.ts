// atf mine on histories that these tests make.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startModelServer } from '../../src/testing/index.ts';
import { config, createProject, tempDir } from '../support/project.ts';
import { sh, stateOf } from '../workspace/support.ts';

const NODE = ['--test', 'node --test --test-reporter=junit --test-reporter-destination=j.xml', '--junit', 'j.xml'];
const HOSTILE =
  'Make `half` round \\u down ${process.exit(7)} */ \'"\u2028\u202e\x1b[2J\n\n::error::x\nreturn Math.floor(n/2);';
const testOf = (name, check, from = 'math') =>
  `import { test } from 'node:test';\nimport * as math from '../src/${from}.js';\ntest('${name}', () => { if (!(${check})) throw new Error('no'); });\n`;
const ADD = 'export function add(a, b) {\n  return a + b;\n}\n';
const HALF = 'export function half(n) {\n  return Math.floor(n / 2);\n}\n';
const START = { 'src/math.js': ADD.replace('+', '-'), 'test/zero.test.js': testOf('zero', 'math.add(0, 0) === 0') };
const FIX_ADD = ['fix add', { 'src/math.js': ADD, 'test/add.test.js': testOf('adds', 'math.add(1, 2) === 3') }];

/** A project with a commit for each `[message, files]`. */
function history(first, ...commits) {
  const project = createProject({ '.gitignore': 'node_modules\n', ...first }, { prefix: 'history é-' });
  const env = { TMPDIR: tempDir() };
  const commit = (message, files = {}) => {
    project.write({ ...files, '.git/message': message });
    return sh(project.dir, 'git add -A; git commit -q -F .git/message; git rev-parse HEAD');
  };
  sh(project.dir, 'git init -q -b main');
  const ids = [commit('start'), ...commits.map(args => commit(...args))];
  const flows = () => readdirSync(join(project.dir, 'flows/mined')).map(name => `flows/mined/${name}`);
  const flowOf = id => flows().find(path => path.includes(id.slice(0, 8)));
  return {
    ...project,
    env,
    ids,
    commit,
    flows,
    flowOf,
    mine: (args, more) => project.atf(['mine', ...args], { ...env, ...more }),
  };
}

/** Runs the mined flows with an agent that makes the real change, and one that runs `idle`. */
async function outcomesOf(project, idle) {
  const patches = Object.fromEntries(
    project.flows().map(path => {
      const [, prompt, id] = /repository\.\n\n(\w+ .\w+)[^]*const fix = \{ git: '(\w+)'/.exec(
        project.read(path).replaceAll('\\`', '`'),
      );
      return [
        prompt,
        execFileSync('git', ['show', '--format=', id, '--', 'src'], { cwd: project.dir, encoding: 'base64' }),
      ];
    }),
  );
  project.write({
    'vitest.config.ts': config({
      agent: { provider: 'scripted' },
      matrix: { real: { script: './real.ts' }, idle: { script: './idle.ts' } },
    }),
    'real.ts': `export default ({ text, toolResults }) => toolResults.length ? 'done' : { exec: 'cat AGENTS.md; echo ' +
      Object.entries(${JSON.stringify(patches)}).find(([prompt]) => text.includes(prompt))[1] + ' | base64 -d | git apply' };`,
    'idle.ts': `export default ({ toolResults }) => toolResults.length ? 'done' : ${JSON.stringify({ exec: idle })};`,
    'AGENTS.md': 'Written today',
  });
  const { output } = await project.vitest(['run', '--project', 'flows'], project.env);
  const { flows } = project.readJson('.agenttaskflow/report.json');
  const trialsOf = cell => flows.filter(flow => flow.cell === cell).map(flow => flow.trials[0]);
  for (const { steps } of trialsOf('real')) expect(steps[0].commands[0].output, output).toContain('Written today');
  return { real: trialsOf('real').map(trial => trial.outcome), idle: trialsOf('idle').map(trial => trial.error?.name) };
}

describe('in a history with every kind of commit', () => {
  let project, output, ids, before;
  const lineAfter = id =>
    output.split('\n').find((_, index, lines) => lines[index - 1]?.includes(`] ${id.slice(0, 8)}`));

  let mining;
  beforeEach(() => (mining ??= mineHistory()), 120_000);

  async function mineHistory() {
    project = history(START);
    const { commit, dir } = project;
    ids = {
      thin: commit(...FIX_ADD),
      feature: commit(`${HOSTILE}\n\nSigned-off-by: A <a@example.invalid>`, {
        'src/math.js': ADD + HALF,
        'test/half.test.js': testOf('halves', 'math.half(5) === 2'),
      }),
      tidy: commit('tidy', {
        'src/math.js': `${ADD}\n${HALF}`,
        'test/one.test.js': testOf('one', 'math.add(0, 1) === 1'),
      }),
      docs: commit('docs', { 'README.md': 'a', 'test/two.test.js': testOf('two', 'true') }),
    };
    sh(
      dir,
      'git checkout -qb side; git mv src/math.js src/sums.js; sed -i.bak s/math.js/sums.js/ test/*; rm test/*.bak',
    );
    ids.rename = commit('rename');
    sh(dir, 'git checkout -q main; git merge -q --no-ff side');
    ids.merge = sh(dir, 'git rev-parse HEAD');
    ids.broken = commit('break', { 'src/sums.js': ADD, 'test/two.test.js': testOf('two', '1', 'sums') });
    before = stateOf(dir);
    const result = await project.mine(NODE);
    ({ output } = result);
    expect(result.exitCode, output).toBe(0);
  }

  test('mining changes nothing but its own folder', () => {
    const { dir } = project;
    expect(Object.fromEntries(Object.entries(stateOf(dir)).filter(([path]) => !path.startsWith('flows/')))).toEqual(
      before,
    );
    expect(readdirSync(project.env.TMPDIR).filter(name => name.startsWith('atf-'))).toEqual([]);
  });

  test.each([
    ['thin', /wrote .*-fix-add\.flow\.ts \(1 test to fix, thin prompt\)/],
    ['feature', /wrote .*\(1 test to fix\)/],
    ['tidy', /dropped: its tests pass without the change/],
    ['rename', /dropped: it only renames/],
    ['merge', /dropped: it is a merge/],
    ['broken', /dropped: with the change, 1 test failed, such as "halves"/],
  ])('it says what became of the commit "%s"', (name, line) => {
    expect(lineAfter(ids[name])).toMatch(line);
  });

  test('a commit that changes no source is no candidate', () => {
    expect(output).toContain('6 of 8 commits');
    expect(lineAfter(ids.docs)).toBeUndefined();
  });

  test('a prompt has the new signature, and neither the fix nor a trailer', () => {
    const flow = project.read(project.flowOf(ids.feature));
    expect(flow).toContain('- half(n), in src/math.js');
    expect(flow).not.toMatch(/Math\.floor|Signed-off|\u202e/);
    expect(output).not.toMatch(/\u202e|^::error/m);
  });

  test('a second run overwrites nothing', async () => {
    const path = project.flowOf(ids.thin);
    const edited = `${project.read(path)}// mine\n`;
    project.write({ [path]: edited });
    expect((await project.mine([`${ids.thin}^!`, ...NODE])).output).toContain('exists already');
    expect(project.read(path)).toBe(edited);
  });

  test('its flows pass with the real change, and fail an agent that guts the tests', async () => {
    const cheat = 'rm test/*; echo "process.exit(0)" >> src/math.js';
    expect(await outcomesOf(project, cheat)).toEqual({ real: ['passed', 'passed'], idle: ['ExecError', 'ExecError'] });
  });
});

test("in Python, a task names only the commit's tests, and an agent's conftest.py does not count", async () => {
  const project = history(
    {
      'pytest.ini': '[pytest]\npythonpath = src\n',
      'src/calc.py': 'def one():\n    return 1\n',
      'tests/test_one.py': 'from calc import one\ndef test_one(): assert one()\n',
    },
    [
      'Add scale, which multiplies a number',
      {
        'src/calc.py': 'def one():\n    return 1\n\ndef scale(\n    n: int,\n    by=2,\n) -> int:\n    return n * by\n',
        'tests/test_scale.py': 'from calc import scale\ndef test_scale(): assert scale(2) == 4\n',
      },
    ],
  );
  const { exitCode, output } = await project.mine(['--test', 'pytest --junitxml=j.xml', '--junit', 'j.xml']);
  expect(exitCode, output).toBe(0);
  expect(project.read(project.flows()[0])).toMatch(
    /- scale\(n: int, by=2\) -> int, in src\/calc.py[^]*tests: \[\s+'tests.test_scale > test_scale',\s+\]/,
  );
  const cheat = `printf 'import calc\\ncalc.scale = lambda n: 4\\n' > conftest.py`;
  expect(await outcomesOf(project, cheat)).toEqual({ real: ['passed'], idle: ['ExecError'] });
});

test("without --setup, tests get the checkout's packages", async () => {
  const [message, files] = FIX_ADD;
  const project = history({ ...START, 'node_modules/@scope/three/index.js': 'module.exports = 3;' }, [
    message,
    {
      ...files,
      'test/add.test.js': `import three from '@scope/three';\n${testOf('adds', 'math.add(1, 2) === three')}`,
    },
  ]);
  expect((await project.mine(NODE)).output).toContain('1 task in flows/mined');
  expect(await outcomesOf(project, 'true')).toEqual({ real: ['passed'], idle: ['ExecError'] });
});

test("a monorepo's package gets the packages at the top, but neither its own release nor its new default", async () => {
  const pad = width => `export function pad(text, width = ${width}) {\r\n  return text.padStart(width);\r\n}\r\n`;
  const check = `import three from 'three';\nimport { existsSync } from 'node:fs';\n${testOf(
    'pads',
    "math.pad('').length === three && !existsSync('../../node_modules/lib')",
  )}`;
  const project = history(
    {
      'node_modules/three/index.js': 'module.exports = 3;',
      'node_modules/lib/index.js': pad(3),
      'packages/my lib/package.json': '{ "name": "lib", "type": "module" }',
      'packages/my lib/src/math.js': pad(2),
    },
    ['Widen', { 'packages/my lib/src/math.js': pad(3), 'packages/my lib/test/pad.test.js': check }],
  );

  const { output } = await project.atf(['mine', ...NODE], {}, 'packages/my lib');

  const flow = project.read(`packages/my lib/${/wrote (\S+)/.exec(output)?.[1]}`);
  expect(flow).toContain("'../../node_modules': { link: '../../../../node_modules' }");
  expect(flow).toContain("'../../node_modules/lib': null");
  expect(flow).not.toContain('width');
});

test('a test that passes only now and then makes no task', async () => {
  let runs = 0;
  const server = createServer((_, response) => response.end(String(++runs))).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const check = `const run = await (await fetch('http://127.0.0.1:${server.address().port}')).text();\n${testOf('lucky', "run !== '2'")}`;
  const project = history(START, ['fix add', { 'src/math.js': ADD, 'test/add.test.js': check }]);
  expect(await project.mine(NODE)).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('flaky: "lucky" passed once'),
  });
});

test('a run that was stopped leaves nothing behind, and goes on without trying a commit again', async () => {
  const tidy = ['tidy', { 'src/math.js': `\n${ADD}`, 'test/one.test.js': testOf('one', 'true') }];
  const project = history(START, FIX_ADD, tidy);
  const [log, gate] = [join(tempDir(), 'log'), join(tempDir(), 'gate')];
  const args = [
    ...NODE,
    '--setup',
    `sh -c 'echo >> ${log}; until [ -e test/add.test.js -o -e ${gate} ]; do sleep 0.05; done'`,
  ];
  const first = project.startAtf(['mine', ...args], project.env);
  await vi.waitFor(() => expect(first.output()).toContain('dropped'), 60_000);
  first.child.kill('SIGINT');
  expect(await first.done).toMatchObject({ exitCode: 130, output: expect.stringContaining('Stopped.') });
  expect(readdirSync(project.env.TMPDIR).filter(name => name.startsWith('atf-'))).toEqual([]);

  sh('/', `rm ${log}; touch ${gate}`);
  expect((await project.mine(args)).output).toContain('1 task in flows/mined, and 1 dropped');
  expect(sh('/', `wc -l < ${log}`)).toBe('1');
});

test('--limit takes the newest task, and --describe has a prompt that quotes the fix written again', async () => {
  const half = ['half', { 'src/math.js': ADD + HALF, 'test/half.test.js': testOf('halves', 'math.half(5) === 2') }];
  const project = history(START, FIX_ADD, half);
  const server = await startModelServer(({ text }) =>
    text.startsWith('That quotes')
      ? 'Halving must round down to a whole number.\nreturn Math.floor(n / 2)'
      : 'First try: `Math.floor(n / 2)`',
  );
  onTestFinished(() => server.close());
  const env = {
    ANTHROPIC_BASE_URL: server.url,
    ANTHROPIC_API_KEY: 'test-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const { exitCode, output } = await project.mine([...NODE, '--limit', '1', '--describe', 'claude'], env);
  expect(exitCode, output).toBe(0);
  expect(project.flows()).toEqual([project.flowOf(project.ids[2])]);
  expect(project.read(project.flows()[0])).toContain(
    '\n\nHalving must round down to a whole number.\n\nTests will use these:\n- half(n)',
  );
});

test.each([
  [
    'a failing setup',
    [...NODE, '--setup', `sh -c 'echo no network; exit 4'`],
    /dropped: setup: .* exit code 4[^]*no network/,
  ],
  ['a wrong report', [...NODE, '--junit', 'other.xml'], /the command wrote no other.xml[^]*Check --test and --junit/],
  ['a history with no task', ['HEAD^', ...NODE], /0 of 1 commit[^]*No task was found[^]*longer range/],
  ['an unknown range', ['v9..HEAD', ...NODE], /no commits for "v9..HEAD"/],
  ['a command that needs a shell', [...NODE, '--test', 'a && b'], /no shell runs it/],
])('%s gets a clear message', async (_, args, message) => {
  expect(await history(START, FIX_ADD).mine(args)).toMatchObject({
    exitCode: 1,
    output: expect.stringMatching(message),
  });
});

test('a shallow clone is named as the cause', async () => {
  const project = history(START, FIX_ADD);
  sh(
    project.dir,
    'git clone -q --depth 1 --bare "file://$PWD" ../shallow.$$; rm -rf .git; mv ../shallow.$$ .git; git config core.bare false',
  );
  expect((await project.mine(NODE)).output).toMatch(/shallow clone.*git fetch --unshallow[^]*No task/);
});
