import type { Launch } from '../common/driver.ts';
import type { Launcher } from '../common/launcher.ts';
import type { Environment, Isolation } from '../common/options.ts';

export interface BoxSpec {
  /** The folder that programs work in. */
  root: string;
  /** They can't change it. */
  readOnly?: boolean;
  /** The folders of the user's project. They are hidden, unless `showsProject` is set. */
  project: readonly string[];
  showsProject?: boolean;
  /** Where run folders are kept. It is always hidden. */
  stateDir?: string;
  /** With absolute paths. */
  isolation?: Isolation;
  inheritedEnv: Environment;
  /** `root` is a fresh workspace, to which a container's image may add files. */
  isNew?: boolean;
  /** A container must know its first agent when it starts. */
  agent?: Launch;
}

/** An agent's way into a box, which also shows it its login and its settings. */
export interface AgentEntry {
  launcher: Launcher;
  close(this: void): void;
}

/** Where the programs of one workspace run. They share a home, a temporary folder and a network. */
export interface Box {
  /** For checks and servers. */
  readonly launcher: Launcher;
  forAgent(launch: Launch): Promise<AgentEntry>;
  /** A box with the same network and a fresh home, whose programs find the folder `copy` at the path of `root`. */
  forCopy(copy: string): Promise<Box>;
  /** The ports in use, where the box has a network of its own. */
  privatePorts?(): Promise<number[] | undefined>;
  /** Keeps what `setup` installed outside the workspace, for the boxes of `forCopy`. */
  saveSetup?(): Promise<void>;
  /** Its programs must have ended. */
  close(): Promise<void>;
}
