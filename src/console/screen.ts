import { styleText } from 'node:util';
import { plainText } from '../common/text/plain.ts';

export type Style = Parameters<typeof styleText>[0];

/** Where the output stands. Consoles that write to one place share one of these, so they don't run into each other. */
export class Screen {
  /** Who wrote last. */
  speaker: unknown;
  /** How many steps are running, and may write at any moment. */
  running = 0;
  midLine = false;
  #groups: readonly string[] = [];
  readonly #write: (text: string) => void;

  constructor(write: (text: string) => void) {
    this.#write = write;
  }

  /** Indents what follows below `groups`, and heads it with those that the output isn't in yet. */
  moveTo(groups: readonly string[], style: Style | undefined): void {
    const firstNew = groups.findIndex((group, depth) => group !== this.#groups[depth]);
    for (let depth = firstNew; depth >= 0 && depth < groups.length; depth++) {
      this.#groups = groups.slice(0, depth);
      this.print(`▾ ${groups[depth]}`, style);
    }
    this.#groups = groups;
  }

  /** Goes on where the last text ended. */
  stream(text: string, style: Style | undefined): void {
    const plain = plainText(text);
    if (plain === '') return;
    const lineStarts = this.midLine ? /(?<=\n)(?=[^\n])/g : /(?<=^|\n)(?=[^\n])/g;
    const indented = this.#groups.length > 0 ? plain.replace(lineStarts, '  '.repeat(this.#groups.length)) : plain;
    this.midLine = !plain.endsWith('\n');
    this.#write(style ? styleText(style, indented, { validateStream: false }) : indented);
  }

  /** Writes whole lines. */
  print(text: string, style: Style | undefined): void {
    this.endLine();
    this.stream(`${text}\n`, style);
  }

  endLine(): void {
    if (this.midLine) this.stream('\n', undefined);
  }
}
