import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { VITEST_VERSIONS } from '../support/project.ts';
import { COMMIT, INIT, sh } from '../workspace/support.ts';
import { errorOf, replayProject, sourcesOf } from './support.ts';

test('of 20 files with one prompt changed, that file goes live, and the summary says what was saved', async () => {
  const names = Array.from({ length: 20 }, (_, index) => `f${index}`);
  const files = names.map(name => [`${name}.flow.ts`, `flow(step => { step('slow 100'); step('say ${name}'); });`]);
  const project = replayProject(Object.fromEntries(files), { replay: 'auto', budget: { steps: 40 } });
  expect((await project.pass()).asked).toHaveLength(40);

  project.edit('f7.flow.ts', 'say f7', 'say seven');
  project.edit('f8.flow.ts', '});', 'expect(step.last.text).toBe("f8"); });');
  project.edit('vitest.config.ts', '"steps":40', '"steps":2');
  const second = await project.pass();
  expect(second.asked).toEqual(['slow 100', 'say seven']);
  expect(sourcesOf(second)).toEqual({ ...Object.fromEntries(names.map(name => [name, 'replayed'])), f7: 'scripted' });
  expect(second.output).toMatch(/19 trials replayed .* Replay saved (\d+m )?[\d.]+s and 570 tokens/);
  expect(second.output).toContain('Recorded 1 conversation.');
});

describe.each(VITEST_VERSIONS)('on Vitest %i', vitest => {
  test('a conversation that departs in its last flow starts again, and the live run gives the verdicts', async () => {
    const project = replayProject(
      {
        'a.flow.ts': `
let hooks = 0;
beforeEach(() => void hooks++);
flow({ name: 'first' }, step => {
  console.log('hook ' + hooks + ' is ' + step('mood'));
  expect(step.last.text).not.toBe('angry');
  expect(step.last.text).toMatchSnapshot();
});
flow.each(['x', 'y'])({ name: 'case %s' }, (step, item) => void step('say ' + item));
flow({ name: 'last' }, step => void step(process.env.LAST ?? 'say a'));
test('plain', () => withAgent({}, agent => void agent.run('say plain')));`,
      },
      {},
      { vitest },
    );
    await project.pass('auto');
    const recorded = project.recordings();

    const angry = await project.run('auto', ['--reporter=verbose'], { LAST: 'say b', MOOD: 'angry' });
    expect(angry.asked).toEqual(['mood', 'say b']);
    expect(angry.outcomes).toEqual({
      first: 'failed',
      'case x': 'passed',
      'case y': 'passed',
      last: 'passed',
      plain: 'passed',
    });
    expect(sourcesOf(angry)).toMatchObject({
      first: 'scripted',
      'case x': 'replayed',
      last: 'scripted',
      plain: 'replayed',
    });
    expect(angry.output.match(/hook \d is \w+/g)).toEqual(['hook 1 is angry']);
    expect(angry.output.match(/✓ .*a\.flow\.ts > plain/g)).toHaveLength(1);
    expect(angry.output).toMatch(/Tests +1 failed \| 4 passed \(5\)/);
    expect(project.recordings()).toEqual(recorded);

    const glad = await project.pass('auto', ['-u', '--bail=1', '--retry=1'], { LAST: 'say b', MOOD: 'glad' });
    expect(glad.asked).toEqual(['mood', 'say b']);
    expect(project.read('__snapshots__/a.flow.ts.snap')).toContain('"glad"');

    const again = await project.pass('auto', [], { LAST: 'say b' });
    expect(again.asked).toEqual([]);
    expect(again.output).toContain('hook 1 is glad');
    expect(again.output).toMatch(/Tests +5 passed \(5\)/);
  });

  test('trials replay one by one, the failed ones too, and go live together', async () => {
    const project = replayProject(
      {
        'a.flow.ts': `
flow({ name: 'some', trials: 4, pass: 2 }, step => {
  expect(Number(step('next')) % 2).toBe(0);
  step(process.env.LAST ?? 'say a');
});
flow({ name: 'early', trials: 9, pass: 2, stopEarly: true }, step => void expect(step('say e')).toBe(process.env.WANT ?? 'e'));
flow({ name: 'never recorded', replay: 'off', trials: 2 }, step => void step('say off'));`,
      },
      { replay: 'auto', concurrency: 2 },
      { vitest },
    );
    const answersOf = ({ flows }) =>
      ['some', 'early'].map(name => flows[name].trials.map(({ outcome, steps }) => [outcome, steps[0].text]));
    const live = await project.pass();
    expect(live.flows.some.rate).toMatchObject({ passed: 2, counted: 4 });

    const replayed = await project.pass();
    expect(replayed.asked).toEqual(['say off', 'say off']);
    expect(answersOf(replayed)).toEqual(answersOf(live));

    const changed = await project.pass(undefined, ['-t', 'some|early'], { LAST: 'say b' });
    expect(changed.asked.toSorted()).toEqual(['next', 'next', 'next', 'next', 'say b', 'say b']);
    expect(sourcesOf(changed)).toMatchObject({ some: 'scripted', early: 'replayed' });

    const unsettled = await project.run('replay', ['-t', 'early'], { WANT: 'other' });
    expect(errorOf(unsettled.flows.early).message).toContain('no longer settle the verdict');
  });
});

test("agents of tests and hooks replay under their own option, and a failed assertion doesn't go live", async () => {
  const project = replayProject({
    'a.flow.ts': `
test('no agent', () => {});
describe('shared', () => {
  let agent;
  beforeAll(() => {
    agent = new Agent({ replay: 'auto' });
    agent.run('say hook');
    return () => agent.close();
  });
  test('same name', () => void agent.run('say one'));
  test('same name', () => void agent.run(process.env.LAST ?? 'say two'));
});
test('two agents', () => {
  for (const word of ['x', 'y']) {
    using agent = new Agent({ replay: 'auto' });
    expect(agent.run('say ' + word)).toBe(word === 'y' ? (process.env.WANT ?? word) : word);
  }
});`,
  });
  expect((await project.pass()).asked).toHaveLength(5);
  const failed = await project.run(undefined, [], { WANT: 'z' });
  expect(failed).toMatchObject({ asked: [], exitCode: 1, outcomes: { 'two agents': 'failed' } });
  expect((await project.pass(undefined, [], { LAST: 'say three' })).asked).toEqual([
    'say hook',
    'say one',
    'say three',
  ]);

  project.edit('a.flow.ts', "['x', 'y']", '[]');
  const { output } = await project.pass(undefined, [], { LAST: 'say three' });
  expect(output).toMatch(/2 unused recordings.*\n.*two-agents-\w+\.2\.json\n.*two-agents-\w+\.json/);
});

test('in watch mode an edited assertion replays, and an edited prompt goes live', async () => {
  const flowOf = name => `flow(step => { step('say first'); console.log('Got ' + step('say ${name}')); });`;
  // With one worker, Vitest hands it both files at once.
  const project = replayProject(
    { 'a.flow.ts': flowOf('a'), 'b.flow.ts': flowOf('b') },
    { replay: 'auto', concurrency: 1 },
  );
  await project.pass();
  project.edit('a.flow.ts', 'say a', 'say x');
  project.edit('b.flow.ts', 'say b', 'say y');
  const earlier = readFileSync(project.log, 'utf8').length;
  const asked = () => readFileSync(project.log, 'utf8').slice(earlier).split('\n').slice(0, -1);
  const watcher = project.startVitest(['watch', '--project', 'flows'], { ASKED: project.log });
  const ran = count => vi.waitUntil(() => watcher.output().split('Waiting for file changes').length > count, 60_000);
  // In one write of the same length. Emptying the file first is a change too, and could start a run of its own.
  const overwrite = (from, to) =>
    writeFileSync(join(project.dir, 'a.flow.ts'), project.read('a.flow.ts').replace(from, to), { flag: 'r+' });
  await ran(1);
  expect(asked().sort()).toEqual(['say first', 'say first', 'say x', 'say y']);

  overwrite('Got ', 'Now ');
  await ran(2);
  expect(watcher.output()).toContain('Now x');
  expect(asked()).toHaveLength(4);

  overwrite('say x', 'say z');
  await ran(3);
  expect(asked().slice(4)).toEqual(['say first', 'say z']);
  expect(watcher.output()).not.toContain('FAIL');
});

test('a copy of the repository still fits once its recordings and an edited flow are committed', async () => {
  const many = Array.from({ length: 300 }, (_, index) => [`src/${index % 3}/${index}.js`, String(index)]);
  const project = replayProject({
    'a.flow.ts': `const body = step => { step('run echo new > src/0/0.js'); expect(step).toHaveChangedOnly('src/0/0.js'); };
flow({ name: 'head', workspace: { git: 'HEAD' } }, body);
flow({ name: 'copy', approvals: 'auto', trials: 1 }, body);
flow({ name: 'narrow', approvals: 'auto', trials: 1, inputs: ['src/0/**'] }, body);
flow({ name: 'in place' }, step => void step('say a'));`,
    '.gitignore': 'node_modules\n*.log\n',
    ...Object.fromEntries(many),
  });
  sh(project.dir, INIT);
  await project.pass('auto');
  sh(project.dir, `echo '// A comment' >> a.flow.ts && touch ignored.log && ${COMMIT}`);
  expect((await project.pass('auto')).asked).toEqual([]);

  project.write({ 'src/1/new.js': '' });
  const changed = await project.pass('auto');
  expect(sourcesOf(changed)).toEqual({
    head: 'replayed',
    copy: 'scripted',
    narrow: 'replayed',
    'in place': 'scripted',
  });
  expect(changed.output).toContain('src/1/ changed');
});
