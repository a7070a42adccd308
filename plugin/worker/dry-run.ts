import { ReplayError } from '../../src/common/errors.ts';
import { beginFile, type HeldResults, holdResults } from '../vitest-internals/held-results.ts';
import { thread } from './thread.ts';

/**
 * How a file restarts under `replay: 'auto'`. A conversation may depart from its recording in its last flow, when the
 * first has long passed. So the file first has a dry run: everything replays, no agent starts, and results are held
 * back. If all of it fits, those are its results. If not, the file runs again, and only what did fit replays.
 */
export class DryRun {
  /** Something in it needs a live agent, so its results will be dropped. */
  hasFailed = false;
  readonly #filepath: string;
  /** In the run after a dry run: the conversations that fit. */
  readonly #fitted: ReadonlySet<string> | undefined;
  readonly #fits = new Map<string, boolean>();
  readonly #afterRelease: (() => void)[] = [];
  #held: HeldResults | undefined;
  #wentLive = false;

  constructor(filepath: string) {
    this.#filepath = filepath;
    this.#fitted = beginFile(filepath);
  }

  get isRunning(): boolean {
    return this.#held !== undefined || thread().trialReplay?.isDryRun === true;
  }

  get isOver(): boolean {
    return this.#fitted !== undefined;
  }

  /** Does nothing once a live agent has run, since a second run would throw away its paid verdict. */
  begin(): void {
    if (!this.#wentLive && !this.isOver && thread().trial === undefined) this.#held ??= holdResults(this.#filepath);
  }

  /** What `'auto'` means for a conversation. */
  modeOf(key: string): 'replay' | 'record' {
    if (this.#held && !this.#fits.has(key)) this.#fits.set(key, true);
    return thread().trialReplay?.auto ?? (this.#held || this.#fitted?.has(key) ? 'replay' : 'record');
  }

  beforeLiveAgent(): void {
    if (!this.isRunning) return void (this.#wentLive = true);
    this.hasFailed = true;
    throw new ReplayError('This flow needs a live agent, so its file starts again.');
  }

  /** These conversations departed from their recordings, or were cut short by one that did. */
  fail(keys: readonly string[]): void {
    this.hasFailed = true;
    for (const key of keys) this.#fits.set(key, false);
  }

  /** Does `action` now, or once the dry run has turned out to count. */
  ifItCounts(action: () => void): void {
    if (this.#held) this.#afterRelease.push(action);
    else action();
  }

  /** Gives whether this run of the file counts. */
  async end(): Promise<boolean> {
    if (this.#held && this.hasFailed && !thread().isCancelled()) {
      this.#held.runAgain(new Set([...this.#fits].flatMap(([key, fits]) => (fits ? key : []))));
      return false;
    }
    await this.#held?.release();
    for (const action of this.#afterRelease) action();
    return true;
  }
}
