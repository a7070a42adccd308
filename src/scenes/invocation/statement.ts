import { parseStack } from '../../flow/call-site.ts';
import { sha256 } from '../values/json.ts';
import { perRun, type RunScope } from '../values/scope.ts';
import { SourceFile, type Place, type Surroundings } from './source.ts';

const STACK_DEPTH = 50;
const filesOf = perRun(() => new Map<string, SourceFile>());

/** The statement of a call's `run` that is calling us right now, with the helpers that it goes through. */
export class Statement {
  readonly #files: Map<string, SourceFile>;
  readonly #places = placesSinceRun();

  constructor(run: RunScope) {
    this.#files = filesOf(run);
  }

  /** The same in every process. Empty when the stack shows none of the user's code. */
  get name(): string {
    const places = this.#places.map(place => this.#file(place.file).nameOf(place));
    return places.length > 0 ? sha256(JSON.stringify(places)).slice(0, 16) : '';
  }

  /** Whether `run` may come back here after `save`: both are in one loop, or in helpers, which may loop in any way. */
  loopsWith(save: Statement): boolean {
    const [here, there] = [this.#placeInRun(), save.#placeInRun()];
    if (!here || !there || (here.inCallback && there.inCallback)) return true;
    return here.outermostLoop !== undefined && here.outermostLoop === there.outermostLoop;
  }

  /** A helper counts as a callback. A promise's callback can be alone on the stack, so the source is asked too. */
  #placeInRun(): Surroundings | undefined {
    const place = this.#places.at(-1);
    const around = place && this.#file(place.file).surroundingsOf(place);
    return around && { ...around, inCallback: around.inCallback || this.#places.length > 1 };
  }

  #file(path: string): SourceFile {
    if (!this.#files.has(path)) this.#files.set(path, new SourceFile(path));
    return this.#files.get(path)!;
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
  return above.slice(above.findLastIndex(isOurs) + 1);
}
