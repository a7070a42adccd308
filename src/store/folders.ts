import { hash, randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { PRIVATE_FOLDER } from './files.ts';

export const DEFAULT_STATE_DIR = '.agenttaskflow';
const IGNORE_ALL = '*\n';
const IGNORE_REPORTS = '/.gitignore\n/report.json\n/report.html\n/summary.md\n';
const MAX_NAME_BYTES = 160;
/** All but letters, digits, `_`, `-` and inner dots; and the dot of a name that a report may have. */
const UNSAFE = /[^\p{L}\p{M}\p{N}_.-]|^\.|\.$|\.(?=(?:json|html|md|tmp)$)/giu;

/** Ids sort by the time of their making. */
export function newRunId(): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${time}-${randomUUID().slice(-12)}`;
}

export function isGeneratedId(runId: string): boolean {
  return /^\d{8}-\d{6}-[\da-f]{12}$/.test(runId);
}

/** A run's id is any text. Its folder is always a direct child of `stateDir`. */
export function runFolder(stateDir: string, runId: string): string {
  const name = runId.replace(UNSAFE, unsafe => Buffer.from(unsafe).toString('hex').replace(/../g, '%$&'));
  const fits = name !== '' && Buffer.byteLength(name) <= MAX_NAME_BYTES;
  return join(stateDir, fits ? name : `${name.slice(0, 32).toWellFormed()}~${hash('sha256', runId).slice(0, 32)}`);
}

/** Makes `stateDir` and has git ignore it, unless it is a folder of the user's. Says whether git ignores all of it. */
export function prepareStateDir(stateDir: string): boolean {
  const ignoreFile = join(stateDir, '.gitignore');
  if (existsSync(ignoreFile)) return readFileSync(ignoreFile, 'utf8') === IGNORE_ALL;
  const created = mkdirSync(stateDir, { recursive: true, ...PRIVATE_FOLDER }) !== undefined;
  const ours = created || basename(stateDir) === DEFAULT_STATE_DIR;
  if (ours) hideFromGit(stateDir);
  // The user made it, and may yet put files in it. Appending can't undo what another process has just written.
  else if (readdirSync(stateDir).length === 0) appendFileSync(ignoreFile, IGNORE_REPORTS);
  return ours;
}

export function hideFromGit(dir: string): void {
  writeFileSync(join(dir, '.gitignore'), IGNORE_ALL);
}
