// What must be the same when a run resumes.
import { canonicalJson } from '../../common/json.ts';
import type { Json } from '../../common/steps.ts';
import type { SceneHistory } from '../../store/scene-history.ts';
import { sha256 } from '../values/json.ts';
import type { Placed, Wiring } from '../values/parts.ts';

/** A hash by readable name, since settings can hold secrets. The names are stored in the frames. */
export type Shape = Record<string, string>;

export function describeShape({ root, suppliers }: Wiring, workspace: unknown): Shape {
  const shape = new Map<string, string>();
  const set = (name: string, value: unknown): void => {
    if (value !== undefined) shape.set(name, sha256(canonicalJson(value as Json)));
  };

  for (const { path, kind, name, deps, checkpoint } of partsOf(root)) {
    set(path, [kind, name]);
    set(`the checkpoint version of ${path}`, checkpoint?.version);
    for (const point of Object.keys(checkpoint?.points ?? {})) set(`the point "${point}" of ${path}`, true);
    for (const { supplier } of deps.values()) set(`the dependency of ${path} on "${supplier.name}"`, true);
  }
  set('the workspace', workspace);
  for (const { name, settings } of suppliers) {
    for (const [option, value] of Object.entries(settings?.() ?? {})) set(`the ${option} of role "${name}"`, value);
  }
  return Object.fromEntries(shape);
}

export function* partsOf(placed: Placed): Generator<Placed> {
  yield placed;
  for (const member of placed.members.values()) yield* partsOf(member);
}

/** The changes that concern what the run has done. A part that never started, or a role that never spoke, may change. */
export function findChanges(history: SceneHistory, now: Shape, root: Placed): string[] {
  const before = history.shape;
  const calls = [...history.calls.values()].filter(call => !call.kind);
  const started = new Set(calls.map(call => call.path));
  // A preset that has returned stands for all its members, so it can't gain one.
  const returned = new Set(calls.filter(call => call.returned).map(call => call.path));
  for (const { path, kind, members } of partsOf(root)) {
    if (returned.has(path) && (kind === 'sequence' || kind === 'parallel')) {
      for (const member of members.values()) started.add(member.path);
    }
  }
  const hasSpoken = (role: string): boolean =>
    history.spent.has(role) || [...history.sessions.keys()].some(key => `${key}@`.startsWith(`role:${role}@`));

  function matters(name: string): boolean {
    const [, option, role] = /^the (\w+) of role "(.*)"$/s.exec(name) ?? [];
    if (role !== undefined) return hasSpoken(role) || (history.prepared.has(role) && option === 'workspace');
    const user = /^the (?:point ".*" of (.*)|dependency of (.*) on ".*")$/s.exec(name);
    if (user) return name in before && started.has(user[1] ?? user[2]!);
    return name === 'the workspace' || started.has(name.replace(/^the checkpoint version of /, ''));
  }

  return Object.keys({ ...before, ...now })
    .filter(name => before[name] !== now[name] && matters(name))
    .map(name => `${name} ${!(name in before) ? 'was added' : name in now ? 'is different' : 'was removed'}`);
}
