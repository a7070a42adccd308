// What a call does with its resources, saved so that a resume does not do it again.
import { CheckError, ExecError, ResultValidationError } from '../../common/errors.ts';
import { canonicalJson } from '../../common/json.ts';
import type { ErrorData } from '../../common/error-data.ts';
import type { CallHistory } from '../../store/scene-history.ts';
import { sha256, type Value } from '../values/json.ts';
import { describeCall } from '../values/resumption.ts';
import { type Operation, type OperationSpec, perRun, type RunScope, settle } from '../values/scope.ts';
import { discardDependents, doubtOvertaken, restoreError, saveError } from './attempts.ts';
import { type ChildNames, escapeId } from './naming.ts';

/** Such an error means that the step finished and failed. Any other means that it broke off. */
const RESULT_ERRORS = [CheckError, ExecError, ResultValidationError].map(Class => new Class('').name);

/** The operations of earlier processes, by their id without its number. */
const earlierOf = perRun(({ history, resumption }) => {
  const ahead = [...history.calls.values()].filter(call => call.kind && resumption.isAhead(call));
  const byStem = Map.groupBy(ahead, ({ id }) => id.slice(0, id.lastIndexOf('#')));
  return new Map([...byStem].map(([stem, operations]) => [stem, new Set(operations)]));
});

/** One call's operations. They are known by what they do, so a changed prompt is a new turn. */
export class Operations {
  readonly #run: RunScope;
  readonly #callId: string;
  /** The nearest call that the frames follow. */
  readonly #ownerId: string;
  readonly #names: ChildNames;

  constructor(run: RunScope, callId: string, ownerId: string, names: ChildNames) {
    this.#run = run;
    this.#callId = callId;
    this.#ownerId = ownerId;
    this.#names = names;
  }

  /** Call it before the first `await` of the user's call, whose statement it looks at. */
  begin(spec: OperationSpec): Operation {
    const run = this.#run;
    const { kind, resource, identity, counts = ({ stale }) => !stale } = spec;
    const stem = `${this.#callId}#${escapeId(resource)}:${sha256(canonicalJson(identity)).slice(0, 16)}`;
    const statement = this.#names.statement();

    const matches: { past: CallHistory; unsure: boolean }[] = [];
    const earlier = earlierOf(run).get(stem);
    for (const past of earlier ?? []) {
      const likeness = counts(past) ? this.#names.compare(past.id, statement, () => true) : 'other';
      if (likeness !== 'other') matches.push({ past, unsure: likeness === 'unknown' });
      else if (run.history.passed.get(past.id) === '') earlier!.delete(past);
      if (likeness !== 'other' && past.returned) break;
    }
    // A step that broke off and its retry count as one operation.
    const { past, unsure } = matches.find(match => this.#hasResult(match.past)) ?? matches[0] ?? {};
    const saved = past && this.#hasResult(past) ? past : undefined;
    if (past) {
      earlier!.delete(past);
      run.resumption.reach(past);
    }
    if (saved) this.#names.ended(saved.id, statement);

    const record = (result: { output: Value } | { error: ErrorData }): CallHistory => {
      const id = `${stem}#${run.history.now}`;
      run.journal.write({ type: 'operation', id, parentId: this.#ownerId, kind, ...result });
      this.#names.ended(id, statement);
      return run.history.calls.get(id)!;
    };
    const finish = (result: Parameters<typeof record>[0]): Promise<void> => {
      if (past) {
        discardDependents(run, past, past);
        run.journal.write({ type: 'stale', ids: [past.id] });
      }
      const finished = record(result);
      if (kind === 'turn' || kind === 'program') doubtOvertaken(run, past ?? finished);
      return run.journal.flush();
    };

    return {
      saved,
      record: output => void record({ output }),
      async once<T extends Value>(perform: () => Promise<T>): Promise<T> {
        const info = saved && (unsure || saved.overtaken) && { ...describeCall(saved, resource), input: identity };
        if (saved && (!info || (await settle(run, info, unsure ? 'edited' : 'overtaken')) === 'keep')) {
          if (saved.overtaken) run.journal.write({ type: 'kept', id: saved.id });
          if (saved.failed) throw restoreError(saved.failed.error!);
          return saved.returned!.output as T;
        }
        const output = await perform().catch(async (error: unknown) => {
          await finish({ error: saveError(run, error) });
          throw error;
        });
        await finish({ output });
        return output;
      },
    };
  }

  /** A step that failed the whole call is tried again. One that the call went on from must fail again. */
  #hasResult(past: CallHistory): boolean {
    if (past.returned) return true;
    const wentOn = this.#run.resumption.dependentsOf(past, past).length > 0;
    return wentOn && RESULT_ERRORS.includes(past.failed!.error!.name);
  }
}
