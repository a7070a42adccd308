import { mkdirSync } from 'node:fs';
import { StateError } from '../common/errors.ts';
import type { StepEvent } from '../common/events.ts';
import type { RunSpec } from '../common/host.ts';
import type { Json } from '../common/steps.ts';
import { PRIVATE_FOLDER } from './files.ts';
import { hideFromGit, newRunId, prepareStateDir, runFolder } from './folders.ts';
import { Journal } from './journal.ts';
import { RunLock } from './lock.ts';
import { claimRun, hashJson, newState } from './open.ts';
import { StateWriter } from './state-writer.ts';
import {
  applyChange,
  type RunState,
  serializeState,
  STATE_FILE,
  type StateChange,
  workspaceKey,
  workspacesOf,
} from './state.ts';
import { readStepIds, StepLog } from './step-log.ts';
import { WriteBehind } from './write-behind.ts';

/** Writing behind rewrites the whole state for each change, which the many sessions of a fan-out would make slow. */
const MAX_SESSIONS_BEHIND = 100;

/** Makes or continues a run's folder, and holds its lock until `close()`. */
export async function openRunStore(spec: Pick<RunSpec, 'stateDir' | 'runId' | 'fingerprint'>): Promise<RunStore> {
  const fresh = newState(spec.runId ?? newRunId(), spec.fingerprint);
  const dir = runFolder(spec.stateDir, fresh.runId);
  let store: RunStore | undefined;
  try {
    const ignored = prepareStateDir(spec.stateDir);
    store = spec.runId === undefined ? RunStore.create(dir, fresh) : await RunStore.claim(dir, fresh);
    if (!ignored) hideFromGit(dir);
    return store;
  } catch (error) {
    await store?.close().catch(() => {});
    throw error instanceof StateError ? error : unwritable(spec.stateDir, (error as Error).message);
  }
}

export class RunStore {
  readonly runId: string;
  readonly dir: string;
  readonly #state: RunState;
  readonly #lock: RunLock;
  readonly #files: WriteBehind;
  readonly #steps: StepLog;
  readonly #stateWriter: StateWriter;
  readonly #journal: Journal<StateChange>;
  /** Until then the state is written behind, like a log. */
  #isDurable = false;
  #closing: Promise<void> | undefined;

  private constructor(dir: string, state: RunState, lock: RunLock, earlierSteps?: string[]) {
    this.runId = state.runId;
    this.dir = dir;
    this.#state = state;
    this.#lock = lock;
    this.#files = new WriteBehind(dir, lock.token);
    this.#steps = new StepLog(this.#files, earlierSteps);
    this.#stateWriter = new StateWriter(dir, state, () => this.#assertIntact());
    this.#journal = new Journal({
      apply: change => applyChange(state, change),
      save: changes => this.#writeState(() => this.#stateWriter.save(changes)),
    });
  }

  /** A run with a generated id. Suites open hundreds of them, so nothing waits for the disk until a checkpoint. */
  static create(dir: string, state: RunState): RunStore {
    mkdirSync(dir, PRIVATE_FOLDER);
    const store = new RunStore(dir, state, RunLock.create(dir));
    store.#files.replace(STATE_FILE, serializeState(state));
    return store;
  }

  /** A run that the user named, and may have begun earlier. */
  static async claim(dir: string, fresh: RunState): Promise<RunStore> {
    const { lock, saved } = claimRun(dir, fresh);
    try {
      const store = new RunStore(dir, saved ?? fresh, lock, readStepIds(dir));
      store.#isDurable = true;
      if (!saved) await store.#writeState(() => store.#stateWriter.rewrite());
      return store;
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  nextStepId(): string {
    return this.#steps.nextId();
  }

  /** A step's first event is its `step_start`. An event with an empty `stepId` goes to the run's own `events.jsonl`. */
  log(event: StepEvent): void {
    if (!this.#closing) this.#steps.log(event);
  }

  session(key: string): string | undefined {
    return this.#state.sessions.get(key);
  }

  get workspaces(): Map<string, string> {
    return workspacesOf(this.#state.sessions);
  }

  workspaceOf(owner: string): string | undefined {
    return this.session(workspaceKey(owner)) || undefined;
  }

  /** `''` says that the workspace was removed. */
  saveWorkspace(owner: string, dir: string): Promise<void> {
    return this.saveSession(workspaceKey(owner), dir);
  }

  async saveSession(key: string, id: string): Promise<void> {
    if (this.session(key) === id) return;
    const change = { key, session: id };
    const isLarge = this.#state.sessions.size >= MAX_SESSIONS_BEHIND;
    if (this.#isDurable || this.#closing || isLarge) return this.#save(change);
    applyChange(this.#state, change);
    this.#files.replace(STATE_FILE, serializeState(this.#state));
  }

  loadCheckpoint(key: string, inputs: Json): Json | undefined {
    const checkpoint = this.#state.checkpoints.get(key);
    if (checkpoint && checkpoint.inputs !== hashJson(inputs)) {
      throw new StateError(
        `Checkpoint "${key}" of run "${this.runId}" was saved with other inputs. ` +
          'Pass the same inputs, or use another key or runId now that they have changed.',
      );
    }
    return structuredClone(checkpoint?.value);
  }

  async saveCheckpoint(key: string, value: Json, inputs: Json): Promise<void> {
    return this.#save({ key, checkpoint: { inputs: hashJson(inputs), value: structuredClone(value) } });
  }

  /** Throws a `StateError` once the run is closed, its lock is lost or a write has failed. */
  assertWritable(): void {
    if (this.#closing) throw new StateError(`Run "${this.runId}" is closed. Open a new agent to go on.`);
    // Each batch of logs checks the lock anyway, which is enough for a run that has saved nothing else.
    if (this.#isDurable || this.#files.failure) this.#assertIntact();
  }

  /** Writes what is left and frees the lock. Rejects when part of the run could not be written. Safe to repeat. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    try {
      await this.#journal.flush();
      await this.#writeState(async () => {
        if (this.#stateWriter.hasAppended) await this.#stateWriter.rewrite();
      });
    } finally {
      this.#lock.release();
    }
  }

  #save(change: StateChange): Promise<void> {
    this.assertWritable();
    this.#isDurable = true;
    this.#journal.write(change);
    return this.#journal.flush();
  }

  /** After the logs, among which may be an older state. */
  async #writeState(write: () => Promise<void>): Promise<void> {
    await this.#files.flush();
    this.#assertIntact();
    await write().catch((error: Error) => {
      this.#files.failure ??= error.message;
      this.#assertIntact();
    });
  }

  #assertIntact(): void {
    if (!this.#lock.held) {
      throw new StateError(
        `Run "${this.runId}" lost its lock: another process took it over, or ${this.dir} was removed. ` +
          'Nothing more is written to it. Run the flow again when no other process uses this runId.',
      );
    }
    if (this.#files.failure) throw unwritable(this.dir, this.#files.failure);
  }
}

function unwritable(dir: string, reason: string): StateError {
  const error = new StateError(
    `Cannot write to ${dir}: ${reason}. What was saved earlier is intact. ` +
      'Check that the disk has space and the folder is writable, or set stateDir to another folder.',
  );
  error.blame = 'machine';
  return error;
}
