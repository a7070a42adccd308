import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { failure, isAlive, journal } from '../tools.ts';

const LARGE_PROMPT = `Large\n${'x'.repeat(1_000_000)}`;

/** Outlasts a stall of a busy machine. The faults `slow` and `mutter` take longer still. */
const PATIENCE_MS = 4000;

const answers = async (step, prompt) => expect(await step(prompt)).toBe(`answer to ${prompt}`);

/** The agent is gone for good: later steps fail, nothing restarted it, and no prompt was sent again. */
async function expectEnded(step, place) {
  expect((await failure(() => step('Anyone?'))).name).toBe('StateError');
  expect(journal(place, 'start')).toHaveLength(1);
  expect(journal(place, 'prompt')).toHaveLength(1);
}

const dying = (fault, expected) => ({
  title: `fails a step whose process ends: ${fault}`,
  endsInOutage: true,
  async steps(step, place) {
    expect(await failure(() => step(`fault:${fault}`))).toMatchObject({ name: 'AgentProcessError', ...expected });
    await expectEnded(step, place);
  },
});

export const faultCases = [
  {
    title: "takes each turn's own last message, whatever else arrives",
    async steps(step, place) {
      const faults = ['garbage', 'dribble', 'progress', 'foreign', 'twice', 'retry'];
      const prompts = faults.flatMap(fault => [`fault:${fault} é\u2028😀`, `After ${fault}`]);
      for (const prompt of prompts) await answers(step, prompt);
      expect(journal(place, 'prompt').map(entry => entry.line)).toEqual(prompts);
    },
  },
  {
    title: 'gives steps that overlap a turn each',
    async steps(step) {
      const prompts = ['fault:foreign 1', 'fault:twice 2', 'fault:foreign 3', '4'];
      expect(await Promise.all(prompts.map(prompt => step(prompt)))).toEqual(prompts.map(text => `answer to ${text}`));
    },
  },
  {
    title: 'never reads a failed or interrupted turn as an answer',
    endsInOutage: true,
    async steps(step, place) {
      expect(await failure(() => step.check('fault:error'))).toMatchObject({
        name: 'ProviderError',
        message: expect.stringContaining('The stand-in is out of order'),
      });
      await answers(step, 'Still there?');
      expect((await failure(() => step.check('fault:aborted'))).name).toMatch(/^(?:Provider|Protocol)Error$/);
      expect(journal(place, 'prompt')).toHaveLength(3);
    },
  },
  {
    title: 'answers an unknown request with an error, and fails the step',
    async steps(step, place) {
      expect((await failure(() => step('fault:request'))).message).toMatch(/next.month/);
      // The global expect.poll throws once a concurrent test has ended.
      const replies = [{ reply: { error: expect.anything() } }];
      await vi.waitFor(() => expect(journal(place, 'reply')).toMatchObject(replies), 30_000);
    },
  },
  {
    title: 'counts deltas and stderr as signs of life',
    options: () => ({ idleTimeoutMs: PATIENCE_MS }),
    async steps(step) {
      await answers(step, 'fault:slow');
      await answers(step, 'fault:mutter');
    },
  },
  {
    title: 'counts silence as no sign of life',
    options: () => ({ idleTimeoutMs: 750 }),
    async steps(step) {
      const error = await failure(() => step('fault:stall'));
      expect(error).toMatchObject({ name: 'AgentTimeoutError', message: expect.stringContaining('idleTimeoutMs') });
    },
  },
  {
    title: 'ends an agent that ignores the interrupt, a closed stdin and SIGTERM, and names the last event',
    options: () => ({ env: { STAND_IN_START: 'stubborn' } }),
    async steps(step, place) {
      await answers(step, 'Start up');
      const error = await failure(() => step('fault:deaf', { timeoutMs: PATIENCE_MS }));
      expect(error).toMatchObject({ name: 'AgentTimeoutError', message: expect.stringContaining('last event: text') });
      expect(journal(place, 'prompt')).toHaveLength(2);
      expect(place.survivors?.() ?? journal(place, 'start').filter(({ pid }) => isAlive(pid))).toEqual([]);
    },
  },
  {
    title: "counts a start-up with no end against the first step's time",
    options: () => ({ env: { STAND_IN_START: 'silent' }, timeoutMs: 500 }),
    async steps(step) {
      expect((await failure(() => step('Hello'))).name).toBe('AgentTimeoutError');
    },
  },
  dying('exit', { exitCode: 7, message: expect.stringContaining('The stand-in gives up.') }),
  dying('quit', { exitCode: 0 }),
  dying('kill', { signal: 'SIGKILL' }),
  dying('cut', { exitCode: 0 }),
  dying('held-pipe', { exitCode: 7 }),
  {
    title: 'reports an early exit with its code and stderr, under a 1 MB prompt too',
    endsInOutage: true,
    options: () => ({ env: { STAND_IN_START: 'exit' } }),
    async steps(step) {
      expect(await failure(() => step(LARGE_PROMPT))).toMatchObject({
        name: 'AgentProcessError',
        exitCode: 3,
        message: expect.stringContaining('The stand-in refuses to start.'),
      });
    },
  },
  {
    title: 'sends a 1 MB prompt through stdin, and leaves no child behind',
    async steps(step, place) {
      expect(await step(LARGE_PROMPT)).toBe('answer to Large');
      expect(journal(place, 'prompt')).toMatchObject([{ length: LARGE_PROMPT.length }]);
      expect(journal(place, 'start')[0].argv.join(' ')).not.toContain('Large');
      await answers(step, 'fault:orphan');
    },
  },
  {
    title: 'names a missing program',
    endsInOutage: true,
    options: ({ cwd }) => ({ command: join(cwd, 'no-such-program') }),
    async steps(step) {
      expect(await failure(() => step(LARGE_PROMPT))).toMatchObject({
        name: 'AgentProcessError',
        missing: true,
        message: expect.stringMatching(/no-such-program.* not found/),
      });
    },
  },
].map(faultCase => ({
  ...faultCase,
  needs: 'standIn',
  after: place => expect(place.survivors()).toEqual([]),
}));
