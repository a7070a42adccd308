import { expect, test } from 'vitest';
import { judgePrompt } from '../../src/flow/judge-prompt.ts';
import { withoutRunNoise } from '../../src/replay/program-output.ts';

const step = { kind: 'text', status: 'completed', prompt: 'Fix it', text: 'Done', changes: [], diff: '' };
const compared = fields => withoutRunNoise(judgePrompt('Good', [{ ...step, ...fields }]));

test("a judge's recording fits however the same edits are listed", () => {
  expect(compared({ changes: [{ path: '.cache/a', kind: 'added' }], diff: '+","status":' })).toBe(compared({}));
});

test("it doesn't fit another answer, even one that looks like a list of edits, or another ending", () => {
  expect(compared({ text: 'Done","changes":[],"status":' })).not.toBe(compared({}));
  expect(compared({ status: 'failed' })).not.toBe(compared({}));
});
