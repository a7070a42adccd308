// What a resumed run does with the calls and operations of the processes before it.
import { StateError } from '../../common/errors.ts';
import type { Awaitable } from '../../common/steps.ts';
import { type CallHistory, type Ending, type SceneHistory, subtreeOf } from '../../store/scene-history.ts';
import { bulletList } from './errors.ts';
import type { Value } from './json.ts';
import type { CallInfo } from './types.ts';

/** `true` runs a call in doubt again, and `'keep'` takes the output or the error that it ended with. */
export type Redo = (call: CallInfo) => Awaitable<boolean | 'keep'>;

/** Why a call is in doubt, and what the user can do about it. */
const DOUBTS = {
  uncovered: [
    'they had started, and no point covers them',
    "Where a call is safe to repeat, say so: resume(runId, { redo: call => call.name === … }). Where it had ended, redo may give 'keep' to take its saved result.",
  ],
  stale: [
    'they came after a call that is done again, so their results no longer count',
    "Let redo give true for them too, or 'keep' for the call that they came after.",
  ],
  handled: [
    'they failed, and the scene went on',
    "Let redo give 'keep' to go on with the same error, or true to try again. Then what came after no longer counts.",
  ],
  overtaken: [
    'other work has since been done before them, so their results may be about something else',
    "Let redo give true to do them again, or 'keep' if that work makes no difference to them.",
  ],
  edited: [
    "they ran before the last point, and the source doesn't show whether these are the same calls or new ones",
    "Let redo give 'keep' to take the saved result, or true to run the call. A call with a key is never in this doubt.",
  ],
};
const MAX_LISTED = 10;

export type Doubt = keyof typeof DOUBTS;

export class Resumption {
  /** The changes to views that the run has come past, in order, without making them again. */
  readonly selections: CallHistory[] = [];
  readonly #runId: string;
  readonly #history: SceneHistory;
  readonly #redo: Redo | undefined;
  readonly #resumedAt: number;
  readonly #madeAgain = new Set<CallHistory>();
  readonly #passedOver = new Set<CallHistory>();
  readonly #answers = new Map<string, true | 'keep'>();
  /** By parent: what had started since its last point, and may yet be overtaken. */
  readonly #waiting = new Map<string | undefined, CallHistory[]>();

  constructor(runId: string, history: SceneHistory, redo?: Redo) {
    this.#runId = runId;
    this.#history = history;
    this.#redo = redo;
    this.#resumedAt = history.now;
    for (const { id, children, point } of history.calls.values()) {
      const recent = [...children.values()].filter(child => child.startedAt > (point?.savedAt ?? 0));
      if (recent.length > 0) this.#waiting.set(id, recent);
    }
  }

  /** It is from an earlier process, and this one has not come to it yet. */
  isAhead(call: CallHistory): boolean {
    return call.startedAt <= this.#resumedAt && !this.#madeAgain.has(call);
  }

  reach(call: CallHistory): void {
    this.#madeAgain.add(call);
  }

  /** The run goes on as if these had been done again. */
  passOver(calls: CallHistory[]): void {
    const changes = calls
      .flatMap(call => [...subtreeOf(call)])
      .filter(call => call.kind === 'selection' && !call.stale && call.startedAt <= this.#resumedAt)
      .sort((a, b) => a.startedAt - b.startedAt);
    for (const change of changes) {
      if (!this.#passedOver.has(change)) this.selections.push(change);
      this.#passedOver.add(change);
    }
  }

  /**
   * The siblings that may rest on how `call` ended. One that the run has come to already can't, since it got there
   * without this call. After a failure, calls to the same member are retries or further items, and don't either.
   */
  dependentsOf({ parentId, member }: CallHistory, { endedAt, failed }: Ending): CallHistory[] {
    if (endedAt === undefined || endedAt > this.#resumedAt || parentId === undefined) return [];
    return [...this.#history.calls.get(parentId)!.children.values()].filter(
      sibling =>
        sibling.startedAt > endedAt &&
        !sibling.stale &&
        this.isAhead(sibling) &&
        !(failed && member !== undefined && sibling.member === member),
    );
  }

  /**
   * The results that were there before `work` first began, and that the run has not come to now that it has ended:
   * `work` was put in front of them. Calls to the same member are further items, which don't rest on each other.
   */
  overtakenBy({ parentId, member, startedAt, firstStartedAt = startedAt }: CallHistory): CallHistory[] {
    const ahead = this.#waiting.get(parentId)?.filter(sibling => this.isAhead(sibling) && !sibling.stale) ?? [];
    const { overtaken = [], waiting = [] } = Object.groupBy(ahead, sibling =>
      sibling.startedAt < firstStartedAt && (member === undefined || sibling.member !== member)
        ? 'overtaken'
        : 'waiting',
    );
    this.#waiting.set(parentId, waiting);
    return overtaken.flatMap(resultsIn);
  }

  /** What `redo` says, or `undefined` when the call stays in doubt. */
  async ask(call: CallInfo): Promise<true | 'keep' | undefined> {
    const canKeep = !call.stale && (call.returned || this.#history.calls.get(call.id)?.failed?.error);
    const known = this.#answers.get(call.id);
    const answer = known === true || (known && !call.stale) ? known : await this.#redo?.(call);
    if (answer !== true && !(answer === 'keep' && canKeep)) return undefined;
    this.#answers.set(call.id, answer);
    return answer;
  }

  inDoubt(calls: CallInfo[], doubt: Doubt, showInput?: (input: Value) => string): StateError {
    const [reason, advice] = DOUBTS[doubt];
    const names = calls.map(
      ({ name, id, input }) => `"${name}" (${id})${showInput && input !== undefined ? `: ${showInput(input)}` : ''}`,
    );
    return refusal(this.#runId, `these calls are in doubt: ${reason}`, names, advice!);
  }
}

function resultsIn(call: CallHistory): CallHistory[] {
  return call.returned ? [call] : [...call.children.values()].flatMap(resultsIn);
}

export function describeCall(call: CallHistory, name: string, stale = call.stale): CallInfo {
  const { id, parentId, input, returned } = call;
  return { id, parentId, name, input, ...(returned && { returned: true, ...returned }), ...(stale && { stale }) };
}

export function refusal(runId: string, reason: string, problems: string[], advice: string): StateError {
  const listed = problems.slice(0, MAX_LISTED);
  if (problems.length > MAX_LISTED) listed.push(`and ${problems.length - MAX_LISTED} more`);
  return new StateError(`Run "${runId}" can't resume, because ${reason}:${bulletList(listed)}\n${advice}`);
}
