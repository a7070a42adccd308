import { isScripted } from '../options/settings.ts';
import { Queue, within } from '../common/waiting.ts';
import type { Capabilities, Driver, DriverHost, Launch, Reply, Session, ToolCall, Turn } from '../common/driver.ts';
import { messageOf } from '../common/error-data.ts';
import { CancelledError, ProviderError, ReplayError, StateError } from '../common/errors.ts';
import type { AgentInfo, DriverEvent } from '../common/events.ts';
import type { AgentSpec, AgentState, AskRequest, Caller, StepResult, WrappedDriver } from '../common/host.ts';
import type { Launcher } from '../common/launcher.ts';
import type { Source } from '../common/steps.ts';
import type { Workspace } from '../workspace/index.ts';
import { agentClosedError } from './closed.ts';
import type { AgentListener } from './agent-listener.ts';
import { type SteppingAgent, takeAgentStep } from './agent-step.ts';
import { Placement } from './placement.ts';
import type { Run } from './run.ts';
import type { Step } from './step.ts';

/** How long an agent gets to obey an interrupt before it is closed. */
const INTERRUPT_GRACE_MS = 5000;
/** How many events from between steps wait for the next step's log. */
const MAX_BACKLOG = 1000;

/** One agent's one session. It starts once, takes one step at a time, and is never restarted. */
export class Conversation implements SteppingAgent {
  readonly source: Source;
  readonly provider: string;
  readonly capabilities: Capabilities;
  readonly workspace: Workspace | undefined;
  readonly #run: Run;
  readonly #spec: AgentSpec;
  readonly #driver: Driver;
  readonly #wrapped: WrappedDriver | undefined;
  readonly #placement: Placement;
  readonly #queue = new Queue();
  #starting: Promise<Session> | undefined;
  #session: Session | undefined;
  #info: AgentInfo | undefined;
  #listener: AgentListener | undefined;
  #backlog: DriverEvent[] = [];
  #closing: Promise<void> | undefined;
  #fault: unknown;

  static async open(run: Run, spec: AgentSpec, driver: Driver): Promise<Conversation> {
    run.hide(spec.env);
    const worksElsewhere = spec.cwd !== undefined || spec.emptyFolder;
    const own = await run.workspaces.open(spec.owner ?? 'agent', spec);
    const workspace = own ?? (worksElsewhere ? undefined : run.workspace);
    const conversation = new Conversation(run, spec, driver, workspace);
    run.addAgent(conversation);
    await conversation.#placement.prepare().catch((error: unknown) => {
      throw run.printable(error);
    });
    return conversation;
  }

  private constructor(run: Run, spec: AgentSpec, driver: Driver, workspace: Workspace | undefined) {
    this.workspace = workspace;
    this.#run = run;
    this.#spec = spec;
    this.#placement = new Placement(run, spec, workspace);
    this.#wrapped = run.recording?.wrap(spec, driver);
    this.#driver = this.#wrapped ?? driver;
    this.provider = spec.provider;
    this.capabilities = this.#driver.capabilities;
    this.source = run.recording?.replays ? 'replayed' : isScripted(spec) ? 'scripted' : 'live';
  }

  get cwd(): string {
    return this.workspace?.dir ?? this.#spec.cwd ?? this.#run.cwd;
  }

  get state(): AgentState {
    return {
      pid: this.#session?.pid,
      sessionId: this.#session?.sessionId,
      info: this.#info,
      isolation: this.#placement.agent?.launcher.isolation,
    };
  }

  async start(): Promise<Session> {
    // Closing may have come first, as while a step looked at the workspace, and would never end this process.
    if (this.#closing) throw this.#closedError();
    return (this.#starting ??= this.#open()).catch((error: unknown) => {
      throw this.#run.printable(error);
    });
  }

  ask(request: AskRequest, caller: Caller): Promise<StepResult<ToolCall[] | undefined>> {
    return this.#queue.add(() => {
      if (this.#closing) throw this.#closedError();
      return this.#run.step(request, caller, this.source, async step => {
        try {
          return await takeAgentStep({ step, agent: this, request, caller, budgets: this.#run.budgetsOf(request) });
        } catch (error) {
          if (step.expired) await this.#fail(error);
          throw error;
        } finally {
          await this.#saveSession();
        }
      });
    });
  }

  attach(listener: AgentListener, request: AskRequest): () => void {
    const endStep = this.#wrapped?.beginStep(request, listener.step.signal);
    this.#listener = listener;
    for (const event of this.#backlog.splice(0)) listener.observe(event);
    return () => {
      this.#listener = undefined;
      endStep?.();
    };
  }

  async ready(step: Step): Promise<void> {
    if (!this.#session) await step.race(this.start()).catch(error => this.#fail(error));
  }

  async takeTurn(step: Step, turn: Turn): Promise<Reply> {
    const { signal } = step;
    signal.throwIfAborted();
    this.#placement.agent?.beginTurn();
    const running = step.listening(() =>
      this.#session!.turn(this.#spec.nativeSchema ? turn : { ...turn, schema: undefined }, signal),
    );
    try {
      const reply = await step.race(running);
      signal.throwIfAborted();
      return reply;
    } catch (error) {
      const usable = signal.aborted ? !step.expired && (await obeys(running, signal)) : leavesIdle(error);
      if (usable) throw error;
      return await this.#fail(error);
    } finally {
      if (!this.#closing) await this.#placement.agent?.endTurn();
    }
  }

  /** Ends a running step, and resolves once that step is logged and the agent is gone. */
  async close(): Promise<void> {
    this.#listener?.step.stop(new CancelledError('The agent was closed while a step was running.'));
    await Promise.all([this.#shutDown(), this.#queue.idle]);
  }

  async #open(): Promise<Session> {
    const { launch, launcher } = await this.#placement.enter();
    return (this.#session = await this.#driver.open(launch, this.#driverHost(launcher, launch)));
  }

  #driverHost(launcher: Launcher, launch: Launch): DriverHost {
    return {
      launcher,
      emit: given => {
        const event = this.#placement.agent?.explained(given) ?? given;
        if (event.type === 'agent') this.#info = { ...this.#info, ...event.info };
        else if (event.type === 'fallback') this.#info = { ...this.#info, model: event.model };
        const fault = this.#placement.agent?.observe(event);
        if (fault) this.#listener?.step.stop(fault);
        if (this.#listener) this.#listener.observe(event);
        else if (event.type !== 'text' && (event.type !== 'raw' || this.#backlog.length < MAX_BACKLOG)) {
          this.#backlog.push(event);
        }
      },
      touch: () => this.#listener?.step.touch(),
      approve: async request => this.#listener?.approve(request) ?? 'deny',
      answer: async question => this.#listener?.answer(question),
      refused: request => this.#listener?.refuse(`The agent asked for something that a flow can't give: ${request}.`),
      privateCopy: () => this.#placement.privateFolder(launch, launcher),
      load: path => this.#run.services.load(path),
    };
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
      await this.#placement.leave();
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
