import { constants, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StateError } from '../common/errors.ts';
import { createOnce, namesIn, PRIVATE_FILE, readIfPresent } from './files.ts';

/** Keeps each run's frames, which count from 0. */
export interface CheckpointStore {
  /** In order, and empty for a run that it doesn't know. */
  load(runId: string): Promise<string[]>;
  /** Resolves once the frame is stored, and rejects unless `seq` is the next one. */
  append(runId: string, seq: number, frame: string): Promise<void>;
}

const OVERWRITE = (constants.O_WRONLY | constants.O_CREAT) as never;

export function memoryStore(): CheckpointStore {
  const runs = new Map<string, string[]>();
  return {
    load: async runId => [...(runs.get(runId) ?? [])],
    async append(runId, seq, frame) {
      const frames = runs.get(runId) ?? [];
      if (seq !== frames.length) throw notNext(runId, seq);
      frames.push(frame);
      runs.set(runId, frames);
    },
  };
}

/** A file per frame in the run's `frames/`. */
export function fileStore(runDir: (runId: string) => string): CheckpointStore {
  const folder = (runId: string): string => join(runDir(runId), 'frames');
  const frameFile = (runId: string, seq: number): string => join(folder(runId), `${String(seq).padStart(8, '0')}.json`);
  // A chain that has lost its newest frames is still a chain. Only a count shows the loss.
  const countFile = (runId: string): string => join(runDir(runId), 'frames.count');

  return {
    async load(runId) {
      const expected = Number(readIfPresent(countFile(runId)) ?? 0);
      const files = namesIn(folder(runId))
        .filter(name => /^\d+\.json$/.test(name))
        .sort();
      if (files.length < expected) {
        throw new StateError(
          `A frame of run "${runId}" is missing: ${folder(runId)} holds ${files.length} of ${expected}. ` +
            'Restore its frames, or start a run with another id.',
        );
      }
      return files.map(name => readFileSync(join(folder(runId), name), 'utf8'));
    },
    async append(runId, seq, frame) {
      const follows = seq === 0 || existsSync(frameFile(runId, seq - 1));
      if (!follows || !createOnce(frameFile(runId, seq), frame)) throw notNext(runId, seq);
      // In place, so that a crash never leaves the file empty. The text never gets shorter.
      writeFileSync(countFile(runId), String(seq + 1), { ...PRIVATE_FILE, flag: OVERWRITE });
    },
  };
}

function notNext(runId: string, seq: number): StateError {
  return new StateError(`Frame ${seq} is not the next one of run "${runId}". Is the run also going on elsewhere?`);
}
