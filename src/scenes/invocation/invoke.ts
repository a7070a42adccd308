import { isDeepStrictEqual } from 'node:util';
import { StateError } from '../../common/errors.ts';
import { Queue } from '../../common/waiting.ts';
import type { Entry } from '../../store/scene-entries.ts';
import { SceneError } from '../values/errors.ts';
import { conform, frozenValue, sameValue, type Value } from '../values/json.ts';
import type { Placed } from '../values/parts.ts';
import { cleanUpAll, type CallScope, type RunScope } from '../values/scope.ts';
import type { CallOptions, Deps, Members, Points, Work } from '../values/types.ts';
import {
  discardAttempt,
  discardDependents,
  doubtOvertaken,
  planRepeated,
  planResumed,
  restoreError,
  saveError,
} from './attempts.ts';
import { bind } from './bind.ts';
import { Lifetime } from './lifetime.ts';
import { ChildNames, escapeId, type ChildName } from './naming.ts';
import { Operations } from './operations.ts';

type AnyWork = Work<unknown, Deps, Members, Points>;

/** Where in the run a call happens. */
interface Site extends Pick<ChildName, 'id' | 'unsure'> {
  run: RunScope;
  placed: Placed;
  parentId?: string;
  member?: string;
  labels: string[];
  /** Frames follow the root, and the children of calls that have a checkpoint. */
  journaled: boolean;
  /** The nearest call that they follow. */
  ownerId: string;
  /** The parent's. */
  checks: Queue;
}

export function invokeRoot(run: RunScope, placed: Placed, given: Value): Promise<Value> {
  const id = escapeId(placed.name);
  return invoke({ run, placed, id, labels: [placed.name], journaled: true, ownerId: id, checks: new Queue() }, given);
}

/** One call, from its input to its return. The parent's acceptance comes after. */
async function invoke(site: Site, given: Value): Promise<Value> {
  const { run, placed, id, parentId, member, journaled } = site;
  const { journal, history, resumption, recorder } = run;
  const input = await site.checks.add(() => conform(given, placed.input, `The input of ${id}`));

  const past = journaled ? history.calls.get(id) : undefined;
  const isResumed = past && resumption.isAhead(past);
  const attempt = isResumed
    ? await planResumed(run, past, placed.name, site.unsure)
    : past
      ? planRepeated(past)
      : 'start';
  if (past && attempt !== 'start' && !sameValue(past.input, given)) throw differentInput(id);
  if (past && attempt === 'saved') {
    resumption.passOver([past]);
    if (!past.returned) throw restoreError(past.failed!.error!);
    return conform(past.returned.output, placed.output, `The output of ${id}`);
  }

  function end(entry: Entry): void {
    if (!journaled) return;
    const call = history.calls.get(id)!;
    discardDependents(run, call, call.failed ? call : call.replaces);
    doubtOvertaken(run, call);
    journal.write(entry);
  }

  try {
    if (journaled && attempt === 'start') {
      if (past) discardAttempt(run, past, placed);
      journal.write({ type: 'started', id, parentId, member, input: given, checkpointed: !!placed.checkpoint });
      await journal.flush();
    }
    recorder.publish({ type: 'call.started', callId: id, data: { name: placed.name } });
    const returned = await new Call(site).perform(input);
    const output = await conform(returned, placed.output, `The output of ${id}`);
    // A value that comes after a cancellation may be a fallback from a `catch`.
    run.signal.throwIfAborted();
    end({ type: 'returned', id, output: returned });
    if (placed.checkpoint) await journal.flush();
    recorder.publish({ type: 'call.returned', callId: id, data: null });
    return output;
  } catch (error) {
    const fault = recorder.fault(error, id);
    end({ type: 'failed', id, fault: fault.id, error: run.signal.aborted ? undefined : saveError(run, error) });
    recorder.publish({ type: 'call.failed', callId: id, data: { fault: fault.id } });
    throw error;
  }
}

/** A call while it runs: its `Work`, its children and its points. */
class Call {
  readonly #site: Site;
  readonly #lifetime: Lifetime;
  readonly #names: ChildNames;
  readonly #keyed = new Map<string, { input: Value; output: Promise<Value> }>();
  /** Schemas take their own time, but calls start and points are saved in the order in which `run` made them. */
  readonly #checks = new Queue();

  constructor(site: Site) {
    this.#site = site;
    this.#lifetime = new Lifetime(site.id, site.run.signal);
    this.#names = new ChildNames(site.run, site.id, Object.keys(site.placed.checkpoint?.points ?? {}).length > 0);
  }

  async perform(input: Value): Promise<Value> {
    const { run, placed, id, labels, ownerId } = this.#site;
    const point = run.history.calls.get(id)?.point;
    const resumed =
      point && Object.freeze({ point: point.name, state: await this.#conformState(point.name, point.state) });
    run.signal.throwIfAborted();
    const cleanUps: (() => Promise<void>)[] = [];
    const operations = new Operations(run, id, ownerId, this.#names);
    const scope: CallScope = {
      run,
      id,
      labels,
      checkpointed: !!placed.checkpoint,
      ownerId,
      nameRequest: (interaction, wasSent) => this.#nameRequest(interaction, wasSent),
      operation: spec => operations.begin(spec),
      onEnd: end => cleanUps.push(end),
    };
    const end = (): Promise<void> => this.#lifetime.drain().finally(() => cleanUpAll(cleanUps));

    let output: Value;
    try {
      for (const { supplier } of placed.deps.values()) if (supplier.prepare) await supplier.prepare(scope);
      output = frozenValue(await placed.run(this.#createWork(input, scope, resumed)), `The output of ${id}`);
    } catch (error) {
      await end().catch(() => {});
      throw error;
    }
    await end();
    return output;
  }

  #createWork(input: Value, scope: CallScope, resumed: AnyWork['resumed']): AnyWork {
    const { run, placed, id } = this.#site;
    const lifetime = this.#lifetime;
    const names = this.#names;

    return {
      id,
      input,
      signal: run.signal,
      deps: mapToObject(placed.deps, binding => bind(binding, scope, lifetime)),
      call: mapToObject(placed.members, (child, member) => (given: unknown, options?: CallOptions<Value, unknown>) => {
        return lifetime.async(`call.${member}`, () => this.#callMember(member, child, given, options));
      }) as AnyWork['call'],
      save: (name, state) => lifetime.async('save', () => this.#save(name, state)),
      get resumed() {
        if (resumed && names.fromTheTop) {
          const { children, point } = run.history.calls.get(id)!;
          run.resumption.passOver([...children.values()].filter(({ endedAt = Infinity }) => endedAt < point!.savedAt));
          names.goOnFromPoint();
        }
        return resumed;
      },
    };
  }

  /** A request is saved as it is made, so the next point leaves it behind like a call that has ended. */
  #nameRequest(interaction: string, wasSent: (id: string) => boolean): ChildName {
    const name = this.#names.nextRequest(interaction, wasSent);
    if (this.#site.placed.checkpoint) this.#names.ended(name.id);
    return name;
  }

  async #callMember(
    member: string,
    placed: Placed,
    given: unknown,
    { key, accept }: CallOptions<Value, unknown> = {},
  ): Promise<Value> {
    const { run, id: parentId, labels, placed: parent } = this.#site;
    const { journal, history } = run;
    const hadInput = (id: string): boolean => isDeepStrictEqual(history.calls.get(id)?.input, given);
    const { id, label, unsure } = this.#names.nextCall(member, placed.name, key, hadInput);
    run.signal.throwIfAborted();
    const input = frozenValue(given, `The input of ${id}`);
    const journaled = !!parent.checkpoint;
    const place = { id, unsure, parentId, member, journaled, ownerId: journaled ? id : this.#site.ownerId };
    const site = { ...place, run, placed, labels: [...labels, label], checks: this.#checks };

    try {
      const output = await (key === undefined ? invoke(site, input) : this.#invokeOnce(site, input));
      const accepted = accept ? frozenValue(await accept(output), `The accepted value of ${id}`) : output;
      if (journaled && !history.calls.get(id)!.covered) {
        journal.write({ type: 'accepted', id });
        if (parent.pointPerMember) journal.write({ type: 'point', id: parentId, covers: [id] });
        // The parent must not act on an output that a crash could still lose.
        if (parent.pointPerMember || !placed.checkpoint) await journal.flush();
      }
      run.recorder.publish({ type: 'call.accepted', callId: id, data: null });
      return accepted;
    } catch (error) {
      if (journaled && history.calls.get(id)?.failed?.error && parent.isResult?.(error))
        journal.write({ type: 'kept', id });
      throw error;
    } finally {
      if (journaled) this.#names.ended(id);
    }
  }

  /** A key names one call: using it again gives that call's value. Only a failure lets it run again. */
  #invokeOnce(site: Site, input: Value): Promise<Value> {
    const earlier = this.#keyed.get(site.id);
    if (earlier && !sameValue(earlier.input, input)) throw differentInput(site.id);
    if (earlier) return earlier.output;
    const output = invoke(site, input);
    this.#keyed.set(site.id, { input, output });
    output.catch(() => this.#keyed.delete(site.id));
    return output;
  }

  async #save(name: string, given: unknown): Promise<void> {
    const { run, placed, id } = this.#site;
    run.signal.throwIfAborted();
    if (!Object.hasOwn(placed.checkpoint?.points ?? {}, name)) {
      throw new SceneError('value', `${id} has no point "${name}". Declare it in checkpoint.points.`);
    }
    const state = frozenValue(given, `The point "${name}" of ${id}`);
    // The point covers only the children that had ended when save() was called.
    const coverage = this.#names.beginPoint();
    await this.#checks.add(async () => {
      await this.#conformState(name, state);
      run.journal.write({ type: 'point', id, name, state, ...coverage() });
    });
    await run.journal.flush();
    run.recorder.publish({ type: 'point.saved', callId: id, data: { point: name } });
  }

  #conformState(name: string, state: Value): Promise<Value> {
    const { placed, id } = this.#site;
    return conform(state, placed.checkpoint?.points[name], `The point "${name}" of ${id}`);
  }
}

function mapToObject<T, R>(map: Map<string, T>, convert: (value: T, key: string) => R): Record<string, R> {
  return Object.freeze(Object.fromEntries([...map].map(([key, value]) => [key, convert(value, key)])));
}

function differentInput(id: string): StateError {
  return new StateError(
    `${id} was called before with a different input. Pass the same input, or give this call a key of its own.`,
  );
}
