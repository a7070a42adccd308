import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ROOT, VITEST_VERSIONS } from '../support/project.ts';
import { HOSTILE } from './sample.ts';
import { createSuite, flowFile, results } from './suite.ts';
import { findProgram } from './tools.ts';

const WORKFLOW = join(ROOT, 'src/cli/templates/flows.yml');
const actionlint = findProgram('actionlint');

const onGitHub = suite => ({
  GITHUB_ACTIONS: 'true',
  GITHUB_WORKSPACE: suite.dir,
  GITHUB_STEP_SUMMARY: join(suite.dir, 'job.md'),
});
/** The lines of a log that GitHub would take for commands. */
const commandsIn = output => output.split(/\r\n?|\n/).filter(line => /^\s*::|##\[/.test(line));

/** The arguments of one of the workflow's own Vitest commands. */
function workflowArgs(flag, variables = {}) {
  const commands = readFileSync(WORKFLOW, 'utf8').match(/(?<=npx vitest ).*(\n +--.*)*/g);
  const words = commands.find(command => command.includes(flag)).split(/\s+/);
  return words.map(word => word.replaceAll('"', '').replace(/\$(\w+)/g, (_, name) => variables[name]));
}

/** A report without what differs between any two runs: times, ids, and the order in which trials ended. */
function essenceOf(report) {
  const varying = new Set(['date', 'durationMs', 'startedAt', 'runId', 'logs', 'errors']);
  const inOrder = trials => trials.toSorted((a, b) => a.outcome.localeCompare(b.outcome));
  return JSON.parse(
    JSON.stringify(report, (key, value) =>
      varying.has(key) ? undefined : key === 'trials' && Array.isArray(value) ? inOrder(value) : value,
    ),
  );
}

const withoutTimes = markdown => markdown.replace(/\d+ms|\d+\.\ds/g, 'time');

test.skipIf(!actionlint)('the workflow passes actionlint', () => {
  expect(execFileSync(actionlint, [WORKFLOW], { encoding: 'utf8' })).toBe('');
});

describe.each(VITEST_VERSIONS)('shards on Vitest %i', vitest => {
  const matrix = { codex: {}, claude: {} };

  test('merged in another folder give the verdict and reports of one run, and not with one missing', async () => {
    const names = ['a', 'b', 'c', 'd'];
    const flows = names.flatMap(name =>
      ['codex', 'claude'].map(cell => ({
        file: `${name}.flow.ts`,
        name,
        cell,
        passed: 20,
        counted: 20,
        source: 'scripted',
      })),
    );
    const files = {
      ...Object.fromEntries(names.map(name => [`${name}.flow.ts`, flowFile([name], { trials: 3, maxTrials: 3 })])),
      'flows.baseline.json': JSON.stringify({ format: 1, flows: [...flows, { ...flows[0], name: 'removed' }] }),
    };
    const options = { vitest, matrix, baseline: './flows.baseline.json' };
    const [runner, merger] = [createSuite(files, options), createSuite(files, options)];
    const env = results({ 'a:claude': 'F', b: 'PPF' });

    const collapsed = [];
    for (const shard of [1, 2, 3]) {
      const { exitCode, output } = await runner.flows(
        [`--shard=${shard}/3`, '--reporter=blob', `--outputFile.blob=blobs/${shard}.json`],
        env,
      );
      // A shard that is never merged must not hide a flow that collapsed, nor fail for the bad luck of another.
      const hasCollapse = runner.report().flows.some(({ name, cell }) => name === 'a' && cell === 'claude');
      expect(exitCode, output).toBe(hasCollapse ? 1 : 0);
      collapsed.push(hasCollapse);
    }
    expect(collapsed.filter(Boolean)).toHaveLength(1);
    const single = await runner.flows([], env);
    cpSync(join(runner.dir, 'blobs'), join(merger.dir, 'blobs'), { recursive: true });
    const merged = await merger.vitest(['run', '--merge-reports=blobs']);

    expect([single.exitCode, merged.exitCode], merged.output).toEqual([1, 1]);
    expect(merger.report().gate.gone).toHaveLength(1);
    expect(essenceOf(merger.report())).toEqual(essenceOf(runner.report()));
    expect(withoutTimes(merger.read('.agenttaskflow/summary.md'))).toBe(
      withoutTimes(runner.read('.agenttaskflow/summary.md')),
    );

    rmSync(join(merger.dir, 'blobs/3.json'));
    expect((await merger.vitest(['run', '--merge-reports=blobs'])).output).toContain('A shard is missing');
    expect(merger.report()).toMatchObject({ outcome: 'failed', gate: { gone: [] } });
  });

  test('are not green when one was stopped midway, which leaves its flows skipped', async () => {
    const files = {
      'a.flow.ts': flowFile(['quick', 'slow']),
      'model.ts': `export default ({ text }) => {
        if (text.includes('quick')) return '{"reason":"","answer":true}';
        process.emit('stop');
        return { hang: true };
      };`,
      // What Ctrl+C does in a terminal.
      'stopper.js': `export default class {
        onInit(vitest) { process.on('stop', () => void vitest.cancelCurrentRun('keyboard-input')); }
      }`,
    };
    const suite = createSuite(files, { vitest });
    await suite.flows(['--reporter=./stopper.js', '--reporter=blob', '--outputFile.blob=blobs/1.json']);

    const { exitCode, output } = await suite.vitest(['run', '--merge-reports=blobs']);
    expect(output).toContain('A shard was stopped before its end');
    expect(exitCode).toBe(1);
  });

  test("pass with the workflow's own commands, empty ones too, but not with a blob twice or a cell missing", async () => {
    const files = { 'a.flow.ts': flowFile(['a']) };
    const [runner, merger] = [createSuite(files, { vitest, matrix }), createSuite(files, { vitest, matrix })];
    for (const [CELL, SHARD] of [
      ['codex', 1],
      ['codex', 2],
      ['claude', 1],
    ]) {
      const { exitCode, output } = await runner.vitest(
        workflowArgs('--shard', { CELL, SHARD, SHARDS: 2 }),
        onGitHub(runner),
      );
      expect(exitCode, output).toBe(0);
    }
    expect(existsSync(join(runner.dir, 'job.md'))).toBe(false);

    cpSync(join(runner.dir, 'blobs'), join(merger.dir, 'blobs'), { recursive: true });
    const merged = await merger.vitest(workflowArgs('--merge-reports'), onGitHub(merger));
    expect(merged.exitCode, merged.output).toBe(0);
    expect(merger.read('job.md')).toContain('Flows passed\n\n1 flow passed, and none failed.');

    merger.write({ 'blobs/stale.json': merger.read('blobs/codex-1.json') });
    const doubled = await merger.vitest(workflowArgs('--merge-reports'));
    expect(doubled.output).toMatch(/More than one blob report holds.*a\.flow\.ts \[codex\]/);
    expect(doubled.exitCode).toBe(1);

    for (const blob of ['stale', 'claude-1']) rmSync(join(merger.dir, `blobs/${blob}.json`));
    const partial = await merger.vitest(workflowArgs('--merge-reports'));
    expect(partial.output).toMatch(/A shard is missing.*a\.flow\.ts \[claude\]/);
    expect(partial.exitCode).toBe(1);
    const narrowed = await merger.vitest([...workflowArgs('--merge-reports'), '--project=flows:codex']);
    expect(narrowed.exitCode, narrowed.output).toBe(0);
  });
});

describe('on GitHub Actions', () => {
  test.each([
    ['our reporter alone', ['--reporter=default']],
    ["Vitest's github-actions reporter too", []],
  ])('a failure, and nothing else, is annotated once on its line, with %s', async (_, args) => {
    const suite = createSuite({
      'a.flow.ts': flowFile(['broken']),
      'b.flow.ts': flowFile(['down']),
      'c.flow.ts': flowFile(['fine']),
    });
    const { output } = await suite.flows(args, results({ broken: 'F', down: 'I' }, onGitHub(suite)));
    expect(commandsIn(output)).toEqual([expect.stringMatching(/^::error file=[^,]*a\.flow\.ts,.*line=4,/)]);
    expect(suite.read('job.md')).toContain(suite.read('.agenttaskflow/summary.md'));
  });

  test('hostile answers, step names and diffs stay text in the log and in JUnit', async () => {
    const text = JSON.stringify(HOSTILE);
    const suite = createSuite({
      'model.ts': `export default () => ${text};`,
      'a.flow.ts': `import { flow } from 'agenttaskflow';
        flow({ name: '<b>]]> & "quoted" | piped' }, step => {
          step(${text});
          step.check(${text}, { name: ${text}, maxCorrections: 0 });
        });`,
    });
    const { exitCode, output } = await suite.flows(
      ['--reporter=verbose', '--reporter=junit', '--outputFile.junit=junit.xml'],
      onGitHub(suite),
    );
    expect(exitCode).toBe(1);
    expect(commandsIn(output)).toEqual([
      expect.stringMatching(/^::error file=a\.flow\.ts,line=\d+,col=\d+,title=[^:]+::/),
    ]);

    const xml = suite.read('junit.xml');
    expect(xml).toContain('&lt;img src=x');
    // oxlint-disable-next-line no-control-regex
    expect(xml).not.toMatch(/[\0-\x08\x0b\x0c\x0e-\x1f]|<img|<b>|]]>/);
  });
});
