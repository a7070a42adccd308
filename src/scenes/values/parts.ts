// The internal data of structures and resources, which users' objects carry under a symbol.
import type { Schema } from '../../common/schema.ts';
import type { AgentOptions } from '../../common/options.ts';
import type { Awaitable } from '../../common/steps.ts';
import type { CallScope } from './scope.ts';
import type { Deps, Members, Need, Points, Window, Work } from './types.ts';

export const DEFINITION = Symbol('definition');
export const SUPPLIER = Symbol('supplier');

export interface Request extends Need {
  /** All of them when absent. */
  readonly operations?: readonly PropertyKey[];
}

export interface Definition {
  kind: 'node' | 'group' | 'scene' | 'sequence' | 'parallel' | 'each';
  name: string;
  input?: Schema;
  output?: Schema;
  deps: Record<string, Request>;
  members: Members;
  checkpoint?: { version?: number; points: Points };
  /** It has a checkpoint wherever its parent has one. */
  inheritsCheckpoint?: boolean;
  /** Whether a member's error is its result, which stands like an output. */
  isResult?(this: void, error: unknown): boolean;
  /** Each accepted member is a point. */
  pointPerMember?: boolean;
  /** Mistakes in the definition, which the build reports with all the others. */
  problems: string[];
  run(this: void, work: Work<unknown, Deps, Members, Points>): unknown;
}

export interface Supplier {
  name: string;
  offer(window: Window, call: CallScope): object;
  version?(): number;
  close?(): Awaitable<void>;
  /** Awaited before `offer`. */
  prepare?(call: CallScope): Promise<unknown>;
  problems?: string[];
  isInteraction?: boolean;
  /** For a role: the options of its agent. */
  agent?: AgentOptions;
  /** What must not have changed when a run resumes, by option name. */
  settings?(this: void): Record<string, unknown>;
}

/** A structure at its checked place in the tree. */
export interface Placed extends Omit<Definition, 'members' | 'deps'> {
  path: string;
  members: Map<string, Placed>;
  deps: Map<string, Binding>;
}

export interface Binding {
  supplier: Supplier;
  operations?: readonly PropertyKey[];
}

export interface Wiring {
  root: Placed;
  suppliers: Supplier[];
}

export function definitionOf(structure: unknown): Definition | undefined {
  return (structure as { [DEFINITION]?: Definition } | undefined)?.[DEFINITION];
}

export function supplierOf(resource: unknown): Supplier | undefined {
  return (resource as { [SUPPLIER]?: Supplier } | undefined)?.[SUPPLIER];
}
