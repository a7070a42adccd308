import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { orUndefined } from '../common/error-data.ts';
import { isGeneratedId } from './folders.ts';
import { isInUse, RunLock } from './lock.ts';
import { readSceneStatus } from './scene-status.ts';
import { CHANGES_FILE, readState, STATE_FILE, workspacesOf } from './state.ts';
import { readStepIds } from './step-log.ts';

export interface RunSummary {
  runId: string;
  dir: string;
  /**
   * - `'locked'`: a process has it open.
   * - `'unreadable'`: its state is damaged or of a newer format.
   * - Otherwise, how its scene or its last step ended. `'interrupted'` is one that never did.
   */
  status: 'locked' | 'unreadable' | 'completed' | 'failed' | 'interrupted' | 'empty';
  steps: number;
  checkpoints: number;
  /** It holds work from which a flow or a scene can continue. */
  resumable: boolean;
  /** Those that are still there, by the role or call that has each. The run's own is under `''`. */
  workspaces: Record<string, string>;
  /** It saved a conversation, which a trial under Vitest does not. */
  hasConversation: boolean;
  /** Milliseconds since the epoch. */
  updatedAt: number;
}

const TRASH = /^\.removed-[\da-f-]{36}$/;

/** The runs in `stateDir`, oldest first. Whatever else is there, the user's own folders included, is passed over. */
export function listRuns(stateDir: string): RunSummary[] {
  return foldersIn(stateDir)
    .flatMap(dir => (TRASH.test(basename(dir)) ? [] : (summarize(dir) ?? [])))
    .sort((a, b) => a.updatedAt - b.updatedAt);
}

export function findRun(runs: RunSummary[], name: string): RunSummary | undefined {
  return runs.find(run => run.runId === name) ?? runs.find(run => basename(run.dir) === name);
}

/** Gives `false`, and does nothing, when a process holds the run or has used it since it was listed. */
export function moveToTrash({ dir, updatedAt }: RunSummary): boolean {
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

/** What `moveToTrash` took away, and the folders of runs that were killed before they had written anything. */
export function listTrash(stateDir: string): Pick<RunSummary, 'dir' | 'workspaces'>[] {
  const neverBegan = (dir: string): boolean => {
    const names = isGeneratedId(basename(dir)) ? readdirSync(dir) : [];
    return names.length > 0 && !names.includes(STATE_FILE) && !isInUse(dir);
  };
  return foldersIn(stateDir)
    .filter(dir => TRASH.test(basename(dir)) || neverBegan(dir))
    .map(dir => ({ dir, workspaces: summarize(dir)?.workspaces ?? {} }));
}

export function summarize(dir: string): RunSummary | undefined {
  if (!existsSync(join(dir, STATE_FILE))) return undefined;
  const stepIds = readStepIds(dir)?.sort() ?? [];
  // One unreadable run must not hide the others.
  const state = orUndefined(() => readState(dir));
  if (!state && stepIds.length === 0) return undefined;

  const lastStep = stepIds.at(-1);
  const written = [STATE_FILE, CHANGES_FILE, 'frames.count', ...(lastStep ? [`steps/${lastStep}/events.jsonl`] : [])];
  const checkpoints = state?.checkpoints.size ?? 0;
  const scene = readSceneStatus(dir);
  const outcome = scene ?? (lastStep ? readStep(dir, lastStep).status : 'empty');
  const workspaces = state ? [...workspacesOf(state.sessions)].filter(([, path]) => existsSync(path)) : [];
  return {
    runId: state?.runId ?? basename(dir),
    dir,
    status: isInUse(dir) ? 'locked' : state ? outcome : 'unreadable',
    steps: stepIds.length,
    checkpoints,
    resumable: !state || checkpoints > 0 || (scene !== undefined && scene !== 'completed'),
    workspaces: Object.fromEntries(workspaces),
    hasConversation: state?.sessions.has('agent') ?? false,
    updatedAt: Math.max(...written.map(name => statSync(join(dir, name), { throwIfNoEntry: false })?.mtimeMs ?? 0)),
  };
}

export interface StepSummary {
  status: 'completed' | 'failed' | 'interrupted';
  name?: string;
  role?: string;
  callId?: string;
}

export function readStep(runDir: string, id: string): StepSummary {
  const read = (): StepSummary => JSON.parse(readFileSync(join(runDir, 'steps', id, 'status.json'), 'utf8'));
  const { status, name, role, callId } = orUndefined(read) ?? {};
  return { status: status === 'completed' || status === 'failed' ? status : 'interrupted', name, role, callId };
}

function foldersIn(stateDir: string): string[] {
  const entries = existsSync(stateDir) ? readdirSync(stateDir, { withFileTypes: true }) : [];
  return entries.filter(entry => entry.isDirectory()).map(entry => join(stateDir, entry.name));
}
