import { destinationOf } from '../common/files.ts';
import { mapStrings } from '../common/secrets/index.ts';

const PLACES = ['workspace', 'judge', 'run', 'project', 'cwd', 'home', 'node'] as const;

const PORT = 'served-port-';

/** Paths that differ on another machine, or in the next run. */
export type Places = Partial<Record<(typeof PLACES)[number], string>>;

/** `{{project}}` stands for a folder. Text that really says so is stored with one more `!`, as `{{project!}}`. */
const TOKEN = new RegExp(`\\{\\{(${PLACES.join('|')}|${PORT}\\d+)(!*)\\}\\}`, 'g');

/** Swaps paths and ports for names on the way into a recording, and back on the way out. */
export class Portable {
  /** The free ports that `step.serve` has picked, in order. */
  readonly ports: string[];
  readonly #places: Places;
  readonly #names = new Map<string, string>();
  readonly #paths: RegExp;

  constructor(places: Places, ports: string[] = []) {
    this.ports = ports;
    this.#places = places;
    for (const name of PLACES.toReversed()) {
      const path = places[name];
      // The root folder would match every path.
      if (path === undefined || path.length < 2) continue;
      this.#names.set(path, name).set(destinationOf(path) ?? path, name);
    }
    const longestFirst = [...this.#names.keys()].sort((a, b) => b.length - a.length);
    const choices = longestFirst.map(path => path.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')).join('|') || '(?!)';
    // Whole paths only: `/app` is no part of `src/app` or `/apple`. It may follow a color, or `\n` in JSON.
    this.#paths = new RegExp(`(?<=^|[^\\w.-]|\\\\[nrt]|\\[[\\d;]+m)(?:${choices})(?![\\w-]|\\.\\w)`, 'g');
  }

  with(places: Places): Portable {
    return new Portable({ ...this.#places, ...places }, this.ports);
  }

  store<T>(data: T): T {
    return mapStrings(data, text =>
      this.ports.reduce(
        (stored, port, index) => stored.replace(new RegExp(`(?<![\\w.])${port}(?!\\w)`, 'g'), `{{${PORT}${index}}}`),
        text.replace(TOKEN, '{{$1$2!}}').replace(this.#paths, path => `{{${this.#names.get(path)}}}`),
      ),
    );
  }

  restore<T>(data: T): T {
    return mapStrings(data, text =>
      text.replace(TOKEN, (token, name: keyof Places, marks: string) => {
        if (marks) return `{{${name}${marks.slice(1)}}}`;
        return this.#places[name] ?? this.ports[Number(name.slice(PORT.length) || NaN)] ?? token;
      }),
    );
  }
}
