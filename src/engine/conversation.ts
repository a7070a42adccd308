import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { within } from '../shared/waiting.ts';
import type { Driver, DriverHost, Reply, Session, ToolCall, Turn } from '../shared/driver.ts';
import { messageOf } from '../shared/error-data.ts';
import { CancelledError, ProviderError, ReplayError, StateError } from '../shared/errors.ts';
import type { AgentInfo, DriverEvent } from '../shared/events.ts';
import type { AgentSpec, AgentState, AskRequest, Caller, StepResult } from '../shared/host.ts';
import type { Source } from '../shared/steps.ts';
import type { Workspace } from '../workspace/index.ts';
import { agentClosedError } from './closed.ts';
import { Dialogue } from './dialogue.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';
import type { Track } from '../shared/tape.ts';

/** How long an agent gets to obey an interrupt before it is closed. */
const INTERRUPT_GRACE_MS = 5000;
/** How many events from between steps wait for the next step's log. */
const MAX_BACKLOG = 1000;

/** One agent's one session. It starts once, takes one step at a time, and is never restarted. */
export class Conversation {
  readonly source: Source;
  readonly #run: Run;
  readonly #spec: AgentSpec;
  readonly #driver: Driver;
  readonly #track: Track | undefined;
  readonly #workspace: Workspace | undefined;
  #starting: Promise<Session> | undefined;
  #session: Session | undefined;
  #info: AgentInfo | undefined;
  #emptyFolder: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #dialogue: Dialogue | undefined;
  #backlog: DriverEvent[] = [];
  #closing: Promise<void> | undefined;
  #fault: unknown;

  constructor(run: Run, spec: AgentSpec, driver: Driver, workspace: Workspace | undefined) {
    this.#workspace = workspace;
    this.#run = run;
    this.#spec = spec;
    this.#track = run.tape?.track(spec, driver);
    this.#driver = this.#track?.driver ?? driver;
    const isScripted = spec.provider === 'scripted' || spec.script !== undefined;
    this.source = run.tape?.replays ? 'replayed' : isScripted ? 'scripted' : 'live';
  }

  get state(): AgentState {
    return { pid: this.#session?.pid, sessionId: this.#session?.sessionId, info: this.#info };
  }

  async start(): Promise<Session> {
    // Closing may have come first, as while a step looked at the workspace, and would never end this process.
    if (this.#closing) throw this.#closedError();
    return (this.#starting ??= this.#open()).catch((error: unknown) => {
      throw this.#run.printable(error);
    });
  }

  ask(request: AskRequest, caller: Caller): Promise<StepResult<ToolCall[] | undefined>> {
    const result = this.#queue.then(() => {
      if (this.#closing) throw this.#closedError();
      return this.#run.step(request, caller, this.source, step => this.#converse(step, request, caller));
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Ends a running step, and resolves once that step is logged and the agent is gone. */
  async close(): Promise<void> {
    this.#dialogue?.step.stop(new CancelledError('The agent was closed while a step was running.'));
    await Promise.all([this.#shutDown(), this.#queue]);
  }

  async #open(): Promise<Session> {
    const { cwd, emptyFolder, access, sessionKey, sessionId } = this.#spec;
    const run = this.#run;
    if (emptyFolder) this.#emptyFolder = await mkdtemp(join(tmpdir(), 'atf-judge-'));
    const inWorkspace = this.#workspace !== undefined;
    this.#session = await this.#driver.open(
      {
        ...this.#spec,
        cwd: this.#emptyFolder ?? this.#workspace?.dir ?? cwd ?? run.cwd,
        inheritedEnv: run.inheritedEnv,
        inWorkspace,
        access: inWorkspace && access === 'default' ? 'edit' : access,
        sessionId: (sessionKey === undefined ? undefined : run.savedSession(sessionKey)) ?? sessionId,
        sessionDir: join(run.store.dir, 'sessions'),
      },
      this.#driverHost(),
    );
    return this.#session;
  }

  #driverHost(): DriverHost {
    return {
      emit: event => {
        if (event.type === 'agent') this.#info = { ...this.#info, ...event.info };
        if (this.#dialogue) this.#dialogue.observe(event);
        else if (event.type !== 'text' && (event.type !== 'raw' || this.#backlog.length < MAX_BACKLOG)) {
          this.#backlog.push(event);
        }
      },
      touch: () => this.#dialogue?.step.touch(),
      approve: async request => this.#dialogue?.approve(request) ?? 'deny',
      answer: async question => this.#dialogue?.answer(question),
      refused: request => this.#dialogue?.refuse(`The agent asked for something that a flow can't give: ${request}.`),
      privateCopy: async () => this.#emptyFolder ?? (this.#workspace ?? (await this.#run.copyCheckout())).dir,
      load: path => this.#run.services.load(path),
    };
  }

  async #converse(step: Step, request: AskRequest, caller: Caller): Promise<ToolCall[] | undefined> {
    const { provider } = this.#spec;
    const { capabilities } = this.#driver;
    const ledgers = this.#run.ledgersOf(request);
    const assertMeasurable = (tokens: boolean): void => {
      const usd = tokens && (capabilities.cost || request.prices !== undefined);
      for (const ledger of ledgers) ledger.assertMeasurable(provider, { tokens, usd });
    };
    assertMeasurable(capabilities.usage);

    const releases: (() => void)[] = [];
    const dialogue = new Dialogue(step, request, caller, ledgers, capabilities);
    try {
      for (const ledger of ledgers) releases.push(ledger.admit(step.stop));
      if (this.#track) releases.push(this.#track.cue(request));
      this.#dialogue = dialogue;
      for (const event of this.#backlog.splice(0)) dialogue.observe(event);
      const reply = await this.#tracked(step, async () => {
        const session = this.#session ?? (await step.race(this.start()).catch(error => this.#fail(error)));
        return dialogue.hold(turn => this.#takeTurn(session, step, turn));
      });
      assertMeasurable(step.record.usage !== undefined);
      step.signal.throwIfAborted();
      return reply.calls;
    } catch (error) {
      if (step.expired) await this.#fail(error);
      throw error;
    } finally {
      this.#dialogue = undefined;
      for (const release of releases) release();
      await this.#saveSession();
    }
  }

  /** Notes what `work` changed in the workspace, also when it fails. */
  async #tracked<T>(step: Step, work: () => Promise<T>): Promise<T> {
    const workspace = this.#workspace;
    if (!workspace) return work();
    const before = await workspace.mark();
    try {
      return await work();
    } finally {
      Object.assign(step.record, await workspace.changesSince(before));
    }
  }

  async #takeTurn(session: Session, step: Step, turn: Turn): Promise<Reply> {
    const { signal } = step;
    signal.throwIfAborted();
    const running = step.listening(() =>
      session.turn(this.#spec.nativeSchema ? turn : { ...turn, schema: undefined }, signal),
    );
    try {
      const reply = await step.race(running);
      signal.throwIfAborted();
      return reply;
    } catch (error) {
      const usable = signal.aborted ? !step.expired && (await obeys(running, signal)) : leavesIdle(error);
      if (usable) throw error;
      return this.#fail(error);
    }
  }

  async #saveSession(): Promise<void> {
    const { sessionKey, persist } = this.#spec;
    const sessionId = this.#session?.sessionId;
    if (persist && sessionKey !== undefined && sessionId) await this.#run.saveSession(sessionKey, sessionId);
  }

  /** Closes an agent whose state is unknown, since its next answer could belong to this step. */
  async #fail(error: unknown): Promise<never> {
    if (!this.#closing) this.#fault = this.#run.printable(error);
    await this.#shutDown();
    throw error;
  }

  #shutDown(): Promise<void> {
    return (this.#closing ??= (async () => {
      const closed = this.#starting?.then(
        session => session.close(),
        () => {},
      );
      // A start that hangs, as in a script's top-level await, has no process yet and must not hold up the caller.
      if (closed) await (this.#session ? closed : within(INTERRUPT_GRACE_MS, closed));
      if (this.#emptyFolder) await rm(this.#emptyFolder, { recursive: true, force: true });
    })());
  }

  #closedError(): StateError {
    if (this.#fault === undefined) return agentClosedError();
    return new StateError(
      `The agent was closed after an earlier failure, and is not restarted with an empty conversation: ${messageOf(this.#fault)}`,
      { cause: this.#fault },
    );
  }
}

function leavesIdle(error: unknown): boolean {
  return error instanceof ProviderError || error instanceof ReplayError;
}

/** Whether an interrupted turn ends in time, and in a way that leaves the agent idle. */
async function obeys(turn: Promise<Reply>, signal: AbortSignal): Promise<boolean> {
  const ended = turn.then(
    () => true,
    (error: unknown) => error === signal.reason || leavesIdle(error),
  );
  return (await within(INTERRUPT_GRACE_MS, ended)) && ended;
}
