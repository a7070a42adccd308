import { ReplayError } from '../../src/shared/errors.ts';
import { beginFile, type HeldResults, holdResults } from '../vitest-internals/rehearsal.ts';
import { thread } from './thread.ts';

/**
 * What `replay: 'auto'` means for each conversation of a file. A conversation may depart from its recording in its last
 * flow, when the first has long passed. So the file is rehearsed: everything replays, nothing goes live, and no result
 * is reported. If all of it fits, those are its results. If not, it runs again, and only what did fit replays.
 */
export class AutoReplay {
  /** Something in the rehearsal needs a live agent, so its results will be dropped. */
  isSpoilt = false;
  readonly #filepath: string;
  /** In the run after a rehearsal: the conversations that fit. */
  readonly #fitting: ReadonlySet<string> | undefined;
  readonly #fits = new Map<string, boolean>();
  readonly #afterRelease: (() => void)[] = [];
  #held: HeldResults | undefined;
  #wentLive = false;

  constructor(filepath: string) {
    this.#filepath = filepath;
    this.#fitting = beginFile(filepath);
  }

  get isRehearsing(): boolean {
    return this.#held !== undefined || thread().trialReplay?.isRehearsal === true;
  }

  get isSecondRun(): boolean {
    return this.#fitting !== undefined;
  }

  /** It is too late once an agent has been paid for, whose verdict a second run would replace. */
  rehearse(): void {
    if (this.#wentLive || this.isSecondRun || thread().trial !== undefined) return;
    this.#held ??= holdResults(this.#filepath);
  }

  modeOf(key: string): 'replay' | 'record' {
    if (this.#held && !this.#fits.has(key)) this.#fits.set(key, true);
    return thread().trialReplay?.auto ?? (this.#held || this.#fitting?.has(key) ? 'replay' : 'record');
  }

  beforeLiveAgent(): void {
    if (!this.isRehearsing) return void (this.#wentLive = true);
    this.spoil([]);
    throw new ReplayError('This flow needs a live agent, so its file starts again.');
  }

  /** These conversations departed from their recordings, or were cut short by one that did. */
  spoil(keys: readonly string[]): void {
    this.isSpoilt = true;
    for (const key of keys) this.#fits.set(key, false);
  }

  /** Does `action` now, or once the rehearsal has turned out to count. */
  ifItCounts(action: () => void): void {
    if (this.#held) this.#afterRelease.push(action);
    else action();
  }

  /** Gives whether this run of the file counts. */
  async end(): Promise<boolean> {
    if (this.#held && this.isSpoilt && !thread().isCancelled()) {
      this.#held.runAgain(new Set([...this.#fits].flatMap(([key, fits]) => (fits ? key : []))));
      return false;
    }
    await this.#held?.release();
    for (const action of this.#afterRelease) action();
    return true;
  }
}
