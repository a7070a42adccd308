// What an agent's commands leave running. Between its steps it must not change the workspace, unless it is a server.
import { setTimeout as sleep } from 'node:timers/promises';
import { listeningPorts } from '../process/ports.ts';
import type { ProcessEntry } from '../process/table.ts';
import { newMark, ProcessTree, signal } from '../process/tree.ts';
import type { Launcher } from '../common/launcher.ts';

/** How long a busy process gets to start listening. An agent may answer right after `npm start &`. */
const STARTING_MS = 5000;
const LOOK_EVERY_MS = 50;
/** A process that hasn't been busy for this many looks is not a server on its way up. */
const IDLE_LOOKS = 3;
const MAX_ROUNDS = 10;

export class Leftovers {
  readonly #mark = newMark();
  readonly #tree = new ProcessTree([{ mark: this.#mark }]);
  readonly #paused = new Set<number>();
  /** Those that had their time to start after an earlier turn. */
  #seen = new Set<number>();

  /** `launcher`, with a mark on each program that it starts. */
  watch(launcher: Launcher): Launcher {
    return { ...launcher, wrap: program => launcher.wrap({ ...program, env: { ...program.env, [this.#mark]: '1' } }) };
  }

  ports(): number[] {
    return [...listeningPorts(this.#list().map(({ pid }) => pid)).values()].flat();
  }

  /** Says whether there are any, servers included. */
  async pause(): Promise<boolean> {
    const deadline = performance.now() + STARTING_MS;
    const all = this.#list();
    if (all.length === 0) return false;
    let found = this.#pausable(all);
    for (
      let idle = found.every(({ pid }) => this.#seen.has(pid)) ? IDLE_LOOKS : 0;
      found.length > 0 && idle < IDLE_LOOKS && performance.now() < deadline;
    ) {
      const before = found;
      await sleep(LOOK_EVERY_MS);
      found = this.#pausable();
      const isBusy = ({ pid, cpu, isRunning }: ProcessEntry): boolean =>
        isRunning || before.find(old => old.pid === pid)?.cpu !== cpu;
      // A loop in a shell starts a new process at each look, and is no server for that.
      idle = found.some(entry => before.some(old => old.pid === entry.pid) && isBusy(entry)) ? 0 : idle + 1;
    }
    // A process may fork before its signal arrives.
    for (let round = 0; found.length > 0 && round < MAX_ROUNDS; round++, found = this.#pausable()) {
      for (const { pid } of found) if (signal(pid, 'SIGSTOP')) this.#paused.add(pid);
    }
    this.#seen = new Set(this.#paused);
    return true;
  }

  resume(): void {
    for (const pid of this.#paused) signal(pid, 'SIGCONT');
    this.#paused.clear();
  }

  /** Agents run commands in process groups of their own, so the group of the oldest process is the agent itself. */
  #list(): ProcessEntry[] {
    const { members } = this.#tree.scan();
    const age = ({ startedAt }: ProcessEntry): number => Number(startedAt) || Date.parse(startedAt);
    const [oldest] = members.toSorted((a, b) => age(a) - age(b) || a.pid - b.pid);
    return members.filter(({ group }) => group !== oldest?.group);
  }

  /** A server's own workers run on with it. */
  #pausable(leftovers = this.#list()): ProcessEntry[] {
    const serving = new Set(listeningPorts(leftovers.map(({ pid }) => pid)).keys());
    for (const server of serving) for (const { pid, parent } of leftovers) if (parent === server) serving.add(pid);
    return leftovers.filter(({ pid }) => !serving.has(pid) && !this.#paused.has(pid));
  }
}
