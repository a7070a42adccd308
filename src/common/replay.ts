// What the other layers know of record and replay. The code in src/replay loads only when one of them is on.
import { basename, dirname, join } from 'node:path';
import type { ReplayMode } from './options.ts';
import type { TrialRecord } from './report.ts';

export const RECORDINGS_FOLDER = '__recordings__';

/** Names the recording of one conversation. */
export interface RecordingId {
  /** The flow file or script, beside which it is kept. */
  file: string;
  cell: string;
  /** The name of the flow, test or hook that begins the conversation. */
  startedBy: string;
  /** Counts the conversations that `startedBy` begins, from 1. */
  ordinal: number;
  /** It holds a flow's trials. */
  trials?: { planned: number; stopEarly: boolean };
}

/** Asks the host to record or replay a conversation. Paths are absolute. */
export interface RecordingSpec extends RecordingId {
  /** Names the conversation in later calls. */
  id: string;
  /** For a trial: the id under which all conversations of the flow's trials are closed together. */
  group?: string;
  /** With `'auto'` the host replays if the options and files fit, and records otherwise. */
  mode: Exclude<ReplayMode, 'off'>;
  /** The conversation can't be started again, so `'auto'` replays only if the script is unchanged. */
  isFinal?: boolean;
  /** Counts from 0. */
  trial?: number;
  /** The project's folder. */
  root: string;
  inputs?: readonly string[];
  /** The test's own code, which is no input of the agent: globs from `root`, and files. */
  testCode: { globs: readonly string[]; files: readonly string[] };
  /** The tests of the file that this run leaves out. */
  skipped?: readonly string[];
}

export function folderOf({ file, cell }: Pick<RecordingId, 'file' | 'cell'>): string {
  return join(dirname(file), RECORDINGS_FOLDER, basename(file), cell);
}

/** Why a conversation can't be replayed. Secrets are masked. */
export interface Mismatch {
  kind: 'missing' | 'damaged' | 'outdated' | 'unsupported';
  summary: string;
  /** Further lines, such as the difference from the recording. */
  details: readonly string[];
}

export interface ReplayCheck {
  mismatch?: Mismatch;
  /** What the replayed steps took when they were live. */
  replayed?: TrialRecord['recording'];
}

export interface CheckRequest {
  id: string;
  /** The test that has ended. Absent once the whole conversation has. */
  testName?: string;
  /** A test that passed must have taken every recorded step. */
  passed: boolean;
  /** The tests that were skipped or failed, whose recorded steps may be left over. */
  unfinished?: readonly string[];
}

export interface ClosedRecording {
  /** Whether an agent was ever opened under the id. */
  wasOpened: boolean;
  mismatch?: Mismatch;
  /** For each conversation that passed and could not be saved, the reason. */
  unsaved: string[];
  notes: string[];
}

/** The host keeps a conversation after its run has closed, since only the test's end tells whether to save it. */
export interface RecordingApi {
  checkReplay(request: CheckRequest): Promise<ReplayCheck>;
  /** Checks a replay for the last time, or saves a live conversation that passed. */
  closeRecording(request: Omit<CheckRequest, 'testName'>): Promise<ClosedRecording>;
  /** How many trials a recording holds, which `stopEarly` may have made fewer than planned. */
  countRecordedTrials(request: RecordingId): Promise<number | undefined>;
}

/** What one flow file did in one cell. */
export interface FileUse extends Pick<RecordingId, 'file' | 'cell'> {
  /** The tests and hooks that may use recordings which this run didn't see, as they were skipped, failed, or ran with replay off. */
  unsure: string[];
}
