import { join } from 'node:path';
import { StateError } from '../common/errors.ts';
import { isPlainObject } from '../common/json.ts';
import type { Json } from '../common/steps.ts';
import { readIfPresent } from './files.ts';

const FORMAT = 1;
export const STATE_FILE = 'state.json';
/** The changes since a large `state.json` was last written, one to a line. */
export const CHANGES_FILE = 'state.jsonl';

export interface Checkpoint {
  /** A hash. */
  inputs: string;
  value: Json;
}

export interface RunState {
  runId: string;
  /** A hash per option. */
  fingerprint: Record<string, string>;
  sessions: Map<string, string>;
  checkpoints: Map<string, Checkpoint>;
}

export type StateChange = { key: string; session: string } | { key: string; checkpoint: Checkpoint };

const WORKSPACE_KEY = 'workspace:';

/** A workspace's path is saved beside the sessions, under this key. `owner` is `''` for the run's own. */
export function workspaceKey(owner: string): string {
  return WORKSPACE_KEY + (owner && `role:${owner}`);
}

/** The path of each workspace that the run has not removed, by its owner: a role, or `role@call` for an isolated one. */
export function workspacesOf(sessions: ReadonlyMap<string, string>): Map<string, string> {
  const saved = [...sessions].filter(([key, path]) => key.startsWith(WORKSPACE_KEY) && path !== '');
  return new Map(saved.map(([key, path]) => [key.slice(WORKSPACE_KEY.length).replace(/^role:/, ''), path]));
}

export function applyChange(state: RunState, change: StateChange): void {
  if ('session' in change) state.sessions.set(change.key, change.session);
  else state.checkpoints.set(change.key, change.checkpoint);
}

export function serializeState({ runId, fingerprint, sessions, checkpoints }: RunState): string {
  const maps = { sessions: Object.fromEntries(sessions), checkpoints: Object.fromEntries(checkpoints) };
  return `${JSON.stringify({ format: FORMAT, runId, fingerprint, ...maps })}\n`;
}

/** Gives `undefined` when the folder has no `state.json`. */
export function readState(runDir: string): RunState | undefined {
  const path = join(runDir, STATE_FILE);
  const text = readText(path);
  if (text === undefined) return undefined;
  const state = toState(path, parse(path, text));

  const changes = join(runDir, CHANGES_FILE);
  // Whatever follows the last line feed is a save that was cut short, and never returned.
  for (const line of readText(changes)?.split('\n').slice(0, -1) ?? []) {
    const change = parse(changes, line);
    if (!isChange(change)) throw damaged(changes, 'a line is neither a checkpoint nor a session');
    applyChange(state, change);
  }
  return state;
}

function toState(path: string, stored: unknown): RunState {
  if (!isPlainObject(stored) || typeof stored.format !== 'number') throw damaged(path, 'it has no format number');
  const { format, runId, fingerprint, sessions, checkpoints } = stored;
  if (format > FORMAT) {
    throw new StateError(
      `${path} has format ${format}, which is newer than the format ${FORMAT} that this version reads. ` +
        'Upgrade agenttaskflow, or use another runId.',
    );
  }
  if (format !== FORMAT) throw damaged(path, `there is no format ${format}`);
  if (!isString(runId)) throw damaged(path, 'it has no runId');
  if (!isRecordOf(fingerprint, isString)) throw damaged(path, 'its fingerprint is malformed');
  if (!isRecordOf(sessions, isString)) throw damaged(path, 'its sessions are malformed');
  if (!isRecordOf(checkpoints, isCheckpoint)) throw damaged(path, 'its checkpoints are malformed');
  return {
    runId,
    fingerprint,
    sessions: new Map(Object.entries(sessions)),
    checkpoints: new Map(Object.entries(checkpoints)),
  };
}

function isString(value: unknown): value is string {
  return typeof value === 'string';
}

function isCheckpoint(value: unknown): value is Checkpoint {
  return isPlainObject(value) && isString(value.inputs) && 'value' in value;
}

function isChange(value: unknown): value is StateChange {
  return isPlainObject(value) && isString(value.key) && (isString(value.session) || isCheckpoint(value.checkpoint));
}

function isRecordOf<T>(value: unknown, fits: (item: unknown) => item is T): value is Record<string, T> {
  return isPlainObject(value) && Object.values(value).every(fits);
}

function readText(path: string): string | undefined {
  try {
    return readIfPresent(path);
  } catch (error) {
    throw new StateError(`Cannot read ${path}: ${(error as Error).message}. Make it readable, or use another runId.`);
  }
}

function parse(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the text, and checkpoints may hold secrets.
    throw damaged(path, 'it is not valid JSON');
  }
}

function damaged(path: string, reason: string): StateError {
  return new StateError(`${path} is damaged: ${reason}. It was left as it is. Restore it, or use another runId.`);
}
