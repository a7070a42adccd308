import type { MadeBy } from '../../store/scene-entries.ts';
import type { RunScope } from '../values/scope.ts';
import { type Likeness, Statement } from './statement.ts';

export interface ChildName {
  id: string;
  /** For people. */
  label: string;
  /** It can't be told whether this is the earlier call of that id, made again, or a new one. */
  unsure?: boolean;
}

/**
 * Gives ids to the calls and requests that a call makes. Those without a key are counted, so after a resume each is
 * either one from before the last point, made again on the way there, or the next one.
 */
export class ChildNames {
  readonly #run: RunScope;
  readonly #parentId: string;
  readonly #hasPoints: boolean;
  readonly #counts = new Map<string, number>();
  /** What has ended since the last point. */
  readonly #ended = new Set<string>();
  readonly #statements = new Map<string, Statement>();
  #fromTheTop = true;

  constructor(run: RunScope, parentId: string, hasPoints: boolean) {
    this.#run = run;
    this.#parentId = parentId;
    this.#hasPoints = hasPoints;
  }

  /** Until `run` has read `resumed`, it can only make every call again, in the same order. */
  get fromTheTop(): boolean {
    return this.#fromTheTop;
  }

  goOnFromPoint(): void {
    this.#fromTheTop = false;
  }

  /** The statement that is calling right now. Only a call with named points needs to know it. */
  statement(): Statement | undefined {
    return this.#hasPoints ? new Statement(this.#run) : undefined;
  }

  /** `hadInput` says whether an earlier call had the input of this one. */
  nextCall(member: string, name: string, key: string | undefined, hadInput: (id: string) => boolean): ChildName {
    const stem = `${this.#parentId}/${escapeId(member)}`;
    if (key !== undefined) return { id: `${stem}:${escapeId(String(key))}`, label: `${name} [${key}]` };
    return this.#next(stem, name, hadInput);
  }

  nextRequest(interaction: string, hadInput: (id: string) => boolean): ChildName {
    return this.#next(`${this.#parentId}#${escapeId(interaction)}`, interaction, hadInput);
  }

  /** Whether `statement` is the one that made `id`. The loop that saved the point counts as another: it goes on. */
  compare(id: string, statement: Statement | undefined, hadInput: (id: string) => boolean): Likeness {
    const madeBy = this.#run.history.passed.get(id);
    if (this.#fromTheTop || madeBy === undefined || !statement) return 'same';
    const likeness = statement.compare(madeBy);
    const mayLoop = typeof madeBy !== 'string' && (madeBy.mayLoop || madeBy.sites.length === 0);
    if (likeness === 'other' || !mayLoop) return likeness;
    return hadInput(id) ? 'unknown' : 'other';
  }

  ended(id: string, statement?: Statement): void {
    this.#ended.add(id);
    if (statement) this.#statements.set(id, statement);
  }

  /** Takes note of what has ended by now. The returned function gives what a point saved here has to store. */
  beginPoint(): () => { covers: string[]; passed: Record<string, MadeBy> } {
    const save = new Statement(this.#run);
    const ended = [...this.#ended];
    return () => {
      const covers = ended.filter(id => this.#ended.delete(id));
      const passed: Record<string, MadeBy> = {};
      for (const id of covers) {
        const madeBy = this.#statements.get(id)?.nameAt(save);
        if (madeBy !== undefined) passed[id] = madeBy;
        this.#statements.delete(id);
      }
      return { covers, passed };
    };
  }

  #next(stem: string, name: string, hadInput: (id: string) => boolean): ChildName {
    const statement = this.statement();
    for (let count = this.#counts.get(stem) ?? 0; ; count++) {
      const id = `${stem}#${count}`;
      const likeness = this.compare(id, statement, hadInput);
      if (likeness === 'other') continue;
      this.#counts.set(stem, count + 1);
      if (statement) this.#statements.set(id, statement);
      return { id, label: count === 0 ? name : `${name} #${count + 1}`, unsure: likeness === 'unknown' };
    }
  }
}

/** Keeps the separators of an id out of its parts. */
export function escapeId(part: string): string {
  return part.replace(/[%/#:]/g, encodeURIComponent);
}
