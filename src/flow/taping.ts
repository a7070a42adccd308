import type { TapeSpec } from '../shared/replay.ts';
import type { Task } from './task.ts';

/** The flow's side of a conversation that is being recorded or replayed. A suite has one kind, and a script another. */
export interface Taping {
  readonly spec: TapeSpec;
  /** The host has opened the tape. */
  opened(tape: number): void;
  /** The name of the test that is taking a step. */
  part(): string | undefined;
  /** The run is about to close. Gives whether it counts as failed, which keeps its workspace. */
  closing(failed: boolean): Task<boolean>;
}
