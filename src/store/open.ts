import { hash } from 'node:crypto';
import { mkdirSync, readdirSync } from 'node:fs';
import { StateError } from '../common/errors.ts';
import { canonicalJson } from '../common/json.ts';
import type { Json } from '../common/steps.ts';
import { PRIVATE_FOLDER } from './files.ts';
import { lockOwner, RunLock, STALE_MS } from './lock.ts';
import { readState, type RunState, STATE_FILE } from './state.ts';

/** What an opening that was killed before its first save can leave behind. */
const LEFTOVER = /^(?:lock(?:[.-][\da-f-]{36,})?|state\.json\..*tmp)$/;

export function hashJson(value: Json): string {
  return hash('sha256', canonicalJson(value));
}

export function newState(runId: string, options: Record<string, Json>): RunState {
  // With the id mixed in, the hashes of two runs don't give away that they had the same secret in `env`.
  const hashes = Object.entries(options).map(([name, value]) => [name, hashJson([runId, value])] as const);
  return { runId, fingerprint: Object.fromEntries(hashes), sessions: new Map(), checkpoints: new Map() };
}

/** Locks the folder of a run that the user named, and reads what an earlier process saved there. */
export function claimRun(dir: string, fresh: RunState): { lock: RunLock; saved?: RunState } {
  mkdirSync(dir, { recursive: true, ...PRIVATE_FOLDER });
  if (holdsOtherFiles(dir) && lockOwner(dir) === undefined) {
    throw new StateError(`${dir} holds files but no ${STATE_FILE}, so it is no run. Use another runId or stateDir.`);
  }

  const lock = RunLock.claim(dir);
  if (!lock) {
    const owner = lockOwner(dir);
    throw new StateError(
      `Run "${fresh.runId}" is locked by ${owner ? `process ${owner}` : 'another process'}. Close that agent, or use ` +
        `another runId. If its process has crashed, the lock is free again within ${STALE_MS / 1000} s.`,
    );
  }
  try {
    const saved = readState(dir);
    if (saved) assertSameRun(saved, fresh);
    return { lock, saved };
  } catch (error) {
    lock.release();
    throw error;
  }
}

/** `atf clean` removes a run's folder whole, so a run must never settle in one of the user's. */
function holdsOtherFiles(dir: string): boolean {
  const names = readdirSync(dir);
  return !names.includes(STATE_FILE) && !names.every(name => LEFTOVER.test(name));
}

function assertSameRun(saved: RunState, fresh: RunState): void {
  // On a disk that ignores case, two ids can lead to one folder.
  if (saved.runId !== fresh.runId) {
    throw new StateError(`The folder of run "${fresh.runId}" holds the run "${saved.runId}". Use another runId.`);
  }
  const changed = Object.keys({ ...saved.fingerprint, ...fresh.fingerprint }).filter(
    name => saved.fingerprint[name] !== fresh.fingerprint[name],
  );
  if (changed.length > 0) {
    throw new StateError(
      `Run "${fresh.runId}" cannot continue, because its configuration changed: ${changed.join(', ')}. ` +
        'Go back to the earlier configuration, or start afresh with another runId.',
    );
  }
}
