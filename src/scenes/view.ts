import { supply } from './resources.ts';
import { SceneError } from './values/errors.ts';
import { frozenJson } from './values/json.ts';
import { perRun } from './values/scope.ts';
import type { Item, Resource, Snapshot, Source } from './values/types.ts';

export interface ViewOps {
  /** Without `ids`, selects what the source holds now. */
  include(source: string, ids?: string[]): void;
  /** Without `ids`, drops the source's whole selection. It deletes nothing. */
  exclude(source: string, ids?: string[]): void;
  /** The selected items as they are now, in the order of the sources and of their items. */
  take(): Snapshot;
}

/** A selection of items, from which to take the context for a turn. Each run starts with none selected. */
export function view(name: string, sources: Source[]): Resource<ViewOps> {
  const fixed = [...sources];
  const selectionOf = perRun(() => createSelection(name, fixed));
  const problems = fixed.flatMap((source, index) => {
    if (typeof source?.read !== 'function') return [`source ${index} of the view "${name}" has no read()`];
    const repeated = fixed.findIndex(other => other?.name === source.name) < index;
    return repeated ? [`the view "${name}" has two sources named "${source.name}"`] : [];
  });
  return supply({ name, problems, offer: (_, call) => selectionOf(call.run) });
}

function createSelection(name: string, sources: Source[]): ViewOps {
  const selections = new Map(sources.map(source => [source.name, { source, selected: new Set<string>() }]));

  function find(sourceName: string): { source: Source; selected: Set<string> } {
    const selection = selections.get(sourceName);
    if (selection) return selection;
    const known = [...selections.keys()].join(', ');
    throw new SceneError('value', `The view "${name}" has no source "${sourceName}". It has: ${known}.`);
  }

  function pick(source: Source, items: readonly Item[], selected: Set<string>): Item[] {
    const present = new Set(items.map(item => item.id));
    const gone = [...selected].find(id => !present.has(id));
    if (gone === undefined) return items.filter(item => selected.has(item.id));
    throw new SceneError(
      'conflict',
      `"${gone}" is selected in "${name}", but is gone from "${source.name}". Exclude it.`,
    );
  }

  return {
    include(sourceName, ids) {
      const { source, selected } = find(sourceName);
      for (const id of ids ?? source.read().items.map(item => item.id)) selected.add(id);
    },
    exclude(sourceName, ids) {
      const { selected } = find(sourceName);
      for (const id of ids ?? selected) selected.delete(id);
    },
    take() {
      const reads = [...selections.values()].map(selection => ({ ...selection, ...selection.source.read() }));
      const snapshot: Snapshot = {
        items: reads.flatMap(({ source, items, selected }) => pick(source, items, selected)),
        versions: Object.fromEntries(reads.map(({ source, version }) => [source.name, version])),
      };
      return frozenJson(snapshot, `The snapshot of "${name}"`) as unknown as Snapshot;
    },
  };
}
