// Each flow meets one change between its recording and its replay, which the variable AFTER switches on.
import { expect, test } from 'vitest';
import { NEVER_SUSPENDED } from '../plugin/support.ts';
import { errorOf, replayProject } from './support.ts';

const HEAD = `import { z } from 'zod';
const after = Boolean(process.env.AFTER);
const pick = (before, changed) => (after ? changed : before);
const own = { workspace: { files: { a: 'a' } } };
const attempt = call => { try { call(); } catch (error) { return error.name; } };
const SCORE = z.object({ n: z.number() });
`;

/** Options, body, and what the error must show. */
const MISFITS = {
  prompt: ['own', "step(pick('say a\\nsame', 'say b\\nsame'))", '- say a\n  + say b\n'],
  schema: ['own', `step.data('say {"n":1}', pick(SCORE, z.object({ n: z.int() })))`, /\+ .*"integer"/],
  order: ['own', "pick(['say a', 'say b'], ['say b', 'say a']).map(prompt => step(prompt))", '- say a\n  + say b'],
  'one more step': ['own', "step('say a'); if (after) step('say b')", /no step .* left for:\n  \+ say b/],
  'one step less': ['own', "step('say a'); if (!after) step('say b')", '1 recorded step did not happen:\n  - say b'],
  'no judge': ['own', "step('say a'); if (!after) step.judge('Polite')", 'did not happen:\n  - Polite'],
  rubric: ['own', "step('say a'); step.judge(pick('Polite', 'Terse'))", '- Polite\n  + Terse'],
  'what a judge is shown': [
    'own',
    "step('say a'); step.exec('node -p process.env.AFTER'); step.judge('Ok')",
    /\+ .*"output":"1/,
  ],
  model: ["{ ...own, model: pick('small', 'large') }", "step('say a')", '- model: "small"\n  + model: "large"'],
  extraArgs: ["{ ...own, extraArgs: pick([], ['--fast']) }", "step('say a')", '+ extraArgs: ["--fast"]'],
  'a file in extraArgs': [
    "{ ...own, cwd: '.', extraArgs: ['--system=system.txt'] }",
    "step('say a')",
    'file system.txt changed',
  ],
  'a file in a setting': [
    `{ ...own, cwd: '.', extraArgs: ['-c', 'model_instructions_file="system.txt"'] }`,
    "step('say a')",
    'file system.txt changed',
  ],
  'a folder in extraArgs': [
    "{ ...own, cwd: '.', extraArgs: ['--plugin-dir', 'plugin'] }",
    "step('say a')",
    'file plugin/ changed',
  ],
  'a native schema': [
    '{ ...own, nativeSchema: true }',
    `step.data('say {"n":1}', pick(SCORE, z.object({ n: z.int() })))`,
    /\+ .*"integer"/,
  ],
  'line endings': ["{ workspace: './converted' }", "step('say a')", 'a.txt has CRLF line endings'],
  env: ["{ ...own, env: { TONE: pick('dry', 'warm') } }", "step('say a')", 'env.TONE changed'],
  approvals: ["{ ...own, approvals: pick('auto', 'deny') }", "step('say a')", '- access: "edit"'],
  instructionFiles: [
    "{ ...own, instructionFiles: pick('all', 'none') }",
    "step('say a')",
    '+ instructionFiles: "none"',
  ],
  setup: ["{ ...own, setup: [pick('touch x', 'touch y')] }", "step('say a')", '+ setup: ["touch y"]'],
  'what the script imports': ["{ ...own, script: './other.ts' }", "step('say a')", 'script changed'],
  fixture: ["{ workspace: './fixture' }", "step('say a')", 'data.txt changed\n  AGENTS.md is new'],
  'a fixture that a flow rewrites': ["{ workspace: './made' }", "step('say a')", 'n changed'],
  'step.copy': [
    'own',
    "step.copy('./fixture/data.txt'); step('say a')",
    /written before step "say a":\n  data.txt changed/,
  ],
  'step.exec': ['own', "step('say a'); step.exec('touch', [pick('x', 'y')]); step('say b')", 'x is gone\n  y is new'],
  'a write of the flow': ['own', "if (after) fs.rmSync(step.cwd + '/a'); step('say a')", 'a is new'],
  'working tree': ['{ trials: 1 }', "step('say a')", 'src/code.js changed'],
  inputs: ["{ trials: 1, inputs: ['src'] }", "step('say a')", 'src/code.js changed'],
  'instructions beside inputs': [
    "{ trials: 1, inputs: ['docs/**'], cwd: './app' }",
    "step('say a')",
    'rules.txt changed',
  ],
  'a write between turns': [
    "{ trials: 1, inputs: ['note'] }",
    "step('say a'); fs.writeFileSync('note', pick('x', 'y')); try { step('say b'); } finally { fs.rmSync('note'); }",
    /before step "say b":\n  note changed/,
  ],
  decision: [
    "{ ...own, approvals: () => pick('allow', 'deny') }",
    "step('run touch x')",
    '"touch x":\n  - allow\n  + deny',
  ],
  reply: ["{ ...own, answers: () => pick('blue', 'red') }", "step('ask Which?')", '"Which?":\n  - blue\n  + red'],
  'a new correction': ['own', `step.data('say {"n":7}', SCORE.refine(() => !after, 'Too low'))`, /\+ .*Too low/],
  'a lost correction': [
    'own',
    `step.data('say {"n":1}', SCORE.refine(({ n }) => after || n > 1))`,
    'before its recorded correction',
  ],
  'a shorter timeout': [
    'own',
    "step('slow 400', { timeoutMs: pick(9000, 390) })",
    'which its timeoutMs no longer allows',
  ],
  'a longer timeout': ['own', "attempt(() => step('hang', { timeoutMs: pick(4000, 9000) }))", '- timeoutMs: 4000'],
  'a caught error': ['own', "attempt(() => step(pick('say a', 'say b')))", '+ say b'],
  trials: ['{ ...own, trials: pick(2, 3) }', "step('say a')", '- trials: 2\n  + trials: 3'],
  'an error that a trial hides': [
    '{ ...own, trials: 2, pass: 0 }',
    "expect(attempt(() => step(pick('say a', 'say b')))).toBe(undefined)",
    '+ say b',
  ],
};

const FITS = {
  assertion: ['own', "expect(step('say a')).toBe('a'); if (after) step.exec('cat a') // A comment"],
  'name of a step': ['own', "step('say a', { name: pick('One', 'Two'), timeoutMs: pick(9000, 90000) })"],
  'other files than inputs': ["{ trials: 1, inputs: ['docs/**'] }", "step('say a')"],
  'secret value': ["{ ...own, env: { API_KEY: pick('hunter2-hunter2', undefined) } }", "step('say a')"],
  'what setup made': ["{ ...own, setup: ['mktemp made.XXXXXX'] }", "step('say a')"],
  'the caches of a test run': [
    'own',
    `step.exec('sh', ['-c', 'for d in node_modules/.vite/vitest src/__pycache__ target/debug; do mkdir -p $d; mktemp -p $d; done; touch target/CACHEDIR.TAG']);
    step('say a')`,
  ],
  'empty folders': [
    "{ workspace: { files: { 'kept/a': '', 'gone/a': '', file: '' } }, setup: ['mkdir -p unused/inner'], approvals: 'auto' }",
    `step('run mkdir -p new/inner && rm -r kept/a gone unused/inner file && mkdir file');
    expect(fs.readdirSync(step.cwd, { recursive: true }).sort()).toEqual(['file', 'kept', 'new', 'new/inner', 'unused'])`,
  ],
  'a path in color': ['own', "step('say \\x1b[90m' + step.cwd)"],
  'caches in a fixture': ["{ workspace: './used' }", "step('say a')"],
  "Vitest's summary before a judge": [
    'own',
    String.raw`step('say a');
    fs.writeFileSync(step.cwd + '/a', pick('Duration  304ms (transform 58%, tests 9%)', '\x1b[2mDuration \x1b[22m 1.2s\x1b[2m (tests 70%, import 3%)\x1b[22m'));
    step.exec('cat a');
    step.judge('Ok')`,
  ],
  'caught failures': [
    'own',
    `expect([
      attempt(() => step('fail')),
      attempt(() => step.assert('say false')),
      attempt(() => step.data('say no', z.object({ other: z.string() }))),
      attempt(() => step('hang', { timeoutMs: 4000 })),
      attempt(() => step('say a')),
    ]).toEqual(['ProviderError', 'CheckError', 'ResultValidationError', 'AgentTimeoutError', 'StateError'])`,
  ],
  'a judge of a timeout': ['own', "attempt(() => step('hang', { timeoutMs: 4000 })); step.judge('Patient')"],
  'a caught refusal': [
    "{ trials: 1, inputs: ['docs/**'] }",
    "expect(attempt(() => step('run touch x'))).toBe('ApprovalError'); expect(step.last.commands).toMatchObject([{ command: 'touch x', refused: true }]); step('say a')",
  ],
  "the flow's budget": [
    '{ ...own, budget: { tokens: 20 } }',
    "step('say a'); expect(attempt(() => step('say b'))).toBe('BudgetError')",
  ],
};

const declare = (form, [name, [options, body]]) =>
  `${form}({ name: ${JSON.stringify(name)}, ...${options} }, step => { ${body}\n});`;

// A timeout must be long enough for its turn to begin first, so the flows that wait for one do so side by side.
const { quick, hanging } = Object.groupBy(Object.entries({ ...MISFITS, ...FITS }), ([, [, body]]) =>
  body.includes("'hang'") ? 'hanging' : 'quick',
);

test('a recording fits only while the agent would be asked the same', async () => {
  const project = replayProject({
    'a.flow.ts': `${HEAD}
flow({ name: 'maker', workspace: './made' }, step => { step('say a'); fs.writeFileSync('made/n', pick('1', '2')); });
${quick.map(entry => declare('flow', entry)).join('\n')}
${hanging.map(entry => declare('flow.concurrent', entry)).join('\n')}
afterEach(({ task }) => void (task.name.includes('rewrites') && fs.writeFileSync('made/n', '0')));
flow.async({ name: 'a cancelled step', ...own }, async () => {
  const stop = new AbortController();
  // Counted from the start of the turn. A replay waits only a little longer than the recording did.
  const delayMs = process.env.ATF_REPLAY === 'record' ? 1500 : 100;
  const onEvent = ({ type }) => type === 'input' && setTimeout(() => stop.abort(), delayMs);
  await withAsyncAgent({ ...own, onEvent }, async agent => {
    await expect(agent.run('hang', { signal: stop.signal })).rejects.toThrow('cancelled');
    expect(await agent.run('say a')).toBe('a');
  });
});`,
    'other.ts': "export { default } from './words.js';",
    'words.ts': "export default () => 'a';",
    'fixture/data.txt': 'one',
    'made/n': '0',
    'plugin/skills/a/SKILL.md': 'one',
    'converted/a.txt': 'a\n',
    'used/m.py': '',
    'system.txt': 'Be brief',
    'src/code.js': 'one',
    'docs/guide.md': 'guide',
    'app/CLAUDE.md': 'See @rules.txt.',
    'app/rules.txt': 'one',
  });
  const live = await project.pass('record', [], NEVER_SUSPENDED);
  expect(live.output).not.toContain('was not recorded');
  expect((await project.pass('replay')).asked).toEqual([]);

  project.write({
    'words.ts': "export default () => 'b';",
    'fixture/data.txt': 'two',
    'fixture/AGENTS.md': 'Be brief',
    'system.txt': 'Be wordy',
    'plugin/skills/a/SKILL.md': 'two',
    'converted/a.txt': 'a\r\n',
    'used/__pycache__/m.pyc': 'compiled',
    'src/code.js': 'two',
    'app/rules.txt': 'two',
  });
  const before = project.recordings();
  const { flows, outcomes, asked, exitCode } = await project.run('replay', [], { AFTER: '1' });
  expect({ asked, exitCode }).toEqual({ asked: [], exitCode: 1 });
  for (const [name, [, , shown]] of Object.entries(MISFITS)) {
    expect.soft(outcomes[name], name).toBe('failed');
    expect.soft(errorOf(flows[name])?.name, name).toBe('ReplayError');
    expect.soft(errorOf(flows[name])?.message, name).toMatch(shown);
  }
  for (const name of [...Object.keys(FITS), 'a cancelled step'])
    expect.soft(errorOf(flows[name]), name).toBeUndefined();
  expect(project.recordings()).toEqual(before);
});

test('a recording belongs to its cell', async () => {
  const files = { 'a.flow.ts': "flow(step => void step('say a'));" };
  const project = replayProject(files, { matrix: { one: {} } });
  await project.pass('record');
  project.edit('vitest.config.ts', '"one"', '"two"');
  const { flows, asked } = await project.run('replay');
  expect(errorOf(flows['a [two]']).message).toMatch(/no recording for the cell "two".*\nIt has one for: one\./);
  expect(asked).toEqual([]);
});
