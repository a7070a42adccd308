import type { PromptResponse, SessionNotification } from '@agentclientprotocol/sdk';
import { untilAborted, within } from '../../common/waiting.ts';
import type { DriverHost, Launch, Reply, Session, Turn } from '../../common/driver.ts';
import { ApprovalError } from '../../common/errors.ts';
import type { Usage } from '../../common/steps.ts';
import { NO_USAGE } from '../../common/usage.ts';
import { INTERRUPT_MS } from '../../process/limits.ts';
import { leadsInside } from '../leads-inside.ts';
import { connect, type Connection } from './connection.ts';
import { modelOf, usageOf } from './extensions.ts';
import { serviceError, stopError, translate } from './failures.ts';
import { requestHandler } from './requests.ts';
import { start, type Started } from './start.ts';
import { RunningTurn } from './turn.ts';

// Agents run a prompt such as "/logout" as a command of their own. Behind an invisible character it stays text.
const SLASH_COMMAND = /^\s*\/\s*[^\s/]+(?:\s|$)/;
const WORD_JOINER = '\u2060';

export class AcpSession implements Session {
  sessionId: string | undefined;
  readonly #launch: Launch;
  readonly #host: DriverHost;
  readonly #connection: Connection;
  #started: Promise<Started> | undefined;
  #turn: RunningTurn | undefined;
  #isBusy = false;
  /** For an agent that reports running totals. */
  #total: Usage = NO_USAGE;

  constructor(launch: Launch, host: DriverHost) {
    this.sessionId = launch.sessionId;
    this.#launch = launch;
    this.#host = host;
    const requests = requestHandler(launch, host, () => this.#turn);
    this.#connection = connect(requests, launch, host, {
      onUpdate: notification => this.#onUpdate(notification),
      onPromptEnd: () => (this.#turn = undefined),
    });
  }

  get pid(): number | undefined {
    return this.#connection.process.pid;
  }

  async turn({ input }: Turn, signal: AbortSignal): Promise<Reply> {
    const { agent, process } = this.#connection;
    this.#isBusy = true;
    try {
      const started = await untilAborted((this.#started ??= start(agent, this.#launch, this.#host)), signal);
      this.sessionId = started.sessionId;
      if (process.error) throw process.error;
      return await this.#prompt(started, input as string, signal);
    } catch (error) {
      throw translate(error);
    } finally {
      this.#isBusy = false;
    }
  }

  close(): Promise<void> {
    // Agents are slow to notice a closed stdin, which is only worth waiting for when they have a session to save.
    return this.#connection.process.close({ busy: this.#isBusy || !this.#launch.persist });
  }

  async #prompt(started: Started, input: string, signal: AbortSignal): Promise<Reply> {
    const { agent } = this.#connection;
    const { sessionId, preface } = started;
    started.preface = undefined;
    const prompt = [...(preface ? [preface] : []), input].map(text => ({
      type: 'text' as const,
      text: SLASH_COMMAND.test(text) ? WORD_JOINER + text : text,
    }));

    const turn = (this.#turn = new RunningTurn(this.#host, started, signal));
    const responded = agent.request<PromptResponse | null>('session/prompt', { sessionId, prompt }).then(response => {
      const usage = response && !turn.hasUsage && this.#ownUsage(usageOf(response), started, turn);
      if (usage) this.#host.emit({ type: 'usage', usage });
      const model = response && modelOf(response);
      if (model) this.#host.emit({ type: 'agent', info: { model } });
      return response;
    });
    try {
      return this.#replyOf(turn, await untilAborted(responded, signal));
    } catch (error) {
      if (!signal.aborted) throw error;
      agent.notify('session/cancel', { sessionId }).catch(() => {});
      // An agent that goes on would mix this turn into the next.
      if (!(await within(INTERRUPT_MS, responded))) await this.close();
      throw signal.reason;
    } finally {
      this.#turn = undefined;
      turn.end();
    }
  }

  #ownUsage(reported: Usage | undefined, { habits }: Started, turn: RunningTurn): Usage | undefined {
    // The last request is the whole turn only if no tool was called. A part of the tokens would be a wrong figure.
    if (habits.usage === 'last request') return turn.hasCalls ? undefined : reported;
    if (habits.usage !== 'session' || !reported) return reported;
    const earlier = reported.inputTokens < this.#total.inputTokens ? NO_USAGE : this.#total;
    this.#total = reported;
    return {
      inputTokens: reported.inputTokens - earlier.inputTokens,
      cachedInputTokens: reported.cachedInputTokens - earlier.cachedInputTokens,
      outputTokens: reported.outputTokens - earlier.outputTokens,
    };
  }

  #replyOf(turn: RunningTurn, response: PromptResponse | null): Reply {
    if (this.#launch.access === 'read-only') this.#refuseEdits(turn);
    if (turn.failure !== undefined) throw serviceError(turn.failure);
    const reason = response?.stopReason;
    if (reason === 'end_turn' && (turn.text !== '' || !turn.wasDenied)) return { text: turn.text };
    if (reason !== 'end_turn' && (reason !== 'cancelled' || !turn.wasDenied)) throw stopError(reason, turn.text);
    this.#host.emit({ type: 'warning', message: 'The agent ended its turn at the refusal, with no answer.' });
    return { text: '' };
  }

  /** It is too late to stop them, but they must not go unnoticed. */
  #refuseEdits({ unapprovedEdits, cwd }: RunningTurn): void {
    const edit = unapprovedEdits.find(
      ({ paths = [] }) =>
        !paths[0] || paths.some(path => leadsInside(path, cwd) || leadsInside(path, this.#launch.cwd)),
    );
    if (!edit) return;
    throw new ApprovalError(
      `The agent may only read, but it did this without approval: ${edit.summary}. To let it edit, give the flow a workspace.`,
    );
  }

  #onUpdate({ sessionId, update }: SessionNotification): void {
    if (sessionId !== this.sessionId) return;
    if (update.sessionUpdate !== 'notice') return this.#turn?.onUpdate(update);
    // Codex says so on every turn, of the model that we ourselves name under a script.
    if (update.severity === 'info' || update.title.startsWith('Model metadata for `scripted`')) return;
    this.#host.emit({ type: 'warning', message: [update.title, update.description].filter(Boolean).join(' ') });
  }
}
