import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../../common/waiting.ts';
import type { DriverHost, Launch, Reply, Session, Turn } from '../../common/driver.ts';
import { ProviderError, StateError } from '../../common/errors.ts';
import type { Script, ScriptRequest } from '../../common/script.ts';
import { faultOf, isTemporary, stoppedError } from '../faults.ts';
import { deltasOf } from '../scripted-model/deltas.ts';
import { askScript, type CheckedReply, SCRIPTED_RETRIES } from '../scripted-model/script.ts';
import type { Transcript } from './transcript.ts';

// A script answers without I/O, so a loop of requests would keep every timer from firing, the step's deadline too.
const REQUESTS_PER_TICK = 64;

export class ScriptedSession implements Session {
  readonly pid = undefined;
  readonly #script: Script;
  readonly #transcript: Transcript;
  readonly #launch: Launch;
  readonly #host: DriverHost;
  #requests = 0;
  readonly #closed = new AbortController();
  #running: Promise<Reply> | undefined;

  constructor(script: Script, transcript: Transcript, launch: Launch, host: DriverHost) {
    this.#script = script;
    this.#transcript = transcript;
    this.#launch = launch;
    this.#host = host;
  }

  get sessionId(): string {
    return this.#transcript.id;
  }

  turn({ input }: Turn, signal: AbortSignal): Promise<Reply> {
    // Not `AbortSignal.any`, whose weak references pile up faster than they are collected when turns are instant.
    const stopped = new AbortController();
    const stop = (): void => stopped.abort(signal.reason ?? this.#closed.signal.reason);
    const causes = [signal, this.#closed.signal];
    for (const cause of causes) cause.addEventListener('abort', stop);
    if (causes.some(cause => cause.aborted)) stop();
    return (this.#running = this.#play(input as string, stopped.signal).finally(() => {
      for (const cause of causes) cause.removeEventListener('abort', stop);
    }));
  }

  async close(): Promise<void> {
    this.#closed.abort(new StateError('The scripted agent was closed.'));
    await this.#running?.catch(() => {});
  }

  async #play(prompt: string, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    const { messages } = this.#transcript;
    const earlier = messages.length;
    this.#transcript.add({ role: 'user', text: prompt });

    let toolResults: string[] = [];
    for (;;) {
      const request = {
        text: prompt,
        // Only a script that reads the history pays for it.
        get history() {
          return messages.slice(0, earlier);
        },
        toolResults,
        instructions: this.#launch.persona ?? '',
      };
      const reply = await this.#ask(request, signal);
      this.#report(reply);
      signal.throwIfAborted();
      if (reply.stop) throw stoppedError(reply.stop);
      if ((reply.exec ?? reply.tool ?? reply.skill) === undefined) return { text: reply.text ?? '' };

      const { callTool } = await import('./tools.ts');
      toolResults = [...toolResults, await callTool(reply, { launch: this.#launch, host: this.#host, signal })];
      signal.throwIfAborted();
    }
  }

  /** Gives the model's next reply, after as many retries as a CLI makes under a script. */
  async #ask(request: ScriptRequest, signal: AbortSignal): Promise<CheckedReply> {
    for (let retries = 0; ; retries++) {
      if (++this.#requests % REQUESTS_PER_TICK === 0) await nextTick();
      const reply = await untilAborted(this.#respond(request, signal), signal);
      const { status, drop } = reply;
      if (!status && !drop) return reply;

      const message = `The model service ${status ? `answered ${status}: ${reply.message ?? 'Scripted error'}` : 'dropped the connection.'}`;
      const fault = status ? faultOf(status, message) : 'unreachable';
      if (retries === SCRIPTED_RETRIES || (status && !isTemporary(status))) throw new ProviderError(message, fault);
      this.#host.emit({ type: 'retry', message });
    }
  }

  async #respond(request: ScriptRequest, signal: AbortSignal): Promise<CheckedReply> {
    const reply = await askScript(this.#script, request, `The script ${this.#launch.script}`);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal });
    return reply.hang ? new Promise(() => {}) : reply;
  }

  #report({ text, usage, model }: CheckedReply): void {
    if (model) this.#host.emit({ type: 'fallback', model });
    if (text !== undefined) {
      for (const delta of deltasOf(text)) this.#host.emit({ type: 'text', text: delta });
      this.#transcript.add({ role: 'assistant', text });
    }
    this.#host.emit({
      type: 'usage',
      usage: { inputTokens: usage.input, cachedInputTokens: 0, outputTokens: usage.output },
    });
  }
}
