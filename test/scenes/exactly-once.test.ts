import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { format } from 'oxfmt';
import { expect, test } from 'vitest';
import { createProject, tempDir } from '../support/project.ts';
import { readLines } from './support.ts';

const SOURCE = readFileSync(join(import.meta.dirname, 'fixtures/book.mjs'), 'utf8');
const MODEL = `export default ({ text, toolResults }) => {
  if (text.startsWith('write')) return toolResults.length > 0 ? 'ok' : (ran(text), { exec: \`echo > \${text.slice(6)}.md\` });
  if (text === 'title') return ran(text), 'A title';
  return JSON.stringify(text.startsWith('settle') ? { calls: [{ name: 'pay' }] } : { text: 'Paid' });
};`;

const style = fc.record({
  semi: fc.boolean(),
  singleQuote: fc.boolean(),
  printWidth: fc.integer({ min: 20, max: 160 }),
  prefix: fc.constantFrom('a', 'my', 'renamed_'),
  comment: fc.constantFrom('', '/* why */ ', '/* two\nlines */ '),
});

async function restyled({ prefix, comment, ...options }) {
  const edited = SOURCE.replace(/\$(?=[a-z])/g, prefix).replaceAll('await ', `${comment}await `);
  return (await format('scene.mjs', edited, options)).code;
}

/** Work that ran again after the scene had been given its result, though `redo` had not allowed that. */
function repeatsIn(log) {
  const finished = new Set();
  return log.filter(([event, what]) => {
    if (event === 'got') finished.add(what);
    if (event === 'allowed') finished.delete(what);
    return event === 'ran' && finished.has(what);
  });
}

async function liveThrough(deaths) {
  const project = createProject({ 'model.mjs': MODEL, 'scene.mjs': SOURCE });
  const TMPDIR = join(tempDir(), 'tmp');
  let result;
  let died = 0;
  for (const { at, ...next } of [...deaths, {}]) {
    // As after a reboot.
    rmSync(TMPDIR, { recursive: true, force: true });
    mkdirSync(TMPDIR);
    result = await project.node(['scene.mjs'], { TMPDIR, KILL_AT: String(at) });
    if (result.signal === null) break;
    died++;
    project.write({ 'scene.mjs': await restyled(next) });
  }
  expect(result.exitCode, result.output).toBe(0);
  return { ...JSON.parse(/^\{.*/m.exec(result.output)[0]), died, log: readLines(project.dir, 'log.jsonl') };
}

test('a scene that is killed at random and reformatted repeats no call, loses no file and uses no stale approval', async () => {
  const { moments } = await liveThrough([]);
  const death = fc.tuple(fc.integer({ min: 1, max: moments }), style).map(([at, rest]) => ({ at, ...rest }));
  const totals = { repeatedCalls: [], lostFiles: [], staleApprovals: [] };
  const random = await fc.sample(fc.noBias(fc.array(death, { minLength: 3, maxLength: 3 })), { seed: 19, numRuns: 15 });
  // Timing decides how many moments there are, and so where a random death falls. This one always makes an approval stale.
  const afterApproval = [{ ...random[0][0], at: 'approved' }];
  let allDeaths = 0;

  for (const deaths of [afterApproval, ...random]) {
    const { printed, proofed, approved, died, log } = await liveThrough(deaths);
    const written = new Set(log.flatMap(([event, file]) => (event === 'wrote' ? file : [])));
    expect(written.size).toBe(2);
    totals.repeatedCalls.push(...repeatsIn(log));
    totals.lostFiles.push(...[...written].filter(file => !existsSync(file)));
    totals.staleApprovals.push(...[proofed, approved].filter(edition => edition !== printed));
    if (deaths === afterApproval) expect(printed).toBe(2);
    allDeaths += died;
  }
  expect(totals).toEqual({ repeatedCalls: [], lostFiles: [], staleApprovals: [] });
  expect(allDeaths).toBeGreaterThan(random.length / 2);
}, 300_000);
