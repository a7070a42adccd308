import { appendFileSync, closeSync, mkdirSync, openSync, readSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { tryParseJson } from '../../common/json.ts';
import { SceneError } from '../values/errors.ts';
import { flushFolder, PRIVATE_FILE } from '../../store/files.ts';

export interface Expect {
  /** Write only if this is still the version. */
  ifVersion?: number;
}

export interface LogFormat<Change> {
  encode(change: Change): string;
  decode(line: string): Change;
}

const LINE_START = '{"v":1,';
const LINE_FEED = 0x0a;

/**
 * An entity's changes, in order. With a file, each is a line of it, and lines that others have added are read first.
 * The version is the number of changes.
 */
export class ChangeLog<Change> {
  readonly #name: string;
  readonly #file: string | undefined;
  readonly #format: LogFormat<Change>;
  readonly #apply: (change: Change) => void;
  #version = 0;
  #bytesRead = 0;
  #end: 'whole' | 'no line feed' | 'torn' = 'whole';

  constructor(name: string, file: string | undefined, format: LogFormat<Change>, apply: (change: Change) => void) {
    this.#name = name;
    this.#file = file;
    this.#format = format;
    this.#apply = apply;
  }

  /** Brings the entity up to date, and gives its version. */
  sync(): number {
    if (this.#file) this.#readNewLines(this.#file);
    return this.#version;
  }

  /** Gives the new version. */
  write(change: Change, { ifVersion }: Expect = {}): number {
    const version = this.sync();
    if (ifVersion !== undefined && ifVersion !== version) {
      throw new SceneError(
        'conflict',
        `"${this.#name}" is at version ${version}, not ${ifVersion}. Read it again, then repeat the write.`,
      );
    }
    if (this.#file) this.#appendLine(this.#file, this.#format.encode(change));
    else this.#take(change);
    return this.sync();
  }

  #take(change: Change): void {
    this.#apply(change);
    this.#version++;
  }

  #appendLine(file: string, line: string): void {
    mkdirSync(dirname(file), { recursive: true });
    if (this.#end === 'torn') truncateSync(file, this.#bytesRead);
    const text = `${this.#end === 'no line feed' ? '\n' : ''}${line}\n`;
    appendFileSync(file, text, { ...PRIVATE_FILE, flush: true });
    if (this.#bytesRead === 0) flushFolder(dirname(file));
  }

  #readNewLines(file: string): void {
    const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size < this.#bytesRead) {
      throw new SceneError('conflict', `${file} was cut short or removed while "${this.#name}" used it. Restore it.`);
    }
    for (let rest = readRange(file, this.#bytesRead, size); rest.length > 0;) {
      const length = rest.indexOf(LINE_FEED) + 1 || rest.length;
      const whole = rest[length - 1] === LINE_FEED;
      // Trimming also drops a BOM and a carriage return.
      const line = rest.toString('utf8', 0, length).trim();
      if (!whole && isTorn(line)) return void (this.#end = 'torn');
      if (line) this.#take(this.#decode(file, line));
      this.#end = whole ? 'whole' : 'no line feed';
      this.#bytesRead += length;
      rest = rest.subarray(length);
    }
  }

  #decode(file: string, line: string): Change {
    try {
      return this.#format.decode(line);
    } catch (cause) {
      const message = `Entry ${this.#version + 1} of ${file} can't be read. ${(cause as Error).message}`;
      throw new SceneError('frame', message, { cause });
    }
  }
}

/** The start of one of our lines, as a crash leaves it. That write never resolved, so nothing depends on it. */
function isTorn(line: string): boolean {
  return LINE_START.startsWith(line.slice(0, LINE_START.length)) && tryParseJson(line) === undefined;
}

function readRange(file: string, start: number, end: number): Buffer {
  const bytes = Buffer.alloc(end - start);
  if (bytes.length === 0) return bytes;
  const descriptor = openSync(file, 'r');
  try {
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start));
  } finally {
    closeSync(descriptor);
  }
}
