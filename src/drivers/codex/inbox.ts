import type { DriverHost, Launch } from '../../common/driver.ts';
import { type AgentTaskFlowError, ProtocolError } from '../../common/errors.ts';
import type { Activity } from './activity.ts';
import type { AppServer, Client } from './app-server.ts';
import type { AsyncQuestions } from './async-questions.ts';
import type { Notification, RpcMessage, ServerRequest, TurnError } from './protocol.ts';
import { answerRequest } from './requests.ts';
import { ThreadStatus } from './thread-status.ts';
import { type TurnEnd, TurnReader } from './turn.ts';
import { UsageMeter } from './usage.ts';

/** Warnings about settings that the driver made, which tell a user nothing. */
const CAUSED_BY_US = /bypass-hook-trust|^Model metadata for `scripted`/;

/** One of Codex's turns, from just before `turn/start` to its end. */
export interface OpenTurn {
  readonly end: Promise<TurnEnd>;
  /** Names the turn, which tells its messages from those of any other. */
  identify(turnId: string): void;
}

interface Listening extends PromiseWithResolvers<TurnEnd> {
  reader: TurnReader;
  activity: Activity;
  id?: string;
  /** What arrived before the turn's id did. */
  early: RpcMessage[];
}

/** Sorts what Codex sends about one thread and its sub-agents, during turns and between them. */
export class Inbox implements Client {
  readonly host: DriverHost;
  readonly status = new ThreadStatus();
  threadId: string | undefined;
  server!: AppServer;
  /** Why nothing more will come. */
  error: AgentTaskFlowError | undefined;
  readonly #launch: Launch;
  readonly #usage = new UsageMeter();
  readonly #turnIds = new Set<string>();
  readonly #subThreads = new Set<string>();
  /** What arrived before the thread's id did. */
  readonly #early: RpcMessage[] = [];
  #turn: Listening | undefined;

  constructor(launch: Launch, host: DriverHost) {
    this.#launch = launch;
    this.host = host;
  }

  identify(threadId: string): void {
    this.threadId = threadId;
    for (const message of this.#early.splice(0)) this.receive(message);
  }

  listen(activity: Activity, giveUp: (error: TurnError) => void, questions?: AsyncQuestions): OpenTurn {
    const reader = new TurnReader(this.host, activity, giveUp, questions);
    const turn: Listening = { ...Promise.withResolvers<TurnEnd>(), reader, activity, early: [] };
    turn.promise.catch(() => {});
    this.#turn = turn;
    const identify = (turnId: string): void => {
      turn.id = turnId;
      this.#turnIds.add(turnId);
      try {
        for (const message of turn.early.splice(0)) this.receive(message);
      } catch (error) {
        this.ended(new ProtocolError(`Codex sent a message that its protocol doesn't allow (${String(error)}).`));
      }
    };
    return { end: turn.promise, identify };
  }

  stopListening(): void {
    const early = this.#turn?.early ?? [];
    this.#turn = undefined;
    for (const { id } of early) if (id !== undefined) this.server.refuse(this, id);
  }

  owns({ method, params }: RpcMessage): boolean {
    const threadId = params?.threadId;
    if (threadId === undefined) return false;
    if (threadId === this.threadId) {
      if (method === 'turn/started' && params?.turn) this.#turnIds.add(params.turn.id);
      return true;
    }
    if (this.#turnIds.has(params?.turn?.rootTurnId ?? '')) this.#subThreads.add(threadId);
    return this.#subThreads.has(threadId);
  }

  receive(message: RpcMessage): void {
    const turn = this.#turn;
    if (turn && turn.id === undefined) return void turn.early.push(message);
    if (message.id !== undefined) return void this.#answer(message as ServerRequest);
    if (this.threadId === undefined) return void this.#early.push(message);
    if (!this.owns(message)) return;

    const notification = message as Notification;
    const { threadId } = notification.params;
    const turnId = message.params?.turnId ?? message.params?.turn?.id;
    this.status.read(notification, threadId !== this.threadId);
    const usage = this.#usage.read(notification);
    // A resumed thread first repeats the totals of its last turn.
    if (usage && (threadId !== this.threadId || this.#turnIds.has(turnId!))) this.host.emit({ type: 'usage', usage });
    if (notification.method === 'warning' && !CAUSED_BY_US.test(notification.params.message)) {
      this.host.emit({ type: 'warning', message: `Codex: ${notification.params.message}` });
    }
    const isThreadHook = notification.method === 'hook/completed' && turnId === undefined;
    // Codex can deliver an earlier turn's events late. They must not become this step's answer or evidence.
    if (!turn || (threadId === this.threadId && turnId !== turn.id && !isThreadHook)) return;

    const end = threadId === this.threadId ? turn.reader.read(notification) : undefined;
    record(notification, turn.activity);
    if (!end) return;
    this.#turn = undefined;
    turn.resolve(end);
  }

  ended(error: AgentTaskFlowError): void {
    this.error ??= error;
    this.#turn?.reject(this.error);
    this.#turn = undefined;
  }

  async #answer(request: ServerRequest): Promise<void> {
    const activity = this.#turn?.activity;
    // Between steps nobody is there to ask. A request that we can't read is refused like an unknown one.
    const context = activity && { launch: this.#launch, host: this.host, activity };
    const result = context && (await answerRequest(request, context).catch(() => undefined));
    if (result) return this.server.reply(this, request.id, result);
    this.server.refuse(this, request.id);
    if (context) this.host.refused(request.method);
  }
}

function record({ method, params }: Notification, activity: Activity): void {
  if (method === 'item/started') activity.started(params.item);
  else if (method === 'item/completed') activity.completed(params.item);
  else if (method === 'item/commandExecution/outputDelta') activity.output(params.itemId, params.delta);
  else if (method === 'rawResponseItem/completed') activity.raw(params.item, params.threadId);
  else if (method === 'item/commandExecution/terminalInteraction') activity.typed(params.itemId, params.stdin);
  else if (method === 'hook/completed') activity.hook(params.run, params.threadId);
}
