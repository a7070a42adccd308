import { setTimeout as sleep } from 'node:timers/promises';
import { within } from '../common/waiting.ts';
import { KILL_GRACE_MS, TERM_GRACE_MS } from './limits.ts';
import { listProcesses, type ProcessEntry } from './table.ts';

/** How long to wait for a process whose environment can't be read yet. */
const LOADING_MS = 2000;

/** A child that we started, as the leader of a new process group. */
export interface Root {
  /** The name of a variable that only this child, and what inherits from it, has. */
  mark: string;
  pid?: number;
  /** The child only holds a box open, and its end would kill what is inside before that could end in good order. */
  isBox?: boolean;
}

export function newMark(): string {
  const parts = [process.pid, Date.now(), Math.floor(Math.random() * 2 ** 52)];
  // Digits alone, because Codex can be set to drop variables whose names hold "key".
  return `ATF_OWNER_${parts.join('_')}`;
}

/**
 * Some children and everything that they started. Agents run commands in sessions of their own, and a daemon leaves its
 * parent too, so a process belongs here by its mark, by its group, or by its parent.
 */
export class ProcessTree {
  readonly #roots: readonly Root[];
  /** A member stays one when its parent has gone. */
  readonly #known = new Set<string>();

  constructor(roots: readonly Root[]) {
    this.#roots = roots;
  }

  /** The living members and their ids, and whether it is still unknown if some process is one. */
  scan(): { members: ProcessEntry[]; pids: number[]; isUnsure: boolean } {
    let processes: ProcessEntry[];
    try {
      processes = listProcesses();
    } catch {
      // Where a sandbox hides the process table, the groups can still be reached.
      return {
        members: [],
        pids: this.#roots.flatMap(({ pid }) => (pid && signal(-pid, 0) ? -pid : [])),
        isUnsure: false,
      };
    }
    const children = Map.groupBy(processes, entry => entry.parent);
    const members = new Set(processes.filter(entry => this.#known.has(identity(entry)) || this.#isMarked(entry)));
    for (const member of members) for (const child of children.get(member.pid) ?? []) members.add(child);
    for (const member of members) this.#known.add(identity(member));
    return {
      members: [...members],
      pids: Array.from(members, member => member.pid),
      isUnsure: processes.some(entry => entry.environment === undefined),
    };
  }

  /** Asks every member to end, and kills those that don't. When `rootExited` settles, it looks again at once. */
  async end(rootExited?: Promise<unknown>): Promise<void> {
    const asked = new Set(this.#roots.map(({ pid, isBox }) => isBox && pid));
    const started = performance.now();
    for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
      const { pids, isUnsure } = this.scan();
      const elapsed = performance.now() - started;
      if (pids.length === 0 && !(isUnsure && elapsed < LOADING_MS)) return;
      for (const pid of pids) {
        if (elapsed > TERM_GRACE_MS) signal(pid, 'SIGKILL');
        // A paused process takes its signal only once it goes on.
        else if (!asked.has(pid) && signal(pid, 'SIGTERM')) signal(pid, 'SIGCONT');
        asked.add(pid);
      }
      if (elapsed > TERM_GRACE_MS + KILL_GRACE_MS) return;
      if (!rootExited) await sleep(pause);
      else if (await within(pause, rootExited)) [rootExited, pause] = [undefined, 1];
    }
  }

  #isMarked({ group, environment }: ProcessEntry): boolean {
    return this.#roots.some(({ pid, mark }) => pid === group || environment?.includes(`${mark}=`));
  }
}

function identity(entry: ProcessEntry): string {
  return `${entry.pid} ${entry.startedAt}`;
}

export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    // It has just ended, or became another user's through sudo.
    return false;
  }
}
