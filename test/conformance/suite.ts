import { cpSync, existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { flow } from '../../src/index.ts';
import { heirsOf } from '../process/ps.ts';
import { cleanEnv, config, createProject, tempDir } from '../support/project.ts';
import { CASES, optionsFor } from './cases/index.ts';
import { failure } from './tools.ts';

/**
 * Runs every case on one provider, through the synchronous API, the asynchronous API and Vitest.
 * `subject` is plain data:
 *   options   what selects the provider. The suite adds `script`.
 *   can       what it supports, of 'usage', 'apiErrors', 'commands' and 'questions'
 *   standIn   the module in stand-in/ that speaks its protocol, if it runs a process
 *   without   how the titles start of cases that its protocol has no words for
 */
export function conformance(subject) {
  const can = [undefined, ...subject.can, ...(subject.standIn ? ['standIn'] : [])];
  const cases = CASES.filter(
    ({ needs, title }) => can.includes(needs) && !subject.without?.some(start => title.startsWith(start)),
  );

  beforeAll(useCleanEnv);
  afterAll(() => void vi.unstubAllEnvs());

  // The asynchronous cases mostly wait, so they do it side by side.
  for (const [api, run, it, makePlace] of [
    ['synchronous API', flow, test, newPlace],
    ['asynchronous API, in a box', flow.async, test.concurrent, newBoxedPlace],
  ]) {
    describe(`through the ${api}`, () => {
      for (const conformanceCase of cases) {
        it(conformanceCase.title, async () => {
          const place = makePlace();
          const { stateDir, isolation } = place;
          const options = { ...optionsFor(subject, conformanceCase, place), stateDir, isolation };
          await run(options, step => conformanceCase.steps(step, place));
          conformanceCase.after?.(place);
        });
      }
    });
  }

  test.runIf(subject.standIn)('tells a missing folder from a missing program', async () => {
    const place = newPlace();
    const cwd = join(place.cwd, 'no-such-folder');
    const options = {
      ...optionsFor(subject, { title: 'Lost', needs: 'standIn' }, place),
      cwd,
      stateDir: place.stateDir,
    };
    const error = await failure(() => flow.async(options, step => step('Hello')));
    expect(error.message).toContain(cwd);
    expect(error.missing).toBeUndefined();
  });

  test('through Vitest', async () => {
    const stateDir = tempDir();
    const places = cases.map(() => ({ ...newPlace(), stateDir }));
    const files = cases.map((conformanceCase, index) => [
      `case-${index}.flow.ts`,
      flowFile(subject, CASES.indexOf(conformanceCase), places[index]),
    ]);
    const project = createProject({
      'vitest.config.ts': config({ stateDir, concurrency: 4 }),
      ...Object.fromEntries(files),
    });
    cpSync(import.meta.dirname, join(project.dir, 'conformance'), { recursive: true });

    const { exitCode, output } = await project.flows();
    const { flows } = project.readJson(relative(project.dir, join(stateDir, 'report.json')));
    // A stand-in counts as live, so a flow that catches its last fault is inconclusive, with all of its checks passed.
    expect(
      cases.filter((_, index) => !existsSync(`${places[index].journalFile}.checked`)),
      output,
    ).toEqual([]);
    // So is one that catches a timeout during which the machine stood still.
    const suspended = flows.filter(({ trials }) => trials[0].error?.message.includes('This process was suspended'));
    const isInconclusive = ({ title, endsInOutage }) => endsInOutage || suspended.some(({ name }) => name === title);
    expect(Object.fromEntries(flows.map(({ name, outcome }) => [name, outcome])), output).toEqual(
      Object.fromEntries(cases.map(each => [each.title, isInconclusive(each) ? 'inconclusive' : 'passed'])),
    );
    expect(exitCode).toBe(cases.some(isInconclusive) ? 2 : 0);
    for (const [index, conformanceCase] of cases.entries()) conformanceCase.after?.(places[index]);
  });
}

/** Only our own CLIs, and no login of this machine, are within an agent's reach. */
export function useCleanEnv() {
  const clean = cleanEnv();
  for (const name of Object.keys(process.env)) if (!name.startsWith('VITEST')) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(clean)) vi.stubEnv(name, value);
}

/** A process id in the journal may be a box's own, or in use again, so what is left is found by a variable instead. */
function newPlace() {
  const journalFile = join(tempDir(), 'journal.jsonl');
  const survivors = () => heirsOf(`STAND_IN_JOURNAL=${journalFile}`);
  return { cwd: tempDir(), stateDir: tempDir(), journalFile, survivors };
}

function newBoxedPlace() {
  const place = newPlace();
  const isolation = { read: [import.meta.dirname], write: [dirname(place.journalFile)] };
  return { ...place, isolation };
}

function flowFile(subject, index, place) {
  return `import { writeFileSync } from 'node:fs';
import { flow } from 'agenttaskflow';
import { CASES, optionsFor } from './conformance/cases/index.ts';

const place = ${JSON.stringify(place)};
flow(optionsFor(${JSON.stringify(subject)}, CASES[${index}], place), async step => {
  await CASES[${index}].steps(step, place);
  writeFileSync(place.journalFile + '.checked', '');
});
`;
}
