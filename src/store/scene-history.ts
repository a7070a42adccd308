import type { ErrorData } from '../common/error-data.ts';
import { addUsage, NO_USAGE, type Spent } from '../common/usage.ts';
import type { Value } from './json.ts';
import type { Entry, MadeBy, OperationKind, SentRequest } from './scene-entries.ts';

/** What the entries so far say about one call, or one operation. Times count entries. */
export interface CallHistory {
  id: string;
  parentId?: string;
  member?: string;
  /** Its place in the tree, as `root/member`. */
  path: string;
  /** Absent for a call. */
  kind?: OperationKind;
  input?: Value;
  checkpointed?: boolean;
  children: Map<string, CallHistory>;
  startedAt: number;
  /** Of its first attempt, if this is a later one. */
  firstStartedAt?: number;
  endedAt?: number;
  /** How an earlier attempt ended, until this one has. What started after that may rest on it. */
  replaces?: Ending;
  returned?: { output: Value };
  failed?: { error?: ErrorData };
  accepted?: boolean;
  /** A point covers it, or it was kept. */
  covered?: boolean;
  stale?: boolean;
  /** Other work has since been done before it, and nobody has said yet that its result stands. */
  overtaken?: boolean;
  point?: { name: string; state: Value; savedAt: number };
}

export type Ending = Pick<CallHistory, 'endedAt' | 'failed'>;

/** The state of a scene's run, as the sum of its entries. Stored entries and new ones take the same path. */
export class SceneHistory {
  /** How many entries there have been. */
  now = 0;
  shape: Record<string, string> = {};
  /** Some call was started again. */
  hasRedone = false;
  readonly calls = new Map<string, CallHistory>();
  /** Counted calls and operations from before their parent's last named point. */
  readonly passed = new Map<string, MadeBy>();
  readonly sessions = new Map<string, string>();
  readonly prepared = new Set<string>();
  /** By role. */
  readonly spent = new Map<string, Spent>();
  readonly versions = new Map<string, number>();
  readonly uses = new Map<string, number>();
  readonly #requests = new Map<string, CallHistory>();
  readonly #replied = new Set<string>();

  constructor(entries: Iterable<Entry> = []) {
    for (const entry of entries) this.apply(entry);
  }

  get root(): CallHistory | undefined {
    return this.calls.values().next().value;
  }

  /** The operation that sent a request. Format 1 has none. */
  senderOf(request: SentRequest): CallHistory | undefined {
    return this.#requests.get(addressOf(request));
  }

  wasReplied(request: SentRequest): boolean {
    return this.#replied.has(addressOf(request));
  }

  /** The calls that a resumed run may come to, parents first. It comes to nothing inside a call that has a result. */
  *liveCalls(call: CallHistory | undefined = this.root): Generator<CallHistory> {
    if (!call || call.kind || call.stale) return;
    yield call;
    if (!call.returned && !call.covered) for (const child of call.children.values()) yield* this.liveCalls(child);
  }

  /** Calls that had started, and may or may not have had their effect. */
  callsInDoubt(): CallHistory[] {
    return this.root?.returned ? [] : [...this.liveCalls()].filter(call => !call.checkpointed && !call.covered);
  }

  apply(entry: Entry): void {
    const now = ++this.now;
    switch (entry.type) {
      case 'opened':
        this.shape = entry.shape;
        break;
      case 'started':
        this.#start(entry);
        break;
      case 'returned':
        this.#update(entry.id, { endedAt: now, returned: { output: entry.output }, failed: undefined });
        break;
      case 'failed':
        this.#update(entry.id, { endedAt: now, failed: { error: entry.error } });
        break;
      case 'accepted':
        this.#update(entry.id, { accepted: true });
        break;
      case 'kept':
        this.#update(entry.id, { covered: true, overtaken: false });
        break;
      case 'overtaken':
        for (const id of entry.ids) this.#update(id, { overtaken: true });
        break;
      case 'operation': {
        const { id, parentId, kind, output, error } = entry;
        const result = error ? { failed: { error } } : { returned: { output } };
        const operation = this.#add({ id, parentId, kind, path: '', endedAt: now, ...result });
        if (kind === 'request') this.#requests.set(addressOf(output as SentRequest), operation);
        break;
      }
      case 'stale':
        for (const id of entry.ids) for (const call of subtreeOf(this.calls.get(id)!)) call.stale = true;
        break;
      case 'replied':
        this.#replied.add(addressOf(entry.request));
        break;
      case 'point':
        this.#reachPoint(entry);
        break;
      case 'session':
        this.sessions.set(entry.key, entry.sessionId);
        break;
      case 'prepared':
        this.prepared.add(entry.role);
        break;
      case 'spent':
        this.spent.set(entry.role, sumSpent([this.spent.get(entry.role), entry]));
        break;
      case 'versions':
        for (const [name, version] of Object.entries(entry.versions)) this.versions.set(name, version);
        break;
      case 'used':
        for (const id of entry.messages) this.uses.set(id, (this.uses.get(id) ?? 0) + 1);
        break;
    }
  }

  #start({ id, parentId, member, input, checkpointed }: Entry & { type: 'started' }): void {
    const earlier = this.calls.get(id);
    const path = parentId === undefined ? decodeURIComponent(id) : `${this.calls.get(parentId)!.path}/${member}`;
    // Format 1 says it only in the shape.
    checkpointed ??= `the checkpoint version of ${path}` in this.shape;
    const call = this.#add({ id, parentId, member, path, input, checkpointed });
    this.passed.delete(id);
    if (!earlier) return;
    call.children = earlier.children;
    call.firstStartedAt = earlier.firstStartedAt ?? earlier.startedAt;
    call.replaces =
      earlier.endedAt === undefined ? earlier.replaces : { endedAt: earlier.endedAt, failed: earlier.failed };
    this.hasRedone = true;
  }

  #add(fields: Omit<CallHistory, 'children' | 'startedAt'>): CallHistory {
    const call: CallHistory = { ...fields, children: new Map(), startedAt: this.now };
    this.calls.set(call.id, call);
    if (call.parentId !== undefined) this.calls.get(call.parentId)!.children.set(call.id, call);
    return call;
  }

  #update(id: string, fields: Partial<CallHistory>): void {
    Object.assign(this.calls.get(id)!, fields);
  }

  #reachPoint({ id, covers, name, state, passed = {} }: Entry & { type: 'point' }): void {
    for (const childId of covers) {
      const child = this.calls.get(childId);
      if (child?.accepted) child.covered = true;
    }
    if (name === undefined) return;
    for (const [childId, madeBy] of Object.entries(passed)) this.passed.set(childId, madeBy);
    this.#update(id, { point: { name, state, savedAt: this.now } });
  }
}

export function* subtreeOf(call: CallHistory): Generator<CallHistory> {
  yield call;
  for (const child of call.children.values()) yield* subtreeOf(child);
}

export function sumSpent(parts: Iterable<Spent | undefined>): Spent {
  let sum: Spent = { steps: 0, usage: NO_USAGE };
  for (const part of parts) if (part) sum = { steps: sum.steps + part.steps, usage: addUsage(sum.usage, part.usage) };
  return sum;
}

function addressOf({ interaction, key, attempt }: SentRequest): string {
  return JSON.stringify([interaction, key, attempt]);
}
