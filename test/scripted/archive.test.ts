import { once } from 'node:events';
import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { Archive } from '../../src/drivers/scripted-model/archive.ts';
import { folderWith } from '../conformance/rig.ts';
import { allText } from '../conformance/tools.ts';
import { tempDir } from '../support/project.ts';

const CONVERSATION = { '.claude/projects/app/session.jsonl': '{"said":"one"}\n' };

// As Claude Code does with its lock folders, just when a turn ends.
const TAKE_LOCKS = `
  const { mkdirSync, rmdirSync } = require('node:fs');
  const { parentPort, workerData: home } = require('node:worker_threads');
  const locks = Array.from({ length: 20 }, (_, index) => home + '/' + index + '.lock');
  parentPort.postMessage('started');
  for (;;) for (const change of [mkdirSync, rmdirSync]) for (const lock of locks) change(lock);`;

function save(home, sessionDir) {
  new Archive(home, { sessionDir, inheritedEnv: {}, env: {} }).update('session');
}

test('a conversation is saved while other folders of the home come and go', async () => {
  const [home, saved] = [folderWith(CONVERSATION), tempDir()];
  const locker = new Worker(TAKE_LOCKS, { eval: true, workerData: home });
  onTestFinished(() => locker.terminate());
  await once(locker, 'message');

  for (let run = 0; run < 200; run++) save(home, join(saved, String(run)));
  expect(readdirSync(saved).length).toBe(200);
});

test('links in the home are not followed', () => {
  const [home, saved] = [folderWith(CONVERSATION), tempDir()];
  symlinkSync(folderWith({ 'session.jsonl': '{"said":"elsewhere"}\n' }), join(home, 'link'));
  save(home, saved);
  expect(allText(saved)).toBe('{"said":"one"}\n');
});
