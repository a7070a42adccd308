import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { Activity } from '../../src/drivers/codex/activity.ts';
import { providerError } from '../../src/drivers/codex/failures.ts';
import { Inbox } from '../../src/drivers/codex/inbox.ts';
import { unwrapShell } from '../../src/drivers/codex/shell.ts';
import { strictSchema } from '../../src/drivers/codex/strict-schema.ts';

test.each([
  ['/bin/bash -lc ls', 'ls'],
  [`/bin/zsh -c 'a\nb | c'`, 'a\nb | c'],
  [String.raw`/bin/bash -lc "echo \"a'b\" "'$X | \n'`, String.raw`echo "a'b" $X | \n`],
  [`pwsh.exe -NoProfile -Command 'dir /s'`, 'dir /s'],
  [`python -c 'print(1)'`, `python -c 'print(1)'`],
  ['bash script.sh -c x', 'bash script.sh -c x'],
])('the command in %j is %j', (commandLine, command) => {
  expect(unwrapShell(commandLine)).toBe(command);
});

test.each([
  ['contextWindowExceeded', 'context-window'],
  ['usageLimitExceeded', 'quota'],
  [{ responseTooManyFailedAttempts: { httpStatusCode: 429 } }, 'rate-limit'],
  [{ httpConnectionFailed: { httpStatusCode: 403 } }, 'login'],
  ['nextMonthsError', 'other'],
  [null, 'other'],
])('the fault of %j is %s', (codexErrorInfo, fault) => {
  expect(providerError({ message: 'No', codexErrorInfo }).fault).toBe(fault);
});

test('a schema that strict mode would narrow is not sent', () => {
  const strict = schema => strictSchema(z.toJSONSchema(z.object({ value: schema }), { io: 'input' }));

  expect(strict(z.array(z.union([z.object({ id: z.email() }), z.null()]))).properties.value.items.anyOf).toEqual([
    { type: 'object', properties: { id: { type: 'string' } }, required: ['id'], additionalProperties: false },
    { type: 'null' },
  ]);
  const open = [z.string().optional(), z.record(z.string(), z.number()), z.unknown(), z.looseObject({})];
  expect(open.map(strict)).toEqual(open.map(() => undefined));
});

describe('a turn', () => {
  const message = (id, text, more = {}) => ({ item: { type: 'agentMessage', id, text, ...more } });
  const command = { item: { type: 'commandExecution', id: 'c', command: 'ls', status: 'completed', exitCode: 0 } };
  const end = (...items) => ['turn/completed', { turn: { id: 'turn', status: 'completed', items } }];

  /** The notifications arrive before the reply that names the turn. */
  function play(...notifications) {
    const events = [];
    const host = { emit: event => events.push(event) };
    const inbox = Object.assign(new Inbox({}, host), { threadId: 'own' });
    const turn = inbox.listen(new Activity(host.emit), () => {});
    for (const [method, params] of notifications) {
      inbox.receive({ method, params: { threadId: 'own', turnId: 'turn', ...params } });
    }
    turn.identify('turn');
    return { events, end: turn.end };
  }

  test.each([
    ['commentary', [['item/completed', message('a', 'Draft', { phase: 'commentary' })]]],
    [
      'text before a tool call',
      [
        ['item/completed', message('a', 'Draft')],
        ['item/started', command],
      ],
    ],
  ])('does not take %s for its answer', async (_, notifications) => {
    expect(await play(...notifications, end(message('a', 'Draft').item)).end).toEqual({ answer: '' });
  });

  test('does not fall back on an earlier message when a line is lost', async () => {
    const lost = [
      ['item/completed', message('a', 'Draft')],
      ['item/started', message('b', '')],
    ];

    expect(await play(...lost, end(message('b', 'Final').item)).end).toEqual({ answer: 'Final' });
    await expect(play(...lost, end()).end).rejects.toMatchObject({ name: 'ProtocolError' });
  });

  test("counts a sub-agent's commands and tokens, but not its words", async () => {
    const sub = { threadId: 'sub', turnId: 'sub-turn' };
    const tokens = count => ({ inputTokens: count, outputTokens: 0 });
    const turn = play(
      ['item/completed', message('a', 'Mine')],
      ['turn/started', { ...sub, turn: { id: 'sub-turn', rootTurnId: 'turn' } }],
      ['item/completed', { ...sub, ...command }],
      ['thread/tokenUsage/updated', { ...sub, tokenUsage: { total: tokens(900), last: tokens(7) } }],
      ['item/completed', { ...sub, ...message('b', 'Theirs') }],
      ['turn/completed', { ...sub, turn: { id: 'sub-turn', status: 'completed' } }],
      end(),
    );

    expect(await turn.end).toEqual({ answer: 'Mine' });
    expect(turn.events.slice(2)).toMatchObject([{ command: 'ls' }, { usage: { inputTokens: 7 } }]);
  });
});
