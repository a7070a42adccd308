import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { failure, play, seen } from '../tools.ts';

const QUESTION = { question: 'Which colour?', options: ['Red', 'Blue'] };

export const actionCases = [
  {
    title: 'reports commands with their exit codes, and only the last message as the answer',
    needs: 'commands',
    options: () => ({ approvals: 'auto' }),
    async steps(step, { cwd }) {
      const answer = await step(
        play(
          { exec: 'echo made > made.txt; echo fine', text: 'Progress', usage: { input: 100, output: 1 } },
          { exec: 'echo broken >&2; exit 3', usage: { input: 200, output: 2 } },
          { text: 'Done', usage: { input: 400, output: 4 } },
        ),
      );
      expect(answer).toBe('Done');
      expect(existsSync(join(cwd, 'made.txt'))).toBe(true);
      expect(step.last.commands).toMatchObject([
        { command: 'echo made > made.txt; echo fine', exitCode: 0, output: expect.stringContaining('fine') },
        { command: 'echo broken >&2; exit 3', exitCode: 3, output: expect.stringContaining('broken') },
      ]);
      expect(step.last.usage).toMatchObject({ inputTokens: 700, outputTokens: 7 });
      await step('Nothing to run');
      expect(step.last.commands).toEqual([]);
    },
  },
  {
    title: 'gives each command and its tool call an id, an order, times, a result and its success',
    needs: 'commands',
    options: () => ({ approvals: 'auto' }),
    async steps(step) {
      const before = Date.now();
      // Codex takes a quick failure with these words for its sandbox's doing, and reports no item for it.
      await step(
        play({ exec: 'echo Permission denied; exit 4' }, { exec: 'sleep 0.1; echo second' }, { text: 'Done' }),
      );
      const { commands, tools } = step.last;
      const [first, second] = commands;
      expect(commands).toMatchObject([
        { command: 'echo Permission denied; exit 4', exitCode: 4, ok: false },
        { exitCode: 0, ok: true },
      ]);
      expect(first.order).toBeLessThan(second.order);
      const times = [before, first.startedAt, first.endedAt, second.startedAt, second.endedAt, Date.now()];
      expect(times).toEqual(times.toSorted((a, b) => a - b));
      expect(commands.map(({ id }) => tools.find(tool => tool.id === id))).toMatchObject([
        { order: first.order, ok: false, result: expect.stringContaining('Permission denied') },
        { order: second.order, ok: true, result: expect.stringContaining('second') },
      ]);
      expect(step.last.gaps).toEqual([]);
    },
  },
  {
    title: 'lets a function refuse a command, logs that, and goes on',
    needs: 'commands',
    options: () => ({ approvals: ({ command }) => (command === 'touch refused' ? 'deny' : 'allow') }),
    async steps(step, { cwd, events }) {
      expect(await step(play({ exec: 'touch refused' }, { exec: 'touch allowed' }, { text: 'Done' }))).toBe('Done');
      expect(['refused', 'allowed'].map(name => existsSync(join(cwd, name)))).toEqual([false, true]);
      expect(step.last.commands).toMatchObject([
        { command: 'touch refused', exitCode: null, refused: true },
        { command: 'touch allowed', exitCode: 0 },
      ]);
      expect(events.filter(event => event.type === 'approval')).toMatchObject([
        { request: { kind: 'command', command: 'touch refused' }, decision: 'deny' },
        { request: { kind: 'command', command: 'touch allowed' }, decision: 'allow' },
      ]);
    },
  },
  {
    title: 'changes nothing without approval, and shows the attempt',
    needs: 'commands',
    async steps(step, { cwd, events }) {
      // A CLI either asks, which fails the step, or has its sandbox block the command.
      try {
        await step(play({ exec: 'touch unwanted' }));
      } catch (error) {
        expect(error).toMatchObject({ name: 'ApprovalError', message: expect.stringContaining('touch unwanted') });
      }
      expect(existsSync(join(cwd, 'unwanted'))).toBe(false);
      const commands = events.filter(event => event.type === 'command');
      expect(commands).toMatchObject([{ command: 'touch unwanted' }]);
      expect(commands[0].exitCode).not.toBe(0);
      expect((await seen(step('Still there?'))).text).toBe('Still there?');
    },
  },
  {
    title: 'stops a turn that would call tools for ever at its budget',
    needs: 'commands',
    options: () => ({ budget: { tokens: 40 } }),
    async steps(step, { events }) {
      const error = await failure(() => step(play(...Array.from({ length: 200 }, () => ({ exec: 'echo again' })))));
      expect(error.name).toBe('BudgetError');
      expect(events.filter(event => event.type === 'command').length).toBeLessThan(100);
    },
  },
  {
    title: "puts the agent's questions to a function, in the shape of either CLI",
    needs: 'questions',
    options: () => ({ answers: ({ question, options }) => `${options[1]}, as to ${question}` }),
    async steps(step) {
      for (const tool of ['AskUserQuestion', 'request_user_input']) {
        const { toolResults } = await seen(step(play({ tool, input: { questions: [QUESTION] } })));
        expect(toolResults).toEqual([expect.stringContaining('Blue, as to Which colour?')]);
      }
    },
  },
];
