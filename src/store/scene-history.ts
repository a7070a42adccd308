import type { Value } from './json.ts';

/** One thing that a frame remembers. `id` is a call's. */
export type Entry =
  | { type: 'opened'; shape: Record<string, string> }
  | { type: 'started'; id: string; parentId?: string; member?: string; input: Value }
  | { type: 'returned'; id: string; output: Value }
  | { type: 'accepted'; id: string }
  | { type: 'failed'; id: string; fault: string }
  /** `covers` lists the children that ended since the call's last point. A preset's points have nothing more. */
  | { type: 'point'; id: string; covers: string[]; name?: string; state?: Value; passed?: Record<string, string> }
  | { type: 'session'; key: string; sessionId: string }
  | { type: 'versions'; versions: Record<string, number> }
  | { type: 'used'; messages: string[] };

/** What the entries so far say about one call. Values are as they were given, before their schemas. */
export interface CallHistory {
  id: string;
  parentId?: string;
  member?: string;
  input: Value;
  returned?: { output: Value };
  accepted?: boolean;
  /** It was accepted as of its parent's last point. */
  covered?: boolean;
  point?: { name: string; state: Value };
}

/** The state of a run, as the sum of its entries. Stored entries and new ones take the same path. */
export class SceneHistory {
  shape: Record<string, string> = {};
  readonly calls = new Map<string, CallHistory>();
  /** Counted calls and requests from before their parent's last named point, with the statement that made each. */
  readonly passed = new Map<string, string>();
  readonly sessions = new Map<string, string>();
  readonly versions = new Map<string, number>();
  readonly uses = new Map<string, number>();

  apply(entry: Entry): void {
    switch (entry.type) {
      case 'opened':
        this.shape = entry.shape;
        break;
      case 'started': {
        const { id, parentId, member, input } = entry;
        this.calls.set(id, { id, parentId, member, input });
        this.passed.delete(id);
        break;
      }
      case 'returned':
        this.calls.get(entry.id)!.returned = { output: entry.output };
        break;
      case 'accepted':
        this.calls.get(entry.id)!.accepted = true;
        break;
      case 'point':
        this.#reachPoint(entry);
        break;
      case 'session':
        this.sessions.set(entry.key, entry.sessionId);
        break;
      case 'versions':
        for (const [name, version] of Object.entries(entry.versions)) this.versions.set(name, version);
        break;
      case 'used':
        for (const id of entry.messages) this.uses.set(id, (this.uses.get(id) ?? 0) + 1);
        break;
      case 'failed':
        // Its effects are as unknown as those of a call that was cut off.
        break;
    }
  }

  #reachPoint({ id, covers, name, state, passed = {} }: Entry & { type: 'point' }): void {
    for (const childId of covers) {
      const child = this.calls.get(childId);
      if (child) child.covered = child.accepted;
    }
    if (name === undefined) return;
    for (const [childId, statement] of Object.entries(passed)) this.passed.set(childId, statement);
    this.calls.get(id)!.point = { name, state };
  }
}
