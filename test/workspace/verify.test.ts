// step.verify and step.serve as a flow meets them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { NEVER_SUSPENDED } from '../plugin/support.ts';
import { findProgram } from '../reports/tools.ts';
import { MODEL, flowProject } from '../support/flows.ts';
import { ROOT, createProject, tempDir } from '../support/project.ts';
import { INIT, sh, stateOf } from './support.ts';

const NODE_TEST = 'node --test --test-reporter=junit --test-reporter-destination=out/junit.xml';
const FIX = 'echo "exports.double = n => n * 2;" > lib.cjs';
const FILES = {
  'fixture/lib.cjs': 'exports.double = n => n;\n',
  'secret/double.test.cjs': `const { test } = require('node:test');
const { double } = require('../lib.cjs');
test('doubles zero', () => require('node:assert').equal(double(0), 0));
test('doubles four', () => require('node:assert').equal(double(4), 8));
test('doubles text', { skip: true }, () => {});`,
  'fixture/server.cjs': `require('node:http').createServer((_, response) => response.end('pong')).listen(process.env.PORT ?? 0, function () {
  if (!process.env.PORT) require('node:fs').writeFileSync('port', String(this.address().port));
});`,
};
const HEAD = `const base = { workspace: './fixture', approvals: 'auto' } as const;
const verify = (step, more) => step.verify('${NODE_TEST}', { hidden: { test: './secret' }, junit: 'out/junit.xml', ...more });
const work = (name, command, check) => flow({ ...base, name }, step => { step('run ' + command); check(step); });
const FIX = ${JSON.stringify(FIX)};
const FETCH = 'fetch(process.argv[1]).then(response => response.text()).then(console.log)';
`;

describe.each([true, false])('with isolation: %s', isolation => {
  let run, running;
  beforeEach(() => (running ??= runFlows()), 120_000);

  async function runFlows() {
    const source = String.raw`${HEAD}
      work('fixed', FIX, step => {
        const result = verify(step, { tests: ['doubles four'] });
        expect(result).toMatchObject({ ok: true, passed: ['doubles zero', 'doubles four'], failed: [], missing: [] });
        expect(fs.readdirSync(step.cwd)).toEqual(['lib.cjs', 'server.cjs']);
      });
      work('unfixed', 'true', step => void verify(step));
      work('early exit', 'echo "process.exit(0)" >> lib.cjs', step => void verify(step));
      work('skipped', FIX, step => void verify(step, { tests: ['doubles text'] }));
      work('forged', 'mkdir out; echo "<testsuite><testcase name=\'a\'/></testsuite>" > out/junit.xml', step => {
        step.verify('true', { junit: 'out/junit.xml' });
      });
      work('measured', 'true', step => {
        expect(verify(step, { reject: false })).toMatchObject({ ok: false, exitCode: 1, failed: ['doubles four'] });
      });
      flow({ ...base, name: 'leftover' }, step => {
        step('run setsid node server.cjs >/dev/null 2>&1 & until [ -s port ]; do sleep 0.05; done');
        const url = 'http://localhost:' + fs.readFileSync(step.cwd + '/port', 'utf8');
        expect(step.verify('node', ['-e', FETCH, url]).stdout).toBe('pong\n');
      });
      work('own path', 'pwd > where; mkdir __pycache__; touch __pycache__/a.pyc stale', step => {
        const script = 'cd "$(cat where)"; touch made; ls';
        const { stdout } = step.verify('sh', ['-c', script], { hidden: { stale: null, 'a/b.txt': './model.ts' } });
        expect(stdout.split('\n')).toEqual(['a', 'lib.cjs', 'made', 'server.cjs', 'where', '']);
        expect(fs.existsSync(step.cwd + '/made')).toBe(false);
        expect(step.verify('pwd').stdout.trim()).toBe(step.cwd);
      });
      let served;
      flow({ ...base, name: 'serves' }, step => {
        served = step.serve('node server.cjs').url;
        step('run node -e "' + FETCH + '" ' + served);
        expect(step.last.commands[0].output).toContain('pong');
        expect(step.verify('node', ['-e', FETCH, served]).stdout).toBe('pong\n');
      });
      flow({ name: 'ended' }, step => {
        // The port is free for any program to take, so only our server's answer counts.
        expect(step.exec('node', ['-e', FETCH, new URL(served).href], { reject: false }).stdout).not.toBe('pong\n');
      });
      flow({ ...base, name: 'taken' }, step => void step.serve('node server.cjs', { port: step.serve('node server.cjs').port }));
      flow({ ...base, name: 'crashes' }, step => void step.serve('node -e "console.error(4242); process.exit(3)"'));
      flow({ ...base, name: 'never listens' }, step => void step.serve('sleep 60', { timeoutMs: 300 }));`;
    const files = { ...FILES, 'a.flow.ts': source };
    run = await flowProject(files, { agent: { isolation, provider: isolation ? 'codex' : 'claude' } }).run([], {
      ...NEVER_SUSPENDED,
      TMPDIR: tempDir(),
    });
    expect(Object.keys(run.flows), run.output).toHaveLength(13);
  }
  const trialOf = name => run.flows[name].trials[0];

  test.each(['fixed', 'measured', 'leftover', 'own path', 'serves', 'ended'])('"%s" passes', name => {
    expect(trialOf(name).error).toBeUndefined();
    expect(run.outcomes[name]).toBe('passed');
  });

  test.each([
    ['unfixed', /failed 1 test\.\nFailed: doubles four \(4 == 8\)/],
    ['early exit', /ran no test and did not run 1 test\.\nMissing: .*double\.test\.cjs/],
    ['skipped', /Missing: doubles text/],
    ['forged', /wrote no out\/junit\.xml/],
    ['crashes', /exited with code 3 before it listened on port \d+:\n4242/],
    ['never listens', /did not finish in 300ms/],
  ])('"%s" fails, and says why', (name, message) => {
    expect([run.outcomes[name], trialOf(name).error.message]).toEqual(['failed', expect.stringMatching(message)]);
  });

  test('a port that is taken makes a trial inconclusive', () => {
    expect([run.outcomes.taken, trialOf('taken').error.message]).toEqual([
      'inconclusive',
      expect.stringContaining('already in use'),
    ]);
  });

  test('a record has the tests and their score, and a kept workspace no hidden file', () => {
    const { steps, workspace } = trialOf('unfixed');
    const tests = { passed: ['doubles zero'], failed: ['doubles four'], missing: [] };
    expect(steps[1]).toMatchObject({ kind: 'verify', tests, score: 1 / 2 });
    expect(Object.keys(stateOf(workspace))).toEqual(['lib.cjs', 'server.cjs']);
  });
});

test("Vitest's and pytest's reports are read, and their caches are no changes", async () => {
  const vitest = join(ROOT, 'node_modules/vitest/vitest.mjs');
  const pytest = ['/usr/bin/pytest', findProgram('pytest')].find(path => path && existsSync(path));
  const project = flowProject({
    'fixture/a.test.js':
      "describe('sums', () => { test('small', () => {}); test('large', () => expect(1).toBe(2)); });",
    'fixture/test_a.py':
      'import pytest\nclass TestSums:\n  @pytest.mark.parametrize("n", [1, 2])\n  def test_n(self, n): assert n == 1\n',
    'a.flow.ts': `flow({ workspace: './fixture', approvals: 'auto', isolation: false }, step => {
        const vitest = '${process.execPath} ${vitest} run --globals';
        step('run ' + vitest + '; ${pytest}; touch new');
        expect(step.last.changes).toEqual([{ path: 'new', kind: 'added' }]);
        expect(fs.readdirSync(step.cwd)).toEqual(expect.arrayContaining(['node_modules', '__pycache__']));
        const options = { junit: 'j.xml', reject: false };
        expect(step.verify(vitest + ' --reporter=junit --outputFile=j.xml', { ...options, tests: ['small', 'a.test.js > sums > small', 'mall'] }))
          .toMatchObject({ passed: ['sums > small'], failed: ['sums > large'], missing: ['mall'] });
        expect(step.verify('${pytest} --junitxml=j.xml', { ...options, tests: ['test_a.py::TestSums::test_n[1]', 'test_n[3]'] }))
          .toMatchObject({ passed: ['test_n[1]'], failed: ['test_n[2]'], missing: ['test_n[3]'] });
      });`,
  });
  const { exitCode, output } = await project.run([], { TMPDIR: tempDir() });
  expect(exitCode, output).toBe(0);
});

test("a replay runs the hidden tests for real, on the recorded agent's work", async () => {
  const project = flowProject({ ...FILES, 'a.flow.ts': `${HEAD}work('fixed', FIX, step => void verify(step));` });
  expect((await project.run([], { ATF_REPLAY: 'record' })).exitCode).toBe(0);
  project.write({ 'secret/double.test.cjs': FILES['secret/double.test.cjs'].replace('8', '9') });
  const { flows } = await project.run([], { ATF_REPLAY: 'replay', TMPDIR: tempDir() });
  expect(flows.fixed.trials[0]).toMatchObject({
    source: 'replayed',
    error: { message: expect.stringContaining('8 == 9') },
  });
});

test.each([
  [FIX, 0],
  ['true', 1],
])('in a script, after `%s`, the exit code is %i', async (command, exitCode) => {
  const project = createProject({
    ...FILES,
    'model.ts': MODEL,
    'a.ts': `import { flow } from 'agenttaskflow';\n${HEAD}
      await flow.async({ ...base, provider: 'scripted', script: './model.ts', setup: ["sh -c 'printenv WORD > word'"], env: { WORD: 'hello' } }, async step => {
        await step(${JSON.stringify(`run ${command}`)});
        await step.exec('grep hello word');
        await verify(step);
      });`,
  });
  const result = await project.atf(['a.ts'], { TMPDIR: tempDir() });
  expect(result).toMatchObject({ exitCode, output: expect.stringMatching(/▶ Setup: sh -c[^]*▶ node --test/) });
});

test("a cell's overlay wins over the flow's, and mistakes are named", async () => {
  const project = flowProject(
    {
      ...FILES,
      'AGENTS.md': 'today',
      'variant.md': 'variant',
      'a.flow.ts': `${HEAD}
        flow({ name: 'reads', ...base, overlay: { 'AGENTS.md': { git: 'working-tree' } } }, step => void step('run cat AGENTS.md'));
        flow({ name: 'seen', approvals: 'auto' }, step => { step('say hi'); verify(step); });
        flow({ name: 'excluded', workspace: { git: 'HEAD', exclude: ['secret'] } }, step => {
          step('say hi');
          expect(step.verify('ls . test', { hidden: { test: './secret' } }).stdout).not.toMatch(/secret|a\\.flow/);
        });
        work('no report', 'true', step => step.verify('true', { tests: ['a'] }));`,
    },
    { matrix: { plain: {}, variant: { overlay: { 'AGENTS.md': './variant.md' } } } },
  );
  sh(project.dir, INIT);
  const { flows, outcomes } = await project.run([], { TMPDIR: tempDir() });
  const read = cell => flows[`reads [${cell}]`].trials[0].steps[0].commands[0].output;
  expect([read('plain'), read('variant')]).toEqual(['today', 'variant']);
  expect(flows['seen [plain]'].trials[0].error.message).toMatch(/secret is not hidden.*exclude: \["secret"\]/);
  expect(outcomes['excluded [plain]']).toBe('passed');
  expect(flows['no report [plain]'].trials[0].error.message).toContain('set "junit"');
});
