import type { Awaitable } from '../common/steps.ts';
import { SUPPLIER, type Request, type Supplier } from './values/parts.ts';
import type { Need, Resource, Window } from './values/types.ts';

export interface ResourceSpec<Ops> {
  /** Gives the operations for one call. They stop working when that call ends. */
  offer(window: Window): Ops;
  /** A number that grows with the content. A run does not resume on a lower one than it last saw. */
  version?(): number;
  /** Runs on `runner.close()`. */
  close?(): Awaitable<void>;
}

/** Anything that calls can use: a database, a counter, an object of your own. */
export function resource<Ops extends object>(name: string, spec: ResourceSpec<Ops>): Resource<Ops> {
  return supply({
    name,
    offer: window => spec.offer(window),
    version: spec.version?.bind(spec),
    close: spec.close?.bind(spec),
    problems: typeof spec.offer === 'function' ? [] : ['it needs an offer function'],
  });
}

/** A resource whose `offer` also sees the call and its run. */
export function supply<Ops>(supplier: Supplier): Resource<Ops> {
  const { name } = supplier;
  const only = (...operations: PropertyKey[]): Request => ({ name, operations });
  return { name, only: only as () => Need<never>, [SUPPLIER]: supplier } as Resource<Ops>;
}
