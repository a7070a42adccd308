import { resolve } from 'node:path';
import { isPlainObject } from '../../common/json.ts';
import { callerDir } from '../../flow/call-site.ts';
import { activeRuntime } from '../../flow/active-runtime.ts';
import { supply } from '../resources.ts';
import { SceneError } from '../values/errors.ts';
import type { CallScope } from '../values/scope.ts';
import type { Item, Resource, Source } from '../values/types.ts';

/** A resource with content, which a view can select from. */
export type Entity<T extends Item, Ops> = Source<T> & Resource<Ops & Pick<Source<T>, 'read'>>;

export interface EntityOptions {
  /** Keeps the content in this file, so that it outlives the process. */
  file?: string;
}

interface Content<T> {
  version(this: void): number;
  items(): Iterable<T>;
}

export function createEntity<T extends Item, Ops>(
  name: string,
  content: Content<T>,
  operations: (call: CallScope) => Ops,
): Entity<T, Ops> {
  let last: ReturnType<Source<T>['read']> | undefined;

  function read(): ReturnType<Source<T>['read']> {
    const version = content.version();
    if (last?.version !== version) last = Object.freeze({ version, items: Object.freeze([...content.items()]) });
    return last;
  }

  const offer = (_: unknown, call: CallScope): object => ({ ...operations(call), read });
  return { ...supply<Ops & Pick<Source<T>, 'read'>>({ name, offer, version: content.version }), read };
}

/** Like `stateDir`: from the working folder in a script, and from the calling file in a test. */
export function resolveFile({ file }: EntityOptions): string | undefined {
  return file === undefined ? undefined : resolve(activeRuntime().pathBases(callerDir).here(), file);
}

export function assertStrings(what: string, fields: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(fields)) {
    if (typeof value !== 'string') throw new SceneError('value', `The ${name} of ${what} must be a string.`);
  }
}

/** Checks one object of a stored line: it has no other fields than `known`, and those in `strings` are strings. */
export function readFields(value: unknown, known: string[], strings: string[] = []): Record<string, unknown> {
  if (!isPlainObject(value)) throw new SceneError('frame', 'The frame holds no JSON object where one belongs.');
  if (known.includes('v') && value.v !== 1) {
    throw new SceneError('frame', `The frame has version ${JSON.stringify(value.v)}, and only 1 can be read.`);
  }
  const unknown = Object.keys(value).find(key => !known.includes(key));
  if (unknown !== undefined) throw new SceneError('frame', `The frame has an unknown field, "${unknown}".`);
  const wrong = strings.find(key => typeof value[key] !== 'string');
  if (wrong !== undefined) throw new SceneError('frame', `The frame's "${wrong}" must be a string.`);
  return value;
}
