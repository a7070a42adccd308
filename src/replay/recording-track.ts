import type { Driver, DriverHost, Reply, Session, Turn } from '../shared/driver.ts';
import { messageOf } from '../shared/error-data.ts';
import { AgentTimeoutError, ProviderError } from '../shared/errors.ts';
import type { AgentInfo, DriverEvent } from '../shared/events.ts';
import type { AgentSpec, AskRequest } from '../shared/host.ts';
import { addUsage, NO_USAGE } from '../shared/usage.ts';
import type { Track } from '../shared/tape.ts';
import { isRecordedError, type RecordedEvent, type RecordedStep, type RecordedTurn } from './format.ts';
import type { Portable } from './portable.ts';
import type { Surroundings } from './surroundings.ts';

type EventOf<Type> = RecordedEvent & { type: Type };
type Heard = Pick<RecordedTurn, 'events' | 'usage'>;

/** What the tracks of one conversation write to. */
export interface Take {
  readonly surroundings: Surroundings;
  readonly steps: RecordedStep[];
  info: AgentInfo;
  /** The conversation can't be replayed. */
  readonly giveUp: (reason: unknown) => undefined;
}

/** Stands between the kernel and the live driver of one agent or judge, and notes what passes. */
export class RecordingTrack implements Track {
  readonly driver: Driver;
  isBusy = false;
  readonly #take: Take;
  readonly #agent: AgentSpec;
  readonly #isJudge: boolean;
  #portable: Portable;
  #current: { step: RecordedStep; request: AskRequest } | undefined;
  /** What the agent reports between steps goes to the next one, as it does in the kernel. */
  #heard: Heard = {};
  #turnStartedAt = 0;
  #running: Promise<unknown> | undefined;

  constructor(take: Take, agent: AgentSpec, live: Driver) {
    this.#take = take;
    this.#agent = agent;
    this.#isJudge = agent.emptyFolder === true;
    this.#portable = take.surroundings.portable;
    this.driver = {
      capabilities: live.capabilities,
      open: async (launch, host) => {
        if (this.#isJudge) this.#portable = this.#portable.with({ judge: launch.cwd });
        const session = await live.open(launch, this.#listenTo(host)).catch((error: unknown) => {
          take.giveUp(`an agent did not start: ${messageOf(error)}`);
          throw error;
        });
        return this.#wrap(session);
      },
    };
  }

  cue(request: AskRequest): () => void {
    const { surroundings, steps } = this.#take;
    const began = performance.now();
    const step: RecordedStep = {
      flow: request.part,
      name: this.#portable.store(request.name),
      judge: this.#isJudge ? surroundings.optionsOf(this.#agent) : undefined,
      idleTimeoutMs: request.idleTimeoutMs,
      durationMs: 0,
      turns: [],
    };
    steps.push(step);
    this.#current = { step, request };
    return () => {
      step.durationMs = Math.round(performance.now() - began);
      this.#current = undefined;
      if (step.turns.length > 0) this.#heard = {};
    };
  }

  #wrap(session: Session): Session {
    return {
      get pid() {
        return session.pid;
      },
      get sessionId() {
        return session.sessionId;
      },
      turn: (turn, signal) => {
        this.isBusy = true;
        return (this.#running = this.#record(session, turn, signal).finally(() => (this.isBusy = false)));
      },
      close: async () => {
        await session.close();
        await this.#running?.catch(() => {});
      },
    };
  }

  async #record(session: Session, turn: Turn, signal: AbortSignal): Promise<Reply> {
    const { surroundings, giveUp } = this.#take;
    const { step, request } = this.#current!;
    const early = step.turns.length === 0 ? this.#heard : {};
    const recorded: RecordedTurn = { ...early, prompt: surroundings.promptOf(turn.input, request.kind) };
    step.turns.push((this.#heard = recorded));
    const isWatched = !this.#isJudge && this.#agent.access !== 'read-only';
    if (!this.#isJudge) recorded.before = await surroundings.sinceLastTurn().catch(giveUp);
    if (isWatched) await surroundings.watch().catch(giveUp);

    this.#turnStartedAt = Date.now();
    let outcome: { reply: Reply } | { error: unknown };
    try {
      outcome = { reply: await session.turn(turn, signal) };
    } catch (error) {
      outcome = { error };
    }
    if (isWatched) {
      const mayHaveEdited = recorded.events?.some(({ type }) => type === 'tool' || type === 'command') ?? false;
      recorded.changes = await surroundings.capture(mayHaveEdited).catch(giveUp);
    }

    // The kernel has the last word on a turn that it stopped, whatever the agent still said.
    if (signal.aborted) {
      const reason: unknown = signal.reason;
      const expired = reason instanceof AgentTimeoutError || reason instanceof ProviderError;
      if (expired) step.timeoutMs = request.timeoutMs;
      if (expired) this.#fail(recorded, reason);
      else recorded.interrupted = reason instanceof Error ? reason.name : 'Error';
    } else if ('error' in outcome) {
      this.#fail(recorded, outcome.error);
    } else {
      recorded.answer = this.#portable.store(outcome.reply.text);
    }
    // Text is stored once it is whole, since a path may come in pieces. The answer itself needs no second copy.
    const events = recorded.events?.map(event => (event.type === 'text' ? this.#portable.store(event) : event));
    const last = events?.at(-1);
    if (last?.type === 'text' && last.text === recorded.answer) events!.pop();
    recorded.events = events?.length ? events : undefined;

    if ('error' in outcome) throw outcome.error;
    return outcome.reply;
  }

  #fail(turn: RecordedTurn, error: unknown): void {
    if (!(error instanceof Error && isRecordedError(error.name))) return this.#take.giveUp(error);
    const message = this.#portable.store(error.message);
    turn.error = { name: error.name, message, fault: error instanceof ProviderError ? error.fault : undefined };
  }

  #listenTo(host: DriverHost): DriverHost {
    return {
      ...host,
      emit: event => {
        this.#observe(event);
        host.emit(event);
      },
      approve: async request => {
        const event = this.#add<EventOf<'approval'>>({ type: 'approval', request, decision: 'deny' });
        return (event.decision = await host.approve(request));
      },
      answer: async question => {
        const event = this.#add<EventOf<'question'>>({ type: 'question', ...question });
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

  #observe(event: DriverEvent): void {
    const heard = this.#heard;
    if (event.type === 'agent') {
      if (!this.#isJudge) this.#take.info = { ...this.#take.info, ...event.info };
    } else if (event.type === 'usage') {
      heard.usage = addUsage(heard.usage ?? NO_USAGE, event.usage);
    } else if (event.type === 'tool' || event.type === 'tool_result' || event.type === 'command') {
      this.#add(event.id === undefined ? event : { ...event, at: (event.at ?? Date.now()) - this.#turnStartedAt });
    } else if (event.type === 'skill' || event.type === 'hook' || event.type === 'gap' || event.type === 'fallback') {
      this.#add(event);
    } else if (event.type === 'text' && this.isBusy) {
      const last = heard.events?.at(-1);
      if (last?.type === 'text') last.text += event.text;
      else (heard.events ??= []).push({ ...event });
    }
  }

  #add<Event extends RecordedEvent>(event: Event): Event {
    const stored = { ...this.#portable.store(event) };
    if (!this.#isJudge) this.#take.surroundings.noteEvent(stored);
    (this.#heard.events ??= []).push(stored);
    return stored;
  }
}
