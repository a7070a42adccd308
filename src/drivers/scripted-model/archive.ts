import { appendFileSync, closeSync, cpSync, fstatSync, mkdirSync, openSync, readSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Launch } from '../../common/driver.ts';
import { messageOf } from '../../common/error-data.ts';
import { StateError } from '../../common/errors.ts';
import { filesBelow } from '../../common/files.ts';
import { createMasker, type Masker } from '../../common/secrets/index.ts';

/**
 * Keeps a conversation that a CLI writes in its throwaway home. People pass a run's folder around, and a home holds
 * secrets unmasked. Both CLIs can continue from the `.jsonl` files named after the session, so those are copied, masked.
 */
export class Archive {
  readonly #home: string;
  readonly #folder: string;
  readonly #masker: Masker;
  /** How many bytes of each file are kept already, by its path in the home. */
  readonly #kept = new Map<string, number>();

  /** Puts the conversation that `launch` continues into `home`. */
  constructor(home: string, { sessionDir, sessionId, inheritedEnv, env }: Launch) {
    this.#home = home;
    this.#folder = join(sessionDir, 'home');
    this.#masker = createMasker(inheritedEnv, env);
    for (const file of sessionId === undefined ? [] : filesOf(sessionId, this.#folder)) {
      cpSync(join(this.#folder, file), join(home, file));
      this.#kept.set(file, readLines(join(home, file), 0).length);
    }
  }

  /** Adds what the CLI has written since the last call. Only the `last` call looks for further files. */
  update(sessionId: string | undefined, { last = false } = {}): void {
    if (sessionId === undefined) return;
    try {
      const files = last || this.#kept.size === 0 ? filesOf(sessionId, this.#home) : this.#kept.keys();
      for (const file of files) this.#keep(file);
    } catch (error) {
      throw new StateError(`The conversation could not be saved: ${messageOf(error)}`);
    }
  }

  #keep(file: string): void {
    const start = this.#kept.get(file) ?? 0;
    const added = readLines(join(this.#home, file), start);
    if (added.length === 0) return;
    const copy = join(this.#folder, file);
    if (start === 0) mkdirSync(dirname(copy), { recursive: true, mode: 0o700 });
    const lines = added.toString().split('\n');
    appendFileSync(copy, lines.map(line => maskLine(line, this.#masker)).join('\n'), { mode: 0o600 });
    this.#kept.set(file, start + added.length);
  }
}

function filesOf(sessionId: string, home: string): string[] {
  return filesBelow(home).filter(path => path.endsWith('.jsonl') && path.includes(sessionId));
}

/** The whole lines from byte `position` on. The CLI may be in the middle of the last one. */
function readLines(path: string, position: number): Buffer {
  const file = openSync(path, 'r');
  try {
    const bytes = Buffer.alloc(Math.max(0, fstatSync(file).size - position));
    readSync(file, bytes, { position });
    return bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
  } finally {
    closeSync(file);
  }
}

function maskLine(line: string, masker: Masker): string {
  try {
    return masker.finds(line) ? JSON.stringify(masker.value(JSON.parse(line))) : line;
  } catch {
    return masker.text(line);
  }
}
