import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { capture, note } from './wire.mjs';

const write = (data, stream = process.stdout) => new Promise(resolve => stream.write(data, resolve));

let late;

/** The next turn calls it first. Left to its timer, a late line could land inside one that is being dribbled. */
export function sendLate() {
  late?.();
  late = undefined;
}

/**
 * Each fault gets the right answer, and the protocol's `turn`:
 *   say(text)        streams text                      progress(text)   a whole message that isn't the last
 *   complete(text)   ends the turn well                fail(message)    ends it with an API error
 *   abort()          ends it as interrupted            retry()          announces a retry
 *   foreign(text)    ends other turns with `text`      request()        an unknown request; resolves to the reply
 *   deaf             set it, and interrupts are ignored
 */
export const FAULTS = {
  none(turn, answer) {
    turn.say(answer);
    turn.complete(answer);
  },

  // The step passes.
  async garbage(turn, answer) {
    await write(
      'Warning: not JSON\n{"broken":\n\n[1]\nnull\n{"type":"next_month","method":"next/month","params":{}}\n',
    );
    await write(`${'noise '.repeat(100)}\n`.repeat(500), process.stderr);
    turn.complete(answer);
  },
  async dribble(turn, answer) {
    const text = capture(() => turn.complete(answer)).replaceAll('\n', '\r\n');
    for (const byte of Buffer.from(text)) await write(Buffer.of(byte));
  },
  async slow(turn, answer) {
    for (const end = performance.now() + 4300; performance.now() < end;) {
      turn.say('.');
      await sleep(100);
    }
    turn.complete(answer);
  },
  async mutter(turn, answer) {
    for (const end = performance.now() + 4300; performance.now() < end;) {
      await write('.', process.stderr);
      await sleep(100);
    }
    turn.complete(answer);
  },
  retry(turn, answer) {
    turn.retry();
    turn.complete(answer);
  },
  progress(turn, answer) {
    turn.progress('{"reason":"Only a draft","answer":true}');
    turn.complete(answer);
  },
  async foreign(turn, answer) {
    turn.foreign('WRONG');
    await sleep(20);
    turn.complete(answer);
    turn.foreign('WRONG');
  },
  twice(turn, answer) {
    turn.complete(answer);
    late = () => turn.complete('WRONG');
    setTimeout(sendLate, 10);
  },
  orphan(turn, answer) {
    startStubbornChild();
    turn.complete(answer);
  },

  // The step fails, and the agent lives.
  error(turn) {
    turn.say('{"answer":false}');
    turn.fail('The stand-in is out of order');
  },
  aborted(turn) {
    turn.progress('{"answer":true}');
    turn.abort();
  },
  async request(turn, answer) {
    note({ type: 'reply', reply: await turn.request() });
    turn.complete(answer);
  },
  stall: turn => turn.say('half an answer'),
  deaf(turn) {
    turn.deaf = true;
    turn.say('half an answer');
  },

  // The process ends.
  async exit(turn) {
    turn.progress('half an answer');
    await write('The stand-in gives up.\n', process.stderr);
    process.exit(7);
  },
  quit(turn) {
    turn.progress('half an answer');
    process.exit(0);
  },
  kill: () => process.kill(process.pid, 'SIGKILL'),
  async cut(turn, answer) {
    await write(capture(() => turn.complete(answer)).slice(0, -20));
    process.exit(0);
  },
  'held-pipe'() {
    startStubbornChild();
    process.exit(7);
  },
};

/** It sits in a session of its own, ignores SIGTERM, and holds our stdout open. */
function startStubbornChild() {
  const child = spawn('sh', ['-c', "trap '' TERM; exec sleep 120"], { detached: true, stdio: ['ignore', 1, 2] });
  child.unref();
  note({ type: 'child', pid: child.pid });
}
