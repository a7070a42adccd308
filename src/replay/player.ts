import type { Driver } from '../shared/driver.ts';
import { ReplayError } from '../shared/errors.ts';
import type { AgentSpec, AskRequest } from '../shared/host.ts';
import type { CheckTapeRequest, TapeCheck } from '../shared/replay.ts';
import { totalTokens } from '../shared/usage.ts';
import type { Tape, Track } from '../shared/tape.ts';
import { compareOptions } from './difference.ts';
import type { RecordedStep, RecordedTrial } from './format.ts';
import type { Surroundings } from './surroundings.ts';
import { formatDuration, plural } from '../shared/text/format.ts';
import { plainText } from '../shared/text/plain.ts';
import { type Cue, type Playback, ReplaySession } from './session.ts';

const ADVICE = 'Run the flow live with ATF_REPLAY=record to record it.';

/** Gives a conversation the answers of its recording, for as long as it asks what was asked then. */
export class Player implements Tape, Playback {
  readonly replays = true;
  readonly surroundings: Surroundings;
  readonly trial: RecordedTrial;
  readonly #shownPath: string;
  readonly #date: string;
  /** A judge may work while the agent does, so each has its own order. */
  readonly #waiting: Record<'agent' | 'judge', RecordedStep[]>;
  readonly #played: Cue[] = [];
  #problem: string | undefined;

  constructor(surroundings: Surroundings, shownPath: string, date = '', trial: RecordedTrial = { steps: [] }) {
    this.surroundings = surroundings;
    this.trial = trial;
    this.#shownPath = shownPath;
    this.#date = date;
    this.#waiting = { agent: trial.steps.filter(step => !step.judge), judge: trial.steps.filter(step => step.judge) };
  }

  get fits(): boolean {
    return this.#problem === undefined;
  }

  /** No answer is given from here on. The first reason counts. */
  refuse(reason: string): ReplayError {
    this.#problem ??= plainText(this.surroundings.masker.text(`${reason}\n${ADVICE}`));
    return new ReplayError(this.#problem);
  }

  depart(reason: string, difference: readonly string[] = []): ReplayError {
    const ending = difference.length > 0 ? difference.map(line => `\n  ${line}`).join('') : '';
    return this.refuse(`The recording ${this.#shownPath} no longer fits: ${reason}${ending ? ':' : '.'}${ending}`);
  }

  track(agent: AgentSpec, live: Driver): Track {
    let current: Cue;
    return {
      driver: {
        capabilities: live.capabilities,
        open: async (launch, host) =>
          new ReplaySession(this, () => current, host, agent.emptyFolder ? launch.cwd : undefined),
      },
      cue: request => {
        const cue = (current = this.#next(agent, request));
        return () => this.#endStep(cue);
      },
    };
  }

  noteProgram(commandLine: string): void {
    const problem = this.surroundings.noteProgram(commandLine);
    if (problem) throw this.depart(problem);
  }

  check({ part, passed, unfinished = [] }: CheckTapeRequest): TapeCheck {
    const flow = this.surroundings.masker.value(part);
    const excused = new Set(this.surroundings.masker.value(unfinished));
    const left = [...this.#waiting.agent, ...this.#waiting.judge].filter(step =>
      flow === undefined ? !excused.has(step.flow!) : step.flow === flow,
    );
    if (passed && left.length > 0) {
      const whose = flow === undefined && left[0]!.flow !== undefined ? ` of "${left[0]!.flow}"` : '';
      const names = left.slice(0, 10).map(({ name }) => `- ${name}`);
      this.depart(`${plural(left.length, 'recorded step')}${whose} did not happen`, names);
    }
    if (!this.fits) return { problem: this.#problem };

    const steps = this.#played.map(({ step }) => step).filter(step => step.flow === flow);
    const usages = steps.flatMap(step => step.turns.map(turn => turn.usage));
    const known = usages.filter(usage => usage !== undefined);
    const tokens = known.length > 0 ? known.reduce((sum, usage) => sum + totalTokens(usage), 0) : undefined;
    const durationMs = steps.reduce((sum, step) => sum + step.durationMs, 0);
    return { replayed: { model: this.trial.agent?.model, date: this.#date, durationMs, tokens } };
  }

  #next(agent: AgentSpec, request: AskRequest): Cue {
    if (!this.fits) throw new ReplayError(this.#problem);
    const { name, part, timeoutMs, idleTimeoutMs } = request;
    const flow = this.surroundings.masker.value(part);
    const isJudge = agent.emptyFolder === true;
    const waiting = this.#waiting[isJudge ? 'judge' : 'agent'];
    // A judge starts afresh, so it doesn't matter that an earlier flow failed before its own.
    const index = isJudge ? waiting.findIndex(step => step.flow === flow) : 0;
    const step = waiting[index];
    if (!step || (step.flow !== flow && !waiting.some(later => later.flow === flow))) {
      throw this.depart(`it has no step${flow === undefined ? '' : ` of "${flow}"`} left for`, [`+ ${name}`]);
    }
    if (step.flow !== flow) {
      const whose = step.flow === undefined ? 'a hook' : `"${step.flow}"`;
      throw this.depart(`step "${name}" was answered after a step of ${whose} that did not happen`, [`- ${step.name}`]);
    }
    waiting.splice(index, 1);

    // A step that ran out of time might have gone on under another limit.
    const now = { ...(isJudge && this.surroundings.optionsOf(agent)), idleTimeoutMs, timeoutMs };
    const then = { ...step.judge, idleTimeoutMs: step.idleTimeoutMs, timeoutMs: step.timeoutMs ?? timeoutMs };
    const difference = compareOptions(then, now);
    if (difference.length > 0) throw this.depart(`the options of step "${name}" changed`, difference);
    if (step.timeoutMs === undefined && step.durationMs > timeoutMs) {
      throw this.depart(`step "${name}" took ${formatDuration(step.durationMs)}, which its timeoutMs no longer allows`);
    }
    const cue = { step, request, turns: 0 };
    this.#played.push(cue);
    return cue;
  }

  #endStep({ step, request, turns }: Cue): void {
    const left = step.turns[turns];
    if (!left) return;
    const what = turns === 0 ? 'turn' : 'correction';
    this.depart(`step "${request.name}" ended before its recorded ${what}`, [`- ${left.prompt.split('\n', 1)[0]}`]);
  }
}
