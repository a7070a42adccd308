// What the cases share. They also run inside a user's project, so nothing here imports the source.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Codex's default model, which calls its tools from JavaScript. */
export const CODE_MODE_MODEL = 'gpt-6.3-astra';

/** A prompt that makes model.mjs give these replies in order. `times` limits how often one is given. */
export const play = (...replies) => `play ${JSON.stringify(replies)}`;

/** What the model says it was asked: `{ text, prompts, toolResults, marks }`. */
export const seen = async answer => JSON.parse(await answer);

/** The error of a step that has to fail, whether it throws or rejects. */
export async function failure(action) {
  let value;
  try {
    value = await action();
  } catch (error) {
    return error;
  }
  throw new Error(`The step should have failed, but gave ${JSON.stringify(value)}`);
}

/** The stand-in's journal entries of one type. It may have been killed in the middle of one. */
export function journal({ journalFile }, type) {
  const lines = existsSync(journalFile) ? readFileSync(journalFile, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map(line => JSON.parse(line)).filter(entry => entry.type === type);
}

/** The text of every file below `dir`. */
export function allText(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter(entry => entry.isFile());
  return files.map(file => readFileSync(join(file.parentPath, file.name), 'utf8')).join('\n');
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A zombie takes signals, but runs no more.
    return !existsSync(`/proc/${pid}`) || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
