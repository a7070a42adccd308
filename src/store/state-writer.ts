import { appendFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PRIVATE_FILE } from './batch.ts';
import { applyChange, JOURNAL_FILE, type RunState, serializeState, STATE_FILE, type StateChange } from './state.ts';

const DURABLE = { ...PRIVATE_FILE, flush: true };
const SMALL_STATE_CHARS = 64 * 1024;

/**
 * Saves a run's state so that it survives a crash. A small state is rewritten whole. Changes to a large one go to a
 * journal until that is as large as the state itself, so that a save costs the same however many came before it.
 * Calls must not overlap.
 */
export class StateWriter {
  readonly #path: string;
  readonly #journal: string;
  readonly #state: RunState;
  readonly #assertOwner: () => void;
  #stateChars = 0;
  #journalChars = 0;

  constructor(runDir: string, state: RunState, assertOwner: () => void) {
    this.#path = join(runDir, STATE_FILE);
    this.#journal = join(runDir, JOURNAL_FILE);
    this.#state = state;
    this.#assertOwner = assertOwner;
  }

  get hasJournal(): boolean {
    return this.#journalChars > 0;
  }

  async save(change: StateChange): Promise<void> {
    if (this.#stateChars < SMALL_STATE_CHARS) {
      const { sessions, checkpoints } = this.#state;
      const next = { ...this.#state, sessions: new Map(sessions), checkpoints: new Map(checkpoints) };
      applyChange(next, change);
      await this.rewrite(next);
    } else {
      if (this.#journalChars > this.#stateChars) await this.rewrite();
      const line = `${JSON.stringify(change)}\n`;
      this.#assertOwner();
      await appendFile(this.#journal, line, DURABLE);
      this.#journalChars += line.length;
    }
    applyChange(this.#state, change);
  }

  async rewrite(state = this.#state): Promise<void> {
    const text = serializeState(state);
    const draft = `${this.#path}.${process.pid}.tmp`;
    try {
      await writeFile(draft, text, DURABLE);
      this.#assertOwner();
      await rename(draft, this.#path);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
    await rm(this.#journal, { force: true });
    this.#stateChars = text.length;
    this.#journalChars = 0;
  }
}
