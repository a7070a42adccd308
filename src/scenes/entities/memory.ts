import { tryParseJson } from '../../common/json.ts';
import { SceneError } from '../values/errors.ts';
import type { CallScope } from '../values/scope.ts';
import type { Item } from '../values/types.ts';
import { assertStrings, createEntity, readFields, resolveFile, type Entity, type EntityOptions } from './entity.ts';
import { ChangeLog, type Expect, type LogFormat } from './log.ts';

/** Each write gives the new version. */
export type Memory = Entity<
  Item,
  {
    set(id: string, text: string, expect?: Expect): Promise<number>;
    remove(id: string, expect?: Expect): Promise<number>;
  }
>;

type Change = { type: 'set'; id: string; text: string } | { type: 'remove'; id: string };

const format: LogFormat<Change> = {
  encode: change => JSON.stringify({ v: 1, ...change }),
  decode(line) {
    const change = readFields(tryParseJson(line), ['v', 'type', 'id', 'text'], ['type', 'id']);
    if (change.type === 'remove' || (change.type === 'set' && typeof change.text === 'string')) return change as Change;
    throw new SceneError('frame', 'The frame is neither a "set" with a text nor a "remove".');
  },
};

/** Texts by id, such as the summaries that your nodes write. */
export function memory(name: string, options: EntityOptions = {}): Memory {
  const items = new Map<string, Item>();
  const log = new ChangeLog(name, resolveFile(options), format, change => {
    if (change.type === 'set') items.set(change.id, Object.freeze({ id: change.id, text: change.text }));
    else items.delete(change.id);
  });

  /** A call that is entered again must not put an old text over a newer one. */
  function write(call: CallScope, change: Change, expect: Expect | undefined): number {
    if (!call.checkpointed) return log.write(change, expect);
    const operation = call.operation({ kind: 'write', resource: name, identity: change });
    if (operation.saved) return operation.saved.returned!.output as number;
    const version = log.write(change, expect);
    operation.record(version);
    return version;
  }

  return createEntity(name, { version: () => log.sync(), items: () => items.values() }, call => ({
    async set(id: string, text: string, expect?: Expect) {
      assertStrings(`an item in "${name}"`, { id, text });
      return write(call, { type: 'set', id, text }, expect);
    },
    async remove(id: string, expect?: Expect) {
      assertStrings(`an item in "${name}"`, { id });
      return write(call, { type: 'remove', id }, expect);
    },
  }));
}
