// Whether a call that the frames know runs again, and what that does to the calls around it.
import { type ErrorData, fromErrorData, toErrorData } from '../../common/error-data.ts';
import * as errors from '../../common/errors.ts';
import type { SentRequest } from '../../store/scene-entries.ts';
import type { CallHistory, Ending } from '../../store/scene-history.ts';
import type { Placed } from '../values/parts.ts';
import { describeCall, type Doubt } from '../values/resumption.ts';
import { type RunScope, settle } from '../values/scope.ts';
import { mayWorkBeforeReply } from './own-work.ts';

/** `'saved'` takes the result that the call ended with, and `'continue'` enters it again with its points. */
export type Attempt = 'saved' | 'continue' | 'start';

/** For a call of an earlier process that the resumed run has just come to. */
export async function planResumed(run: RunScope, past: CallHistory, name: string, unsure = false): Promise<Attempt> {
  run.resumption.reach(past);
  const doubt = findDoubt(run, past, unsure);
  if (!doubt) return past.stale ? 'start' : planRepeated(past);
  if ((await settle(run, describeCall(past, name), doubt)) === true) return doubt === 'handled' ? 'continue' : 'start';
  if (!past.covered || past.overtaken) run.journal.write({ type: 'kept', id: past.id });
  return 'saved';
}

export function planRepeated({ returned, covered, checkpointed }: CallHistory): Attempt {
  return returned || covered ? 'saved' : checkpointed ? 'continue' : 'start';
}

function findDoubt(run: RunScope, past: CallHistory, unsure: boolean): Doubt | undefined {
  const { stale, checkpointed, covered, returned, failed } = past;
  if (stale) return checkpointed && !returned ? undefined : 'stale';
  if (unsure) return 'edited';
  if (past.overtaken) return 'overtaken';
  if (covered) return undefined;
  if (!checkpointed) return 'uncovered';
  return failed && run.resumption.dependentsOf(past, past).length > 0 ? 'handled' : undefined;
}

/**
 * A call that starts afresh keeps nothing of its last attempt, but for the open requests of one that has only
 * interactions: `runner.answer` may have settled them. They are in doubt if its own code may make their subject anew.
 */
export function discardAttempt(run: RunScope, past: CallHistory, placed: Placed): void {
  const { members, deps } = placed;
  const onlyAsks = members.size === 0 && [...deps.values()].every(({ supplier }) => supplier.isInteraction);
  const isOpen = ({ returned }: CallHistory): boolean => !run.history.wasReplied(returned!.output as SentRequest);
  const { open = [], over = [] } = Object.groupBy(past.children.values(), child =>
    onlyAsks && isOpen(child) ? 'open' : 'over',
  );
  mark(run, 'stale', over);
  if (open.length > 0 && mayWorkBeforeReply(placed.run)) mark(run, 'overtaken', open);
}

/** Call it when work that an earlier process had finished has been done again. */
export function discardDependents(run: RunScope, work: CallHistory, earlier: Ending | undefined): void {
  if (earlier) mark(run, 'stale', run.resumption.dependentsOf(work, earlier));
}

/** `work` has just ended. If it was added to the scene in front of saved results, they have not seen it. */
export function doubtOvertaken(run: RunScope, work: CallHistory): void {
  mark(run, 'overtaken', run.resumption.overtakenBy(work));
}

function mark(run: RunScope, type: 'stale' | 'overtaken', calls: CallHistory[]): void {
  if (calls.length > 0) run.journal.write({ type, ids: calls.map(call => call.id) });
}

/** Enough of an error to throw it again after a resume. */
export function saveError(run: RunScope, error: unknown): ErrorData {
  const { name, message, fields } = toErrorData(error);
  return JSON.parse(JSON.stringify(run.masker.value({ name, message, fields }))) as ErrorData;
}

export function restoreError(data: ErrorData): Error {
  if (data.name in errors) return fromErrorData(data);
  return Object.assign(new Error(data.message), data.fields, { name: data.name });
}
