import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { sep } from 'node:path';
import { PRIVATE_FILE, PRIVATE_FOLDER } from './files.ts';

/** `replace` commits by rename, so a reader sees the old text or the new one, whenever the writer is killed. */
export type Write = { mode: 'folder' } | { mode: 'append' | 'replace'; text: string };

/** What one run has to write, in order, by path within `dir`. */
export interface Batch {
  dir: string;
  /** The file that proves that the run's lock is still ours. */
  token: string;
  writes: Map<string, Write>;
}

/** Gives the reason when the batch could not be written. */
export function writeBatch({ dir, token, writes }: Batch): string | undefined {
  if (!existsSync(token)) return 'its lock is gone';
  try {
    for (const [name, write] of writes) {
      const path = dir + sep + name;
      if (write.mode === 'folder') mkdirSync(path, PRIVATE_FOLDER);
      else if (write.mode === 'append') appendFileSync(path, write.text, PRIVATE_FILE);
      else {
        writeFileSync(`${path}.tmp`, write.text, PRIVATE_FILE);
        renameSync(`${path}.tmp`, path);
      }
    }
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}
