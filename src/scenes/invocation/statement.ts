import type { Node } from '@babel/types';
import { parseStack } from '../../flow/call-site.ts';
import type { MadeBy, StatementName } from '../../store/scene-entries.ts';
import { sha256 } from '../values/json.ts';
import { perRun, type RunScope } from '../values/scope.ts';
import { descendantsOf, SourceFile, type Place, type Surroundings } from './source.ts';

/** `'unknown'`: the earlier statement was edited or removed, so we can't tell whether this is the same one. */
export type Likeness = 'same' | 'other' | 'unknown';

const STACK_DEPTH = 50;
const filesOf = perRun(() => new Map<string, SourceFile>());

/** The statement of a call's `run` that is calling us right now, with the helpers that it goes through. */
export class Statement {
  /** From `run` down. */
  readonly #frames: { place: Place; file: SourceFile }[];

  constructor(run: RunScope) {
    const files = filesOf(run);
    this.#frames = placesSinceRun().map(place => {
      if (!files.has(place.file)) files.set(place.file, new SourceFile(place.file));
      return { place, file: files.get(place.file)! };
    });
  }

  /** What a point that `save` stores must remember of this statement. */
  nameAt(save: Statement): MadeBy {
    const [here, there] = [this.#surroundings(), save.#surroundings()];
    const sites = here.every(({ site }) => site) ? here.map(({ site }) => site!.name) : [];
    // Two calls of one helper share none of its loops.
    const fork = here.findIndex(({ site }, depth) => site !== there[depth]?.site);
    if (fork >= 0 && here[fork]!.site?.callee === there[fork]?.site?.callee) here.length = there.length = fork + 1;

    const shared = (pick: (around: Surroundings) => Node[]): Node[] =>
      here.flatMap(pick).filter(node => there.flatMap(pick).includes(node));
    if (shared(around => around.loops).length > 0) return '';
    const inCallback = here.some(({ functions }) => functions.length > 1);
    const sharesHelper = shared(around => around.functions).some(fn => fn !== here[0]!.functions[0]);
    return (inCallback && sharesHelper) || there.length === 0 ? { sites, mayLoop: true } : { sites };
  }

  compare(madeBy: MadeBy): Likeness {
    if (madeBy === '') return 'other';
    return typeof madeBy === 'string' ? this.#compareText(madeBy) : this.#compareSites(madeBy);
  }

  #compareSites({ sites: then }: StatementName): Likeness {
    const now = this.#surroundings().map(({ site }) => site);
    const overlap = Math.min(then.length, now.length);
    if (overlap === 0) return 'unknown';
    // A function that returned a promise without awaiting it drops out of the stack.
    if (then.slice(-overlap).every((name, depth) => name === now.at(depth - overlap)?.name)) return 'same';
    const fork = then.findIndex((name, depth) => name !== now[depth]?.name);
    return now[fork]?.kindsNearby.has(then[fork]!.split(':')[0]!) ? 'other' : 'unknown';
  }

  #compareText(then: string): Likeness {
    const [first, ...rest] = this.#frames;
    if (!first) return 'unknown';
    const inner = rest.map(({ file, place }) => file.textName(place)).reverse();
    const isAt = (place: Pick<Place, 'line' | 'column'>): boolean =>
      sha256(JSON.stringify([...inner, first.file.textName(place)])).slice(0, 16) === then;
    if (isAt(first.place)) return 'same';
    const run = first.file.surroundingsOf(first.place)?.functions[0];
    const starts = run ? [...descendantsOf(run)].map(node => node.loc!.start) : [];
    return starts.some(({ line, column }) => isAt({ line, column: column + 1 })) ? 'other' : 'unknown';
  }

  /** Empty when any of the files can't be read. */
  #surroundings(): Surroundings[] {
    const all = this.#frames.map(({ file, place }) => file.surroundingsOf(place));
    return all.every(around => around !== undefined) ? all : [];
  }
}

/** Without what is below `run`, which differs in a resumed run. None when the stack doesn't lead back to `run`. */
function placesSinceRun(): Place[] {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = STACK_DEPTH;
  // Node's own frames have no place. They come and go with what else the event loop has to do.
  const frames = parseStack(new Error().stack).flatMap(({ name, place }) => (place ? [{ name, ...place }] : []));
  Error.stackTraceLimit = limit;

  const isOurs = ({ file }: Place): boolean => file.startsWith(import.meta.dirname);
  const entry = frames.findIndex(frame => isOurs(frame) && frame.name.endsWith('.perform'));
  const above = frames.slice(0, Math.max(entry, 0));
  return above.slice(above.findLastIndex(isOurs) + 1).reverse();
}
