import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { DRAW, flowProject, MODEL } from '../support/flows.ts';
import { VITEST_VERSIONS } from '../support/project.ts';

const RESUME = { ATF_RESUME: '1' };
const OWN = 'workspace: { files: {} }';

/** For each flow, which of its trials were kept from the earlier run. */
const kept = ({ flows }) =>
  Object.fromEntries(
    Object.entries(flows).map(([name, { trials }]) => [name, trials.map(trial => trial.resumed === true)]),
  );

function savedFiles({ dir }) {
  const folder = join(dir, '.agenttaskflow/.trials');
  return readdirSync(folder).flatMap(name => (name.endsWith('.jsonl') ? join(folder, name) : []));
}

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('after kill -9, only the unfinished trials run, and the verdict can be saved as a baseline', async () => {
    const project = flowProject(
      {
        'a.flow.ts': `${DRAW}flow({ name: 'single', ${OWN} }, step => { expect(step('say hi')).toMatchSnapshot(); });
          flow({ name: 'several', trials: 4 }, step => { step(draw('n') === 3 ? 'hang' : 'say hi'); });`,
      },
      { concurrency: 1 },
      { vitest },
    );
    const { child, output, done } = project.startVitest(['run', '--project', 'flows']);
    await vi.waitFor(() => expect(output()).toContain('hang running'), { timeout: 60_000 });
    // Trials are saved in the background.
    await expect
      .poll(() => readFileSync(savedFiles(project)[0], 'utf8').match(/\}\n/g), { timeout: 30_000 })
      .toHaveLength(3);
    child.kill('SIGKILL');
    await done;
    appendFileSync(savedFiles(project)[0], '{"format":1,"flow":"cut in the mid');

    const resumed = await project.run([], RESUME);

    expect(kept(resumed)).toEqual({ single: [true], several: [true, true, false, false] });
    expect(resumed.exitCode).toBe(0);
    expect(project.read('__snapshots__/a.flow.ts.snap')).toContain('"hi"');
    expect((await project.atf(['baseline'])).exitCode).toBe(0);
    expect(
      project
        .readJson('flows.baseline.json')
        .flows.map(({ counted }) => counted)
        .sort(),
    ).toEqual([1, 4]);
  });

  test('a flow starts again when its code or one of its inputs has changed', async () => {
    const flow = (name, options, body = '') =>
      `flow({ name: '${name}', ${options} }, step => { step('say hi'); ${body} });\n`;
    const project = flowProject(
      {
        'options.flow.ts':
          flow('untouched', OWN) +
          flow('fixture', `workspace: './fixture'`) +
          flow('script', `script: './other.ts', trials: 2`) +
          flow('copy', OWN, `step.copy('./extra.txt');`) +
          flow('instructions', '') +
          flow('option', `${OWN}, env: { LEVEL: process.env.LEVEL }`),
        'imports.flow.ts': `import './helper.ts';\n${flow('import', OWN)}`,
        'helper.ts': `import './deep.ts';`,
        'deep.ts': 'export {};',
        'fixture/a.txt': 'one',
        'extra.txt': 'one',
        'other.ts': `export { default } from './answers.ts';`,
        'answers.ts': MODEL,
      },
      {},
      { vitest },
    );
    await project.run([], { LEVEL: 'low' });
    const unchanged = await project.run([], { ...RESUME, LEVEL: 'low' });
    project.write({
      'deep.ts': 'export const a = 1;',
      'fixture/b.txt': 'new',
      'extra.txt': 'two',
      'answers.ts': `${MODEL}\n`,
      'AGENTS.md': 'Be brief.',
    });

    const changed = await project.run([], { ...RESUME, LEVEL: 'high' });

    expect(Object.values(kept(unchanged)).flat()).not.toContain(false);
    expect(Object.entries(kept(changed)).flatMap(([name, trials]) => (trials.includes(true) ? name : []))).toEqual([
      'untouched',
    ]);
  });
});

test('a failed trial stays failed, and an inconclusive one runs again', async () => {
  const project = flowProject(
    {
      'a.flow.ts': `${DRAW}flow({ name: 'wrong', ${OWN} }, step => { expect(step('say ' + draw('wrong'))).toBe('2'); });
        flow({ name: 'outage', trials: 2 }, step => { step(draw('outage') === 1 ? 'fail 500' : 'say hi'); });`,
    },
    { concurrency: 1 },
  );
  await project.run();

  const resumed = await project.run([], RESUME);

  expect(resumed.outcomes).toEqual({ wrong: 'failed', outage: 'passed' });
  expect(kept(resumed)).toEqual({ wrong: [true], outage: [false, true] });
  expect(resumed.output).toContain(`expected '1' to be '2'`);
  expect(resumed.exitCode).toBe(1);
});

test('a trial of code that was edited after Vite had read it is not kept', async () => {
  // Whichever file runs first edits the module, and the other still gets the old one.
  const source = `import { answer } from './answer.ts';
    flow(step => {
      expect(step('say ' + answer)).toBe('right');
      if (fs.mkdirSync('edited', { recursive: true })) fs.writeFileSync('answer.ts', 'export const answer = "wrong";');
    });`;
  const project = flowProject(
    { 'answer.ts': 'export const answer = "right";', 'a.flow.ts': source, 'b.flow.ts': source },
    { concurrency: 1 },
  );
  expect((await project.run()).output).toMatch(/Tests +2 passed/);

  expect((await project.run([], RESUME)).output).toMatch(/Tests +2 failed/);
});

test('flows that share a conversation are kept only together', async () => {
  const project = flowProject({
    'a.flow.ts': `${DRAW}flow({ name: 'opens' }, step => { step('say first'); });
      flow({ name: 'continues' }, step => {
        if (draw('n') === 1) step('fail 500');
        expect(step('recall')).toBe('["say first"]');
      });`,
  });
  await project.run();

  const second = await project.run([], RESUME);
  const third = await project.run([], RESUME);

  expect([kept(second), second.exitCode]).toEqual([{ opens: [false], continues: [false] }, 0]);
  expect([kept(third), third.exitCode]).toEqual([{ opens: [true], continues: [true] }, 0]);
});

test.each([
  ['an unhandled rejection', `Promise.reject(new Error('stray'));`, ''],
  [
    'a hook that checks what the flow left',
    'wrong.push(1);',
    `import { afterAll } from 'vitest'; afterAll(() => { expect(wrong).toEqual([]); });`,
  ],
  [
    'a plain test that checks what the flow left',
    'wrong.push(1);',
    `test('none', () => { expect(wrong).toEqual([]); });`,
  ],
])('a run that is red for %s is red when resumed', async (_, inFlow, after) => {
  const project = flowProject({
    'a.flow.ts': `const wrong = [];\nflow({ ${OWN} }, step => { ${inFlow} step('say hi'); });\n${after}`,
  });

  const [first, resumed] = [await project.run(), await project.run([], RESUME)];

  expect([first.flows.a.outcome, first.exitCode, resumed.exitCode]).toEqual(['passed', 1, 1]);
});

test('a plain test that uses an agent is kept too', async () => {
  const project = flowProject({
    'a.flow.ts': `test('plain', () => { withAgent({}, agent => agent.run('say hi')); });`,
  });
  await project.run();

  const resumed = await project.run([], RESUME);

  expect([kept(resumed), resumed.exitCode]).toEqual([{ plain: [true] }, 0]);
});

test('a flow that reads the checkout starts again when a tracked file has changed, but not for a new log', async () => {
  const project = flowProject({ 'a.flow.ts': `flow(step => { step('say hi'); });`, 'src/app.js': '1' });
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
  ])
    execFileSync('git', args, { cwd: project.dir, env: project.env });
  await project.run();

  project.write({ 'run.log': 'output' });
  const withLog = await project.run([], RESUME);
  project.write({ 'src/app.js': '2' });
  const withEdit = await project.run([], RESUME);

  expect([kept(withLog), kept(withEdit)]).toEqual([{ a: [true] }, { a: [false] }]);
});

test('a flow starts again for what it reads itself, what setup names, and what it takes from git', async () => {
  const flow = (options, body) => `flow({ ${OWN}, ${options} }, step => { step('say hi'); ${body} });`;
  const project = flowProject({
    'sub/reads.flow.ts': flow('', `fs.readFileSync('my prompts/é.md');`),
    'logs.flow.ts': flow('', `fs.appendFileSync('calls.log', 'x'); fs.readFileSync('calls.log');`),
    'setup.flow.ts': flow(`setup: ['sh "' + import.meta.dirname + '/prepare.sh"']`, ''),
    'branch.flow.ts': flow('', `step.verify('true', { hidden: { 'key.txt': { git: 'HEAD' } } });`),
    'tree.flow.ts': flow(`overlay: { notes: { git: 'working-tree' } }`, ''),
    'other.flow.ts': flow(`overlay: { 'model.ts': { git: 'working-tree' } }`, ''),
    ...Object.fromEntries(['my prompts/é.md', 'prepare.sh', 'key.txt', 'notes/a.md'].map(path => [path, ': one'])),
  });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=a', '-c', 'user.email=a@example.com', ...args], {
      cwd: project.dir,
      env: project.env,
    });
  for (const args of [
    ['init', '-q'],
    ['add', '-A'],
    ['commit', '-m', 'one'],
  ])
    git(...args);
  await project.run();
  project.write(
    Object.fromEntries(['my prompts/é.md', 'prepare.sh', 'key.txt', 'notes/a.md'].map(path => [path, ': two'])),
  );
  git('commit', '-m', 'two', 'key.txt');

  const resumed = await project.run([], RESUME);

  expect([kept(resumed), resumed.exitCode]).toEqual([
    { reads: [false], logs: [true], setup: [false], branch: [false], tree: [false], other: [true] },
    0,
  ]);
});

test('a run that does not resume forgets the trials of the files that it was to run', async () => {
  const project = flowProject({
    'a.flow.ts': `flow({ name: 'one', ${OWN} }, step => { step('say 1'); }); flow({ name: 'two', ${OWN} }, step => { step('say 2'); });`,
    'b.flow.ts': `flow(step => { step('say hi'); });`,
  });
  await project.run();
  await project.run(['a.flow.ts', '-t', 'one']);

  expect(kept(await project.run([], RESUME))).toEqual({ one: [true], two: [false], b: [true] });
});

test('saved trials hold no secret, not even one in a snapshot', async () => {
  const secret = 'tok-4f9a8c7b6d5e4f3a2b1c';
  const project = flowProject({
    'a.flow.ts': `flow({ name: 'snapshot', ${OWN} }, step => { expect(step('say ' + process.env.MY_TOKEN)).toMatchSnapshot(); });
      flow({ name: 'stray', trials: 2 }, step => { Promise.reject(new Error(process.env.MY_TOKEN)); step('say hi'); });`,
  });
  await project.run([], { MY_TOKEN: secret });

  const saved = savedFiles(project)
    .map(path => project.read(path.slice(project.dir.length)))
    .join();

  expect(saved).toContain('say hi');
  expect(saved).not.toContain(secret);
});

test('a value of ATF_RESUME that means nothing is refused, and the saved trials stay', async () => {
  const project = flowProject({ 'a.flow.ts': `flow(step => { step('say hi'); });` });
  await project.run();

  const { output, exitCode } = await project.flows([], { ATF_RESUME: 'last' });

  expect(output).toContain('ATF_RESUME must be');
  expect([exitCode, savedFiles(project).length]).toEqual([1, 1]);
});

test('a flow starts again when a function in the configuration has changed', async () => {
  const configWith = decision => `import { flows } from 'agenttaskflow/plugin';
    export default { plugins: [flows({ agent: { provider: 'scripted', script: './model.ts', approvals: () => '${decision}' } })] };`;
  const project = flowProject({
    'vitest.config.ts': configWith('allow'),
    'a.flow.ts': `flow({ ${OWN} }, step => { step('say hi'); });`,
  });
  await project.run();
  writeFileSync(join(project.dir, 'vitest.config.ts'), configWith('deny'));

  expect(kept(await project.run([], RESUME))).toEqual({ a: [false] });
});
