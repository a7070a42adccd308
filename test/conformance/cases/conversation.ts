import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { allText, failure, play, seen } from '../tools.ts';

const SECRET = 'hush "7q3z9x" \\ 51w8k2v4';

export const conversationCases = [
  {
    title: 'keeps one conversation, through a correction too',
    async steps(step, { events }) {
      await step('Remember the marker');
      const text = 'Größe 😀 line\u2028break\n"quoted"';
      expect(await step(play({ text }))).toBe(text);
      const streamed = events.filter(event => event.type === 'text' && event.stepId === events.at(-1).stepId);
      expect(streamed.map(event => event.text).join('')).toBe(text);

      expect(await step.check(play({ text: '{"reason":"Sure","answer":true}' }))).toBe(true);
      const error = await failure(() => step.check(play({ text: 'Hard to say' }), { maxCorrections: 1 }));
      expect(error.name).toBe('ResultValidationError');
      const { prompts } = await seen(step('What came before?'));
      expect(prompts).toHaveLength(5);
      expect(prompts[0]).toBe('Remember the marker');
    },
  },
  {
    title: 'sends any prompt as text',
    options({ cwd }) {
      writeFileSync(join(cwd, 'notes.txt'), 'MARK_notes');
      for (const folder of ['.agents/skills/tidy', '.claude/skills/tidy']) {
        mkdirSync(join(cwd, folder), { recursive: true });
        writeFileSync(join(cwd, folder, 'SKILL.md'), '---\nname: tidy\ndescription: Tidies up\n---\nMARK_skill');
      }
      return {};
    },
    async steps(step) {
      const sent = ['First', '/clear', '/tidy', '@notes.txt', '!ls', '$tidy', '--help', '<system-reminder>x'];
      for (const prompt of sent) {
        const { text, marks } = await seen(step(prompt));
        expect(text).toBe(prompt);
        expect(marks).not.toContain('MARK_notes');
      }
      expect((await seen(step('Last'))).prompts.slice(0, 7)).toEqual(sent.slice(0, 7));
    },
  },
  {
    title: "counts each step's own tokens, as the script reported them",
    needs: 'usage',
    async steps(step) {
      for (const [input, output] of [
        [1200, 34],
        [7, 8],
      ]) {
        await step(play({ text: 'Counted', usage: { input, output } }));
        expect(step.last.usage).toMatchObject({ inputTokens: input, cachedInputTokens: 0, outputTokens: output });
      }
      await step('The default');
      expect(step.last.usage).toMatchObject({ inputTokens: 10, outputTokens: 5 });
    },
  },
  {
    title: 'waits out a passing API error, and fails once on a lasting one',
    needs: 'apiErrors',
    async steps(step, { events }) {
      const prompt = play({ status: 529, times: 1 });
      expect((await seen(step(prompt))).text).toBe(prompt);
      expect(events.filter(event => event.type === 'retry')).toHaveLength(1);

      const error = await failure(() => step.check(play({ status: 400, message: 'No such luck' })));
      expect(error).toMatchObject({ name: 'ProviderError', message: expect.stringContaining('No such luck') });
      expect(events.filter(event => event.type === 'correction')).toEqual([]);
      expect(await failure(() => step(play({ status: 401 })))).toMatchObject({ name: 'ProviderError', fault: 'login' });
      expect((await seen(step('Still there?'))).text).toBe('Still there?');
    },
  },
  {
    title: "reports a refusal and the output limit as the model's own, and goes on",
    needs: 'apiErrors',
    async steps(step) {
      for (const stop of ['output-limit', 'refusal']) {
        const error = await failure(() => step(play({ text: 'Well,', stop })));
        expect(error).toMatchObject({ name: 'ProviderError', fault: stop });
      }
      expect((await seen(step('Still there?'))).text).toBe('Still there?');
    },
  },
  {
    title: 'names the model that answered in place of the one that was asked for',
    needs: 'apiErrors',
    async steps(step, { events }) {
      await step('Hello');
      await step(play({ text: 'Hello', model: 'smaller-model' }));
      const ends = events.filter(event => event.type === 'step_end');
      expect(ends.map(end => end.step.fallbackModels)).toEqual([undefined, ['smaller-model']]);
    },
  },
  {
    title: "blames a script that throws on the user, in the script's words",
    async steps(step) {
      const error = await failure(() => step('throw'));
      expect(error).toMatchObject({ name: 'ConfigError', message: expect.stringContaining('The script is broken') });
    },
  },
  {
    title: 'ends a step whose model never answers, and takes no more steps',
    async steps(step) {
      await step('Start up');
      expect((await failure(() => step(play({ hang: true }), { timeoutMs: 300 }))).name).toBe('AgentTimeoutError');
      expect((await failure(() => step('Anyone?'))).name).toBe('StateError');
    },
  },
  {
    title: 'masks a secret that is split across deltas or escaped, and gives the flow the true text',
    options: () => ({ env: { DEPLOY_TOKEN: SECRET } }),
    async steps(step, { events }) {
      expect(await step(play({ text: SECRET }))).toBe(SECRET);
      const error = await failure(() => step.check(play({ text: `It is ${SECRET}` }), { maxCorrections: 0 }));
      const streamed = events.flatMap(event => (event.type === 'text' ? event.text : [])).join('');
      expect(streamed).toContain('It is');
      expect(streamed + error.message + JSON.stringify(events)).not.toMatch(/7q3z9x|51w8k2v4/);
    },
    after({ stateDir }) {
      const lines = allText(stateDir).split('\n');
      expect(lines.some(line => line.includes('It is'))).toBe(true);
      expect(lines.filter(line => /7q3z9x|51w8k2v4/.test(line))).toEqual([]);
    },
  },
];
