// Names the calls in a user's file by its syntax tree, so that layout, comments and variables' names play no part.
import type { Node } from '@babel/types';
import type { Frame } from '../../flow/call-site.ts';
import { childrenOf, isCall, nameOf, pathTo, readTree } from '../../flow/syntax-tree.ts';
import { orUndefined } from '../../common/error-data.ts';
import { readIfPresent } from '../../store/files.ts';
import { sha256 } from '../values/json.ts';

export type Place = NonNullable<Frame['place']>;

/** A call or an `await`. */
export interface Site {
  /** What is called, as it is written today. */
  callee: string;
  /** `kind:index`. Calls that look alike are of one kind, which changes when one of them is added, moved or removed. */
  name: string;
  /** The kinds of every site in the same `run` or, outside any `run`, in the file. */
  kindsNearby: ReadonlySet<string>;
}

/** What lies around a frame of the stack, up to the nearest function that is not an inline callback. */
export interface Surroundings {
  site?: Site;
  /** Outermost first. */
  functions: Node[];
  /** Loops, and functions that run once per item or call themselves. */
  loops: Node[];
}

const LOOP = /^(?:For|ForIn|ForOf|While|DoWhile)Statement$/;
const FUNCTION = /^(?:Arrow)?Function(?:Declaration|Expression)$|^(?:Object|Class|ClassPrivate)Method$/;
const BRANCH = /^(?:IfStatement|SwitchCase|ConditionalExpression|CatchClause)$/;
const PER_ITEM = new Set(['forEach', 'map', 'flatMap', 'reduce', 'reduceRight']);

export class SourceFile {
  readonly #path: string;
  readonly #text: string;
  readonly #sites = new Map<Node, Site>();
  readonly #functions = new Map<string, Node>();
  /** The names of functions that are passed to `map` and its like. */
  readonly #perItem = new Set<string>();
  readonly #surroundings = new Map<string, Surroundings>();
  #tree: Node | null | undefined;

  /** The text is read at once, since the file may be edited while the scene runs. */
  constructor(path: string) {
    this.#path = path;
    this.#text = readText(path);
  }

  /** `undefined` when the file can't be read or parsed. */
  surroundingsOf({ line, column }: Place): Surroundings | undefined {
    if (this.#tree === undefined) this.#tree = this.#parse();
    if (!this.#tree) return undefined;
    const key = `${line}:${column}`;
    if (!this.#surroundings.has(key)) this.#surroundings.set(key, this.#describe(pathTo(this.#tree, line, column)));
    return this.#surroundings.get(key);
  }

  /** Format 1 named a place by the text of its line. */
  textName({ line, column }: Pick<Place, 'line' | 'column'>): string {
    const lines = this.#text.split(/\r?\n/);
    const text = lines[line - 1];
    if (text === undefined) return `${line}:${column}`;
    const twins = lines.slice(0, line - 1).filter(other => other.trim() === text.trim());
    return `${text.trim()}:${twins.length}:${column - text.search(/\S/)}`;
  }

  #describe(path: Node[]): Surroundings {
    const start = path.findLastIndex((node, depth) => FUNCTION.test(node.type) && !isCall(path[depth - 1]));
    const around = path.slice(Math.max(start, 0));
    const own = path.slice(path.findLastIndex(node => FUNCTION.test(node.type)) + 1);
    const node = own.findLast(each => isCall(each) || each.type === 'AwaitExpression');
    const loops = around.filter((each, depth) => {
      const { init, right } = each as { init?: Node; right?: Node };
      if (LOOP.test(each.type)) return !around[depth + 1] || ![init, right].includes(around[depth + 1]);
      if (!FUNCTION.test(each.type)) return false;
      const parent = around[depth - 1];
      if (isCall(parent)) return PER_ITEM.has(nameOf(parent.callee));
      const name = functionName(each, path[start - 1]);
      return name !== 'run' && (this.#perItem.has(name) || this.#reaches(each, name, new Set()));
    });
    return {
      site: node && this.#sites.get(node.type === 'AwaitExpression' && isCall(node.argument) ? node.argument : node),
      functions: around.filter(each => FUNCTION.test(each.type)),
      loops,
    };
  }

  /** Whether `fn` uses the function `target`, itself or through other functions of this file. */
  #reaches(fn: Node, target: string, seen: Set<string>): boolean {
    const calls = [...descendantsOf(fn)].filter(isCall);
    const names = calls.flatMap(call => [call.callee, ...call.arguments].map(variableName));
    return names.some(name => {
      const next = seen.has(name) ? undefined : this.#functions.get(name);
      seen.add(name);
      return next !== undefined && (name === target || this.#reaches(next, target, seen));
    });
  }

  #parse(): Node | null {
    const tree = this.#text === '' ? undefined : readTree(this.#path, this.#text);
    if (!tree) return null;
    const scopes: Map<string, { node: Node; context: string }[]>[] = [new Map()];
    const visit = (node: Node, parent: Node | undefined, scope: (typeof scopes)[0], context: string): void => {
      if (FUNCTION.test(node.type)) {
        const name = functionName(node, parent);
        if (name === 'run') [scope, context] = [scopes[scopes.push(new Map()) - 1]!, ''];
        else if (name) this.#functions.set(name, node);
      }
      if (isCall(node) || (node.type === 'AwaitExpression' && !isCall(node.argument))) {
        const look = JSON.stringify([calleeOf(node), literalsOf(node)]);
        if (!scope.has(look)) scope.set(look, []);
        scope.get(look)!.push({ node, context });
      }
      if (isCall(node) && PER_ITEM.has(nameOf(node.callee))) {
        for (const argument of node.arguments) if (variableName(argument)) this.#perItem.add(variableName(argument));
      }
      const mark = LOOP.test(node.type) ? 'L' : BRANCH.test(node.type) ? 'B' : FUNCTION.test(node.type) ? 'F' : '';
      for (const child of childrenOf(node)) visit(child, node, scope, context + mark);
    };
    visit(tree, undefined, scopes[0]!, '');

    for (const scope of scopes) {
      const kindsNearby = new Set<string>();
      for (const alike of scope.values()) {
        const { node: first } = alike[0]!;
        const contexts = alike.length > 1 ? alike.map(({ context }) => context) : [];
        const kind = sha256(JSON.stringify([this.#targetOf(first), literalsOf(first), contexts])).slice(0, 12);
        kindsNearby.add(kind);
        for (const [index, { node }] of alike.entries()) {
          this.#sites.set(node, { callee: calleeOf(node), name: `${kind}:${index}`, kindsNearby });
        }
      }
    }
    return tree;
  }

  /** A method's name stays when variables are renamed. A function of this file is known by the methods that it calls. */
  #targetOf(node: Node): string | string[] {
    const callee = calleeOf(node);
    if (!isCall(node) || callee.startsWith('.')) return callee;
    const fn = this.#functions.get(callee);
    return fn ? [...descendantsOf(fn)].map(calleeOf).filter(name => name.startsWith('.')) : '';
  }
}

export function* descendantsOf(node: Node): Generator<Node> {
  yield node;
  for (const child of childrenOf(node)) yield* descendantsOf(child);
}

/** `.name` for a method, and the bare name for a variable. */
function calleeOf(node: Node): string {
  if (!isCall(node)) return node.type;
  const { callee } = node;
  if (!('property' in callee && 'computed' in callee)) return variableName(callee);
  return `.${callee.computed ? (literalOf(callee.property) ?? '') : nameOf(callee)}`;
}

function literalsOf(node: Node): unknown[] {
  return isCall(node) ? node.arguments.flatMap(argument => literalOf(argument) ?? []) : [];
}

function literalOf(node: Node): string | undefined {
  if (node.type === 'StringLiteral') return node.value;
  return node.type === 'TemplateLiteral' && node.expressions.length === 0 ? node.quasis[0]!.value.cooked! : undefined;
}

function variableName(node: Node): string {
  return node.type === 'Identifier' ? node.name : '';
}

function functionName(fn: Node, parent: Node | undefined): string {
  type Named = { key?: Node; id?: Node | null } | undefined;
  const owner = parent?.type === 'ObjectProperty' || parent?.type === 'VariableDeclarator' ? parent : fn;
  const name = (owner as Named)?.key ?? (owner as Named)?.id;
  return name ? (literalOf(name) ?? variableName(name)) : '';
}

function readText(path: string): string {
  return orUndefined(() => readIfPresent(path)) ?? '';
}
