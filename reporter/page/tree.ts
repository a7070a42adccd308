import type { ReportedStep } from '../../src/common/report.ts';

export interface Group {
  name: string;
  /** Groups, and the indexes of steps. */
  children: (Group | number)[];
}

/** Nests steps by their `groups`. */
export function toTree(steps: readonly ReportedStep[]): Group {
  const root: Group = { name: '', children: [] };
  const latest = new Map<string, Group>();
  for (const [index, { groups = [], callId }] of steps.entries()) {
    let parent = root;
    for (const [depth, name] of groups.entries()) {
      const path = JSON.stringify(groups.slice(0, depth + 1));
      let group = latest.get(path);
      // A scene's calls run side by side, so their steps interleave. A flow's group ends with the first step outside it.
      if (!group || (callId === undefined && parent.children.at(-1) !== group)) {
        group = { name, children: [] };
        latest.set(path, group);
        parent.children.push(group);
      }
      parent = group;
    }
    parent.children.push(index);
  }
  return root;
}

export function stepsIn({ children }: Group): number[] {
  return children.flatMap(child => (typeof child === 'number' ? child : stepsIn(child)));
}
