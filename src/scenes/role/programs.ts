import { callerDir } from '../../flow/call-site.ts';
import * as steps from '../../flow/program-steps.ts';
import type { StepPlace } from '../../flow/send-step.ts';
import type { Task } from '../../flow/task.ts';
import { CancelledError } from '../../common/errors.ts';
import type { Json } from '../../common/steps.ts';
import { operationSite } from '../invocation/bind.ts';
import type { Value } from '../values/json.ts';
import type { Speaker } from './turns.ts';
import type { RolePrograms } from './types.ts';

/** A flow's `exec`, `copy` and `verify`, in the folder where the role works. */
export function offerPrograms({ role, call, session }: Speaker): RolePrograms {
  const { run } = call;

  function offer<Args extends unknown[], T>(name: string, task: (place: StepPlace, ...args: Args) => Task<T>) {
    return async (...args: Args): Promise<T> => {
      const baseDir = callerDir();
      const { signal, onEvent } = run;
      const step = { site: operationSite()!, role, callId: call.id, groups: call.labels, signal, onEvent };
      const perform = async (): Promise<Value> => {
        const agent = await session.agent();
        signal.throwIfAborted();
        return (await agent
          .runStep(step, place => task({ ...place, baseDir }, ...args))
          .catch(haltIfCancelled)) as Value;
      };
      if (!call.checkpointed) return (await perform()) as T;
      const identity = JSON.parse(JSON.stringify([name, args])) as Json;
      return (await call.operation({ kind: 'program', resource: role, identity }).once(perform)) as T;
    };
  }

  function haltIfCancelled(error: unknown): never {
    if (error instanceof CancelledError) run.halt(error);
    throw error;
  }

  return { exec: offer('exec', steps.exec), verify: offer('verify', steps.verify), copy: offer('copy', steps.copy) };
}
