// What a run and a call share with the modules that work for them.
import type { StepEvent } from '../../shared/events.ts';
import type { Json } from '../../shared/steps.ts';
import type { SharedRun } from '../../flow/shared-run.ts';
import type { Journal } from '../../store/journal.ts';
import type { Entry, SceneHistory } from '../../store/scene-history.ts';
import type { Fault } from './types.ts';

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
  recorder: Recorder;
  onEvent?: (event: StepEvent) => void;
  /** Stops the run with this error, whatever its calls go on to catch. */
  halt(error: unknown): void;
  /** Runs before the run's result is given. */
  onEnd(cleanUp: () => Promise<void>): void;
  /** Work that may outlive the run. `runner.close()` calls `finish` and waits, unless it was released by then. */
  outlive(finish: () => Promise<unknown>): () => void;
}

export interface CallScope {
  run: RunScope;
  id: string;
  /** Readable names of the calls from the root down to this one. */
  labels: string[];
  checkpointed: boolean;
  /** Names a request that has no key. Making it again after a resume gives the same name. */
  nameRequest(interaction: string): string;
  /** Runs after the call's children and operations have exited. */
  onEnd(cleanUp: () => Promise<void>): void;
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
