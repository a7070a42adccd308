import type { Driver } from '../common/driver.ts';
import type { AgentSpec, AskRequest, RecordingSession, WrappedDriver } from '../common/host.ts';
import type { CheckRequest, ReplayCheck } from '../common/replay.ts';
import { formatDuration, plural } from '../common/text/format.ts';
import { totalTokens } from '../common/usage.ts';
import type { RecordingContext } from './context.ts';
import { compareLocal, compareOptions } from './difference.ts';
import type { RecordedStep, RecordedTrial, Recording } from './format.ts';
import { modelVariables } from './options.ts';
import { replayError } from './policy.ts';
import { ReplayedAgent, type ReplayedStep } from './replayed-agent.ts';

/** Matches each step of a conversation with the next one of its recording. */
export class Player implements RecordingSession {
  readonly replays = true;
  readonly context: RecordingContext;
  readonly #trial: RecordedTrial;
  readonly #origin: { date: string; scripted: boolean };
  /** A judge may work while the agent does, so each has its own order. */
  readonly #waiting: Record<'agent' | 'judge', RecordedStep[]>;
  readonly #played: RecordedStep[] = [];

  constructor(context: RecordingContext, recording?: Recording, trial: RecordedTrial = { steps: [] }) {
    this.context = context;
    this.#trial = trial;
    const { provider, script } = recording?.options ?? {};
    this.#origin = { date: recording?.date ?? '', scripted: provider === 'scripted' || script !== undefined };
    this.#waiting = { agent: trial.steps.filter(step => !step.judge), judge: trial.steps.filter(step => step.judge) };
  }

  wrap(agent: AgentSpec, { capabilities }: Driver): WrappedDriver {
    let current: ReplayedStep;
    return {
      capabilities: { ...capabilities, skillsAndHooks: capabilities.skillsAndHooks && this.#trial.skillsAndHooks },
      open: async ({ cwd }, host) => {
        const info = this.#trial.agent;
        if (info && !agent.emptyFolder) host.emit({ type: 'agent', info: this.context.portable.restore(info) });
        return new ReplayedAgent(this.context, () => current, host, agent.emptyFolder ? cwd : undefined);
      },
      beginStep: request => {
        const step = (current = { request, recorded: this.#next(agent, request), turns: 0 });
        return () => this.#endStep(step);
      },
    };
  }

  noteFreePort(port: number): void {
    this.context.portable.ports.push(String(port));
  }

  noteProgram(commandLine: string): void {
    const problem = this.context.noteProgram(commandLine);
    if (problem) throw this.context.outdated(problem);
  }

  check({ testName, passed, unfinished = [] }: CheckRequest): ReplayCheck {
    const { context } = this;
    const flow = context.masker.value(testName);
    const excused = new Set(context.masker.value(unfinished));
    const left = [...this.#waiting.agent, ...this.#waiting.judge].filter(step =>
      flow === undefined ? !excused.has(step.flow!) : step.flow === flow,
    );
    if (passed && left.length > 0) {
      const whose = flow === undefined && left[0]!.flow !== undefined ? ` of "${left[0]!.flow}"` : '';
      const names = left.slice(0, 10).map(({ name }) => `- ${name}`);
      context.outdated(`${plural(left.length, 'recorded step')}${whose} did not happen`, names);
    }
    if (context.mismatch) return { mismatch: context.mismatch };

    const steps = this.#played.filter(step => step.flow === flow);
    const usages = steps.flatMap(step => step.turns.flatMap(turn => turn.usage ?? []));
    const tokens = usages.length > 0 ? usages.reduce((sum, usage) => sum + totalTokens(usage), 0) : undefined;
    const durationMs = steps.reduce((sum, step) => sum + step.durationMs, 0);
    // Under a script a CLI still names its usual model, which never answered.
    const model = this.#origin.scripted ? 'scripted' : this.#trial.agent?.model;
    return { replayed: { model, ...this.#origin, durationMs, tokens } };
  }

  #next(agent: AgentSpec, { name, testName, timeoutMs, idleTimeoutMs }: AskRequest): RecordedStep {
    const { context } = this;
    if (context.mismatch) throw replayError(context.mismatch);
    const flow = context.masker.value(testName);
    const isJudge = agent.emptyFolder === true;
    const waiting = this.#waiting[isJudge ? 'judge' : 'agent'];
    const index = waiting.findIndex(step => step.flow === flow);
    if (index === -1) {
      throw context.outdated(`it has no step${flow === undefined ? '' : ` of "${flow}"`} left for`, [`+ ${name}`]);
    }
    // A judge starts afresh, so it doesn't matter that an earlier flow failed before its own.
    if (index > 0 && !isJudge) {
      const missed = waiting[0]!;
      const whose = missed.flow === undefined ? 'a hook' : `"${missed.flow}"`;
      const reason = `step "${name}" was answered after a step of ${whose} that did not happen`;
      throw context.outdated(reason, [`- ${missed.name}`]);
    }
    const step = waiting.splice(index, 1)[0]!;

    // A step that ran out of time might have gone on under another limit.
    const now = { ...(isJudge && context.optionsOf(agent)), idleTimeoutMs, timeoutMs };
    const then = { ...step.judge, idleTimeoutMs: step.idleTimeoutMs, timeoutMs: step.timeoutMs ?? timeoutMs };
    const difference = compareOptions(then, now);
    if (step.local) difference.push(...compareLocal(step.local, modelVariables(agent, context.run.spec.inheritedEnv)));
    if (difference.length > 0) throw context.outdated(`the options of step "${name}" changed`, difference);
    if (step.timeoutMs === undefined && step.durationMs > timeoutMs) {
      const took = formatDuration(step.durationMs);
      throw context.outdated(`step "${name}" took ${took}, which its timeoutMs no longer allows`);
    }
    this.#played.push(step);
    return step;
  }

  #endStep({ recorded, request, turns }: ReplayedStep): void {
    const left = recorded.turns[turns];
    if (!left) return;
    const reason = `step "${request.name}" ended before its recorded ${turns === 0 ? 'turn' : 'correction'}`;
    this.context.outdated(reason, [`- ${left.prompt.split('\n', 1)[0]}`]);
  }
}
