import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { sleepSync } from '../../src/common/waiting.ts';
import { Step } from '../../src/engine/step.ts';

const masker = { value: value => value, text: text => text };

test.each([
  ['a sign of life that came meanwhile counts', true],
  ['silence is still silence', false],
])("after a stall of the host's thread, %s", async (_, speaks) => {
  const plan = { kind: 'text', name: 'Go', timeoutMs: 60_000, idleTimeoutMs: 20, progressIntervalMs: null };
  const step = new Step(plan, { id: '1', masker, caller: {}, runDir: '.', publish() {} });
  const { port1, port2 } = new MessageChannel();
  // From here, the event loop comes to its timers before it reads.
  await setImmediate();

  await step.listening(async () => {
    const heard = speaks ? once(port1, 'message').then(() => step.touch()) : once(step.signal, 'abort');
    port2.postMessage('Working');
    sleepSync(40);
    await heard;
  });
  port1.close();

  await setImmediate();
  expect(step.expired).toBe(!speaks);
});
