import { appendFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PRIVATE_FILE } from './files.ts';
import { CHANGES_FILE, type RunState, serializeState, STATE_FILE, type StateChange } from './state.ts';

const DURABLE = { ...PRIVATE_FILE, flush: true };
const SMALL_STATE_CHARS = 64 * 1024;

/**
 * Saves a run's state so that it survives a crash. A small state is rewritten whole. Changes to a large one are
 * appended until they are as large as the state itself, so that a save costs the same however many came before it.
 */
export class StateWriter {
  readonly #dir: string;
  readonly #state: RunState;
  readonly #assertOwner: () => void;
  #stateChars = 0;
  #appendedChars = 0;

  constructor(runDir: string, state: RunState, assertOwner: () => void) {
    this.#dir = runDir;
    this.#state = state;
    this.#assertOwner = assertOwner;
  }

  get hasAppended(): boolean {
    return this.#appendedChars > 0;
  }

  /** The state holds `changes` already. */
  async save(changes: StateChange[]): Promise<void> {
    if (this.#stateChars < SMALL_STATE_CHARS || this.#appendedChars > this.#stateChars) return this.rewrite();
    const lines = changes.map(change => `${JSON.stringify(change)}\n`).join('');
    await appendFile(join(this.#dir, CHANGES_FILE), lines, DURABLE);
    this.#appendedChars += lines.length;
  }

  async rewrite(): Promise<void> {
    const text = serializeState(this.#state);
    const path = join(this.#dir, STATE_FILE);
    const draft = `${path}.${process.pid}.tmp`;
    try {
      await writeFile(draft, text, DURABLE);
      this.#assertOwner();
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
    await rm(join(this.#dir, CHANGES_FILE), { force: true });
    this.#stateChars = text.length;
    this.#appendedChars = 0;
  }
}
