import type { RunScope } from '../values/scope.ts';
import { Statement } from './statement.ts';

export interface ChildName {
  id: string;
  /** For people. */
  label: string;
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
  readonly #statements = new Map<string, Statement>();
  #fromTheTop = true;

  constructor(run: RunScope, parentId: string, hasPoints: boolean) {
    this.#run = run;
    this.#parentId = parentId;
    this.#hasPoints = hasPoints;
  }

  /** A `run` that was never told where it was can only do everything again, in the same order. This one was told. */
  goOnFromPoint(): void {
    this.#fromTheTop = false;
  }

  nextCall(member: string, name: string, key: string | undefined): ChildName {
    const stem = `${this.#parentId}/${escapeId(member)}`;
    if (key !== undefined) return { id: `${stem}:${escapeId(String(key))}`, label: `${name} [${key}]` };
    const count = this.#count(stem);
    return { id: `${stem}#${count}`, label: count === 0 ? name : `${name} #${count + 1}` };
  }

  nextRequest(interaction: string): string {
    const stem = `${this.#parentId}#${escapeId(interaction)}`;
    return `${stem}#${this.#count(stem)}`;
  }

  /** The counted ones among `ids`, each with the statement that gets it again on resume, or `''` when none does. */
  passedBy(ids: readonly string[], save: Statement): Record<string, string> {
    const passed: Record<string, string> = {};
    for (const id of ids) {
      const statement = this.#statements.get(id);
      this.#statements.delete(id);
      if (statement) passed[id] = statement.loopsWith(save) ? '' : statement.name;
    }
    return passed;
  }

  #count(stem: string): number {
    const statement = this.#hasPoints ? new Statement(this.#run) : undefined;
    let count = this.#counts.get(stem) ?? 0;
    if (statement) {
      count = this.#skipPassed(stem, count, statement);
      this.#statements.set(`${stem}#${count}`, statement);
    }
    this.#counts.set(stem, count + 1);
    return count;
  }

  /** The loop that saved the point goes on with new calls. Any other statement makes the call that it made before. */
  #skipPassed(stem: string, from: number, statement: Statement): number {
    const { passed } = this.#run.history;
    if (this.#fromTheTop || !passed.has(`${stem}#${from}`)) return from;
    const own = statement.name || undefined;
    for (let count = from; ; count++) {
      const madeBy = passed.get(`${stem}#${count}`);
      if (madeBy === undefined || madeBy === own) return count;
    }
  }
}

/** Keeps the separators of an id out of its parts. */
export function escapeId(part: string): string {
  return part.replace(/[%/#:]/g, encodeURIComponent);
}
