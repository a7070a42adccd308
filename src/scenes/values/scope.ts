// What a run and a call share with the modules that work for them.
import type { StepEvent } from '../../shared/events.ts';
import type { Json } from '../../shared/steps.ts';
import type { SharedRun } from '../../flow/shared-run.ts';
import type { Value } from './json.ts';
import type { Fault } from './types.ts';

/** One thing that a frame remembers. `id` is a call's. */
export type Entry =
  | { type: 'opened'; shape: Record<string, string> }
  | { type: 'started'; id: string; parentId?: string; member?: string; input: Value }
  | { type: 'returned'; id: string; output: Value }
  | { type: 'accepted'; id: string }
  | { type: 'failed'; id: string; fault: string }
  /** `covers` lists the children that ended since the call's last point. A preset's points have nothing more. */
  | { type: 'point'; id: string; covers: string[]; name?: string; state?: Value; passed?: Record<string, string> }
  | { type: 'session'; key: string; sessionId: string }
  | { type: 'versions'; versions: Record<string, number> }
  | { type: 'used'; messages: string[] };

/** What the entries so far say about one call. Values are as they were given, before their schemas. */
export interface CallHistory {
  id: string;
  parentId?: string;
  member?: string;
  input: Value;
  returned?: { output: Value };
  accepted?: boolean;
  /** It was accepted as of its parent's last point. */
  covered?: boolean;
  point?: { name: string; state: Value };
}

export interface History {
  readonly calls: ReadonlyMap<string, CallHistory>;
  /** Counted calls and requests from before their parent's last named point, with the statement that made each. */
  readonly passed: ReadonlyMap<string, string>;
  readonly sessions: ReadonlyMap<string, string>;
}

export interface Journal {
  readonly history: History;
  /** The entry goes into the next frame. */
  write(entry: Entry): void;
  /** Resolves once everything written so far is stored. */
  flush(): Promise<void>;
}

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
  kernel: SharedRun;
  signal: AbortSignal;
  journal: Journal;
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
