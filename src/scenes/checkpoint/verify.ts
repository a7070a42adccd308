// The checks before a resume. They only read.
import { StateError } from '../../common/errors.ts';
import { decodeFrames } from '../../store/frames.ts';
import { type CallHistory, SceneHistory } from '../../store/scene-history.ts';
import { conform } from '../values/json.ts';
import type { Placed, Wiring } from '../values/parts.ts';
import { describeCall, type Redo, refusal, Resumption } from '../values/resumption.ts';
import type { CallInfo } from '../values/types.ts';
import { findChanges, partsOf, type Shape } from './shape.ts';

interface ResumeRequest {
  runId: string;
  frames: readonly string[];
  wiring: Wiring;
  shape: Shape;
  redo?: Redo;
  /** Nobody has been given the run's result. */
  unfinished: boolean;
}

/** The state to go on from, or a `StateError`. */
export async function verifyResume(request: ResumeRequest): Promise<{ history: SceneHistory; resumption: Resumption }> {
  const { runId, frames, wiring, shape, redo, unfinished } = request;
  function refuseIf(problems: string[], reason: string, advice: string): void {
    if (problems.length > 0) throw refusal(runId, reason, problems, advice);
  }

  if (frames.length === 0) {
    throw new StateError(
      `Run "${runId}" has no frames to resume from. Check the id, stateDir and store, or use run().`,
    );
  }
  const history = new SceneHistory(decodeFrames(runId, frames));
  refuseIf(findChanges(history, shape, wiring.root), 'the scene has changed', 'Undo the change, or start a new run.');
  if (history.root?.returned && !unfinished) {
    // A process can die before it has used the result, so the output comes along.
    const error = new StateError(`Run "${runId}" has already succeeded, with the output that this error carries.`);
    throw Object.assign(error, history.root.returned);
  }

  const parts = new Map([...partsOf(wiring.root)].map(placed => [placed.path, placed]));
  const misfits = await Promise.all([...history.liveCalls()].map(call => findMisfits(call, parts.get(call.path)!)));
  refuseIf(misfits.flat(), 'saved state no longer fits', 'Restore the schema, or start a new run.');
  refuseIf(findOlderEntities(history, wiring), 'content was lost', 'Only an entity with a file outlives its process.');

  const resumption = new Resumption(runId, history, redo);
  await settleDoubts(history, resumption, call => parts.get(call.path)!.name);
  return { history, resumption };
}

/** Asks `redo` about each call in doubt, and about the finished calls that came after one which it does again. */
async function settleDoubts(
  history: SceneHistory,
  resumption: Resumption,
  nameOf: (call: CallHistory) => string,
): Promise<void> {
  const inDoubt = new Set(history.callsInDoubt());
  const stale = new Set<CallHistory>();
  const refused: CallInfo[] = [];
  for (const call of history.liveCalls()) {
    if (!inDoubt.has(call) && !(stale.has(call) && call.returned)) continue;
    const info = describeCall(call, nameOf(call), stale.has(call));
    const answer = await resumption.ask(info);
    if (!answer) refused.push(info);
    // A call from before the last point may never be made again. Its dependents are asked about if it is.
    const point = history.calls.get(call.parentId!)?.point;
    if (answer !== true || stale.has(call) || (call.endedAt ?? Infinity) < (point?.savedAt ?? 0)) continue;
    for (const dependent of resumption.dependentsOf(call, call)) stale.add(dependent);
  }
  const uncovered = refused.filter(call => !call.stale);
  if (uncovered.length > 0) throw resumption.inDoubt(uncovered, 'uncovered');
  if (refused.length > 0) throw resumption.inDoubt(refused, 'stale');
}

async function findMisfits({ id, parentId, input, point, returned }: CallHistory, placed: Placed): Promise<string[]> {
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
