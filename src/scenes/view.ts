import { supply } from './resources.ts';
import { SceneError } from './values/errors.ts';
import { frozenJson } from './values/json.ts';
import { type CallScope, perRun, type RunScope } from './values/scope.ts';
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
  const selectionOf = perRun(run => new Selection(name, fixed, run));
  const problems = fixed.flatMap((source, index) => {
    if (typeof source?.read !== 'function') return [`source ${index} of the view "${name}" has no read()`];
    const repeated = fixed.findIndex(other => other?.name === source.name) < index;
    return repeated ? [`the view "${name}" has two sources named "${source.name}"`] : [];
  });
  const offer = (_: unknown, call: CallScope): ViewOps => ({
    include: (source, ids) => selectionOf(call.run).change(call, true, source, ids),
    exclude: (source, ids) => selectionOf(call.run).change(call, false, source, ids),
    take: () => selectionOf(call.run).take(),
  });
  return supply({ name, problems, offer });
}

type Change = { view: string; source: string; include: boolean; ids: string[] };

/** A view's selection in one run. Each change is saved, and takes effect again when a resumed run comes past it. */
class Selection {
  readonly #name: string;
  readonly #run: RunScope;
  readonly #sources: Map<string, { source: Source; selected: Set<string> }>;
  #restored = 0;

  constructor(name: string, sources: Source[], run: RunScope) {
    this.#name = name;
    this.#run = run;
    this.#sources = new Map(sources.map(source => [source.name, { source, selected: new Set<string>() }]));
  }

  change(call: CallScope, include: boolean, sourceName: string, given: string[] | undefined): void {
    const view = this.#name;
    const { source, selected } = this.#find(sourceName);
    const operation = call.operation({
      kind: 'selection',
      resource: view,
      identity: [include, sourceName, given ?? null],
    });
    if (operation.saved) return this.#run.resumption.passOver([operation.saved]);
    this.#restore();
    const all = given ?? (include ? source.read().items.map(item => item.id) : [...selected]);
    const change = { view, source: sourceName, include, ids: all.filter(id => selected.has(id) !== include) };
    operation.record(change);
    this.#apply(change);
  }

  take(): Snapshot {
    this.#restore();
    const reads = [...this.#sources.values()].map(selection => ({ ...selection, ...selection.source.read() }));
    const snapshot: Snapshot = {
      items: reads.flatMap(({ source, items, selected }) => this.#pick(source, items, selected)),
      versions: Object.fromEntries(reads.map(({ source, version }) => [source.name, version])),
    };
    return frozenJson(snapshot, `The snapshot of "${this.#name}"`) as unknown as Snapshot;
  }

  #restore(): void {
    const { selections } = this.#run.resumption;
    for (const { returned } of selections.slice(this.#restored)) this.#apply(returned!.output as Change);
    this.#restored = selections.length;
  }

  #apply({ view, source, include, ids }: Change): void {
    if (view !== this.#name) return;
    const { selected } = this.#find(source);
    for (const id of ids) selected[include ? 'add' : 'delete'](id);
  }

  #find(sourceName: string): { source: Source; selected: Set<string> } {
    const selection = this.#sources.get(sourceName);
    if (selection) return selection;
    const known = [...this.#sources.keys()].join(', ');
    throw new SceneError('value', `The view "${this.#name}" has no source "${sourceName}". It has: ${known}.`);
  }

  #pick(source: Source, items: readonly Item[], selected: Set<string>): Item[] {
    const present = new Set(items.map(item => item.id));
    const gone = [...selected].find(id => !present.has(id));
    if (gone === undefined) return items.filter(item => selected.has(item.id));
    throw new SceneError(
      'conflict',
      `"${gone}" is selected in "${this.#name}", but is gone from "${source.name}". Exclude it.`,
    );
  }
}
