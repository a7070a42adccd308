// What happens to a conversation that was recorded or replayed. Scripts and Vitest both follow it.
import { ReplayError } from '../common/errors.ts';
import type { ClosedRecording, Mismatch, RecordingSpec } from '../common/replay.ts';

/** The flow's side of a conversation that is being recorded or replayed. */
export interface RecordedConversation {
  readonly spec: RecordingSpec;
  /** The name of the test that is taking a step. */
  testName?(): string | undefined;
  /** Whether this run of it will be dropped, so that its workspace is not worth keeping. */
  willRestart?(passed: boolean): Generator<unknown, boolean>;
  /** Its run has closed. */
  isOver?: boolean;
}

export interface ReplayDecision {
  /** The conversation must run again, live, and this run of it doesn't count. */
  restart: boolean;
  /** Fails this run of it, also where the flow caught the error of a step. */
  error?: ReplayError;
  /** What to tell the user. */
  notes: string[];
}

export interface Circumstances {
  canRestart: boolean;
  /** The user asked for `'record'`, and not for `'auto'`. */
  mustRecord?: boolean;
}

export function decide(
  { mismatch, unsaved = [], notes = [] }: Partial<ClosedRecording>,
  { canRestart, mustRecord }: Circumstances,
): ReplayDecision {
  if (mustRecord && unsaved.length > 0) return { restart: false, error: new ReplayError(unsaved.join('\n')), notes };
  if (!mismatch) return { restart: false, notes: [...notes, ...unsaved] };
  // A new flow has no recording yet, which is not worth a note.
  const isNews = canRestart && (mismatch.kind === 'outdated' || mismatch.kind === 'damaged');
  return { restart: canRestart, error: replayError(mismatch), notes: isNews ? [describe(mismatch)] : [] };
}

export function replayError(mismatch: Mismatch): ReplayError {
  return new ReplayError(`${describe(mismatch)}\nRun the flow live with ATF_REPLAY=record to record it.`);
}

function describe({ summary, details }: Mismatch): string {
  return [summary, ...details].join('\n');
}
