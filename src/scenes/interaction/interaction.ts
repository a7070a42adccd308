import { setMaxListeners } from 'node:events';
import { isSchema, type Schema } from '../../common/schema.ts';
import { StateError } from '../../common/errors.ts';
import type { Json } from '../../common/steps.ts';
import { supply } from '../resources.ts';
import { SceneError } from '../values/errors.ts';
import { conform, frozenJson, frozenValue, sameValue, type Value } from '../values/json.ts';
import { perRun, type CallScope } from '../values/scope.ts';
import type { Fault, Resource, Window } from '../values/types.ts';
import { Mailbox, type Settlement } from '../../store/mailbox.ts';
import { keyFor, mailboxToSend } from './requests.ts';
import { Sending, type Progress } from './sending.ts';

/** `pending`: the wait ended first. `unknown`: the request was saved, but its send was lost in a crash. */
export type Outcome<R> =
  | { status: 'answered'; reply: R }
  | { status: 'failed'; fault: Fault }
  | { status: 'pending' | 'unknown' };

export interface InteractionOps<Q, R> {
  /**
   * Saves the request, sends it, and gives its key. A key is sent again only if its send failed, if the work that it
   * asked about was redone or, with `resend`, if a crash lost its send.
   */
  start(request: Q, options?: { key?: string; resend?: boolean }): Promise<string>;
  /** With `timeoutMs` it also waits for `runner.answer` to settle a request whose send was lost. */
  wait(key: string, options?: { timeoutMs?: number }): Promise<Outcome<R>>;
  progress(key: string): AsyncIterable<Progress>;
}

export type Interaction<Q, R> = Resource<InteractionOps<Q, R>>;

export interface InteractionSpec<Q, R> {
  request: Schema<Q>;
  reply: Schema<R>;
  /** How many progress values wait for a slow reader. 256 by default. */
  maxProgress?: number;
  send(request: Q, channel: { key: string; progress(this: void, value: Json): void }): Promise<R>;
}

type AnySpec = InteractionSpec<unknown, unknown>;

const specs = new WeakMap<object, AnySpec>();
/** By mailbox. A send outlives its run, and a resume in this process finds it here. */
const openSends = new Map<string, Sending>();
/** The sends that a run has met, whose progress it can still read after they are over. */
const sendsOf = perRun(() => new Map<string, Sending>());

/** A request to the outside, such as a person or a CI job. It is sent once, and its reply survives a crash. */
export function interaction<Q, R>(name: string, spec: InteractionSpec<Q, R>): Interaction<Q, R> {
  const created = supply<InteractionOps<Q, R>>({
    name,
    problems: [...findProblems(spec)].map(problem => `the interaction "${name}" ${problem}`),
    isInteraction: true,
    offer: (window, call) => offer(name, spec, window, call),
  });
  specs.set(created, spec);
  return created;
}

/** Settles a request from any process. It needs no lock, because a reply is written only once. */
export async function answer(runDir: string, to: { name: string }, key: string, reply: unknown): Promise<void> {
  const spec = specs.get(to);
  if (!spec) throw new SceneError('wiring', 'answer() takes an interaction as its second argument.');
  const settlement = await answered(to.name, spec, reply);
  const latest = Mailbox.latest(runDir, to.name, key);
  if (!latest) {
    throw new StateError(`${runDir} holds no request "${key}" of "${to.name}". Check the run's id and the key.`);
  }
  const mailbox = latest.settlement()?.status === 'failed' ? latest.next() : latest;
  if (mailbox !== latest) mailbox.putRequest(latest.request()!.request);
  if (!mailbox.putSettlement(settlement)) {
    throw new SceneError('conflict', `The request "${key}" of "${to.name}" is already settled.`);
  }
  openSends.get(mailbox.path)?.end();
}

function offer(name: string, spec: AnySpec, window: Window, call: CallScope): InteractionOps<unknown, unknown> {
  const { run } = call;
  const { signal } = window;
  setMaxListeners(0, signal);

  function find(key: string): { mailbox: Mailbox; sending?: Sending } {
    const mailbox = Mailbox.latest(run.shared.dir, name, key);
    if (!mailbox) throw new SceneError('value', `"${name}" has no request "${key}". Call start() first.`);
    return { mailbox, sending: sendsOf(run).get(mailbox.path) ?? openSends.get(mailbox.path) };
  }

  function assertActive(): void {
    run.signal.throwIfAborted();
    if (signal.aborted) throw new SceneError('window-closed', `${call.id} has returned, so it can't wait any more.`);
  }

  async function toOutcome(settlement: Settlement, { address }: Mailbox): Promise<Outcome<unknown>> {
    if (settlement.status === 'failed') return { status: 'failed', fault: settlement.fault };
    if (!run.history.wasReplied(address)) run.journal.write({ type: 'replied', request: address });
    await run.journal.flush();
    return { status: 'answered', reply: await conform(settlement.reply, spec.reply, `The reply of "${name}"`) };
  }

  return {
    async start(given, options = {}) {
      run.signal.throwIfAborted();
      const fixed = frozenValue(given, `The request of "${name}"`);
      const { key, unsure } = await keyFor(call, name, fixed, options.key);
      const request = await conform(fixed, spec.request, `The request of "${name}"`);
      const isLost = (mailbox: Mailbox): boolean => options.resend === true && !openSends.has(mailbox.path);
      const mailbox = await mailboxToSend(call, { interaction: name, key, request: fixed, unsure, isLost });
      run.signal.throwIfAborted();
      if (mailbox?.putRequest(fixed)) {
        window.publish('interaction.started', { key });
        send(name, spec, call, { mailbox, key, request });
      } else if (!sameValue(find(key).mailbox.request()!.request, fixed)) {
        throw new SceneError('conflict', `"${name}" already has a different request "${key}". Use a new key.`);
      }
      return key;
    },

    async wait(key, { timeoutMs } = {}) {
      assertActive();
      const { mailbox, sending } = find(key);
      if (mailbox.senderIn(run.history)?.stale) return { status: 'unknown' };
      const deadline = performance.now() + (timeoutMs ?? Infinity);
      const poll = sending ?? new Sending(1);
      for (;;) {
        run.signal.throwIfAborted();
        const settlement = mailbox.settlement();
        if (settlement) return toOutcome(settlement, mailbox);
        const isLost = !sending || sending.over;
        const timeLeft = isLost && timeoutMs === undefined ? 0 : deadline - performance.now();
        if (signal.aborted || !(timeLeft > 0)) return { status: isLost ? 'unknown' : 'pending' };
        await poll.change(signal, timeLeft);
      }
    },

    progress(key) {
      assertActive();
      const { mailbox, sending } = find(key);
      return { [Symbol.asyncIterator]: () => readProgress(mailbox, sending, signal) };
    },
  };
}

function send(
  name: string,
  spec: AnySpec,
  call: CallScope,
  outgoing: { mailbox: Mailbox; key: string; request: Value },
): void {
  const { run } = call;
  const { mailbox, key, request } = outgoing;
  const sending = new Sending(spec.maxProgress ?? 256);
  const progress = (value: Json): void => sending.report(frozenJson(value, `The progress of "${name}"`));
  const release = run.outlive(async () => {
    while (!sending.over && !mailbox.settlement()) await sending.change();
  });
  openSends.set(mailbox.path, sending);
  sendsOf(run).set(mailbox.path, sending);

  async function settle(): Promise<Settlement> {
    try {
      return await answered(name, spec, await spec.send(request, { key, progress }));
    } catch (error) {
      return { status: 'failed', fault: run.recorder.fault(error, `${name}:${key}`) };
    }
  }

  void settle()
    .then(settlement => mailbox.putSettlement(settlement))
    .catch(error => run.halt(error))
    .finally(() => {
      openSends.delete(mailbox.path);
      sending.end();
      release();
    });
}

async function* readProgress(
  mailbox: Mailbox,
  sending: Sending | undefined,
  signal: AbortSignal,
): AsyncGenerator<Progress> {
  for (let position = 0; sending && !signal.aborted;) {
    const next = sending.progressFrom(position);
    if (next) {
      position += next.dropped + 1;
      yield next;
    } else if (sending.over || mailbox.settlement()) return;
    else await sending.change(signal);
  }
}

async function answered(name: string, spec: AnySpec, given: unknown): Promise<Settlement> {
  const reply = frozenValue(given, `The reply of "${name}"`);
  await conform(reply, spec.reply, `The reply of "${name}"`);
  return { status: 'answered', reply };
}

function* findProblems(spec: AnySpec): Iterable<string> {
  const { request, reply, maxProgress = 1 } = spec;
  if (typeof spec.send !== 'function') yield 'needs a send function';
  if (!isSchema(request)) yield 'needs a Zod schema as its request';
  if (!isSchema(reply)) yield 'needs a Zod schema as its reply';
  if (!Number.isInteger(maxProgress) || maxProgress < 1) yield 'needs a whole number from 1 up as its maxProgress';
}
