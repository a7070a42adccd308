import { isCall, nameOf, readTree } from '../../flow/syntax-tree.ts';
import { descendantsOf } from './source.ts';

/** An interaction's operations, and what only tidies up after one or tells the person about it. */
const ASKING = new Set(['start', 'wait', 'progress', 'finally', 'log']);

/** Whether `run` calls anything else before its last `wait` has ended. It may, if its source doesn't show. */
export function mayWorkBeforeReply(run: (work: never) => unknown): boolean {
  const source = run.toString();
  // The text of a method is no expression.
  const tree = readTree('run.js', `(${source})`) ?? readTree('run.js', `({ ${source} })`);
  const nodes = tree ? [...descendantsOf(tree)] : [];
  const waits = nodes.filter(node => isCall(node) && nameOf(node.callee) === 'wait');
  if (waits.length === 0) return true;
  const end = Math.max(...waits.map(wait => wait.end!));
  return nodes.some(
    node =>
      node.start! < end &&
      (isCall(node) ? !ASKING.has(nameOf(node.callee)) : /^(?:New|TaggedTemplate|Import)Expression$/.test(node.type)),
  );
}
