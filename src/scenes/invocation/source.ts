import { readFileSync } from 'node:fs';
import type { Node } from '@babel/types';
import type { Frame } from '../../flow/call-site.ts';
import { isCall, pathTo, readTree } from '../../flow/syntax-tree.ts';

export type Place = NonNullable<Frame['place']>;

/** What lies around a place, within its function. */
export interface Surroundings {
  outermostLoop?: object;
  /** The function is written as the argument of a call. */
  inCallback: boolean;
}

const LOOP = /^(?:For|ForIn|ForOf|While|DoWhile)Statement$/;
const FUNCTION = /Function|Method$/;

/** One of the user's files. */
export class SourceFile {
  readonly #path: string;
  readonly #text: string;
  readonly #lines: string[];
  #tree: Node | undefined;

  constructor(path: string) {
    this.#path = path;
    this.#text = readText(path);
    this.#lines = this.#text.split(/\r?\n/);
  }

  /** People mend a scene before they resume it, so a place is named by its text, which other lines don't move. */
  nameOf({ line, column }: Place): string {
    const text = this.#lines[line - 1];
    if (text === undefined) return `${line}:${column}`;
    const twins = this.#lines.slice(0, line - 1).filter(other => other.trim() === text.trim());
    return `${text.trim()}:${twins.length}:${column - text.search(/\S/)}`;
  }

  /** `undefined` when the file can't be read or parsed. */
  surroundingsOf({ line, column }: Place): Surroundings | undefined {
    this.#tree ??= readTree(this.#path);
    if (!this.#tree) return undefined;
    const path = pathTo(this.#tree, line, column);
    const start = path.findLastIndex(node => FUNCTION.test(node.type));
    const parent = path[start - 1];
    const outermostLoop = path.find((node, depth) => depth > start && repeats(node, path[depth + 1]));
    return { outermostLoop, inCallback: isCall(parent) && parent.callee !== path[start] };
  }
}

function repeats(node: Node, child: Node | undefined): boolean {
  const { init, right } = node as { init?: Node; right?: Node };
  return LOOP.test(node.type) && child !== init && child !== right;
}

function readText(path: string): string {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch {
    return '';
  }
}
