// What a run's folder says about its scene.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PRIVATE_FILE, readIfPresent } from './files.ts';

export type SceneStatus = 'completed' | 'failed' | 'interrupted';

/** It stays until the result is given. Agents still close after the last frame, and a crash then must not lose the output. */
const UNFINISHED = 'unfinished';

/** `undefined` for a run that is no scene's. */
export function readSceneStatus(runDir: string): SceneStatus | undefined {
  const text = readIfPresent(join(runDir, UNFINISHED));
  if (text !== undefined) return text === 'failed' ? text : 'interrupted';
  return ['frames', 'records.jsonl'].some(name => existsSync(join(runDir, name))) ? 'completed' : undefined;
}

/** A scene counts as interrupted from its start until it has ended in another way. */
export function writeSceneStatus(runDir: string, status: SceneStatus): void {
  const file = join(runDir, UNFINISHED);
  if (status === 'completed') rmSync(file, { force: true });
  else if (status === 'interrupted') writeFileSync(file, '', PRIVATE_FILE);
  else {
    try {
      writeFileSync(file, status, PRIVATE_FILE);
    } catch {
      // The scene's own error matters more, and may be this same fault of the disk.
    }
  }
}
