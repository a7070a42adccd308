// What the source does with the value of the call at a given position.
import type { Node } from '@babel/types';
import { isCall, nameOf, pathTo } from './syntax-tree.ts';

export type Use = 'discarded' | 'returned' | 'used';

/** `line` and `column` count from 1, as in a stack. Gives `undefined` where there is no call. */
export function useAt(source: Node, line: number, column: number): Use | undefined {
  const path = pathTo(source, line, column);
  let depth = path.findLastIndex(node => isCall(node) || node.type === 'AwaitExpression');
  if (depth < 0) return undefined;
  while (depth > 0 && passesOn(path[depth]!, path[depth - 1]!, path[depth - 2])) depth--;

  const [parent, node] = [path[depth - 1], path[depth]];
  if (parent?.type === 'ReturnStatement') return 'returned';
  if (parent?.type === 'ArrowFunctionExpression') return 'returned';
  if (parent?.type === 'ForStatement') return parent.test === node ? 'used' : 'discarded';
  const isVoid = parent?.type === 'UnaryExpression' && parent.operator === 'void';
  return isVoid || parent?.type === 'ExpressionStatement' || parent?.type === 'SequenceExpression'
    ? 'discarded'
    : 'used';
}

/** Whether the value of `node` becomes that of `parent`, or a part of it, without anything deciding on it. */
function passesOn(node: Node, parent: Node, grandparent: Node | undefined): boolean {
  switch (parent.type) {
    case 'AwaitExpression':
    case 'ArrayExpression':
    case 'SpreadElement':
    case 'TSAsExpression':
    case 'TSNonNullExpression':
    case 'TSSatisfiesExpression':
    case 'TSTypeAssertion':
      return true;
    case 'ConditionalExpression':
      return parent.test !== node;
    case 'SequenceExpression':
      return parent.expressions.at(-1) === node;
    case 'LogicalExpression':
      // `check(a) && step(b)` is an `if`, while `check(a) && check(b)` asks for both.
      return parent.right === node || (parent.operator === '&&' && isCheck(parent.right));
    case 'MemberExpression':
      return isCall(grandparent) && grandparent.callee === parent && ['catch', 'finally'].includes(nameOf(parent));
    default:
      if (!isCall(parent)) return false;
      // `expect(check)` with no matcher after it looks at nothing.
      if (nameOf(parent.callee) === 'expect') return grandparent?.type === 'ExpressionStatement';
      return parent.callee === node || isPromiseCombinator(parent.callee);
  }
}

function isCheck(node: Node): boolean {
  return node.type === 'AwaitExpression' ? isCheck(node.argument) : isCall(node) && nameOf(node.callee) === 'check';
}

function isPromiseCombinator(callee: Node): boolean {
  return callee.type === 'MemberExpression' && nameOf(callee.object) === 'Promise';
}
