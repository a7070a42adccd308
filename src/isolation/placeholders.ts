// A box can cover only what exists, and an agent must not be able to give the user a new hook or instruction. So blank
// settings stand in for those that the user lacks. To remove one takes its cover off in every open box, also in those of
// other runs, so each box leaves a mark beside them, and the last to close removes them.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, orUndefined } from '../common/error-data.ts';
import { isFolder, statsOf, unlessGone } from '../common/files.ts';
import { sleepSync } from '../common/waiting.ts';
import { namesIn } from '../store/files.ts';
import { isGone, thisMachine } from '../store/lock.ts';
import { madeFolder } from './files.ts';

const MARKS = '.agenttaskflow';
const BOX_MARK = /^(open|closing)-(\d+)-([\da-f]+)-/;
const MADE = 'made-';
/** Closing takes a few system calls, unless its process was stopped or killed in the middle. */
const MAX_CLOSING_MS = 10_000;
/** Whether a process in a container or on another machine has ended can only be guessed. */
const MAX_FOREIGN_MS = 24 * 60 * 60 * 1000;

const textFor = (name: string): string => (name.endsWith('.json') ? '{}' : '');

/** Makes each of `names` that `folder` lacks, and gives the function that lets go of them. Names without a dot are folders. */
export function holdPlaceholders(folder: string, names: readonly string[]): () => void {
  const marks = join(folder, MARKS);
  const id = `${process.pid}-${thisMachine()}-${randomUUID()}`;
  const [open, closing] = [join(marks, `open-${id}`), join(marks, `closing-${id}`)];
  // Each side leaves its mark before it looks for the other's, so at least one sees the other.
  leaveMark(open);
  waitForClosingBoxes(marks);
  for (const name of names) make(folder, name);

  return () => {
    unlessGone(() => {
      renameSync(open, closing);
      if (!hasBox(marks, 'open')) removePlaceholders(folder);
    });
    rmSync(closing, { force: true });
    // It fails while another box has its mark there.
    orUndefined(() => rmdirSync(marks));
  };
}

function leaveMark(path: string): void {
  try {
    madeFolder(dirname(path));
    writeFileSync(path, '');
  } catch (error) {
    // A closing box has just removed the folder, unless the agent's own is gone.
    if (errorCode(error) !== 'ENOENT' || !isFolder(dirname(dirname(path)))) throw error;
    leaveMark(path);
  }
}

function make(folder: string, name: string): void {
  const path = join(folder, name);
  try {
    // An empty folder does no harm, and stays.
    if (!name.includes('.')) return mkdirSync(path, { mode: 0o700 });
    writeFileSync(path, textFor(name), { flag: 'wx' });
    writeFileSync(join(folder, MARKS, MADE + name), '');
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
}

function removePlaceholders(folder: string): void {
  for (const mark of namesIn(join(folder, MARKS)).filter(name => name.startsWith(MADE))) {
    const name = mark.slice(MADE.length);
    const path = join(folder, name);
    // The user may have written their own settings into it since.
    if (unlessGone(() => readFileSync(path, 'utf8')) === textFor(name)) rmSync(path, { force: true });
    rmSync(join(folder, MARKS, mark), { force: true });
  }
}

function waitForClosingBoxes(marks: string): void {
  for (let waited = 0; waited < MAX_CLOSING_MS && hasBox(marks, 'closing'); waited++) sleepSync(1);
}

/** It also removes the marks of processes that have ended. */
function hasBox(marks: string, wanted: 'open' | 'closing'): boolean {
  return namesIn(marks).some(name => {
    const [, state, pid, machine] = BOX_MARK.exec(name) ?? [];
    if (!state) return false;
    const path = join(marks, name);
    const age = Date.now() - (statsOf(path)?.mtimeMs ?? Date.now());
    const hasEnded = machine === thisMachine() ? isGone(Number(pid)) : age > MAX_FOREIGN_MS;
    if (hasEnded) rmSync(path, { force: true });
    return state === wanted && !hasEnded;
  });
}
