import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { ROOT, UNSURE } from '../../src/workspace/entry.ts';
import { EMPTY_SNAPSHOT, Listing } from '../../src/workspace/listing.ts';

const NOW = 100;
const entryOf = number => ({ mode: 1, size: number, inode: 2, changedAt: number, saved: `é${number}`, savedAt: 3 });
const folderOf = path => path.split('/').slice(0, -1).join('/');

test('after any edits, few or many, a listing that crossed threads holds what a Map would', () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 3 }).map(names => names.join('/'));
  const edits = fc.array(fc.tuple(path, fc.option(fc.nat(NOW + 10), { nil: undefined })), { maxLength: 12 });
  const flood = Array.from({ length: 600 }, (_, index) => [`a/${index}`, index % NOW]);
  const rounds = fc.array(fc.oneof({ arbitrary: edits, weight: 5 }, fc.constant(flood)), { maxLength: 6 });

  const property = fc.property(rounds, all => {
    const expected = new Map();
    let snapshot = EMPTY_SNAPSHOT;
    for (const round of all) {
      const [earlier, before] = [snapshot, new Map(expected)];
      const edited = new Listing(earlier);
      for (const [name, number] of round) {
        edited.set(name, number === undefined ? undefined : entryOf(number));
        if (number === undefined) expected.delete(name);
        else expected.set(name, { ...entryOf(number), changedAt: number < NOW ? number : UNSURE });
      }
      snapshot = structuredClone(edited.toSnapshot(NOW));

      const listing = new Listing(snapshot);
      const inShares = [0, 1, 2].flatMap(part => [...listing.entries(part, 3)]);
      expect([Object.fromEntries(inShares), inShares.length]).toEqual([Object.fromEntries(expected), expected.size]);
      expect(Object.fromEntries(new Listing(earlier).entries())).toEqual(Object.fromEntries(before));
      for (const name of [ROOT, 'a', 'a/b', 'b/c/a']) {
        const children = [...expected.keys()].filter(each => each !== ROOT && folderOf(each) === name);
        expect([listing.get(name), listing.has(name), new Set(listing.childrenOf(name))]).toEqual([
          expected.get(name),
          expected.has(name),
          new Set(children),
        ]);
      }
    }
  });
  fc.assert(property, { seed: 3, numRuns: 150 });
});
