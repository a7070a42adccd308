import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { lockOwner, RunLock } from './lock.ts';
import { CHANGES_FILE, readState, STATE_FILE } from './state.ts';
import { readStepIds } from './step-log.ts';

export interface RunSummary {
  runId: string;
  dir: string;
  /**
   * - `'locked'`: a process has it open.
   * - `'unreadable'`: its state is damaged or of a newer format.
   * - Otherwise, how its last step ended. `'interrupted'` is a step that never did.
   */
  status: 'locked' | 'unreadable' | 'completed' | 'failed' | 'interrupted' | 'empty';
  steps: number;
  checkpoints: number;
  /** It holds work from which a flow or a scene can continue. */
  resumable: boolean;
  /** Milliseconds since the epoch. */
  updatedAt: number;
}

const TRASH = /^\.removed-[\da-f-]{36}$/;

/** The runs in `stateDir`, oldest first. Whatever else is there, the user's own folders included, is passed over. */
export function listRuns(stateDir: string): RunSummary[] {
  if (!existsSync(stateDir)) return [];
  return readdirSync(stateDir, { withFileTypes: true })
    .filter(entry => entry.isDirectory() && !TRASH.test(entry.name))
    .flatMap(entry => summarize(join(stateDir, entry.name)) ?? [])
    .sort((a, b) => a.updatedAt - b.updatedAt);
}

/** Gives `false`, and removes nothing, when a process holds the run or has used it since it was listed. */
export function removeRun({ dir, updatedAt }: RunSummary): boolean {
  const lock = RunLock.claim(dir);
  if (!lock) return false;
  try {
    if (summarize(dir)?.updatedAt !== updatedAt) return false;
    // The run goes at once, so that an interrupted removal can't leave half of one to continue.
    renameSync(dir, join(dirname(dir), `.removed-${randomUUID()}`));
    return true;
  } finally {
    lock.release();
  }
}

/** Frees the space of the runs that `removeRun` took away. */
export function emptyTrash(stateDir: string): void {
  if (!existsSync(stateDir)) return;
  for (const name of readdirSync(stateDir)) {
    if (TRASH.test(name)) rmSync(join(stateDir, name), { recursive: true, force: true });
  }
}

function summarize(dir: string): RunSummary | undefined {
  if (!existsSync(join(dir, STATE_FILE))) return undefined;
  const stepIds = readStepIds(dir)?.sort() ?? [];
  const state = attempt(() => readState(dir));
  if (!state && stepIds.length === 0) return undefined;

  const lastStep = stepIds.length > 0 ? join('steps', stepIds.at(-1) ?? '') : undefined;
  const written = [STATE_FILE, CHANGES_FILE, ...(lastStep ? [join(lastStep, 'events.jsonl')] : [])];
  const checkpoints = state?.checkpoints.size ?? 0;
  const outcome = lastStep ? stepOutcome(join(dir, lastStep)) : 'empty';
  return {
    runId: state?.runId ?? basename(dir),
    dir,
    status: lockOwner(dir) === undefined ? (state ? outcome : 'unreadable') : 'locked',
    steps: stepIds.length,
    checkpoints,
    resumable: !state || checkpoints > 0 || existsSync(join(dir, 'frames')),
    updatedAt: Math.max(...written.map(name => statSync(join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0)),
  };
}

function stepOutcome(stepDir: string): 'completed' | 'failed' | 'interrupted' {
  const status: unknown = attempt(() => JSON.parse(readFileSync(join(stepDir, 'status.json'), 'utf8')).status);
  return status === 'completed' || status === 'failed' ? status : 'interrupted';
}

/** One unreadable run must not hide the others. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
