import { within } from '../../common/waiting.ts';
import type { DriverHost, Launch, Reply, Session, Turn } from '../../common/driver.ts';
import { AgentProcessError, type AgentTaskFlowError, ProtocolError } from '../../common/errors.ts';
import { AgentProcess } from '../../process/index.ts';
import { INTERRUPT_MS } from '../../process/limits.ts';
import { stillRunningWarning } from '../gaps.ts';
import { isTooOld, tooOldError } from '../versions.ts';
import { Activity } from './activity.ts';
import { ControlChannel } from './control.ts';
import { describeRetry, failureOf } from './failures.ts';
import { Permissions } from './permissions.ts';
import type { ApiRetry, Init, Lifecycle, Message, Result, StreamEvent } from './protocol.ts';
import { SessionStatus } from './session-status.ts';
import type { Start } from './start.ts';
import { RunningTurn } from './turn.ts';

const PACKAGE = '@anthropic-ai/claude-code';
const UNKNOWN_FLAG = /unknown option '--(?:include-hook-events|include-partial-messages)'/;

// With a subscription, each question about the cost is also a request to the service.
const SUBSCRIPTION_COST_INTERVAL_MS = 60_000;

/** One Claude Code process in two-way stream-json, which is one conversation. */
export class ClaudeSession implements Session {
  sessionId: string | undefined;
  readonly #start: Start;
  readonly #host: DriverHost;
  readonly #process: AgentProcess<Message>;
  readonly #permissions: Permissions;
  readonly #activity: Activity;
  readonly #control: ControlChannel;
  readonly #status: SessionStatus;
  #turn: RunningTurn | undefined;
  #hasStarted = false;
  #tracksPrompts = false;
  #startupErrors: string[] = [];
  #nextCostCheck = 0;
  #error: AgentTaskFlowError | undefined;

  constructor(start: Start, launch: Launch, host: DriverHost) {
    this.sessionId = launch.sessionId;
    this.#start = start;
    this.#host = host;
    this.#status = new SessionStatus(start, host);
    this.#permissions = new Permissions(launch, host);
    this.#activity = new Activity(host, this.#permissions, launch.sessionId !== undefined);
    this.#process = new AgentProcess<Message>({
      argv: start.argv,
      cwd: launch.cwd,
      env: start.env,
      host,
      isUnlogged,
      onMessage: message => this.#receive(message),
      onEnd: error => this.#end(error),
    });

    this.#control = new ControlChannel(
      host,
      this.#permissions,
      message => this.#process.send(message),
      error => this.#abandon(error),
    );
    this.#control.setUp(launch);
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  async turn({ input }: Turn, signal: AbortSignal): Promise<Reply> {
    if (this.#error) throw this.#error;
    signal.throwIfAborted();
    const turn = (this.#turn = new RunningTurn(this.#tracksPrompts));
    const interrupt = (): void => void this.#interrupt(turn, signal.reason);
    signal.addEventListener('abort', interrupt);
    // With `client_composed`, `/clear` and `@file` stay text.
    const message = { role: 'user', content: input };
    this.#process.send({ type: 'user', uuid: turn.uuid, client_composed: true, message });
    return turn.outcome.promise.finally(() => signal.removeEventListener('abort', interrupt));
  }

  close(): Promise<void> {
    // Closing stdin would not stop a turn or a background task, and SIGTERM lets it save the conversation too.
    return this.#process.close({ busy: true });
  }

  #receive(message: Message): void {
    this.#status.read(message);
    switch (message.type) {
      case 'system':
        if (message.subtype === 'init') this.#onInit(message);
        else if (message.subtype === 'task_notification') this.#activity.commands.onTaskEnd(message);
        else if (message.subtype === 'api_retry' && this.#turn) this.#onRetry(this.#turn, message);
        return;
      case 'command_lifecycle':
        return this.#onLifecycle(message);
      case 'stream_event':
        return this.#onStream(message);
      case 'assistant':
        if (this.#turn && !message.parent_tool_use_id) this.#turn.apiError = message.error;
        this.#activity.onAssistant(message);
        if (message.message.content.some(block => block.type === 'tool_use')) this.#checkCost();
        return;
      case 'user':
        return this.#activity.onUser(message);
      case 'result':
        return this.#onResult(message);
      case 'control_request':
        return void this.#control.answer(message);
      case 'control_response':
        return this.#control.onResponse(message);
    }
  }

  #onRetry(turn: RunningTurn, retry: ApiRetry): void {
    const fatal = turn.retries.onRetry(retry);
    if (fatal) void this.#interrupt(turn, fatal);
    else this.#host.emit({ type: 'retry', message: describeRetry(retry) });
  }

  /** Comes at the start of every turn. */
  #onInit(init: Init): void {
    this.sessionId = init.session_id;
    this.#permissions.learn(init);
    if (this.#hasStarted) return;
    this.#hasStarted = true;
    const login = init.apiKeySource === undefined || init.apiKeySource === 'none' ? 'account' : 'api-key';
    const { claude_code_version: version, model } = init;
    if (isTooOld(PACKAGE, version)) return this.#abandon(tooOldError(PACKAGE, `Claude Code ${version}`));
    if (this.#start.warning) this.#host.emit({ type: 'warning', message: this.#start.warning });
    this.#host.emit({ type: 'agent', info: { version, model, login, settings: this.#start.settingSources } });
  }

  #onLifecycle({ command_uuid, state }: Lifecycle): void {
    this.#tracksPrompts = true;
    const turn = this.#turn;
    if (turn?.uuid !== command_uuid) return;
    // A prompt that never started has no result.
    if (state === 'cancelled' && turn.isQueued) {
      this.#finish(new ProtocolError('Claude Code dropped the prompt before it reached the model.'));
    }
    turn.isQueued = state === 'queued';
  }

  #onStream(message: StreamEvent): void {
    if (message.parent_tool_use_id) return;
    this.#activity.onStream(message);
    if (!this.#turn || this.#turn.isQueued) return;
    this.#turn.onStream(message);
    const { event } = message;
    if (event.type !== 'content_block_delta' || event.delta.type !== 'text_delta' || !event.delta.text) return;
    this.#host.emit({ type: 'text', text: event.delta.text });
  }

  #onResult(result: Result): void {
    this.#activity.onResult(result);
    const turn = this.#turn;
    // A failed start, such as with an unknown session, is a result of no prompt. The exit follows.
    if (!this.#hasStarted && result.errors?.length && !result.user_message_uuid) this.#startupErrors = result.errors;
    else if (turn?.isEndedBy(result, this.#tracksPrompts)) {
      this.#finish(failureOf(result, turn.apiError) ?? { text: turn.joinedAnswer ?? (result.result as string) });
    }
  }

  /** Only a result tells the cost, so a budget could not stop a turn that goes on calling tools unless we ask. */
  #checkCost(): void {
    if (performance.now() < this.#nextCostCheck) return;
    this.#nextCostCheck = Infinity;
    this.#control.request({ subtype: 'get_usage', skip_behaviors: true }, ({ response }) => {
      if (response?.session?.total_cost_usd === undefined) return;
      this.#nextCostCheck = response.rate_limits_available ? performance.now() + SUBSCRIPTION_COST_INTERVAL_MS : 0;
      if (this.#turn) this.#activity.usage.onCost(response.session.total_cost_usd);
    });
  }

  async #interrupt(turn: RunningTurn, reason: unknown): Promise<void> {
    if (turn.stopped || turn !== this.#turn) return;
    turn.stopped = { reason };
    this.#control.request({ subtype: 'interrupt', cancel_queued: true });
    if (!(await within(INTERRUPT_MS, turn.outcome.promise))) await this.close();
  }

  #finish(outcome: Reply | Error): void {
    const turn = this.#turn;
    if (!turn) return;
    const running = this.#activity.commands.flush();
    if (!turn.stopped && !(outcome instanceof Error))
      for (const command of running) this.#host.emit(stillRunningWarning(command));
    for (const gap of this.#status.gaps) this.#host.emit({ type: 'gap', ...gap });
    this.#turn = undefined;
    if (turn.stopped) turn.outcome.reject(turn.stopped.reason);
    else if (outcome instanceof Error) turn.outcome.reject(outcome);
    else turn.outcome.resolve(outcome);
  }

  #abandon(error: AgentTaskFlowError): void {
    this.#end(error);
    void this.close();
  }

  #end(error: AgentTaskFlowError): void {
    const unsaid = this.#startupErrors.filter(text => !error.message.includes(text));
    if (error instanceof AgentProcessError) error.message = [...unsaid, error.message].join('\n');
    const lacksFlag = error instanceof AgentProcessError && UNKNOWN_FLAG.test(error.stderr ?? '');
    this.#error ??= lacksFlag ? tooOldError(PACKAGE, 'This Claude Code') : error;
    this.#finish(this.#error);
  }
}

/** The reply to `initialize` names the user's account, with its e-mail address, and the settings hold keys. */
function isUnlogged(message: Message): boolean {
  if (message.type === 'control_response') {
    const { account, effective } = message.response.response ?? {};
    return account !== undefined || effective !== undefined;
  }
  return message.type === 'stream_event';
}
