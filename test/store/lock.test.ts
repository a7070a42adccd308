import { once } from 'node:events';
import { renameSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openRunStore } from '../../src/store/store.ts';
import { tempDir, writeFiles } from '../support/project.ts';
import { backdate, contentsOf, lockFiles, logStep, startWithStore } from './support.ts';

const open = (stateDir, runId) => openRunStore({ stateDir, runId, fingerprint: {} });
const PATIENCE = { timeout: 60_000 };

test.for(['job', undefined])('the lock of the run %s holds until close', async runId => {
  const stateDir = tempDir();
  const owner = await open(stateDir, runId);
  await expect(open(stateDir, owner.runId)).rejects.toThrow(`is locked by process ${process.pid}`);
  owner.assertWritable();
  await owner.close();
  await (await open(stateDir, owner.runId)).close();
  expect(lockFiles(stateDir)).toEqual([]);
});

test.for(['job', undefined])('an owner of %s that lost its lock writes nothing, and frees nothing', async runId => {
  const stateDir = tempDir();
  const old = await open(stateDir, runId);
  await old.saveCheckpoint('by', 'old', 0);
  // Its process id is still in use, as a reused one would be.
  backdate(lockFiles(old.dir), 31_000);
  const next = await open(stateDir, old.runId);
  const before = contentsOf(stateDir);

  logStep(old);
  expect(() => old.assertWritable()).toThrow(/lost its lock/);
  await expect(old.saveCheckpoint('by', 'zombie', 0)).rejects.toThrow(/lost its lock/);
  await expect(old.close()).rejects.toThrow(/lost its lock/);

  expect(contentsOf(stateDir)).toEqual(before);
  await next.close();
});

test('the lock of a dead process is free at once on its machine, and after 30 s elsewhere', async () => {
  const stateDir = tempDir();
  const crash = () => startWithStore(stateDir, `await open('job'); process.kill(process.pid, 'SIGKILL');`).done;
  await crash();
  await (await open(stateDir, 'job')).close();

  await crash();
  const [token] = lockFiles(stateDir);
  renameSync(token, token.replace(/(lock-\d+)-[\da-f]+/, '$1-0'));
  backdate(lockFiles(stateDir), 15_000);
  await expect(open(stateDir, 'job')).rejects.toThrow(/locked/);
  backdate(lockFiles(stateDir), 31_000);
  await (await open(stateDir, 'job')).close();
});

test('an owner whose thread is blocked keeps its heartbeat', async () => {
  const stateDir = tempDir();
  const code = `await open('job'); console.log('open'); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);`;
  await once(startWithStore(stateDir, code).child.stdout, 'data');
  const [token] = lockFiles(stateDir);
  backdate([token], 3_600_000);

  await expect.poll(() => Date.now() - statSync(token).mtimeMs, PATIENCE).toBeLessThan(30_000);
  await expect(open(stateDir, 'job')).rejects.toThrow(/locked/);
});

test('of 20 processes that race for a stale lock, one wins', async () => {
  const stateDir = tempDir();
  const runIds = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const runId of runIds) {
    await (await open(stateDir, runId)).close();
    writeFiles(stateDir, { [`${runId}/lock/lock-1-0-0`]: '' });
  }
  backdate(lockFiles(stateDir), 31_000);
  const code = `setInterval(() => {}, 1e6);
    process.on('SIGUSR2', async () => {
      const results = [];
      for (const runId of ${JSON.stringify(runIds)}) {
        results.push(await open(runId).then(() => runId, error => (/is locked/.test(error.message) ? [] : error.message)));
      }
      console.log(JSON.stringify(results.flat()));
    });
    console.log('ready');`;
  const racers = Array.from({ length: 20 }, () => startWithStore(stateDir, code));
  await expect.poll(() => racers.every(racer => racer.output() === 'ready\n'), PATIENCE).toBe(true);
  for (const racer of racers) racer.child.kill('SIGUSR2');
  await expect.poll(() => racers.every(racer => racer.output().endsWith(']\n')), PATIENCE).toBe(true);

  const won = racers.flatMap(racer => JSON.parse(racer.output().replace('ready', '')));
  expect(won.sort((a, b) => a.localeCompare(b))).toEqual(runIds);
});
