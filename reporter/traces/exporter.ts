import { messageOf } from '../../src/common/error-data.ts';
import type { Environment } from '../../src/common/options.ts';
import type { TrialRecord } from '../../src/common/report.ts';
import { createMasker, type Masker } from '../../src/common/secrets/index.ts';
import { plural } from '../../src/common/text/format.ts';
import type { FlowId } from '../../src/results/report/identity.ts';
import { encodeTraces, readReceiver, type Receiver } from './otlp.ts';
import { type TracedTrial, trialSpan } from './spans.ts';

/** Receivers refuse large requests, and a trial with content can take megabytes. */
const TRIALS_PER_REQUEST = { withContent: 1, without: 50 };

/** Sends one run's trials to an OTLP receiver in the background. It never throws, so it can't change a verdict. */
export class TraceExporter {
  readonly #receiver: Receiver;
  readonly #masker: Masker;
  readonly #withContent: boolean;
  readonly #queue: TracedTrial[] = [];
  readonly #giveUp = new AbortController();
  #sending: Promise<void> | undefined;
  #lost = 0;
  #fault = '';

  constructor(env: Environment, withContent: boolean) {
    this.#receiver = readReceiver(env);
    this.#masker = createMasker(env);
    this.#withContent = withContent;
  }

  add(id: FlowId, trials: readonly TrialRecord[]): void {
    const flow = this.#masker.value(id);
    for (const [index, trial] of trials.entries()) {
      // A resumed trial was sent by the run that took it.
      if (!trial.resumed) this.#queue.push({ flow, number: index + 1, trial });
    }
    if (this.#queue.length > 0) this.#sending ??= this.#drain();
  }

  /** Waits for what is left, for at most the receiver's timeout. Gives a warning if traces were lost. */
  async finish(): Promise<string | undefined> {
    const timer = setTimeout(() => this.#giveUp.abort(new Error('it took too long')), this.#receiver.timeoutMs);
    await this.#sending;
    clearTimeout(timer);
    if (this.#lost === 0) return undefined;
    // The rest of the address may hold a key.
    const origin = URL.parse(this.#receiver.url)?.origin;
    const receiver = origin && origin !== 'null' ? origin : 'OTEL_EXPORTER_OTLP_ENDPOINT';
    return `${plural(this.#lost, 'trace')} did not reach ${receiver} (OTLP over HTTP): ${this.#fault}. The verdict stands.`;
  }

  async #drain(): Promise<void> {
    while (this.#queue.length > 0) {
      const batch = this.#queue.splice(0, TRIALS_PER_REQUEST[this.#withContent ? 'withContent' : 'without']);
      await this.#send(batch).catch((error: unknown) => {
        this.#lost += batch.length;
        // Node's own message for a bad header or address quotes it.
        const { cause, name } = error as Error;
        this.#fault ||=
          name === 'TypeError' && !cause
            ? 'the address or a header is not valid'
            : messageOf(cause ?? error) || 'no connection';
      });
    }
    this.#sending = undefined;
  }

  async #send(batch: readonly TracedTrial[]): Promise<void> {
    const { url, headers, resource, timeoutMs } = this.#receiver;
    this.#giveUp.signal.throwIfAborted();
    const response = await fetch(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json' },
      body: encodeTraces(
        batch.map(trial => trialSpan(trial, this.#withContent)),
        resource,
      ),
      redirect: 'error',
      signal: AbortSignal.any([this.#giveUp.signal, AbortSignal.timeout(timeoutMs)]),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`it answered ${response.status}`);
  }
}
