import { basename, dirname, join } from 'node:path';
import type { ReplayMode } from './options.ts';
import type { TrialRecord } from './report.ts';

export const RECORDINGS_FOLDER = '__recordings__';

/** Names the recording of one conversation. */
export interface RecordingId {
  /** The flow file or script, beside which it is kept. */
  file: string;
  cell: string;
  /** The flow or test that begins the conversation. */
  owner: string;
  /** Counts the conversations that one owner begins, from 1. */
  ordinal: number;
  /** It holds a flow's trials. */
  trials?: { planned: number; stopEarly: boolean };
}

/** A tape is one conversation while it is being recorded or replayed. Paths are absolute. */
export interface TapeSpec extends RecordingId {
  /** With `'auto'` the tape replays if the options and files fit, and records otherwise. */
  mode: Exclude<ReplayMode, 'off'>;
  /** Nothing can start the conversation again, so `'auto'` replays only for the very script that was recorded. */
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

export interface TapeCheck {
  /** How the conversation departed from its recording. */
  problem?: string;
  /** What the steps that were replayed took when they were live. */
  replayed?: TrialRecord['recording'];
}

export interface CheckTapeRequest {
  /** The handle of its run. */
  tape: number;
  /** The test that has ended. Absent once the whole conversation has. */
  part?: string;
  /** It passed, so it must have taken every recorded step. */
  passed: boolean;
  /** The tests that were skipped or failed, whose recorded steps may be left over. */
  unfinished?: readonly string[];
}

export interface CloseTapesRequest extends Pick<CheckTapeRequest, 'unfinished'> {
  tapes: readonly number[];
  save: boolean;
}

/** A tape outlives its run, since only the end of the test tells whether it is worth saving. */
export interface TapeApi {
  checkTape(request: CheckTapeRequest): Promise<TapeCheck>;
  /** Gives what the user should know, such as why a conversation was not saved. */
  closeTapes(request: CloseTapesRequest): Promise<string[]>;
  /** How many trials a recording holds, which `stopEarly` may have made fewer than planned. */
  countRecordedTrials(request: RecordingId): Promise<number | undefined>;
}

/** What one flow file did in one cell. */
export interface FileUse extends Pick<RecordingId, 'file' | 'cell'> {
  /** The owners of which this run can't tell what they use, as they were skipped, failed, or ran with replay off. */
  unsure: string[];
}

/** The last line of a `problem` says how to record again, which is of no use once that is happening. */
export function withoutAdvice(problem: string): string {
  return problem.slice(0, problem.lastIndexOf('\n'));
}
