import { setMaxListeners } from 'node:events';
import { CancelledError } from '../../shared/errors.ts';
import type { StepEvent } from '../../shared/events.ts';
import type { SharedRun } from '../../flow/shared-run.ts';
import { createMasker } from '../../shared/secrets/index.ts';
import { openJournal } from '../checkpoint/journal.ts';
import type { Ledger } from '../checkpoint/ledger.ts';
import type { CheckpointStore } from '../checkpoint/stores.ts';
import { invokeRoot } from '../invocation/invoke.ts';
import { openRecorder, type SceneRecord } from '../records.ts';
import type { Value } from '../values/json.ts';
import type { Wiring } from '../values/parts.ts';
import { cleanUpAll, type RunScope } from '../values/scope.ts';

export interface Listeners {
  /** `false` writes no `records.jsonl`. */
  records?: boolean;
  /** Receives each record as it is published, with secrets masked. */
  onRecord?(this: void, record: SceneRecord): void;
  /** Receives the events of every role's steps. */
  onEvent?(this: void, event: StepEvent): void;
}

export interface Performance extends Listeners {
  kernel: SharedRun;
  wiring: Wiring;
  shape: Record<string, string>;
  store: CheckpointStore;
  /** Empty for a new run. */
  frames: readonly string[];
  ledger: Ledger;
  input: Value;
  signal: AbortSignal | undefined;
  outlive: RunScope['outlive'];
}

export function cancelled(reason: unknown): CancelledError {
  return reason instanceof CancelledError ? reason : new CancelledError('The run was cancelled.', { cause: reason });
}

/** Takes an open run from its root's call to the point where nothing of it is left running. */
export async function perform(performance: Performance): Promise<Value> {
  const { kernel, wiring, store, frames, ledger, records, onRecord, onEvent, outlive } = performance;
  const { runId, dir } = kernel;
  const masker = createMasker(...kernel.secretEnvs);
  const stop = new AbortController();
  const halt = (error: unknown): void => stop.abort(error);
  const cleanUps: (() => Promise<void>)[] = [];
  setMaxListeners(0, stop.signal);

  const outside = AbortSignal.any([kernel.signal, performance.signal].filter(signal => signal !== undefined));
  const cancel = (): void => halt(cancelled(outside.reason));
  if (outside.aborted) throw cancelled(outside.reason);
  outside.addEventListener('abort', cancel);

  const journal = openJournal({ runId, store, frames, ledger, suppliers: wiring.suppliers, onFailure: halt });
  const recorder = openRecorder({ runId, dir, masker, records, onRecord });
  const onEnd: RunScope['onEnd'] = cleanUp => cleanUps.push(cleanUp);
  const run: RunScope = { kernel, signal: stop.signal, journal, recorder, onEvent, halt, onEnd, outlive };
  const end = (): Promise<void> => {
    outside.removeEventListener('abort', cancel);
    return cleanUpAll([() => journal.flush(), ...cleanUps]);
  };

  if (frames.length === 0) journal.write({ type: 'opened', shape: performance.shape });
  let output: Value;
  try {
    output = await invokeRoot(run, wiring.root, performance.input);
  } catch (error) {
    // What stopped the run is the cause, whatever its calls made of it on the way up.
    const cause: unknown = stop.signal.aborted ? stop.signal.reason : error;
    await end().catch(() => {});
    throw cause;
  }
  await end();
  return output;
}
