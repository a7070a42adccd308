import type { Environment, Isolation } from './options.ts';

/** What kept an agent from the rest of the machine. */
export type IsolationKind = 'sandbox' | 'container' | 'none';

export function usesContainer(isolation: Isolation | undefined): boolean {
  return typeof isolation === 'object' && (isolation.image ?? isolation.dockerfile) !== undefined;
}

export interface Program {
  /** The executable and its arguments. No shell reads them. */
  argv: readonly string[];
  cwd: string;
  /** The whole environment. */
  env: Environment;
}

/** Decides where programs run: directly on this machine, in a box or in a container. */
export interface Launcher {
  readonly isolation: IsolationKind;
  /** Where to make a folder that the programs need. It has the same path for them as for us, and they can write to it. */
  readonly tempDir: string;
  /** What the programs get of the flow's variables. */
  inherit(env: Environment): Environment;
  /** What to start on this machine so that `program` runs there. It throws as `spawn` does, for a missing executable. */
  wrap(program: Program): Program;
  /** Where this machine has the file that the programs know as `path`. */
  localPath(path: string): string;
  /** A hint for the user, where a program that printed `output` may have failed because of the box. */
  explain(output: string): string | undefined;
  /** For the scripted provider, whose box opens with its first program: gives the launcher to use. */
  open?(): Promise<Launcher>;
  /** In a private network: makes a port of this machine's loopback reachable under the same number. */
  reach?(port: number): Promise<unknown>;
  /** Kills the processes that have the variable `mark`, where this machine may not see them. */
  kill?(mark: string): Promise<unknown>;
}
