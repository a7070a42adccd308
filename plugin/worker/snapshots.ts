// Trials and cells run at once, yet each snapshot has one writer. The others only say what they saw.
import { dirname, join } from 'node:path';
import type { SharedSnapshot, SnapshotCall, TrialResult } from '../protocol.ts';
import { keepSnapshotsOf, replaySnapshot, type Snapshot } from '../vitest-internals/snapshot-state.ts';
import type { Attempt } from './attempt.ts';
import { locate } from './failure.ts';

type Match = ReturnType<Snapshot['match']>;

export function matchInTrial(snapshot: Snapshot, attempt: Attempt | undefined): Match {
  const result = snapshot.compare();
  const { received: _, error, ...call } = snapshot.call;
  attempt?.snapshots.push({
    ...call,
    key: result.key,
    text: snapshot.text,
    error: { stack: error?.stack },
  });
  return result.pass || snapshot.mayWrite(result.expected) ? { ...result, pass: true } : result;
}

export function matchInCell(
  snapshot: Snapshot,
  attempt: Attempt | undefined,
  isWriter: boolean,
  note: (snapshot: SharedSnapshot) => void,
): Match {
  const { text, call } = snapshot;
  const { isInline, inlineSnapshot, rawSnapshot } = call;
  if (!attempt || (!isInline && !rawSnapshot)) return snapshot.match();
  const label = rawSnapshot
    ? `the file snapshot ${rawSnapshot.file}`
    : `the inline snapshot at ${placeOf(call.error, attempt)}`;
  const expected = rawSnapshot ? rawSnapshot.content : inlineSnapshot;
  if (!snapshot.mayWrite(expected)) return snapshot.match();

  const stored = isWriter || (rawSnapshot ? expected === text : expected?.trim() === text.trim());
  // A flow that fails may be retried, and is red in any case.
  attempt.cleanUps.push(failed => {
    if (!failed) note({ cell: attempt.cell, label, text, file: rawSnapshot?.file, stored });
  });
  return isWriter ? snapshot.match() : snapshot.compare(text);
}

function placeOf(error: SnapshotCall['error'], { task }: Attempt): string {
  const place = locate(error ?? {}, task.file.filepath, dirname(task.file.filepath));
  return place ? `${join(dirname(task.file.name), place.file)}:${place.line}:${place.column}` : task.file.name;
}

/** On the visible test: matches each snapshot once, and writes none unless the trials agree on all. */
export function matchTrialSnapshots(attempt: Attempt, passed: readonly TrialResult[]): void {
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
    keepSnapshotsOf(attempt.name);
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
