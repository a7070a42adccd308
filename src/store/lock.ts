import { hash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { hostname, uptime } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isMainThread } from 'node:worker_threads';
import { errorCode } from '../common/error-data.ts';
import { ifPresent, namesIn, PRIVATE_FILE, PRIVATE_FOLDER } from './files.ts';
import { beat, beatInThread } from './heartbeat.ts';

export const STALE_MS = 30_000;
const FOLDER = 'lock';
const TOKEN = /^lock-(\d+)-([\da-f]+)-/;
const NOT_EMPTY = new Set(['ENOTEMPTY', 'EEXIST', 'EPERM']);

/**
 * A run is locked by a token: an empty file whose name is unique to its owner, and whose time is the heartbeat.
 * A claim renames a folder with its token in it to `lock/`, which fails while any other token is there. A stale token
 * is removed by its name, so a slow claimant can never remove the token of the one who beat it.
 */
export class RunLock {
  readonly token: string;
  readonly #stopBeating: () => void;

  private constructor(token: string, stopBeating: () => void) {
    this.token = token;
    this.#stopBeating = stopBeating;
  }

  /** Locks a run that nobody else knows of yet. With no race to win, the token needs no folder, which is far quicker. */
  static create(runDir: string): RunLock {
    const token = makeToken(runDir);
    return new RunLock(token, beat(token));
  }

  /** Gives `undefined` when somebody else holds the lock. */
  static claim(runDir: string): RunLock | undefined {
    const owners = readOwners(runDir);
    if (owners.some(owner => !owner.stale)) return undefined;
    for (const owner of owners) fs.rmSync(owner.token, { force: true });

    const folder = join(runDir, FOLDER);
    const draft = `${folder}.${randomUUID()}`;
    fs.mkdirSync(draft, PRIVATE_FOLDER);
    try {
      const token = join(folder, basename(makeToken(draft)));
      removeIfEmpty(folder);
      fs.renameSync(draft, folder);
      return new RunLock(token, isMainThread ? beatInThread(token) : beat(token));
    } catch (error) {
      fs.rmSync(draft, { recursive: true, force: true });
      if (NOT_EMPTY.has(errorCode(error) ?? '')) return undefined;
      throw error;
    }
  }

  get held(): boolean {
    return fs.existsSync(this.token);
  }

  release(): void {
    this.#stopBeating();
    try {
      fs.unlinkSync(this.token);
      if (basename(dirname(this.token)) === FOLDER) removeIfEmpty(dirname(this.token));
    } catch {
      // The token is gone already, or the disk refuses and it will go stale.
    }
  }
}

/** The id of the process that holds the run's lock, unless it is free or stale. */
export function lockOwner(runDir: string): number | undefined {
  return readOwners(runDir).find(owner => !owner.stale)?.pid;
}

/** Also by a process that has let its lock go stale but still exists, as one does after Ctrl+Z. */
export function isInUse(runDir: string): boolean {
  return readOwners(runDir).some(owner => !owner.stale || owner.exists);
}

function readOwners(runDir: string): { token: string; pid: number; stale: boolean; exists: boolean }[] {
  const paths = [runDir, join(runDir, FOLDER)].flatMap(folder => namesIn(folder).map(name => join(folder, name)));
  return paths.flatMap(token => {
    const [, pid, machine] = TOKEN.exec(basename(token)) ?? [];
    if (!pid) return [];
    const silentMs = Date.now() - (fs.statSync(token, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    const isHere = machine === thisMachine();
    const hasEnded = isHere && isGone(Number(pid));
    // An id from before the last boot may be another process's by now.
    const exists = isHere && !hasEnded && silentMs < uptime() * 1000;
    return { token, pid: Number(pid), stale: hasEnded || silentMs > STALE_MS, exists };
  });
}

function makeToken(folder: string): string {
  const token = join(folder, `lock-${process.pid}-${thisMachine()}-${randomUUID()}`);
  fs.writeFileSync(token, '', PRIVATE_FILE);
  return token;
}

function removeIfEmpty(folder: string): void {
  try {
    ifPresent(() => fs.rmdirSync(folder));
  } catch (error) {
    if (!NOT_EMPTY.has(errorCode(error) ?? '')) throw error;
  }
}

let machine: string | undefined;

/** Names the space in which a process id means something: containers may share both a folder and a host name. */
export function thisMachine(): string {
  const namespace = '/proc/self/ns/pid';
  machine ??= hash('sha256', hostname() + (fs.existsSync(namespace) ? fs.readlinkSync(namespace) : '')).slice(0, 12);
  return machine;
}

export function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}
