import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';
import { untilAborted, within } from '../../common/waiting.ts';
import type { DriverHost, Launch, Reply, Session, Turn } from '../../common/driver.ts';
import { AgentProcessError, ProtocolError } from '../../common/errors.ts';
import { INTERRUPT_MS } from '../../process/limits.ts';
import { newMark, ProcessTree } from '../../process/tree.ts';
import { RECONNECT_MS } from '../faults.ts';
import { stillRunningWarning } from '../gaps.ts';
import { isTooOld, tooOldError } from '../versions.ts';
import { Activity } from './activity.ts';
import type { Client } from './app-server.ts';
import { AsyncQuestions } from './async-questions.ts';
import { describe, explainRefusedTurn, isDisconnect, isWorthRetrying, providerError } from './failures.ts';
import { watchEvidence } from './evidence.ts';
import { Inbox } from './inbox.ts';
import type { Overrides, Request, TurnError, TurnState } from './protocol.ts';
import type { ServerHandle } from './servers.ts';
import { snapshotOverrides } from './shell-snapshot.ts';
import { strictSchema } from './strict-schema.ts';
import { openThread, type Thread } from './thread.ts';
import type { TurnEnd } from './turn.ts';

const INTERRUPT_AGAIN_MS = 20;
const FIRST_RETRY_MS = 500;

/** One thread of an app-server. */
export class CodexSession implements Session {
  readonly #launch: Launch;
  readonly #host: DriverHost;
  readonly #inbox: Inbox;
  readonly #handle: ServerHandle;
  readonly #thread: Promise<Thread>;
  /** On a shared server, it tells this thread's commands from the others'. */
  readonly #mark = newMark();
  readonly #closed = new AbortController();
  /** Interrupts the running turn, and says whether it stopped in time. */
  #interrupt: (() => Promise<boolean>) | undefined;
  #turnId: string | undefined;
  #isInfoSent = false;
  #ranTools = false;
  #stuck = false;
  #closing: Promise<void> | undefined;

  constructor(launch: Launch, host: DriverHost, connect: (client: Client) => ServerHandle, overrides: Overrides = {}) {
    this.#launch = launch;
    this.#host = host;
    this.#inbox = new Inbox(launch, host);
    this.#handle = connect(this.#inbox);
    this.#inbox.server = this.#handle.server;
    this.#thread = this.#open(overrides);
    this.#thread.catch(() => {});
  }

  get pid(): number | undefined {
    return this.#handle.server.pid;
  }

  get sessionId(): string | undefined {
    return this.#inbox.threadId ?? this.#launch.sessionId;
  }

  async turn({ input, schema }: Turn, signal: AbortSignal): Promise<Reply> {
    const stopped = AbortSignal.any([signal, this.#closed.signal]);
    const thread = await untilAborted(this.#thread, stopped);
    if (!this.#isInfoSent) this.#host.emit({ type: 'agent', info: thread.info });
    this.#isInfoSent = true;

    const outputSchema = schema && strictSchema(schema);
    if (schema && !outputSchema) {
      const message = "The schema has no form that Codex's outputSchema takes, so only the prompt states it.";
      this.#host.emit({ type: 'warning', message });
    }
    const params = { ...thread.turnParams, threadId: thread.id, outputSchema };
    const activity = new Activity(event => {
      this.#ranTools = true;
      this.#host.emit(event);
    });
    const endEvidence = watchEvidence({
      thread,
      activity,
      host: this.#host,
      status: this.#inbox.status,
      request: this.#request,
    });
    try {
      const text = await this.#converse(params, input as string, thread, activity, stopped);
      for (const command of await endEvidence()) {
        this.#host.emit(stillRunningWarning(command));
      }
      return { text };
    } catch (error) {
      await endEvidence();
      throw error;
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  readonly #request: Request = (method, params) => this.#handle.server.request(this.#inbox, method, params);

  async #open(overrides: Overrides): Promise<Thread> {
    const { codexHome, userAgent = '' } = await this.#handle.server.ready;
    const version = /^\S+\/(\d\S*)/.exec(userAgent)?.[1];
    if (isTooOld('@openai/codex', version)) throw tooOldError('@openai/codex', `Codex ${version}`);
    const marked = this.#launch.share ? { [`shell_environment_policy.set.${this.#mark}`]: '1' } : {};
    const thread = await openThread(this.#launch, this.#request, codexHome, {
      ...overrides,
      ...marked,
      ...snapshotOverrides(this.#launch, this.#host.launcher),
    });
    this.#inbox.identify(thread.id);
    return thread;
  }

  /** Takes as many of Codex's turns as one prompt needs: more after a temporary failure, or for a late answer. */
  async #converse(
    params: { threadId: string },
    prompt: string,
    thread: Thread,
    activity: Activity,
    signal: AbortSignal,
  ): Promise<string> {
    const inputOf = (text: string | undefined): object[] => (text === undefined ? [] : [{ type: 'text', text }]);
    const questions = new AsyncQuestions(this.#host, text =>
      this.#request('turn/steer', { threadId: thread.id, expectedTurnId: this.#turnId, input: inputOf(text) }),
    );
    let text: string | undefined = prompt;
    let disconnectedAt: number | undefined;
    for (let retries = 0; ;) {
      const { callCount } = activity;
      const end = await this.#run({ ...params, input: inputOf(text) }, activity, questions, signal);
      if (activity.callCount > callCount) disconnectedAt = undefined;
      // A failed turn leaves its prompt in the history, so a retry sends no input.
      text = await untilAborted(questions.takeUndelivered(), signal);
      if ('answer' in end) {
        if (text === undefined) return end.answer;
        continue;
      }
      const mayReconnect =
        activity.callCount > 0 &&
        isDisconnect(end.failure) &&
        performance.now() - (disconnectedAt ??= performance.now()) < RECONNECT_MS;
      const mayRetry = retries < thread.retries.max && isWorthRetrying(end.failure, thread.retries);
      if (!mayReconnect && !mayRetry) throw providerError(end.failure);
      this.#host.emit({ type: 'retry', message: describe(end.failure) });
      await sleep(FIRST_RETRY_MS * 2 ** Math.min(retries++, mayReconnect ? 3 : 6), undefined, { signal }).catch(
        () => {},
      );
    }
  }

  async #run(
    params: { threadId: string; input: unknown },
    activity: Activity,
    questions: AsyncQuestions,
    signal: AbortSignal,
  ): Promise<TurnEnd> {
    signal.throwIfAborted();
    if (this.#inbox.error) throw this.#inbox.error;
    const { threadId } = params;
    const gaveUp = Promise.withResolvers<{ fatal: TurnError }>();
    const turn = this.#inbox.listen(activity, fatal => gaveUp.resolve({ fatal }), questions);
    const started = this.#request<{ turn?: TurnState }>('turn/start', params).then(response => {
      if (!response.turn?.id) throw new ProtocolError('Codex started a turn without giving its id.');
      this.#turnId = response.turn.id;
      turn.identify(response.turn.id);
      return response.turn.id;
    }, explainRefusedTurn);
    const ended = started.then(() => turn.end);

    const stop = async (): Promise<void> => {
      // The reply that refuses an action goes out first.
      await nextTick();
      const turnId = await started;
      // Codex rejects an interrupt just before the turn starts and after it ends, so repeat it until one of those.
      const tryInterrupt = (): Promise<boolean> =>
        this.#request('turn/interrupt', { threadId, turnId }).then(
          () => true,
          () => false,
        );
      while (!this.#stuck && !(await tryInterrupt()) && !(await within(INTERRUPT_AGAIN_MS, ended)));
      await ended;
      // An interrupt leaves the running command alive.
      await this.#request('thread/backgroundTerminals/clean', { threadId });
    };
    let stopping: Promise<boolean> | undefined;
    this.#interrupt = () => (stopping ??= within(INTERRUPT_MS, stop()));

    try {
      const end = await untilAborted(Promise.race([ended, gaveUp.promise]), signal);
      if (!('fatal' in end)) return end;
      await this.#stopTurn();
      return { failure: end.fatal };
    } catch (error) {
      if (!signal.aborted || this.#closing || (await this.#stopTurn())) throw error;
      throw new AgentProcessError('Codex did not obey an interrupt, and was closed.');
    } finally {
      this.#interrupt = undefined;
      if (!this.#closing) this.#inbox.stopListening();
    }
  }

  /** Says whether the turn stopped. If it didn't, the session is closed. */
  async #stopTurn(): Promise<boolean> {
    if (await this.#interrupt?.()) return true;
    this.#stuck = true;
    await this.close();
    return false;
  }

  async #close(): Promise<void> {
    const interrupt = this.#interrupt;
    this.#closed.abort(this.#inbox.error ?? new AgentProcessError('Codex was closed.'));
    if (!this.#launch.share) return this.#handle.release(interrupt !== undefined);

    const leave = async (): Promise<void> => {
      const { id: threadId } = await this.#thread;
      if (interrupt && !(await interrupt())) this.#stuck = true;
      if (this.#ranTools) await this.#request('thread/backgroundTerminals/clean', { threadId }).catch(() => {});
      await this.#request('thread/unsubscribe', { threadId });
    };
    if (!this.#stuck && !(await within(INTERRUPT_MS, leave()))) this.#stuck = true;
    const commands = this.#ranTools && process.platform !== 'win32' && new ProcessTree([{ mark: this.#mark }]).end();
    await Promise.all([commands, this.#handle.release(this.#stuck)]);
  }
}
