// Boxes share this machine's network by default, so one trial's check could be answered by another trial's server.
import { isFixedPort } from '../process/ports.ts';
import type { Leftovers } from './leftovers.ts';

/** One run whose agents use this machine's network, and so may meet the servers of other runs. */
export class NetworkUser {
  static readonly #all = new Set<NetworkUser>();
  /** Its agents that have run a command. */
  readonly agents = new Set<Leftovers>();
  #foreignPort: number | undefined;

  /** Tells each run of the servers that the others' agents have on a fixed port now. */
  static look(): void {
    if (NetworkUser.#all.size < 2) return;
    for (const owner of NetworkUser.#all) {
      const port = [...owner.agents].flatMap(agent => agent.ports()).find(isFixedPort);
      for (const other of NetworkUser.#all) if (other !== owner) other.#foreignPort ??= port;
    }
  }

  constructor() {
    NetworkUser.#all.add(this);
  }

  /** A port on which another run's agent has had a server since the last call. */
  takeForeignPort(): number | undefined {
    NetworkUser.look();
    const port = this.#foreignPort;
    this.#foreignPort = undefined;
    return port;
  }

  leave(): void {
    NetworkUser.#all.delete(this);
  }
}
