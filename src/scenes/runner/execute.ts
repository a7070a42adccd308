import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { CancelledError } from '../../common/errors.ts';
import type { StepEvent } from '../../common/events.ts';
import type { SharedRun } from '../../flow/shared-run.ts';
import { createMasker } from '../../common/secrets/index.ts';
import { frameWriter } from '../../store/frames.ts';
import { Journal } from '../../store/journal.ts';
import type { Entry } from '../../store/scene-entries.ts';
import type { SceneHistory } from '../../store/scene-history.ts';
import type { CheckpointStore } from '../../store/frame-stores.ts';
import { invokeRoot } from '../invocation/invoke.ts';
import { openRecorder, type SceneRecord } from '../records.ts';
import type { Resumption } from '../values/resumption.ts';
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

export interface Execution extends Listeners {
  shared: SharedRun;
  wiring: Wiring;
  shape: Record<string, string>;
  store: CheckpointStore;
  /** Empty for a new run. */
  frames: readonly string[];
  history: SceneHistory;
  resumption: Resumption;
  input: Value;
  signal: AbortSignal | undefined;
  outlive: RunScope['outlive'];
}

export function cancelled(reason: unknown): CancelledError {
  return reason instanceof CancelledError ? reason : new CancelledError('The run was cancelled.', { cause: reason });
}

/** Takes an open run from its root's call to the point where nothing of it is left running. */
export async function execute(execution: Execution): Promise<Value> {
  const { shared, wiring, store, frames, history, resumption, records, onRecord, onEvent, outlive } = execution;
  const { runId, dir } = shared;
  const masker = createMasker(...shared.secretEnvs);
  const stop = new AbortController();
  const halt = (error: unknown): void => stop.abort(error);
  const cleanUps: (() => Promise<void>)[] = [];
  setMaxListeners(0, stop.signal);

  const outside = AbortSignal.any([shared.signal, execution.signal].filter(signal => signal !== undefined));
  const cancel = (): void => halt(cancelled(outside.reason));
  if (outside.aborted) throw cancelled(outside.reason);
  outside.addEventListener('abort', cancel);

  const writeFrame = frameWriter(store, runId, frames);
  const journal = new Journal<Entry>({
    apply: entry => history.apply(entry),
    save: async entries => writeFrame([...entries, ...newVersions(wiring, history)]),
    onFailure: halt,
  });
  const recorder = openRecorder({ runId, dir, masker, records, onRecord });
  const onEnd: RunScope['onEnd'] = cleanUp => cleanUps.push(cleanUp);
  const run: RunScope = {
    shared,
    signal: stop.signal,
    journal,
    history,
    resumption,
    recorder,
    masker,
    onEvent,
    halt,
    onEnd,
    outlive,
  };
  const end = (): Promise<void> => {
    outside.removeEventListener('abort', cancel);
    return cleanUpAll([() => journal.flush(), ...cleanUps]);
  };

  if (!isDeepStrictEqual(history.shape, execution.shape)) journal.write({ type: 'opened', shape: execution.shape });
  let output: Value;
  try {
    output = await invokeRoot(run, wiring.root, execution.input);
  } catch (error) {
    // What stopped the run is the cause, whatever its calls made of it on the way up.
    const cause: unknown = stop.signal.aborted ? stop.signal.reason : error;
    await end().catch(() => {});
    throw cause;
  }
  await end();
  return output;
}

/** Notes the resources whose content has changed since the last frame. */
function newVersions({ suppliers }: Wiring, history: SceneHistory): Entry[] {
  const changed = suppliers
    .map(supplier => [supplier.name, supplier.version?.()] as [string, number])
    .filter(([name, version]) => version !== history.versions.get(name));
  if (changed.length === 0) return [];
  const entry: Entry = { type: 'versions', versions: Object.fromEntries(changed) };
  history.apply(entry);
  return [entry];
}
