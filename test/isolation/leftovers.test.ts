import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { heirsOf } from '../process/ps.ts';
import { CLIS, createUser, run } from './support.ts';

const COUNT =
  "setsid nohup sh -c 'while :; do echo >> ticks; sleep 0.02; done' > /dev/null 2>&1 & until [ -s ticks ]; do sleep 0.02; done";

test.each([...CLIS.map(provider => [provider, true]), ['claude', false]])(
  'what %s leaves running is paused between its steps, with isolation: %s',
  async (provider, isolation) => {
    const user = await createUser();
    await user.flow({ provider, isolation, env: { LEFT_BY: user.home } }, async step => {
      const ticks = () => readFileSync(join(step.cwd, 'ticks')).length;
      await run(step, COUNT);
      const paused = ticks();
      await sleep(300);
      expect(ticks()).toBe(paused);

      await run(step, `until [ $(wc -c < ticks) -gt ${paused} ]; do sleep 0.02; done`);
      expect(ticks()).toBeGreaterThan(paused);
    });
    expect(heirsOf(`LEFT_BY=${user.home}`)).toEqual([]);
  },
);

test('a server that is still starting when the agent answers gets to listen', async () => {
  const user = await createUser();
  const server = `require('fs').writeFileSync('begun', 'x');
for (const end = Date.now() + 800; Date.now() < end; );
require('http').createServer((_, r) => r.end('up')).listen(0, function () { require('fs').writeFileSync('port', String(this.address().port)) });`;

  await user.flow({ provider: 'claude', workspace: { files: { 'server.cjs': server } } }, async step => {
    await run(step, 'nohup node server.cjs > /dev/null 2>&1 & until [ -s begun ]; do sleep 0.02; done');
    const { stdout } = await step.exec(
      'sh',
      ['-c', 'until [ -s port ]; do sleep 0.02; done; curl -s 127.0.0.1:$(cat port)'],
      { timeoutMs: 20_000 },
    );
    expect(stdout).toBe('up');
  });
});
