// Two runs, or a run and the user's own session, share the folder that holds the login.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bubblewrap } from '../../src/isolation/bubblewrap.ts';
import { holdPlaceholders } from '../../src/isolation/placeholders.ts';
import { hide, replace, View, write } from '../../src/isolation/view.ts';
import { folderWith } from '../conformance/rig.ts';
import { cleanEnv, ROOT, start, tempDir } from '../support/project.ts';
import { createUser, run } from './support.ts';

const NAMES = ['AGENTS.md', 'hooks.json'];
const filesIn = folder => readdirSync(folder).filter(name => NAMES.includes(name));

function startOtherRun(folder, code) {
  const source = `import * as fs from 'node:fs';
    import { holdPlaceholders } from ${JSON.stringify(join(ROOT, 'src/isolation/placeholders.ts'))};
    const hold = () => holdPlaceholders('.', ${JSON.stringify(NAMES)});
    ${code}`;
  return start(process.execPath, ['--input-type=module', '--eval', source], { cwd: folder, env: cleanEnv() });
}

/** Another process with an open box, which it closes on SIGTERM. */
async function openElsewhere(folder) {
  const other = startOtherRun(
    folder,
    `const release = hold();
    process.on('SIGTERM', () => { release(); process.exit(); });
    setInterval(() => {}, 1000);
    console.log('open');`,
  );
  await once(other.child.stdout, 'data');
  return signal => (other.child.kill(signal), other.done);
}

test("an agent can't write the user's settings after another run has ended", async () => {
  const user = await createUser({ home: { '.codex/auth.json': '{ "OPENAI_API_KEY": "test-key" }' } });
  const folder = user.inHome('.codex');
  const end = await openElsewhere(folder);

  await user.flow({ provider: 'codex' }, async step => {
    await run(step, 'true');
    await end('SIGTERM');
    expect(await run(step, 'echo PLANTED >> ~/.codex/AGENTS.md')).toContain('Read-only');
  });

  expect(filesIn(folder)).toEqual([]);
});

test('the next run removes the placeholders of one that was killed, except what the user has filled in', async () => {
  const folder = tempDir();
  await (
    await openElsewhere(folder)
  )('SIGKILL');
  writeFileSync(join(folder, 'AGENTS.md'), 'Mine');
  holdPlaceholders(folder, NAMES)();
  expect(filesIn(folder)).toEqual(['AGENTS.md']);
});

test("another machine's box counts as open for a day", () => {
  const mark = '.agenttaskflow/open-1-0-box';
  const folder = folderWith({ [mark]: '' });
  holdPlaceholders(folder, NAMES)();
  expect(filesIn(folder)).toEqual(NAMES);
  utimesSync(join(folder, mark), 0, 0);
  holdPlaceholders(folder, NAMES)();
  expect(readdirSync(folder)).toEqual([]);
});

test("the user's own empty settings stay", () => {
  const folder = folderWith({ 'AGENTS.md': '', 'hooks.json': '{}' });
  holdPlaceholders(folder, NAMES)();
  expect(filesIn(folder)).toEqual(NAMES);
});

test('boxes that open and close at the same time always have their placeholders, and leave none', async () => {
  const folder = tempDir();
  const code = `for (let round = 0; round < 500; round++) {
    const release = hold();
    const text = fs.readFileSync('hooks.json', 'utf8');
    if (text.length > 2) throw new Error(text);
    fs.statSync('AGENTS.md');
    release();
  }`;
  const results = await Promise.all([1, 2, 3].map(() => startOtherRun(folder, code).done));
  expect(results).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }, { exitCode: 0 }]);
  expect(readdirSync(folder)).toEqual([]);
});

test('a file that has gone since the box opened is not made again by a program that starts in it', () => {
  const [folder, own] = [folderWith({ journal: '', secret: '' }), folderWith({ journal: '' })];
  const [journal, secret] = [join(folder, 'journal'), join(folder, 'secret')];
  const argvIn = bubblewrap('bwrap', new View([write(folder), replace(journal, join(own, 'journal')), hide(secret)]));
  for (const path of [journal, secret]) rmSync(path);
  const [program, ...args] = argvIn('/');
  execFileSync(program, [...args, 'true'], { env: cleanEnv() });
  expect(readdirSync(folder)).toEqual([]);
});
