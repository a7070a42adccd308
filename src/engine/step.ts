import { untilAborted } from '../common/waiting.ts';
import type { ErrorData } from '../common/error-data.ts';
import { AgentTimeoutError, CancelledError, ProviderError } from '../common/errors.ts';
import type { DriverEvent, EngineEvent, StepEvent } from '../common/events.ts';
import type { Caller, StepHeader, StepResult } from '../common/host.ts';
import type { JsonSchema, Source, StepInfo, StepKind, StepRecord } from '../common/steps.ts';
import type { Masker } from '../common/secrets/index.ts';
import { formatDuration } from '../common/text/format.ts';
import { printableError } from './printable-error.ts';
import { watchSuspension } from './suspension.ts';

const LONG_SUSPENSION_MS = 5000;

export interface StepPlan extends StepHeader {
  kind: StepKind;
  prompt: string;
  schema?: JsonSchema;
  idleTimeoutMs?: number;
}

/** What a step needs of its run. */
export interface StepContext {
  id: string;
  source: Source;
  runId: string;
  runDir: string;
  masker: Masker;
  caller: Caller;
  publish(event: StepEvent): void;
}

/** One step of any kind, from its start event to its end event: its clocks, its signal and its record. */
export class Step {
  /** Filled in by whoever does the step's work. */
  readonly record: StepRecord;
  /** It failed, perhaps only because this process was suspended. */
  isExcused = false;
  readonly #info: StepInfo;
  readonly #plan: StepPlan;
  readonly #context: StepContext;
  readonly #controller = new AbortController();
  readonly #began = performance.now();
  readonly #suspendedMs = watchSuspension();
  #idleTimer: NodeJS.Timeout | undefined;
  #idleExpiry: NodeJS.Immediate | undefined;
  #stream: ReturnType<Masker['stream']> | undefined;
  #lastEvent = 'none';
  #retrying: string | undefined;
  #expired = false;

  constructor(plan: StepPlan, context: StepContext) {
    const { kind, name, groups, role, callId, prompt } = plan;
    this.#plan = plan;
    this.#context = context;
    this.#info = {
      id: context.id,
      kind,
      name,
      startedAt: Date.now(),
      ...(groups?.length ? { groups } : undefined),
      ...(role !== undefined && { role }),
      ...(callId !== undefined && { callId }),
    };
    this.record = { ...this.#info, status: 'completed', durationMs: 0, prompt, attempts: [], corrections: 0 };
  }

  /** Fires, with the step's error as its reason, when the step must end early. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The step ran out of time. */
  get expired(): boolean {
    return this.#expired;
  }

  /** Ends the step early. The first reason counts. */
  readonly stop = (reason: unknown): void => this.#controller.abort(reason);

  async perform<T>(work: () => Promise<T>): Promise<StepResult<T>> {
    const { caller, source } = this.#context;
    const cancel = (): void => this.stop(new CancelledError(`Step "${this.record.name}" was cancelled.`));
    this.emit({ type: 'step_start', step: this.#info, source, schema: this.#plan.schema });
    const timers = this.#startTimers();
    caller.signal?.addEventListener('abort', cancel);
    if (caller.signal?.aborted) cancel();
    const outcome: StepResult<T> = { record: this.record, source };
    try {
      this.signal.throwIfAborted();
      outcome.result = await work();
    } catch (error) {
      outcome.error = printableError(error, this.#context.masker);
      Object.assign(outcome.error.fields, { step: this.mask(this.record.name), runDir: this.#context.runDir });
      this.#excuseSuspension(outcome.error);
      this.record.status = 'failed';
      this.record.error = { name: outcome.error.name, message: outcome.error.message };
    }
    caller.signal?.removeEventListener('abort', cancel);
    for (const timer of timers) clearTimeout(timer);
    this.#watchIdle(false);
    this.record.durationMs = Math.round(performance.now() - this.#began);
    this.#flushText();
    this.emit({ type: 'step_end', step: this.record });
    return outcome;
  }

  /** For text that is cut before it is shown, since half a secret would no longer be recognised. */
  mask(text: string): string {
    return this.#context.masker.text(text);
  }

  /** Settles as `promise` does, unless the step ends first. */
  race<T>(promise: T | Promise<T>): Promise<T> {
    return untilAborted(Promise.resolve(promise), this.signal);
  }

  /** Runs `work` with the idle clock on. It is off while the agent waits for the flow, or the flow for the disk. */
  async listening<T>(work: () => Promise<T>): Promise<T> {
    this.#watchIdle(true);
    return work().finally(() => this.#watchIdle(false));
  }

  async notListening<T>(work: () => Promise<T>): Promise<T> {
    this.#watchIdle(false);
    return work().finally(() => this.#watchIdle(!this.signal.aborted));
  }

  touch(): void {
    clearImmediate(this.#idleExpiry);
    this.#idleTimer?.refresh();
  }

  /** Masks an event, and gives it to the log and the caller. */
  emit(event: DriverEvent | EngineEvent): void {
    if (event.type !== 'waiting' && event.type !== 'raw') this.#lastEvent = event.type;
    if (event.type === 'retry') this.#retrying = event.message;
    else if (event.type === 'text' || event.type === 'tool' || event.type === 'output') this.#retrying = undefined;

    if (event.type === 'text') {
      this.#stream ??= this.#context.masker.stream();
      this.#publishText(this.#stream.push(event.text));
      return;
    }
    if (event.type === 'output' || event.type === 'tool') this.#flushText();
    this.#publish(this.#context.masker.value(event));
  }

  /** Blames the machine for a timeout, or a failed program, if the process was suspended during the step. */
  #excuseSuspension(error: ErrorData): void {
    const { timeoutMs, idleTimeoutMs = timeoutMs } = this.#plan;
    const suspendedMs = this.#suspendedMs();
    const matters = suspendedMs > Math.min(timeoutMs / 10, idleTimeoutMs / 10, LONG_SUSPENSION_MS);
    if (!matters || !['AgentTimeoutError', 'CancelledError', 'ExecError'].includes(error.name)) return;
    this.isExcused = true;
    error.fields.blame = 'machine';
    error.message += `\nThis process was suspended for ${formatDuration(suspendedMs)} during the step.`;
  }

  #flushText(): void {
    this.#publishText(this.#stream?.flush());
    this.#stream = undefined;
  }

  #publishText(text: string | undefined): void {
    if (text) this.#publish({ type: 'text', text });
  }

  #publish(masked: DriverEvent | EngineEvent): void {
    const event: StepEvent = { ...masked, runId: this.#context.runId, stepId: this.record.id, time: Date.now() };
    this.#context.publish(event);
    if (event.type === 'raw') this.#context.caller.raw?.(event);
    else this.#context.caller.event?.(event);
  }

  #startTimers(): (NodeJS.Timeout | undefined)[] {
    const { timeoutMs, progressIntervalMs } = this.#plan;
    const waiting = (): void => this.emit({ type: 'waiting', elapsedMs: Math.round(performance.now() - this.#began) });
    return [
      setTimeout(() => this.#expire(`did not finish in ${formatDuration(timeoutMs)}`, 'timeoutMs'), timeoutMs),
      progressIntervalMs === null ? undefined : setInterval(waiting, progressIntervalMs),
    ];
  }

  #watchIdle(on: boolean): void {
    const { idleTimeoutMs } = this.#plan;
    clearTimeout(this.#idleTimer);
    clearImmediate(this.#idleExpiry);
    this.#idleTimer = undefined;
    if (!on || idleTimeoutMs === undefined) return;
    const expire = (): void => this.#expire(`was silent for ${formatDuration(idleTimeoutMs)}`, 'idleTimeoutMs');
    // After a stall of this thread, timers run before what the agent wrote meanwhile is read.
    this.#idleTimer = setTimeout(() => (this.#idleExpiry = setImmediate(expire)), idleTimeoutMs);
  }

  #expire(what: string, option: string): void {
    const problem = `Step "${this.record.name}" ${what}`;
    const log = `${this.#context.runDir}/steps/${this.record.id}`;
    this.#expired = true;
    this.stop(
      this.#retrying === undefined
        ? new AgentTimeoutError(
            `${problem} (last event: ${this.#lastEvent}). Raise ${option}, or read ${log} to see where it stopped.`,
          )
        : new ProviderError(`${problem}, while the model service kept failing: ${this.#retrying}`),
    );
  }
}
