import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { VITEST_VERSIONS } from '../support/project.ts';
import { createSuite, flowFile, results, suiteConfig } from './suite.ts';

describe.each(VITEST_VERSIONS)('the exit code on Vitest %i', vitest => {
  test('is 0 for a pass, 2 for an outage, and 1 once anything fails', async () => {
    const files = { 'a.flow.ts': flowFile(['one', 'two'], { trials: 3, pass: 2 }) };
    const suite = createSuite(files, { vitest });

    const lucky = await suite.flows([], results({ one: 'PPI', two: 'PFP' }));
    expect(lucky.exitCode, lucky.output).toBe(0);
    expect(suite.report().flows.map(({ rate }) => [rate.passed, rate.counted])).toEqual([
      [2, 2],
      [2, 3],
    ]);

    const outage = await suite.flows([], results({ one: 'I' }));
    expect(outage.exitCode, outage.output).toBe(2);
    expect(suite.report()).toMatchObject({ outcome: 'inconclusive', cells: [{ rate: { passed: 3, counted: 3 } }] });
    expect(suite.outcomes()).toEqual({ one: 'inconclusive', two: 'passed' });

    const both = await suite.flows([], results({ one: 'I', two: 'F' }));
    expect(both.exitCode, both.output).toBe(1);
    expect(suite.outcomes()).toEqual({ one: 'inconclusive', two: 'failed' });
  });

  test('is 1 when no flow ran', async () => {
    const { exitCode, output } = await createSuite({ 'a.flow.ts': flowFile(['one']) }, { vitest }).flows([
      '-t',
      'nothing',
    ]);
    expect(output).toContain('No flow ran');
    expect(exitCode).toBe(1);
  });
});

describe('beside an outage', () => {
  const hook = name => `import { ${name} } from 'vitest';\n${name}(() => { throw new Error('from the hook'); });\n`;

  test.each([
    ['a hook around the flow', { 'a.flow.ts': flowFile(['one']) + hook('afterEach') }, 'from the hook'],
    ['a hook around the file', { 'a.flow.ts': flowFile(['one']) + hook('afterAll') }, 'from the hook'],
    ['a file that does not load', { 'b.flow.ts': "throw new Error('at the top');" }, 'at the top'],
    ['an unhandled error', { 'b.flow.ts': `${flowFile(['two'])}void Promise.reject(new Error('adrift'));` }, 'adrift'],
  ])('the failure of %s is not lost', async (_, files, message) => {
    const suite = createSuite({ 'a.flow.ts': flowFile(['one']), ...files });
    const { exitCode, output } = await suite.flows([], results({ one: 'I' }));
    expect(exitCode, output).toBe(1);
    expect(suite.report().outcome).toBe('failed');
    expect(suite.read('.agenttaskflow/summary.md')).toContain(message);
  });

  test('a retry that meets the same outage is no failure', async () => {
    const { exitCode, output } = await createSuite({ 'a.flow.ts': flowFile(['one']) }).flows(
      ['--retry=1'],
      results({ one: 'I' }),
    );
    expect(exitCode, output).toBe(2);
  });
});

test.each(VITEST_VERSIONS)('an outage is not the failure that test.fails expects, on Vitest %i', async vitest => {
  const file = `import { test } from 'vitest';
    import { withAgent } from 'agenttaskflow';
    test.fails('down', () => withAgent({}, agent => void agent.run('Is down fine in default?')));`;
  const suite = createSuite({ 'a.flow.ts': file }, { vitest });
  const { exitCode, output } = await suite.flows([], results({ down: 'I' }));
  expect(exitCode, output).toBe(2);
  expect(suite.outcomes()).toEqual({ down: 'inconclusive' });
});

test('a run without flows has no report', async () => {
  const suite = createSuite({
    'a.flow.ts': flowFile(['one']),
    'unit.test.ts': "import { test } from 'vitest';\ntest('unit', () => {});",
  });
  const { exitCode, output } = await suite.vitest(['run']);
  expect(exitCode, output).toBe(0);
  expect(existsSync(join(suite.dir, '.agenttaskflow/report.json'))).toBe(false);
});

test('a matrix ends with one table, even if the reporter is also named by hand, and atf report finds the page', async () => {
  const files = { 'a.flow.ts': flowFile(['one'], { trials: 5, pass: 0 }) };
  const suite = createSuite(files, { matrix: { zeta: {}, alpha: {} } });
  const { exitCode, output } = await suite.flows(
    ['--reporter=default', '--reporter=agenttaskflow/reporter'],
    results({ 'one:alpha': 'F' }),
  );
  expect(exitCode, output).toBe(0);
  expect(output.match(/Flow +zeta +scripted +alpha/g), output).toHaveLength(1);
  expect(output).toMatch(/one .*✓ 5\/5 \(57–100%\) .*✓ 0\/5 \(0–43%\)/);
  expect(output).toContain('zeta is better by more than noise');
  expect(output).toContain('1 flow ran on a scripted model');

  const opened = await suite.atf(['report'], { BROWSER: 'no-such-browser' });
  expect(opened.output).toContain(`file://${suite.dir}/.agenttaskflow/report.html`);
  expect(opened.output).toContain('"no-such-browser" could not be started');
  expect(await suite.atf(['report', '--state-dir', 'elsewhere'])).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('There is no report at'),
  });
});

test('a secret that a failed assertion quotes reaches no report', async () => {
  const body = "expect({ key: process.env.MY_API_KEY }).toEqual({ key: 'other' })";
  const file = `import { flow } from 'agenttaskflow';\nimport { expect } from 'vitest';\nflow(() => { ${body}; });`;
  const suite = createSuite({ 'a.flow.ts': file });
  await suite.flows([], { MY_API_KEY: 'hunter2hunter2' });
  expect(suite.report().flows[0].errors[0].diff).toContain('"key": "***"');
  for (const name of ['report.json', 'report.html', 'summary.md']) {
    expect(suite.read(`.agenttaskflow/${name}`)).not.toContain('hunter2');
  }
});

test('JSON on stdout, where Vitest 4 puts it, stays JSON', async () => {
  const { child, done } = createSuite(
    { 'a.flow.ts': flowFile(['one']) },
    { vitest: 4, streamsApart: true },
  ).startVitest(['run', '--project=flows', '--reporter=json']);
  let stdout = '';
  child.stdout.on('data', text => (stdout += text));
  expect((await done).output).toContain('Flows  passed');
  expect(JSON.parse(stdout).numPassedTests).toBe(1);
});

test('on Vitest 5, JSON and JUnit go to files and leave stdout to people, unless told otherwise', async () => {
  const stdoutOf = async (suite, args) => {
    const { child, done } = suite.startVitest(['run', '--project=flows', ...args]);
    let stdout = '';
    child.stdout.on('data', text => (stdout += text));
    await done;
    return stdout;
  };
  const suite = createSuite({ 'a.flow.ts': flowFile(['one']) }, { streamsApart: true });
  expect(await stdoutOf(suite, ['--reporter=json', '--reporter=junit'])).toMatch(/Is one fine[^]*Flows .*passed/);

  const reporters = "test: { reporters: [['json', { stdout: true }]] }, plugins:";
  suite.write({ 'vitest.config.ts': suiteConfig().replace('plugins:', reporters) });
  expect(JSON.parse(await stdoutOf(suite, [])).numPassedTests).toBe(1);
});

/** A flow file that says when it has begun to load, and never finishes. */
const STUCK =
  "import { writeFileSync } from 'node:fs';\nwriteFileSync('stuck', '');\nawait new Promise(resolve => setTimeout(resolve, 60_000));";

test("a run that is killed leaves no earlier run's report to be taken for its own", async () => {
  const suite = createSuite({ 'a.flow.ts': flowFile(['one']) });
  await suite.flows();
  expect(suite.outcomes()).toEqual({ one: 'passed' });
  suite.write({ 'a.flow.ts': STUCK });
  const { child, done } = suite.startVitest(['run', '--project=flows']);
  await expect.poll(() => existsSync(join(suite.dir, 'stuck')), { timeout: 60_000 }).toBe(true);
  child.kill('SIGKILL');
  await done;

  expect(await suite.atf(['baseline'])).toMatchObject({ exitCode: 1, output: expect.stringContaining('no report') });
  for (const name of ['report.html', 'summary.md']) {
    expect(existsSync(join(suite.dir, '.agenttaskflow', name))).toBe(false);
  }
});

test('a pass on a retry is marked as one, and is not saved as a rate', async () => {
  const suite = createSuite({ 'a.flow.ts': flowFile(['lucky', 'steady']) });
  const { output } = await suite.flows(['--retry=1'], results({ lucky: 'FP' }));
  expect(output).toMatch(/Retried, .*: a\.flow\.ts > lucky\./);
  expect((await suite.atf(['baseline'])).output).toMatch(/Not saved \(retried.*a\.flow\.ts > lucky\./);
  expect(suite.readJson('flows.baseline.json').flows).toMatchObject([{ name: 'steady' }]);
});

test('watch mode reports each rerun', async () => {
  const suite = createSuite({ 'a.flow.ts': flowFile(['one']) });
  const { output } = suite.startVitest(['--watch', '--project', 'flows'], results({ two: 'F' }));
  await expect.poll(output, { timeout: 60_000 }).toContain('Waiting for file changes');
  expect(suite.outcomes()).toEqual({ one: 'passed' });
  suite.write({ 'a.flow.ts': flowFile(['two']) });
  await expect.poll(suite.outcomes, { timeout: 60_000 }).toEqual({ two: 'failed' });
});

describe('a baseline', () => {
  const saved = suite =>
    suite.readJson('flows.baseline.json').flows.map(({ name, passed, counted }) => `${name} ${passed}/${counted}`);
  const baselineOf = (...names) =>
    JSON.stringify({
      format: 1,
      flows: names.map(name => ({
        file: 'a.flow.ts',
        name,
        cell: 'default',
        passed: 19,
        counted: 20,
        source: 'scripted',
      })),
    });
  const gated = (files, options) => createSuite(files, { baseline: './flows.baseline.json', ...options });

  test('is saved from a run, lets bad luck through, and stops a drop', async () => {
    const suite = createSuite({ 'a.flow.ts': flowFile(['one', 'two'], { trials: 5 }) });
    await suite.flows([], results({ one: 'PPPPPPPPPF' }, { ATF_TRIALS: '10' }));
    expect(await suite.atf(['baseline'])).toMatchObject({
      exitCode: 0,
      output: expect.stringContaining('Saved 2 flows'),
    });
    expect(saved(suite)).toEqual(['one 9/10', 'two 10/10']);

    suite.write({
      'vitest.config.ts': suiteConfig({ baseline: './flows.baseline.json' }),
      'flows.baseline.json': `\ufeff${suite.read('flows.baseline.json').replaceAll('\n', '\r\n')}`,
    });
    const unlucky = await suite.flows([], results({ one: 'PPPPF' }));
    expect(unlucky.exitCode, unlucky.output).toBe(0);

    const worse = await suite.flows([], results({ two: 'F' }));
    expect(worse.output).toContain('Worse than the baseline: a.flow.ts > two.');
    expect(worse.exitCode).toBe(1);
    expect(suite.outcomes()).toEqual({ one: 'passed', two: 'failed' });
    expect(worse.output).toMatch(/✗ 0\/5 .*was 10\/10/);
    expect(suite.read('.agenttaskflow/summary.md')).toMatch(/❌ 0\/5 .*was 10\/10/);

    expect(await suite.atf(['baseline'])).toMatchObject({ exitCode: 1, output: expect.stringContaining('--force') });
    const { output } = await suite.atf(['baseline', '--force']);
    expect(output).toMatch(/clearly worse than before.*: a\.flow\.ts > two\./);
    expect(output).toMatch(/fewer trials than before.*: a\.flow\.ts > one\./);
    expect(saved(suite)).toEqual(['one 5/5', 'two 0/5']);
  });

  test.each(VITEST_VERSIONS)("shows its verdicts in Vitest %i's own output", async vitest => {
    const files = {
      'a.flow.ts': flowFile(['worse', 'down', 'fine'], { trials: 3 }),
      'flows.baseline.json': baselineOf('worse', 'down', 'fine'),
    };
    const suite = gated(files, { vitest });
    const args = [
      '--reporter=default',
      '--reporter=json',
      '--outputFile.json=out.json',
      '--reporter=junit',
      '--outputFile.junit=out.xml',
    ];
    const { output } = await suite.flows(args, results({ worse: 'F', down: 'FFI' }));
    expect(output).toMatch(/FAIL .*a\.flow\.ts > worse\nBaselineError: Worse than the baseline: 0\/3 against 19\/20/);
    expect(suite.readJson('out.json')).toMatchObject({ success: false, numFailedTests: 2, numPassedTests: 1 });
    expect(suite.read('out.xml')).toContain('<failure message="Worse than the baseline');
    expect(suite.outcomes()).toEqual({ worse: 'failed', down: 'inconclusive', fine: 'passed' });
  });

  test('is undecided in an outage, after which there is nothing to save', async () => {
    const suite = gated({ 'a.flow.ts': flowFile(['one'], { trials: 3 }), 'flows.baseline.json': baselineOf('one') });
    const partial = await suite.flows([], results({ one: 'PII' }));
    expect(partial.exitCode, partial.output).toBe(2);
    expect(await suite.atf(['baseline'])).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining('nothing to save'),
    });
    expect(saved(suite)).toEqual(['one 19/20']);
  });

  test('runs every trial of a gated flow, despite stopEarly', async () => {
    const suite = gated({
      'a.flow.ts': flowFile(['one'], { trials: 5, stopEarly: true }),
      'flows.baseline.json': baselineOf('one'),
    });
    expect((await suite.flows([], results({ one: 'F' }))).exitCode).toBe(1);
    expect(suite.report().flows[0].rate).toMatchObject({ passed: 0, counted: 5 });
  });

  test('from a live model is not passed by a scripted run in CI', async () => {
    const live = baselineOf('one').replace('scripted', 'live');
    const suite = gated({ 'a.flow.ts': flowFile(['one']), 'flows.baseline.json': live });
    expect(await suite.flows([], { CI: 'true' })).toMatchObject({
      exitCode: 1,
      output: expect.stringContaining('in CI a scripted run does not pass it'),
    });
    expect((await suite.flows([], { CI: 'false' })).exitCode).toBe(0);
  });

  test.each(VITEST_VERSIONS)('tells a renamed flow from one that was filtered out, on Vitest %i', async vitest => {
    const files = { 'a.flow.ts': flowFile(['one', 'renamed'], { trials: 2 }), 'b.flow.ts': flowFile(['new']) };
    const suite = gated({ ...files, 'flows.baseline.json': baselineOf('one', 'two') }, { vitest });

    for (const filter of [['b.flow.ts'], ['-t', 'new']]) {
      const filtered = await suite.flows(filter);
      expect(filtered.exitCode, filtered.output).toBe(0);
      await suite.atf(['baseline']);
      expect(saved(suite)).toEqual(['one 19/20', 'two 19/20', 'new 1/1']);
      suite.write({ 'flows.baseline.json': baselineOf('one', 'two') });
    }

    const whole = await suite.flows();
    expect(whole.output).toMatch(/In the baseline but gone.*a\.flow\.ts > two/);
    expect(whole.exitCode).toBe(1);
    expect((await suite.atf(['baseline'])).output).toContain('Removed a.flow.ts > two');
    expect(saved(suite)).toEqual(['one 19/20', 'renamed 2/2', 'new 1/1']);
  });

  test('holds a new flow to every trial, and keeps the entries of a file that did not load', async () => {
    const suite = gated({
      'a.flow.ts': 'not ( code',
      'b.flow.ts': flowFile(['new'], { trials: 2 }),
      'flows.baseline.json': baselineOf('one'),
    });
    await suite.flows([], results({ new: 'PF' }));
    expect(suite.outcomes()).toEqual({ new: 'failed' });
    await suite.atf(['baseline']);
    expect(saved(suite)).toEqual(['one 19/20', 'new 1/2']);
  });

  test.each(VITEST_VERSIONS)(
    'keeps the entries of a file whose thread died as it loaded, on Vitest %i',
    async vitest => {
      const files = { 'a.flow.ts': 'process.reallyExit(1);', 'b.flow.ts': flowFile(['new']) };
      const suite = gated({ ...files, 'flows.baseline.json': baselineOf('one') }, { vitest });
      const { exitCode, output } = await suite.flows();
      expect(exitCode, output).toBe(1);
      expect(suite.report().gate.gone).toEqual([]);
    },
  );

  test('that is damaged stops the run, and is not overwritten', async () => {
    const suite = createSuite({ 'a.flow.ts': flowFile(['one']), 'flows.baseline.json': '{ "format": 1, "flo' });
    await suite.flows();
    suite.write({ 'vitest.config.ts': suiteConfig({ baseline: './flows.baseline.json' }) });
    for (const { exitCode, output } of [await suite.flows(), await suite.atf(['baseline'])]) {
      expect(output).toContain('flows.baseline.json is damaged');
      expect(exitCode).toBe(1);
    }
    expect(suite.read('flows.baseline.json')).toBe('{ "format": 1, "flo');
  });
});
