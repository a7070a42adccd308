// What a run and a call share with the modules that work for them.
import type { StepEvent } from '../../common/events.ts';
import type { Json } from '../../common/steps.ts';
import { truncate } from '../../common/text/format.ts';
import type { SharedRun } from '../../flow/shared-run.ts';
import type { Journal } from '../../store/journal.ts';
import type { Masker } from '../../common/secrets/index.ts';
import type { Entry, OperationKind } from '../../store/scene-entries.ts';
import type { CallHistory, SceneHistory } from '../../store/scene-history.ts';
import type { Value } from './json.ts';
import type { Doubt, Resumption } from './resumption.ts';
import type { CallInfo, Fault } from './types.ts';

const MAX_SHOWN_CHARS = 120;

export interface Fact {
  type: string;
  callId: string;
  /** The resource, and which of its operations was under way. */
  resource?: string;
  operation?: string;
  data: Json;
}

export interface Recorder {
  publish(fact: Fact): void;
  /** The same error gives the same fault, however far it travels. `origin` is where it was first seen. */
  fault(error: unknown, origin: string): Fault;
}

export interface RunScope {
  shared: SharedRun;
  signal: AbortSignal;
  journal: Journal<Entry>;
  /** The sum of the journal's entries, those of earlier processes included. */
  history: SceneHistory;
  resumption: Resumption;
  recorder: Recorder;
  masker: Masker;
  onEvent?: (event: StepEvent) => void;
  /** Stops the run with this error, whatever its calls go on to catch. */
  halt(error: unknown): void;
  /** Runs before the run's result is given. */
  onEnd(cleanUp: () => Promise<void>): void;
  /** Work that may outlive the run. `runner.close()` calls `finish` and waits, unless it was released by then. */
  outlive(finish: () => Promise<unknown>): () => void;
}

export interface OperationSpec {
  kind: OperationKind;
  resource: string;
  /** Equal for two operations of a call that do the same. */
  identity: Json;
  /** Whether an earlier one can stand for this one. By default, unless it is stale. */
  counts?(this: void, earlier: CallHistory): boolean;
}

export interface Operation {
  /** How an earlier process did it. */
  saved: CallHistory | undefined;
  record(output: Value): void;
  /** Gives the saved result, or does the work and saves its result. */
  once<T extends Value>(perform: () => Promise<T>): Promise<T>;
}

export interface CallScope {
  run: RunScope;
  id: string;
  /** Readable names of the calls from the root down to this one. */
  labels: string[];
  checkpointed: boolean;
  /** The nearest call that the frames follow: this one, or one above it. */
  ownerId: string;
  /** Names a request that has no key. Making it again after a resume gives the same name. */
  nameRequest(interaction: string, wasSent: (id: string) => boolean): { id: string; unsure?: boolean };
  /** Call it before the first `await` of the user's call. */
  operation(spec: OperationSpec): Operation;
  /** Runs after the call's children and operations have exited. */
  onEnd(cleanUp: () => Promise<void>): void;
}

/** Gives what `redo` says, or stops the run, so that no `catch` can pass over the doubt. */
export async function settle(run: RunScope, call: CallInfo, doubt: Doubt): Promise<true | 'keep'> {
  const answer = await run.resumption.ask(call);
  // The id of a turn or a request doesn't tell a person which one it is.
  const showInput = (input: Value): string => truncate(JSON.stringify(run.masker.value(input)), MAX_SHOWN_CHARS);
  if (!answer) run.halt(run.resumption.inDoubt([call], doubt, showInput));
  run.signal.throwIfAborted();
  return answer!;
}

/** Gives each run a state of its own, made on first use. */
export function perRun<T>(create: (run: RunScope) => T): (run: RunScope) => T {
  const states = new WeakMap<RunScope, T>();
  return run => {
    if (!states.has(run)) states.set(run, create(run));
    return states.get(run)!;
  };
}

/** Runs every clean-up, even after one has failed, and then throws the first error. */
export async function cleanUpAll(cleanUps: Iterable<() => unknown>): Promise<void> {
  const results = await Promise.allSettled([...cleanUps].map(async cleanUp => cleanUp()));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}
