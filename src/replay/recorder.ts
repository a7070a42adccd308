import type { Driver } from '../shared/driver.ts';
import { messageOf } from '../shared/error-data.ts';
import type { AgentInfo } from '../shared/events.ts';
import type { AgentSpec } from '../shared/host.ts';
import type { Tape, Track } from '../shared/tape.ts';
import type { RecordedStep, RecordedTrial, Terms } from './format.ts';
import { findSecret } from './secrets.ts';
import type { Surroundings } from './surroundings.ts';
import { RecordingTrack, type Take } from './recording-track.ts';

/** Lets a conversation run live, and keeps what a replay of it needs. Nothing that goes wrong here disturbs the flow. */
export class Recorder implements Tape, Take {
  readonly replays = false;
  readonly surroundings: Surroundings;
  readonly steps: RecordedStep[] = [];
  info: AgentInfo = {};
  readonly #terms: Terms | undefined;
  readonly #tracks: RecordingTrack[] = [];
  #obstacle: string | undefined;

  constructor(surroundings: Surroundings, terms: Terms | Error) {
    this.surroundings = surroundings;
    if (terms instanceof Error) this.giveUp(terms);
    else this.#terms = terms;
  }

  track(agent: AgentSpec, driver: Driver): Track {
    const track = new RecordingTrack(this, agent, driver);
    this.#tracks.push(track);
    return track;
  }

  noteProgram(commandLine: string): void {
    this.#obstacle ??= this.surroundings.noteProgram(commandLine);
  }

  readonly giveUp = (reason: unknown): undefined => {
    this.#obstacle ??= messageOf(reason).replace(/\.$/, '');
  };

  /** Throws an error that says why, if there is nothing fit to save. */
  finish(): RecordedTrial & { terms: Terms } {
    const { masker, portable } = this.surroundings;
    if (this.#tracks.some(track => track.isBusy)) this.giveUp('a step was still running');
    const { steps } = this;
    const obstacle = this.#obstacle ?? findSecret(steps, masker);
    if (obstacle !== undefined) throw new Error(masker.text(obstacle));
    const { version, model, unavoidableInstructions } = this.info;
    const agent = portable.store({ version, model, unavoidableInstructions });
    // What is left to mask is only compared or shown, never given to the flow.
    return masker.value({ terms: this.#terms!, agent, steps });
  }
}
