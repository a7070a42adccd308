import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Console } from '../../src/console/console.ts';

const start = (name, more = {}) => ({ type: 'step_start', step: { name, kind: 'text' }, source: 'live', ...more });
const end = (step = {}) => ({
  type: 'step_end',
  step: { status: 'completed', durationMs: 5, corrections: 0, ...step },
});
const text = (piece, stepId = '1') => ({ type: 'text', text: piece, stepId });

function show(events, options = {}) {
  let shown = '';
  const display = new Console({ ...options, write: piece => (shown += piece) });
  for (const event of events) display.handle({ stepId: '1', time: 0, ...event });
  return shown;
}

const STEP = [
  start('Plan', { source: 'scripted' }),
  { type: 'input', attempt: 0, text: 'Plan it.\nBriefly.' },
  { type: 'waiting', elapsedMs: 15_000 },
  { type: 'retry', message: 'status 529' },
  { type: 'approval', request: { summary: 'run ls' }, decision: 'allow' },
  { type: 'command', command: 'ls', exitCode: 2, output: '' },
  text('Fi'),
  { type: 'raw', direction: 'received', message: {} },
  { type: 'usage', usage: {} },
  { type: 'waiting', elapsedMs: 30_000 },
  text('ne'),
  { type: 'output', attempt: 0, text: 'Fine' },
  { type: 'correction', attempt: 1, issues: ['no JSON'] },
  { type: 'input', attempt: 1, text: 'Again.' },
  { type: 'output', attempt: 1, text: '{}' },
  end({ corrections: 1, usage: { inputTokens: 1000, outputTokens: 200 } }),
];

test('a step shows in order, each answer once, and hidden events leave a streaming line whole', () => {
  expect(show(STEP).split('\n')).toEqual([
    '▶ Plan [scripted]',
    '┌─ input',
    '│ Plan it.',
    '│ Briefly.',
    '└─',
    '… still waiting (15.0s)',
    '! Retrying: status 529',
    '! Allowed: run ls',
    '$ ls (exit 2)',
    'Fine',
    '! Correction 1: no JSON',
    '┌─ input',
    '│ Again.',
    '└─',
    '{}',
    '✓ done in 5ms, 1.2k tokens, 1 correction',
    '',
    '',
  ]);
});

test('each part has its colour', () => {
  const failure = end({ status: 'failed', error: { name: 'ProviderError', message: 'No login.' } });
  const shown = show([...STEP, start('Next'), failure], { color: true });
  const parts = [
    '1m\x1b[35m▶ Plan',
    '36m┌─',
    '32mFi',
    '2m✓ done',
    '33m! Retrying',
    '31m✗ failed after 5ms: ProviderError',
  ];
  for (const part of parts) expect(shown).toContain(`\x1b[${part}`);
  expect(stripVTControlCharacters(show(STEP, { color: true }))).toBe(show(STEP));
});

test('a program is not marked as scripted, and shows its exit code', () => {
  const step = { name: 'npm test', kind: 'exec' };
  const events = [{ type: 'step_start', step, source: 'replayed' }, end({ ...step, value: { exitCode: 1 } })];
  expect(show(events)).toBe('▶ npm test\n✓ done in 5ms, exit 1\n\n');
});

test('showInputs: false hides prompts', () => {
  expect(show(STEP, { showInputs: false })).not.toMatch(/Briefly|Again/);
});

test('a final answer that did not stream shows after the words that did', () => {
  const events = [start('A'), text('Looking.'), { type: 'output', attempt: 0, text: 'Found it.' }];
  expect(show(events)).toBe('▶ A\nLooking.\nFound it.\n');
});

test('steps that run side by side say whose output follows', () => {
  const events = [start('A'), start('B', { stepId: '2' }), text('b\n', '2'), text('a'), end()];
  expect(show(events)).toBe('▶ A\n▶ B\nb\n▷ A\na\n✓ done in 5ms\n\n');
});

test("steps that run side by side don't cut each other's lines, however their pieces arrive", async () => {
  const answers = { 1: 'one two\nthree four', 2: 'five six\nseven eight' };
  const property = fc.property(fc.array(fc.tuple(fc.constantFrom('1', '2'), fc.nat(4))), pieces => {
    const left = { ...answers };
    const events = [start('A'), start('B', { stepId: '2' })];
    for (const [stepId, length] of [...pieces, ['1', 99], ['2', 99]]) {
      events.push(text(left[stepId].slice(0, length), stepId));
      left[stepId] = left[stepId].slice(length);
    }
    for (const [stepId, answer] of Object.entries(answers)) events.push({ type: 'output', text: answer, stepId });
    const lines = show(events).trimEnd().split('\n');
    expect(lines.filter(line => !/^[▶▷]/.test(line)).sort()).toEqual([
      'five six',
      'one two',
      'seven eight',
      'three four',
    ]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('the last of several steps streams piece by piece again', () => {
  const events = [start('A'), start('B', { stepId: '2' }), text('o'), { ...end(), stepId: '2' }, text('n')];
  expect(show(events)).toBe('▶ A\n▶ B\n✓ done in 5ms\n\n▷ A\non');
});

test('calls and groups show as a tree, with the role of each step', () => {
  const turn = (name, groups, stepId) => ({ ...start(name), stepId, step: { name, role: 'coder', groups } });
  const events = [
    turn('A', ['root', 'all', 'port [0]'], '1'),
    turn('B', ['root', 'all', 'port [1]'], '2'),
    text('one\nt', '1'),
    text('wo\n\n', '1'),
    text('three\n', '1'),
    turn('C', ['root'], '3'),
    start('D', { stepId: '4' }),
  ];
  expect(show(events).trimEnd().split('\n')).toEqual([
    '▾ root',
    '  ▾ all',
    '    ▾ port [0]',
    '      ▶ coder: A',
    '    ▾ port [1]',
    '      ▶ coder: B',
    '    ▾ port [0]',
    '      ▷ coder: A',
    '      one',
    '      two',
    '',
    '      three',
    '  ▶ coder: C',
    '▶ D',
  ]);
});

test('control sequences never reach the terminal, wherever the stream is cut', async () => {
  const answer = 'a\x1b[2Jb\x1b]0;title\x07c\rd😀\x1b[31me';
  const cuts = fc.uniqueArray(fc.nat(answer.length)).map(list => [0, ...list.sort((a, b) => a - b)]);
  const property = fc.property(cuts, at => {
    const pieces = at.map((from, index) => text(answer.slice(from, at[index + 1])));
    expect(show([start('\x1b[2JA\nB'), ...pieces, { type: 'output', attempt: 0, text: answer }])).toBe(
      '▶ A B\nabcd😀e\n',
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
