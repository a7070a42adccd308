// The public types that more than one module needs. Fields named `types` exist only for inference.
import type { Output, Schema } from '../../common/schema.ts';
import type { Awaitable, Json } from '../../common/steps.ts';

/** A node, a group or a scene, which takes an `I` and gives an `O`. */
export interface Callable<I, O> {
  readonly name: string;
  readonly description?: string;
  readonly input?: Schema;
  readonly types?: (input: I) => O;
}

/** A group that can be the root of a run. */
export interface Scene<I, O> extends Callable<I, O> {
  readonly kind: 'scene';
}

/** A request for a resource's operations. The runner finds the supplier by name. */
export interface Need<Ops = object> {
  readonly name: string;
  readonly types?: Ops;
}

export interface Resource<Ops> extends Need<Ops> {
  /** Asks for these operations alone. */
  only<K extends keyof Ops>(...operations: K[]): Need<Pick<Ops, K>>;
}

export type Member = Callable<never, unknown>;
export type Members = Record<string, Member>;
export type Deps = Record<string, Need>;
export type Points = Record<string, Schema>;
export type In<C> = C extends Callable<infer I, unknown> ? I : never;
export type Out<C> = C extends Callable<never, infer O> ? O : never;

export interface CallOptions<O, R> {
  /** Names the call among those to its member. By default, calls are counted. */
  key?: string;
  /** Checks or converts what the member returned. */
  accept?(this: void, value: O): Awaitable<R>;
}

/** What one call of a structure works with. */
export interface Work<I, D extends Deps, M extends Members, P extends Points> {
  id: string;
  input: I;
  /** Fires when the run is cancelled or can't go on. */
  signal: AbortSignal;
  deps: { [K in keyof D]: NonNullable<D[K]['types']> };
  call: {
    [K in keyof M]: <R = Out<M[K]>>(input: In<M[K]>, options?: CallOptions<Out<M[K]>, R>) => Promise<NoInfer<R>>;
  };
  /** Resolves once the point is stored. */
  save<K extends keyof P>(this: void, point: K, state: Output<P[K]>): Promise<void>;
  /** The last point that this call saved before the run was resumed. */
  resumed?: { [K in keyof P]: { point: K; state: Output<P[K]> } }[keyof P];
}

export interface Spec<I, O, D extends Deps, M extends Members, P extends Points> {
  description?: string;
  input?: Schema<I>;
  output?: Schema<O>;
  deps?: D;
  members?: M;
  /** Makes the call's entry and return into points to resume from. Raise `version` when its work changes. */
  checkpoint?: { version: number; points?: P };
  run(this: void, work: Work<I, D, M, P>): Awaitable<O>;
}

/** One call's use of a resource. */
export interface Window {
  /** Fires when the call's `run` has returned, or the run is cancelled. */
  signal: AbortSignal;
  /** Adds a fact to the run's records. */
  publish(this: void, type: string, data: Json): void;
}

export interface Item {
  readonly id: string;
  readonly text: string;
}

export interface Message extends Item {
  readonly speaker: string;
  readonly stepId?: string;
}

/** Material for a turn, with the version of each source at the time it was taken. */
export interface Snapshot<T extends Item = Item> {
  readonly items: readonly T[];
  readonly versions: Readonly<Record<string, number>>;
}

/** Anything that a view can select from. */
export interface Source<T extends Item = Item> {
  readonly name: string;
  read(): { version: number; items: readonly T[] };
}

export type { Fault } from '../../store/scene-entries.ts';

export interface CallInfo {
  id: string;
  parentId?: string;
  name: string;
  input?: Json;
  /** It had returned, so `redo` can keep its `output`. */
  returned?: boolean;
  /** As it was given, before its schema. */
  output?: Json;
  /** It came after a call that is done again, so its result can't be kept. */
  stale?: boolean;
}
