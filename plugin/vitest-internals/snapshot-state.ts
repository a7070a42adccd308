// Vitest's snapshot state has no way to compare without writing, or to write what another thread compared.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { ifPresent } from '../../src/store/files.ts';
import { withFields } from '../../reporter/vitest-internals/unsupported.ts';
import type { SnapshotCall } from '../protocol.ts';
import { thread } from '../worker/thread.ts';

type MatchArguments = Omit<SnapshotCall, 'text' | 'key' | 'error'> & {
  received: unknown;
  key?: string;
  error?: { stack?: string };
};

interface MatchResult {
  pass: boolean;
  key: string;
  actual: string;
  expected?: string;
}

interface SnapshotState {
  _updateSnapshot: 'all' | 'new' | 'none';
  match(args: MatchArguments): MatchResult;
  clearTest(testId: string): void;
  markSnapshotsAsCheckedForTest(testName: string): void;
}

/** A snapshot that is about to be matched. */
export interface Snapshot {
  call: MatchArguments;
  /** The value, serialised. */
  text: string;
  /** Vitest would write it, were it different from `expected`. */
  mayWrite: (expected: string | undefined) => boolean;
  /** Matches as Vitest does. */
  match(): MatchResult;
  /** Matches without writing, against `expected` if that is given. */
  compare(expected?: string): MatchResult;
}

const SERIALISED = Symbol('serialised');
const PROBE = '\0';
const intercepted = new WeakSet<SnapshotState>();

expect.addSnapshotSerializer({
  test: (value: unknown) => typeof value === 'object' && value !== null && SERIALISED in value,
  serialize: (value: { [SERIALISED]: string }) => value[SERIALISED],
});

function currentState(): SnapshotState {
  return withFields<SnapshotState>(expect.getState().snapshotState, 'match', '_updateSnapshot');
}

/** Lets `handle` decide each snapshot of the current file. */
export function interceptSnapshots(handle: (snapshot: Snapshot) => MatchResult): void {
  const state = currentState();
  if (intercepted.has(state)) return;
  intercepted.add(state);
  const match = state.match.bind(state);
  const mode = state._updateSnapshot;
  const compare = (args: MatchArguments): MatchResult => {
    state._updateSnapshot = 'none';
    try {
      return match(args);
    } finally {
      state._updateSnapshot = mode;
    }
  };

  state.match = function intercept(given) {
    // Vitest places an inline snapshot by a short stack, in which there is no room for our frames.
    const call = { ...given, error: given.error ?? new Error() };
    if (!given.error) Error.captureStackTrace(call.error, intercept);
    const { received, rawSnapshot, isInline } = call;
    const probe = { testId: PROBE, testName: PROBE, received, rawSnapshot: rawSnapshot && { file: rawSnapshot.file } };
    const plain = compare(probe).actual;
    state.clearTest(PROBE);
    // Snapshots get committed.
    const text = thread().mask?.(plain) ?? plain;
    if (text !== plain) call.received = rawSnapshot ? text : { [SERIALISED]: text };
    const expecting = (expected: string): MatchArguments =>
      isInline
        ? { ...call, inlineSnapshot: expected }
        : { ...call, rawSnapshot: rawSnapshot && { ...rawSnapshot, content: expected } };
    return handle({
      call,
      text,
      mayWrite: expected => mode === 'all' || (mode === 'new' && expected === undefined),
      match: () => match(call),
      compare: expected => compare(expected === undefined ? call : expecting(expected)),
    });
  };
}

/** Matches, and where Vitest would, writes a snapshot that a trial took. */
export function replaySnapshot({ text, ...call }: SnapshotCall): MatchResult {
  const raw = call.rawSnapshot;
  // The trial may be one of an earlier run.
  const rawSnapshot = raw && { ...raw, content: ifPresent(() => readFileSync(raw.file, 'utf8')) };
  return currentState().match({ ...call, rawSnapshot, received: raw ? text : { [SERIALISED]: text } });
}

export function isUpdatingSnapshots(): boolean {
  return currentState()._updateSnapshot === 'all';
}

/** Keeps the snapshots of a test that passes without having reached them from counting as obsolete. */
export function keepSnapshotsOf(testName: string): void {
  currentState().markSnapshotsAsCheckedForTest(testName);
}

/** Undoes what the test would write. */
export function dropSnapshotsOf(testId: string): void {
  currentState().clearTest(testId);
}
