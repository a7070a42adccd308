import { StateError } from '../common/errors.ts';
import { isPlainObject, tryParseJson } from '../common/json.ts';
import type { CheckpointStore } from './frame-stores.ts';
import { deepFreeze, sha256 } from './json.ts';
import type { Entry } from './scene-entries.ts';

/** Format 2 adds kinds of entry, and a chain may begin in format 1. */
const FORMAT = 2;

interface Frame {
  format: number;
  runId: string;
  seq: number;
  /** The SHA-256 of the frame before, as it was stored. */
  previous: string | null;
  entries: Entry[];
}

/** Gives a function that stores entries as the frame after `stored`, and so on. */
export function frameWriter(
  store: CheckpointStore,
  runId: string,
  stored: readonly string[],
): (entries: Entry[]) => Promise<void> {
  let seq = stored.length;
  let previous = stored.at(-1);
  return entries => {
    const frame: Frame = { format: FORMAT, runId, seq, previous: linkTo(previous), entries };
    // No later frame holds the hash of the newest one, so each also carries its own.
    previous = JSON.stringify({ ...frame, sha256: sha256(JSON.stringify(frame)) });
    return store.append(runId, seq++, previous);
  };
}

/** The entries of an unbroken chain of frames, in order. */
export function decodeFrames(runId: string, frames: readonly string[]): Entry[] {
  return frames.flatMap((text, seq) => {
    const refuse = (problem: string): StateError =>
      new StateError(`Run "${runId}" can't resume: frame ${seq} ${problem}. Restore its frames, or start a new run.`);

    const stored = tryParseJson(text);
    if (!isPlainObject(stored)) throw refuse('is damaged');
    const { sha256: hash, ...frame } = stored;
    if (frame.format !== 1 && frame.format !== FORMAT) {
      throw refuse(`has format ${JSON.stringify(frame.format)}, and this version reads formats 1 and ${FORMAT}`);
    }
    if (hash !== sha256(JSON.stringify(frame))) throw refuse('was altered');
    if (frame.runId !== runId) throw refuse('belongs to another run');
    if (frame.seq !== seq) throw refuse(`is missing or out of order (frame ${Number(frame.seq)} is in its place)`);
    if (frame.previous !== linkTo(frames[seq - 1])) throw refuse('does not follow from the frame before it');
    return deepFreeze(frame.entries as Entry[]);
  });
}

function linkTo(previous: string | undefined): string | null {
  return previous === undefined ? null : sha256(previous);
}
