// How a test runner takes over. Without one, a flow is a script and runs where it stands.
import type { FlowRef, HostApi } from '../shared/host.ts';
import type { AgentOptions } from '../shared/options.ts';
import type { Source, StepRecord } from '../shared/steps.ts';
import type { Link } from '../host/client.ts';
import type { CallSite } from './call-site.ts';
import type { AgentHandle, RunHandle } from './connection.ts';
import type { Taping } from './taping.ts';

export interface FlowDefinition {
  /** The flow's own, with absolute paths. */
  options: AgentOptions;
  body: (step: never) => unknown;
  async: boolean;
  mode: 'run' | 'skip' | 'only';
  /** For a case of `flow.each`, which stands alone. */
  each?: { item: unknown; index: number; named: boolean };
  site: CallSite;
}

/** A step as the test that took it sees it. */
export interface TakenStep {
  record: StepRecord;
  source: Source;
  site: CallSite;
  agent?: AgentHandle;
  /** What the step threw. */
  error?: unknown;
}

/** The test that is running. */
export interface TestScope {
  readonly flow: Omit<FlowRef, 'id'>;
  readonly signal: AbortSignal;
  /** What is left of the test's own timeout, which can't interrupt a blocked thread by itself. */
  remainingMs(): number;
  /** The test works in this run. */
  use(run: RunHandle): void;
  took(step: TakenStep): void;
  /** The test must not end before this call to the host has. */
  awaits(call: Promise<unknown>): void;
}

export interface Suite {
  readonly cell: string;
  readonly root: string;
  readonly share: boolean;
  readonly hasMatrix: boolean;
  /** The plugin's `agent` options, then the cell's. */
  readonly defaults: AgentOptions;
  link(blocking: boolean): Link<HostApi>;
  /** Makes the flow a test. */
  declare(flow: FlowDefinition): void;
  /** Tests are being collected, as opposed to run. */
  isCollecting(): boolean;
  currentTest(): TestScope | undefined;
  /** Whether the value of the call at `site` goes nowhere. With `onlyAsStatement`, returning it is a use. */
  isGate(site: CallSite, onlyAsStatement?: boolean): boolean;
  /** For a conversation that is about to begin, with `replay` on. */
  tape(options: Pick<AgentOptions, 'replay' | 'inputs'>): Taping;
  /** Throws where no agent may start. */
  beforeLiveAgent(): void;
}

let current: Suite | undefined;

export function currentSuite(): Suite | undefined {
  return current;
}

/** Cells run at once, and a run has one lock and one configuration. So in a matrix, an id gets its cell's name. */
export function runIdInCell(runId: string): string {
  const suffix = current?.hasMatrix ? `-${current.cell.replace(/[^\w.-]/g, '_')}` : '';
  return runId.endsWith(suffix) ? runId : runId + suffix;
}

export function setSuite(suite: Suite): void {
  current = suite;
}
