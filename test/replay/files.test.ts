// What is saved, what is kept, and what a recording from a stranger can do.
import { readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { tempDir } from '../support/project.ts';
import { errorOf, replayProject } from './support.ts';

const SHARED = `flow({ name: 'A' }, step => void step('say a'));
flow({ name: 'B' }, step => {
  expect(step('recall')).toBeTypeOf('string');
  if (process.env.FLAKY && !globalThis.tried) throw new Error((globalThis.tried = 'Once'));
});
flow({ name: 'C' }, step => void expect(step(process.env.LAST ?? 'say c')).not.toBe('bad'));`;

test('a failed, interrupted, retried or partial run leaves the whole recording as it was', async () => {
  const project = replayProject({ 'a.flow.ts': SHARED });
  await project.pass('record');
  const whole = project.recordings();

  expect((await project.run('record', [], { LAST: 'say bad' })).output).toContain('"A" (a.flow.ts) was not recorded');
  const hanging = project.startVitest(['run', '--project', 'flows'], {
    ATF_REPLAY: 'record',
    ASKED: project.log,
    LAST: 'hang',
  });
  await vi.waitUntil(() => readFileSync(project.log, 'utf8').includes('hang'), 60_000);
  hanging.child.kill('SIGINT');
  await hanging.done;
  expect(project.recordings()).toEqual(whole);

  expect((await project.pass('replay', ['-t', 'A|B'])).asked).toEqual([]);
  const alone = await project.run('replay', ['-t', 'B']);
  expect(errorOf(alone.flows.B).message).toContain('replays only after the flows before it');

  project.edit('a.flow.ts', "flow({ name: 'B'", "flow.skip({ name: 'B'");
  const gap = await project.run('replay');
  expect(errorOf(gap.flows.C).message).toContain('was answered after a step of "B" that did not happen');
  expect((await project.pass('auto')).asked).toEqual(['say a', 'say c']);
  expect((await project.pass('replay')).output).not.toContain('unused');

  project.edit('a.flow.ts', 'flow.skip(', 'flow(');
  await project.pass('record', ['--retry=1'], { FLAKY: '1' });
  expect(project.recordings()).toMatchObject(whole);
  expect((await project.pass('replay')).output).toContain('2 unused recordings');

  project.edit('a.flow.ts', "flow({ name: 'C' }", 'void ({}');
  const short = await project.run('replay');
  expect(short.exitCode).toBe(1);
  expect(short.output).toMatch(/ReplayError: .* 1 recorded step of "C" did not happen/);
});

test('unused recordings are listed, and removed only by -u on a full run', async () => {
  const each = names => `flow.each(${JSON.stringify(names)})({ name: '%s' }, step => void step('say a'));\n`;
  const parked = "flow({ name: 'parked', trials: 1 }, step => void step('say a'));";
  const files = {
    'a.flow.ts': each(['kept', 'dropped']) + parked,
    'b.flow.ts': each(['b']),
    'gone.flow.ts': each(['gone']),
  };
  const project = replayProject(files, { matrix: { one: {}, old: {} } });
  await project.pass('record');
  project.write({
    'a.flow.ts': project
      .read('a.flow.ts')
      .replace(',"dropped"', '')
      .replace("flow({ name: 'parked'", "flow.skip({ name: 'parked'"),
  });
  project.edit('vitest.config.ts', ',"old":{}', '');
  rmSync(join(project.dir, 'gone.flow.ts'));
  const all = project.paths();

  expect((await project.pass('replay')).output).toMatch(
    /7 unused recordings.*\n(.*\n)* +__recordings__\/a.flow.ts\/one\/dropped-/,
  );
  for (const filter of [['a.flow.ts'], ['-t', 'kept'], ['--shard=1/2']])
    await project.pass('replay', [...filter, '-u']);
  project.edit('b.flow.ts', 'flow.each', 'flow.only.each');
  await project.pass('replay', ['-u']);
  expect(project.paths()).toEqual(all);

  project.edit('b.flow.ts', 'flow.only.each', 'flow.each');
  expect((await project.pass('replay', ['-u'])).output).toContain('Removed 7 unused recordings');
  expect(project.paths().map(path => path.replace(/^\w+\/|-\w+\.json/g, ''))).toEqual([
    'a.flow.ts/one/kept',
    'a.flow.ts/one/parked',
    'b.flow.ts/one/b',
  ]);
  expect(project.exists('__recordings__/gone.flow.ts')).toBe(false);
});

test('a damaged or hostile recording gives a ReplayError and writes nothing outside, and one with CRLF replays', async () => {
  const outside = tempDir('outside-');
  const file = path => ({ path, type: 'text', mode: '644', text: 'x' });
  const changing =
    (...changes) =>
    text => {
      const recording = JSON.parse(text);
      recording.trials[0].steps[0].turns[0].changes = changes;
      return JSON.stringify(recording);
    };
  const cases = {
    parent: [changing(file(`../../../../../../..${outside}/x`)), 'is no path inside the workspace'],
    absolute: [changing(file(`${outside}/x`)), 'is no path inside the workspace'],
    link: [changing({ path: 'out', type: 'link', target: outside }, file('out/x')), 'leads out of the workspace'],
    behind: [changing(file('made/x')), 'lies behind a link'],
    hook: [changing(file('.git/hooks/pre-commit')), 'is no path inside the workspace'],
    cut: [text => text.slice(0, 200), 'is damaged'],
    empty: [() => 'null', 'is damaged'],
    mistyped: [text => text.replace('"answer": "ran"', '"answer": 7'), 'is damaged: trials.0.steps.0.turns.0.answer'],
    newer: [text => text.replace('"format": 1', '"format": 2'), 'it has format 2'],
    crlf: [text => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  };
  const project = replayProject({
    'a.flow.ts': String.raw`flow.each(${JSON.stringify(Object.keys(cases))})({ name: '%s', workspace: { files: {} }, setup: ['ln -s ${outside} made'] }, step => {
  step("run printf 'a\\nb\\r\\n' > text\nsecond line");
  expect(fs.readFileSync(step.cwd + '/text', 'utf8')).toBe('a\nb\r\n');
});`,
  });
  await project.pass('record');
  for (const [path, text] of Object.entries(project.recordings()))
    project.write({ [path]: cases[JSON.parse(text).name][0](text) });

  const { flows, asked } = await project.run('replay');
  for (const [name, [, shown]] of Object.entries(cases)) {
    expect(errorOf(flows[name]), name).toEqual(
      shown && expect.objectContaining({ name: 'ReplayError', message: expect.stringContaining(shown) }),
    );
  }
  expect(asked).toEqual([]);
  expect((await project.pass('auto')).asked).toHaveLength(9);
  expect(readdirSync(outside)).toEqual([]);

  rmSync(join(project.dir, '__recordings__'), { recursive: true });
  symlinkSync(outside, join(project.dir, '__recordings__'));
  expect((await project.run('record', ['-t', 'crlf'])).output).toContain(
    'was not recorded: a link leads to its folder',
  );
  expect(readdirSync(outside)).toEqual([]);
});

test('no secret is written, and what replay could not restore is not recorded', async () => {
  const secret = 'correct-horse-battery';
  const refusals = {
    text: ["step('run echo $MY_TOKEN > config')", 'the file config of step'],
    binary: [String.raw`step('run printf "\\0$MY_TOKEN" > blob')`, 'the file blob of step'],
    output: ["step('run echo $MY_TOKEN')", 'a command of step'],
    answer: ["step('say ' + process.env.MY_TOKEN)", 'the answer of step'],
    link: ["step('run ln -s /etc out')", 'the link "out" leads out'],
    commit: ["step('run git init -q'); step.exec('git status')", 'step.exec runs "git status" after the agent changed'],
  };
  const declare = (name, body) =>
    `flow({ name: '${name}', workspace: { files: {} }, env: { MY_TOKEN: process.env.MY_TOKEN } }, step => { ${body} });\n`;
  const project = replayProject({
    'a.flow.ts':
      Object.entries(refusals)
        .map(([name, [body]]) => declare(name, body))
        .join('') +
      declare('prompt', "step('hello ' + process.env.MY_TOKEN); step.judge('Kind')") +
      "flow({ name: 'continued', runId: 'mine' }, step => void step('say a'));\n" +
      "flow({ name: 'in place', cwd: '.', approvals: 'auto' }, step => void step('run touch edited'));",
  });
  const { output, exitCode } = await project.run('record', [], { MY_TOKEN: secret });
  expect(exitCode).toBe(1);
  for (const [name, [, reason]] of Object.entries(refusals))
    expect(output).toContain(`"${name}" (a.flow.ts, default) was not recorded: ${reason}`);
  expect(output).toContain('was not recorded: "runId" and "sessionId" continue a conversation');
  expect(output).toContain('was not recorded: edited changed during a turn');
  expect(project.paths()).toEqual([expect.stringContaining('/prompt-')]);
  expect(JSON.stringify(project.recordings()) + output).not.toContain(secret);
  expect((await project.pass('replay', ['-t', 'prompt'], { MY_TOKEN: 'another-long-value' })).asked).toEqual([]);
});
