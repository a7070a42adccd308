// Trials and cells run at once, yet each snapshot has one writer. The others only say what they saw.
import { dirname, join } from 'node:path';
import type { SharedSnapshot, SnapshotCall, TrialResult } from '../protocol.ts';
import {
  dropSnapshotsOf,
  isUpdatingSnapshots,
  keepSnapshotsOf,
  replaySnapshot,
  type Snapshot,
} from '../vitest-internals/snapshot-state.ts';
import type { Attempt } from './attempt.ts';
import { locate } from './failure.ts';

type Match = ReturnType<Snapshot['match']>;

/** How a cell deals with the inline and file snapshots that hold for all cells. */
interface Sharing {
  /** The run has other cells. */
  isShared: boolean;
  isWriter: boolean;
  note(snapshot: SharedSnapshot): void;
}

export function matchInTrial(snapshot: Snapshot, attempt: Attempt | undefined): Match {
  const result = remember(snapshot, snapshot.compare(), attempt);
  return result.pass || snapshot.mayWrite(result.expected) ? { ...result, pass: true } : result;
}

export function matchInVisibleTest(snapshot: Snapshot, attempt: Attempt | undefined, sharing: Sharing): Match {
  const { text, call } = snapshot;
  const { isInline, inlineSnapshot, rawSnapshot } = call;
  const expected = rawSnapshot ? rawSnapshot.content : inlineSnapshot;
  if (!attempt || (!isInline && !rawSnapshot) || !snapshot.mayWrite(expected)) {
    return remember(snapshot, snapshot.match(), attempt);
  }
  const isWriter = sharing.isWriter || !sharing.isShared;
  if (sharing.isShared) {
    const label = rawSnapshot
      ? `the file snapshot ${rawSnapshot.file}`
      : `the inline snapshot at ${placeOf(call.error, attempt)}`;
    const stored = isWriter || (rawSnapshot ? expected === text : expected?.trim() === text.trim());
    attempt.onPass.push(() => sharing.note({ cell: attempt.cell, label, text, file: rawSnapshot?.file, stored }));
  }
  // Vitest can take back any write but that of a file snapshot.
  const waits = isWriter && rawSnapshot?.content !== undefined && expected !== text;
  if (waits) attempt.onPass.push(() => snapshot.match());
  return remember(snapshot, isWriter && !waits ? snapshot.match() : snapshot.compare(text), attempt);
}

/** A flow that didn't pass may have stopped before a snapshot or taken a bad one, so `-u` leaves its snapshots alone. */
export function settleSnapshots({ task, name, keepsSnapshots, onPass }: Attempt): void {
  if (task.fails || (task.result!.state === 'pass' && !keepsSnapshots)) return onPass.forEach(write => write());
  if (keepsSnapshots || isUpdatingSnapshots()) dropSnapshotsOf(task.id);
  keepSnapshotsOf(name);
}

function remember(snapshot: Snapshot, result: Match, attempt: Attempt | undefined): Match {
  const { received: _, error, ...call } = snapshot.call;
  attempt?.snapshots.push({ ...call, key: result.key, text: snapshot.text, error: { stack: error?.stack } });
  return result;
}

function placeOf(error: SnapshotCall['error'], { task }: Attempt): string {
  const place = locate(error ?? {}, task.file.filepath, dirname(task.file.filepath));
  return place ? `${join(dirname(task.file.name), place.file)}:${place.line}:${place.column}` : task.file.name;
}

/** On the visible test: matches each snapshot once, and writes none unless the trials agree on all. */
export function matchTrialSnapshots(passed: readonly TrialResult[]): void {
  const identity = (call: SnapshotCall): unknown =>
    call.isInline ? call.error?.stack : (call.rawSnapshot?.file ?? call.key);
  const groups = [
    ...Map.groupBy(
      passed.flatMap(trial => trial.snapshots),
      identity,
    ).values(),
  ];
  for (const [first, ...others] of groups) {
    const other = others.find(call => call.text !== first!.text);
    if (!other) continue;
    throw mismatch(`The trials disagree on the snapshot "${first!.key}", so it was not written.`, first!.text, other);
  }
  for (const [call] of groups) {
    const { pass, expected } = replaySnapshot(call!);
    if (!pass) throw mismatch(`Snapshot "${call!.key}" mismatched`, expected, call!);
  }
}

function mismatch(message: string, expected: string | undefined, { text, error }: SnapshotCall): Error {
  const stack = error?.stack?.replace(/^.*/, () => `Error: ${message}`);
  return Object.assign(new Error(message), { expected, actual: text, stack });
}
