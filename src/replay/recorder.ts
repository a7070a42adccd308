import type { Driver, DriverHost, Reply, Session, Turn } from '../common/driver.ts';
import { messageOf } from '../common/error-data.ts';
import { AgentTimeoutError, ProviderError } from '../common/errors.ts';
import type { AgentInfo, DriverEvent, EvidenceEvent } from '../common/events.ts';
import type { AgentSpec, AskRequest, RecordingSession, WrappedDriver } from '../common/host.ts';
import { addUsage, NO_USAGE } from '../common/usage.ts';
import type { RecordingContext } from './context.ts';
import type { Fingerprint, RecordedEvent, RecordedStep, RecordedTrial, RecordedTurn } from './format.ts';
import { isRecordedError } from './format.ts';
import { modelVariables } from './options.ts';
import { findSecret } from './secrets.ts';

/** Lets a conversation run live, and keeps what a replay of it needs. Nothing that goes wrong here disturbs the flow. */
export class Recorder implements RecordingSession {
  readonly replays = false;
  readonly context: RecordingContext;
  readonly steps: RecordedStep[] = [];
  info: AgentInfo = {};
  readonly #fingerprint: Fingerprint | undefined;
  readonly #drivers: RecordingDriver[] = [];
  #obstacle: string | undefined;

  constructor(context: RecordingContext, fingerprint: Fingerprint | Error) {
    this.context = context;
    if (fingerprint instanceof Error) this.giveUp(fingerprint);
    else this.#fingerprint = fingerprint;
  }

  wrap(agent: AgentSpec, live: Driver): WrappedDriver {
    const driver = new RecordingDriver(this, agent, live);
    this.#drivers.push(driver);
    return driver;
  }

  noteFreePort(port: number): void {
    this.context.portable.ports.push(String(port));
  }

  noteProgram(commandLine: string): void {
    this.#obstacle ??= this.context.noteProgram(commandLine);
  }

  /** Notes why the conversation can't be saved. The first reason counts. */
  readonly giveUp = (reason: unknown): undefined => {
    this.#obstacle ??= messageOf(reason).replace(/\.$/, '');
  };

  /** Throws an error that says why, if there is nothing fit to save. */
  finish(): RecordedTrial & { terms: Fingerprint } {
    const { masker, portable, unmatchedInputs: [unmatched] = [] } = this.context;
    if (this.#drivers.some(driver => driver.isBusy)) this.giveUp('a step was still running');
    // A mistyped glob would let the recording fit whatever became of the files that were meant.
    if (unmatched !== undefined)
      this.giveUp(`"${unmatched}" in "inputs" matches no file that counts. Mend or remove it`);
    const obstacle = this.#obstacle ?? findSecret(this.steps, masker);
    if (obstacle !== undefined) throw new Error(obstacle);
    const { version, model, unavoidableInstructions } = this.info;
    const agent = portable.store({ version, model, unavoidableInstructions });
    // What is left to mask is only compared or shown, never given to the flow.
    return masker.value({ terms: this.#fingerprint!, agent, skillsAndHooks: true, steps: this.steps });
  }
}

/** Passes everything on to the live driver of one agent or judge, and notes it. */
class RecordingDriver implements WrappedDriver {
  readonly capabilities;
  isBusy = false;
  readonly #recorder: Recorder;
  readonly #agent: AgentSpec;
  readonly #live: Driver;
  readonly #isJudge: boolean;
  #portable;
  readonly #callIds = new Map<string, string>();
  #current: { step: RecordedStep; request: AskRequest } | undefined;
  /** Where events go: the running turn or, between steps, the start of the next. */
  #turn: Pick<RecordedTurn, 'events' | 'usage'> = {};

  constructor(recorder: Recorder, agent: AgentSpec, live: Driver) {
    this.capabilities = live.capabilities;
    this.#recorder = recorder;
    this.#agent = agent;
    this.#live = live;
    this.#isJudge = agent.emptyFolder === true;
    this.#portable = recorder.context.portable;
  }

  readonly open: Driver['open'] = async (launch, host) => {
    if (this.#isJudge) this.#portable = this.#portable.with({ judge: launch.cwd });
    const session = await this.#live.open(launch, this.#listenTo(host)).catch((error: unknown) => {
      this.#recorder.giveUp(`an agent did not start: ${messageOf(error)}`);
      throw error;
    });
    let running: Promise<Reply> | undefined;
    return {
      get pid() {
        return session.pid;
      },
      get sessionId() {
        return session.sessionId;
      },
      turn: (turn, signal) => {
        this.isBusy = true;
        return (running = this.#record(session, turn, signal).finally(() => (this.isBusy = false)));
      },
      close: async () => {
        await session.close();
        await running?.catch(() => {});
      },
    };
  };

  beginStep(request: AskRequest, signal: AbortSignal): () => void {
    const began = performance.now();
    const { context } = this.#recorder;
    const step: RecordedStep = {
      flow: request.testName,
      name: this.#portable.store(request.name),
      judge: this.#isJudge ? context.optionsOf(this.#agent) : undefined,
      local: this.#isJudge ? modelVariables(this.#agent, context.run.spec.inheritedEnv) : undefined,
      idleTimeoutMs: request.idleTimeoutMs,
      durationMs: 0,
      turns: [],
    };
    this.#recorder.steps.push(step);
    this.#current = { step, request };
    return () => {
      step.durationMs = Math.round(performance.now() - began);
      if (signal.reason instanceof AgentTimeoutError && step.timeoutMs === undefined)
        this.#recorder.giveUp(`step "${request.name}" ran out of time outside the agent's turn`);
      if (step.turns.length > 0) this.#turn = {};
    };
  }

  async #record(session: Session, turn: Turn, signal: AbortSignal): Promise<Reply> {
    const { context, giveUp } = this.#recorder;
    const { step, request } = this.#current!;
    const early = step.turns.length === 0 ? this.#turn : {};
    const recorded: RecordedTurn = { ...early, prompt: context.promptOf(turn.input, request.kind) };
    step.turns.push((this.#turn = recorded));
    const mayEdit = !this.#isJudge && this.#agent.access !== 'read-only';
    if (!this.#isJudge) recorded.before = await context.sinceLastTurn().catch(giveUp);
    if (mayEdit) await context.beforeLiveTurn().catch(giveUp);

    const [outcome] = await Promise.allSettled([session.turn(turn, signal)]);
    if (mayEdit) {
      const usedTools = recorded.events?.some(({ type }) => type === 'tool' || type === 'command') ?? false;
      recorded.changes = await context.capture(usedTools).catch(giveUp);
    }

    // A turn that the engine stopped ends for the engine's reason, whatever the agent still said.
    const reason: unknown = signal.reason;
    if (reason instanceof AgentTimeoutError || reason instanceof ProviderError) {
      step.timeoutMs = request.timeoutMs;
      this.#fail(recorded, reason);
    } else if (signal.aborted) recorded.interrupted = reason instanceof Error ? reason.name : 'Error';
    else if (outcome.status === 'rejected') this.#fail(recorded, outcome.reason);
    else recorded.answer = this.#portable.store(outcome.value.text);

    // Text is stored once it is whole, since a path may come in pieces. The answer itself needs no second copy.
    const events = recorded.events?.map(event => (event.type === 'text' ? this.#portable.store(event) : event));
    const last = events?.at(-1);
    if (last?.type === 'text' && last.text === recorded.answer) events!.pop();
    recorded.events = events?.length ? events : undefined;

    if (outcome.status === 'rejected') throw outcome.reason;
    return outcome.value;
  }

  #fail(turn: RecordedTurn, error: unknown): void {
    if (!(error instanceof Error && isRecordedError(error.name))) return this.#recorder.giveUp(error);
    const message = this.#portable.store(error.message);
    turn.error = { name: error.name, message, fault: error instanceof ProviderError ? error.fault : undefined };
  }

  #listenTo(host: DriverHost): DriverHost {
    return {
      ...host,
      emit: given => {
        // The live step and its replays get the same time and id.
        const event =
          'id' in given && given.id ? { ...given, id: this.#stableId(given.id), at: given.at ?? Date.now() } : given;
        this.#observe(event);
        host.emit(event);
      },
      approve: async request => {
        const event = this.#add<'approval'>({ type: 'approval', request, decision: 'deny' });
        return (event.decision = await host.approve(request));
      },
      answer: async question => {
        const event = this.#add<'question'>({ type: 'question', ...question });
        const answer = await host.answer(question);
        event.answer = this.#portable.store(answer);
        return answer;
      },
      refused: request => {
        this.#add({ type: 'refused', request });
        host.refused(request);
      },
    };
  }

  /** A CLI's ids are random, and would show in the diff of every new recording. */
  #stableId(id: string): string {
    if (!this.#callIds.has(id)) this.#callIds.set(id, `call-${this.#callIds.size + 1}`);
    return this.#callIds.get(id)!;
  }

  #observe(event: DriverEvent): void {
    const turn = this.#turn;
    if (event.type === 'agent') {
      if (!this.#isJudge) Object.assign(this.#recorder.info, event.info);
    } else if (event.type === 'usage') {
      turn.usage = addUsage(turn.usage ?? NO_USAGE, event.usage);
    } else if (isEvidence(event)) {
      this.#add(event);
    } else if (event.type === 'text' && this.isBusy) {
      const last = turn.events?.at(-1);
      if (last?.type === 'text') last.text += event.text;
      else (turn.events ??= []).push({ ...event });
    }
  }

  #add<Type extends RecordedEvent['type']>(event: RecordedEvent & { type: Type }): RecordedEvent & { type: Type } {
    const stored = { ...this.#portable.store(event) };
    if (!this.#isJudge) this.#recorder.context.noteEvent(stored);
    (this.#turn.events ??= []).push(stored);
    return stored;
  }
}

function isEvidence(event: DriverEvent): event is EvidenceEvent {
  return ['tool', 'tool_result', 'command', 'skill', 'hook', 'gap', 'fallback'].includes(event.type);
}
