// Reads the user's source, to find out where in it a call stands.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Node } from '@babel/types';
import { entryPath } from '../common/entries.ts';
import { orUndefined } from '../common/error-data.ts';
import type * as Syntax from './syntax.entry.ts';

export type CallNode = Node & { type: 'CallExpression' | 'OptionalCallExpression' };

/** `undefined` when the file can't be read or parsed. */
export function readTree(file: string, text?: string): Node | undefined {
  // Required, not imported, because a synchronous step may be waiting.
  const { parseSource } = createRequire(import.meta.url)(entryPath('syntax')) as typeof Syntax;
  return orUndefined(() => parseSource(file, text ?? readFileSync(file, 'utf8')));
}

export function childrenOf(node: Node): Node[] {
  return Object.values(node)
    .flat()
    .filter((value: Partial<Node> | null | undefined): value is Node => Boolean(value?.loc));
}

/** The nodes that hold a position, outermost first. `line` and `column` count from 1, as in a stack. */
export function pathTo(root: Node, line: number, column: number): Node[] {
  const isBefore = (point: { line: number; column: number }): boolean =>
    point.line < line || (point.line === line && point.column < column);
  const holds = ({ loc }: Node): boolean => isBefore(loc!.start) && !isBefore(loc!.end);
  const path: Node[] = [];
  for (let node: Node | undefined = root; node; node = childrenOf(node).find(holds)) path.push(node);
  return path;
}

export function isCall(node: Node | undefined): node is CallNode {
  return node?.type === 'CallExpression' || node?.type === 'OptionalCallExpression';
}

/** A variable's name, or that of the last property in a chain. */
export function nameOf(node: Node): string {
  if (node.type === 'Identifier') return node.name;
  return node.type === 'MemberExpression' || node.type === 'OptionalMemberExpression' ? nameOf(node.property) : '';
}
