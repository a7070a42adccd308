import { StateError } from '../../shared/errors.ts';
import { canonicalJson } from '../../shared/json.ts';
import type { Awaitable, Json } from '../../shared/steps.ts';
import { bulletList } from '../values/errors.ts';
import { conform, sha256, type Value } from '../values/json.ts';
import type { Placed, Wiring } from '../values/parts.ts';
import type { CallInfo } from '../values/types.ts';
import { decodeFrames } from '../../store/frames.ts';
import { type CallHistory, SceneHistory } from '../../store/scene-history.ts';

export type Redo = (call: CallInfo) => Awaitable<boolean>;

interface Resumption {
  runId: string;
  frames: readonly string[];
  wiring: Wiring;
  shape: Record<string, string>;
  redo?: Redo;
  /** Nobody has been given the run's result. */
  unfinished: boolean;
}

interface PastCall {
  call: CallHistory;
  placed: Placed;
}

const MAX_LISTED = 10;

/** What must be the same when a run resumes, by readable name. Settings can hold secrets, so it keeps their hashes. */
export function describeShape({ root, suppliers }: Wiring, workspace: unknown): Record<string, string> {
  const shape = new Map<string, string>();
  const set = (name: string, value: unknown): void => {
    if (value !== undefined) shape.set(name, sha256(canonicalJson(value as Json)));
  };

  function visit({ path, kind, name, deps, members, checkpoint }: Placed): void {
    set(path, [kind, name]);
    set(`the checkpoint version of ${path}`, checkpoint?.version);
    for (const point of Object.keys(checkpoint?.points ?? {})) set(`the point "${point}" of ${path}`, true);
    for (const { supplier } of deps.values()) set(`the dependency of ${path} on "${supplier.name}"`, true);
    for (const member of members.values()) visit(member);
  }

  visit(root);
  set('the workspace', workspace);
  for (const { name, settings } of suppliers) {
    for (const [option, value] of Object.entries(settings?.() ?? {})) set(`the ${option} of role "${name}"`, value);
  }
  return Object.fromEntries(shape);
}

/** The state to go on from, or a `StateError`. It only reads. */
export async function verifyResume({
  runId,
  frames,
  wiring,
  shape,
  redo,
  unfinished,
}: Resumption): Promise<{ history: SceneHistory; input: Value }> {
  function refuseIf(problems: string[], reason: string, advice: string): void {
    if (problems.length === 0) return;
    const listed = problems.slice(0, MAX_LISTED);
    if (problems.length > MAX_LISTED) listed.push(`and ${problems.length - MAX_LISTED} more`);
    throw new StateError(`Run "${runId}" can't resume, because ${reason}:${bulletList(listed)}\n${advice}`);
  }

  if (frames.length === 0) {
    throw new StateError(
      `Run "${runId}" has no frames to resume from. Check the id, stateDir and store, or use run().`,
    );
  }
  const history = new SceneHistory();
  for (const entry of decodeFrames(runId, frames)) history.apply(entry);
  refuseIf(findChanges(history.shape, shape), 'the scene has changed', 'Undo the change, or start a new run.');

  const [root] = history.calls.values();
  if (root?.returned && !unfinished) {
    // A process can die before it has used the result, so the output comes along.
    const error = new StateError(`Run "${runId}" has already succeeded, with the output that this error carries.`);
    throw Object.assign(error, root.returned);
  }

  const calls = findLiveCalls(history, wiring.root);
  const inDoubt = calls.filter(({ call, placed }) => !placed.checkpoint && !call.covered && !root?.returned);
  const misfits = await Promise.all(calls.map(findMisfits));
  refuseIf(misfits.flat(), 'saved state no longer fits', 'Restore the schema, or start a new run.');
  refuseIf(findOlderEntities(history, wiring), 'content was lost', 'Only an entity with a file outlives its process.');

  const refused: string[] = [];
  for (const { call, placed } of inDoubt) {
    const { id, parentId, input } = call;
    if ((await redo?.({ id, parentId, name: placed.name, input })) === true) history.calls.delete(id);
    else refused.push(`"${placed.name}" (${id})`);
  }
  refuseIf(
    refused,
    'these calls are in doubt: they had started, and no point covers them',
    'Where a call is safe to repeat, say so: resume(runId, { redo: call => call.name === … }).',
  );
  return { history, input: root?.input };
}

function findChanges(before: Record<string, string>, now: Record<string, string>): string[] {
  return Object.keys({ ...before, ...now })
    .filter(name => before[name] !== now[name])
    .map(name => `${name} ${!(name in before) ? 'was added' : name in now ? 'is different' : 'was removed'}`);
}

/** Leaves out whatever ran inside a call that has returned. A parent always starts before its children. */
function findLiveCalls(history: SceneHistory, root: Placed): PastCall[] {
  const live = new Map<string, PastCall>();
  for (const call of history.calls.values()) {
    if (call.parentId === undefined) {
      live.set(call.id, { call, placed: root });
      continue;
    }
    const parent = live.get(call.parentId);
    if (parent && !parent.call.returned) live.set(call.id, { call, placed: parent.placed.members.get(call.member!)! });
  }
  return [...live.values()];
}

async function findMisfits({ call: { id, parentId, input, point, returned }, placed }: PastCall): Promise<string[]> {
  try {
    if (parentId === undefined) await conform(input, placed.input, `the input of ${id}`);
    if (returned) await conform(returned.output, placed.output, `the output of ${id}`);
    else if (point)
      await conform(point.state, placed.checkpoint?.points[point.name], `the point "${point.name}" of ${id}`);
    return [];
  } catch (error) {
    return [(error as Error).message];
  }
}

function findOlderEntities(history: SceneHistory, { suppliers }: Wiring): string[] {
  return suppliers.flatMap(supplier => {
    const saved = history.versions.get(supplier.name);
    if (saved === undefined) return [];
    const version = supplier.version?.() ?? 0;
    return version < saved ? [`"${supplier.name}" is at version ${version}, older than the saved ${saved}`] : [];
  });
}
