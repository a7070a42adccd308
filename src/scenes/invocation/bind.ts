import { AsyncLocalStorage } from 'node:async_hooks';
import { types } from 'node:util';
import { CallSite } from '../../flow/call-site.ts';
import { SceneError } from '../values/errors.ts';
import { frozenJson } from '../values/json.ts';
import type { Binding } from '../values/parts.ts';
import type { CallScope } from '../values/scope.ts';
import type { Window } from '../values/types.ts';
import type { Lifetime } from './lifetime.ts';

type Offered = Record<PropertyKey, unknown>;

const underWay = new AsyncLocalStorage<{ window: Window; operation: string; site: CallSite }>();

/** Where the user called the operation that is under way. */
export function operationSite(): CallSite | undefined {
  return underWay.getStore()?.site;
}

/** The operations that a call asked of one resource, working only while that call lasts. */
export function bind({ supplier, operations }: Binding, call: CallScope, lifetime: Lifetime): object {
  const window: Window = {
    signal: lifetime.signal,
    publish(type, data) {
      lifetime.assertOpen(`publish() of "${supplier.name}"`);
      const current = underWay.getStore();
      call.run.recorder.publish({
        type,
        callId: call.id,
        resource: supplier.name,
        operation: current?.window === window ? current.operation : undefined,
        data: frozenJson(data, `The data of the fact "${type}"`),
      });
    },
  };

  const offered = supplier.offer(window, call) as Offered;
  if (typeof offered !== 'object' || offered === null || types.isPromise(offered)) {
    throw new SceneError('wiring', `offer() of "${supplier.name}" must return an object of operations, at once.`);
  }

  function guard(key: PropertyKey): PropertyDescriptor {
    const operation = String(key);
    const what = `${supplier.name}.${operation}`;
    if (!(key in offered)) throw new SceneError('wiring', `${call.id} asks for ${what}, which is not offered.`);
    const method = Object.getOwnPropertyDescriptor(offered, key)?.get ? undefined : offered[key];
    if (typeof method !== 'function') return { get: () => (lifetime.assertOpen(what), offered[key]) };

    return {
      value(...args: unknown[]) {
        const context = { window, operation, site: new CallSite() };
        const perform = (): unknown => underWay.run(context, () => method.apply(offered, args));
        if (types.isAsyncFunction(method) && !types.isGeneratorFunction(method)) {
          return lifetime.async(what, perform as () => Promise<unknown>);
        }
        lifetime.assertOpen(what);
        const result = perform();
        return types.isPromise(result) ? lifetime.track(result) : result;
      },
    };
  }

  const bound = {};
  for (const key of new Set(operations ?? namesOf(offered))) {
    Object.defineProperty(bound, key, { ...guard(key), enumerable: true });
  }
  return Object.freeze(bound);
}

/** With the methods of its class, when it has one. */
function namesOf(object: object): string[] {
  const prototype = Object.getPrototypeOf(object) as object | null;
  const inherited = prototype && Object.getPrototypeOf(prototype) ? namesOf(prototype) : [];
  return [...Object.getOwnPropertyNames(object), ...inherited].filter(name => name !== 'constructor');
}
