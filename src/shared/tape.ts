// What the kernel knows of record and replay. The code behind it loads only when one of them is on.
import type { Driver } from './driver.ts';
import type { AgentSpec, AskRequest } from './host.ts';

/** Records or replays every agent of one run. */
export interface Tape {
  readonly replays: boolean;
  /** Stands between the kernel and the driver of the run's agent, or of one of its judges. */
  track(agent: AgentSpec, driver: Driver): Track;
  /** `step.exec` is about to run this. */
  noteProgram(commandLine: string): void;
}

export interface Track {
  readonly driver: Driver;
  /** A step begins, and the turns that follow are its own. Gives what to call when it has ended. */
  cue(request: AskRequest): () => void;
}
