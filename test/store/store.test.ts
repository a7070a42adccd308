import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { StateError } from '../../src/common/errors.ts';
import { runFolder } from '../../src/store/folders.ts';
import { StepLog } from '../../src/store/step-log.ts';
import { openRunStore } from '../../src/store/store.ts';
import { cleanEnv, tempDir, writeFiles } from '../support/project.ts';
import { contentsOf, filesIn, logStep, readJson, startWithStore } from './support.ts';

const open = (stateDir, runId, fingerprint = {}) => openRunStore({ stateDir, runId, fingerprint });

describe('step logs', () => {
  test('a step has its status, events, inputs, outputs and schema, for the owner alone', async () => {
    const store = await open(join(tempDir(), '.agenttaskflow'));
    const stepId = store.nextStepId();
    const log = event => store.log({ ...event, stepId, time: 1000 });
    const step = { id: stepId, kind: 'check', name: 'Done?', role: 'critic', callId: 'c1', startedAt: 1000 };
    const folder = join(store.dir, 'steps', stepId);
    const usage = { inputTokens: 3, cachedInputTokens: 0, outputTokens: 2 };

    log({ type: 'step_start', step, source: 'live', schema: { type: 'boolean' } });
    log({ type: 'input', attempt: 0, text: 'Done?' });
    await expect.poll(() => readJson(folder, 'status.json').status, { timeout: 20_000 }).toBe('running');
    log({ type: 'output', attempt: 0, text: 'may\u2028be' });
    log({ type: 'input', attempt: 1, text: 'Yes or no?' });
    log({ type: 'output', attempt: 1, text: 'No.' });
    const end = { status: 'completed', durationMs: 500, attempts: [{}, {}], corrections: 1, value: false, usage };
    log({ type: 'step_end', step: { ...step, ...end, text: 'No.' } });
    await store.close();

    expect(readJson(folder, 'status.json')).toEqual({
      format: 1,
      name: 'Done?',
      kind: 'check',
      status: 'completed',
      role: 'critic',
      callId: 'c1',
      result: false,
      corrections: 1,
      startedAt: '1970-01-01T00:00:01.000Z',
      endedAt: '1970-01-01T00:00:01.500Z',
      durationMs: 500,
      usage,
    });
    const read = name => readFileSync(join(folder, name), 'utf8');
    const texts = ['0.input.txt', '0.output.txt', '1.input.txt', '1.output.txt'].map(read);
    expect(texts).toEqual(['Done?', 'may\u2028be', 'Yes or no?', 'No.']);
    expect(readJson(folder, 'schema.json')).toEqual({ type: 'boolean' });
    const events = read('events.jsonl').trimEnd().split('\n');
    expect(events.map(line => JSON.parse(line).type).join()).toBe('step_start,input,output,input,output,step_end');
    expect(readdirSync(store.dir).sort()).toEqual(['state.json', 'steps']);
    for (const path of [dirname(store.dir), store.dir, ...filesIn(store.dir)]) {
      expect(statSync(path).mode & 0o077).toBe(0);
    }
  });

  test('a very long answer is in its own file, which its event names', async () => {
    const store = await open(tempDir());
    const text = 'é'.repeat(2e6);
    const folder = join(store.dir, 'steps', logStep(store, { text, end: { attempts: [{ output: text }] } }));
    await store.close();
    expect(readFileSync(join(folder, '0.output.txt'), 'utf8') === text).toBe(true);
    expect(readFileSync(join(folder, 'events.jsonl'), 'utf8')).toMatch(/^[^é]*"file":"0\.output\.txt"[^é]*$/);
  });

  test('ids go on counting in a continued run, and sort past a million', async () => {
    const stateDir = tempDir();
    const first = await open(stateDir, 'job');
    const ids = [logStep(first), logStep(first)];
    await first.close();
    const second = await open(stateDir, 'job');
    ids.push(logStep(second));
    await second.close();
    const late = new StepLog(undefined, ['999998']);
    ids.push(late.nextId(), late.nextId(), new StepLog(undefined, ['999999', 'x1000000']).nextId());

    expect(ids).toEqual(['000001', '000002', '000003', '999999', 'x1000000', 'x1000001']);
    expect(ids.map(String).sort()).toEqual(ids);
  });

  test('many busy runs are complete on disk when they have closed', async () => {
    const stateDir = tempDir();
    const stores = await Promise.all(Array.from({ length: 30 }, () => open(stateDir)));
    for (let round = 0; round < 20; round++) for (const store of stores) logStep(store, { text: store.runId });
    for (const store of stores) {
      await store.close();
      const steps = readdirSync(join(store.dir, 'steps'));
      expect(steps.map(id => readJson(store.dir, 'steps', id, 'status.json').result)).toEqual(
        Array(20).fill(store.runId),
      );
    }
  });

  test('a slow step shows as running once a thread has taken over the writing', async () => {
    const stateDir = tempDir();
    const code = `const store = await open('job');
      for (let i = 0; i < 2000; i++) logStep(store);
      logStep(store, { end: null });
      setInterval(() => {}, 1000);`;
    startWithStore(stateDir, code);
    const status = () => readJson(stateDir, 'job/steps/002001/status.json').status;
    await expect.poll(status, { timeout: 60_000 }).toBe('running');
  });

  test('process.exit loses nothing that was logged', async () => {
    const stateDir = tempDir();
    const code = `const store = await open('job');
      for (let i = 0; i < 600; i++) logStep(store);
      logStep(store, { end: null });
      process.exit(0);`;
    expect(await startWithStore(stateDir, code).done).toMatchObject({ exitCode: 0, output: '' });
    expect(readJson(stateDir, 'job/steps/000600/status.json').status).toBe('completed');
    expect(readJson(stateDir, 'job/steps/000601/status.json').status).toBe('running');
  });

  test('200 MB of events that arrive at once are not held in memory', async () => {
    const stateDir = tempDir();
    const code = `const store = await open('job');
      const stepId = logStep(store, { end: null });
      const before = process.memoryUsage.rss();
      for (let i = 0; i < 2000; i++) store.log({ type: 'raw', message: String(i).padEnd(1e5, 'x'), stepId, time: 0 });
      const grown = process.memoryUsage.rss() - before;
      await store.close();
      console.log(grown);`;
    const { output } = await startWithStore(stateDir, code).done;
    expect(Number(output)).toBeLessThan(150e6);
    expect(statSync(join(stateDir, 'job/steps/000001/events.jsonl')).size).toBeGreaterThan(200e6);
  });
});

describe('the folder', () => {
  test('any runId has a folder of its own, directly in stateDir', async () => {
    const tricky = fc.constantFrom('..', '.', '/', '\\', '%2e', '\0', 'é', 'a', '.gitignore', 'x'.repeat(200));
    const runId = fc.array(tricky, { minLength: 1, maxLength: 4 }).map(parts => parts.join(''));
    const property = fc.property(runId, runId, (a, b) => {
      expect(dirname(runFolder('/state', a))).toBe('/state');
      expect(runFolder('/state', a)).not.toMatch(/\/\.|\\/);
      expect(runFolder('/state', a) === runFolder('/state', b)).toBe(a === b);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test.for(['../up', 'report.json', 'lock', 'café 1', '長'.repeat(300)])('the run %# continues', async runId => {
    const stateDir = tempDir();
    writeFiles(stateDir, { 'report.json': '{}' });
    const first = await open(stateDir, runId);
    await first.saveCheckpoint('k', 1, null);
    await first.close();
    const second = await open(stateDir, runId);
    expect([second.runId, second.loadCheckpoint('k', null)]).toEqual([runId, 1]);
    await second.close();
  });

  test.for(['new/state', 'notes', '.', 'empty'])(
    "git ignores the runs in %s, and none of the user's files",
    async stateDir => {
      const repo = tempDir();
      const git = (...args) => execFileSync('git', args, { cwd: repo, env: cleanEnv(), encoding: 'utf8' });
      git('init', '-q', '-b', 'main');
      writeFiles(repo, { 'notes/mine.md': 'mine' });
      mkdirSync(join(repo, 'empty'));
      const store = await open(join(repo, stateDir));
      logStep(store);
      await store.close();
      writeFiles(repo, { 'empty/later.md': 'mine' });
      expect(git('status', '--porcelain', '--untracked-files=all')).toBe('?? empty/later.md\n?? notes/mine.md\n');
    },
  );

  test("a run doesn't settle in a folder of the user's", async () => {
    const stateDir = tempDir();
    writeFiles(stateDir, { 'src/index.ts': '' });
    await expect(open(stateDir, 'src')).rejects.toThrow(/holds files but no state\.json/);
    expect(readdirSync(join(stateDir, 'src'))).toEqual(['index.ts']);
  });

  test('a stateDir that cannot be made is a clear error', async () => {
    const dir = tempDir();
    writeFiles(dir, { file: '' });
    await expect(open(join(dir, 'file/state'))).rejects.toThrow(/Cannot write to .*file\/state.*set stateDir/);
  });
});

describe('state', () => {
  test('a run with a generated id continues by that id', async () => {
    const stateDir = tempDir();
    const first = await open(stateDir);
    await first.saveSession('main', 'one');
    await first.close();
    const second = await open(stateDir, first.runId);
    expect(second.session('main')).toBe('one');
    await second.close();
  });

  test('a checkpoint is a copy, fits its inputs in any key order, and is refused for others', async () => {
    const stateDir = tempDir();
    const first = await open(stateDir, 'job');
    const value = { items: [1] };
    await Promise.all([
      first.saveCheckpoint('__proto__', value, { a: 1, b: 2 }),
      first.saveCheckpoint('none', null, 0),
    ]);
    value.items.push(2);
    first.loadCheckpoint('__proto__', { a: 1, b: 2 }).items.push(3);
    await first.close();

    const second = await open(stateDir, 'job');
    expect(second.loadCheckpoint('__proto__', { b: 2, a: 1 })).toEqual({ items: [1] });
    expect(second.loadCheckpoint('none', 0)).toBe(null);
    expect(second.loadCheckpoint('constructor', 0)).toBe(undefined);
    expect(() => second.loadCheckpoint('__proto__', { a: 1 })).toThrow(/"__proto__".*other inputs/);
    await second.close();
    await expect(second.saveCheckpoint('late', 1, 0)).rejects.toThrow(/closed/);
  });

  test('changed options are named, and only their hashes are stored', async () => {
    const stateDir = tempDir();
    const options = { model: 'a', env: { TOKEN: 'hunter2-hunter2' }, cwd: '/x' };
    await (await open(stateDir, 'job', options)).close();
    const before = contentsOf(stateDir);

    await expect(open(stateDir, 'job', { ...options, model: 'b', env: {} })).rejects.toThrow(/changed: model, env\./);
    expect(contentsOf(stateDir)).toEqual(before);
    expect(JSON.stringify(before)).not.toContain('hunter2');
  });

  test.for([
    ['', /damaged: it is not valid JSON/],
    ['null', /damaged/],
    ['{"format":1,"runId":"job","fingerprint":{},"sessions":{},"checkpoints":{"k":1}}', /damaged: its checkpoints/],
    ['{"format":2}', /format 2, which is newer/],
  ])('the state %j is refused and left as it is', async ([text, message]) => {
    const stateDir = tempDir();
    writeFiles(stateDir, { '.gitignore': '*\n', 'job/state.json': text });
    const before = contentsOf(stateDir);
    const error = await open(stateDir, 'job').catch(error => error);
    expect(error).toBeInstanceOf(StateError);
    expect(error.message).toMatch(message);
    expect(contentsOf(stateDir)).toEqual(before);
  });

  test('saves to a large state rewrite it only now and then', async () => {
    const store = await open(tempDir(), 'job');
    const sizes = new Set();
    for (let index = 0; index < 100; index++) {
      await store.saveCheckpoint(`k${index}`, 'x'.repeat(20_000), index);
      sizes.add(statSync(join(store.dir, 'state.json')).size);
    }
    await store.close();
    expect(sizes.size).toBeLessThan(12);
    expect(Object.keys(readJson(store.dir, 'state.json').checkpoints)).toHaveLength(100);
    expect(readdirSync(store.dir)).not.toContain('state.jsonl');
  });

  test('after kill -9 at any point, during a resume too, every JSON file parses and no save is lost', async () => {
    const stateDir = tempDir();
    const code = `const store = await open('job');
      for (let n = store.loadCheckpoint('count', 0) ?? 0; ; ) {
        logStep(store);
        await store.saveCheckpoint('pad' + n, 'x'.repeat(5000), 0);
        await store.saveCheckpoint('count', ++n, 0);
        console.log(n);
      }`;
    for (let round = 1; round <= 5; round++) {
      const owner = startWithStore(stateDir, code);
      await expect
        .poll(() => owner.output().split('\n').length, { timeout: 60_000, interval: 3 })
        .toBeGreaterThan(round * 2);
      owner.child.kill('SIGKILL');
      const returned = Number((await owner.done).output.trim().split('\n').at(-1));
      for (const path of filesIn(stateDir).filter(path => path.endsWith('.json'))) readJson(path);
      const journal = join(stateDir, 'job/state.jsonl');
      if (existsSync(journal)) appendFileSync(journal, '{"key":"cut sho');
      const store = await open(stateDir, 'job');
      expect(store.loadCheckpoint('count', 0)).toBeGreaterThanOrEqual(returned);
      await store.close();
    }
  });

  test.for([
    ['a checkpoint', `await store.saveCheckpoint('big', 'x'.repeat(3e6), 0)`],
    ['a log', `logStep(store, { text: 'x'.repeat(3e6) }); await store.close()`],
  ])('%s that the disk has no room for is a clear error, and earlier state stays whole', async ([, write]) => {
    const stateDir = tempDir();
    const code = `const store = await open('job');
      await store.saveCheckpoint('small', 1, 0);
      try { ${write} } catch (error) { console.log(error.name, error.message); }`;
    const { output } = await startWithStore(stateDir, code, { shell: 'ulimit -f 2000' }).done;

    expect(output).toMatch(/^StateError Cannot write to .*job: EFBIG.*disk has space/);
    const store = await open(stateDir, 'job');
    expect([store.loadCheckpoint('small', 0), store.loadCheckpoint('big', 0)]).toEqual([1, undefined]);
    await store.close();
  });

  test('a state that an editor saved with a BOM and CRLF is read', async () => {
    const stateDir = tempDir();
    const first = await open(stateDir, 'job');
    await first.saveCheckpoint('k', 1, 0);
    await first.close();
    const pretty = JSON.stringify(readJson(first.dir, 'state.json'), undefined, 2);
    writeFileSync(join(first.dir, 'state.json'), `\ufeff${pretty.replaceAll('\n', '\r\n')}`);
    const second = await open(stateDir, 'job');
    expect(second.loadCheckpoint('k', 0)).toBe(1);
    await second.close();
  });
});
