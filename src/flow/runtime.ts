// What differs between a script and a test run. `script-runtime.ts` implements it for the one, and the plugin for the other.
import type { PathBases, Settings } from '../options/settings.ts';
import type { FlowRef, HostApi, KeptWorkspaces } from '../common/host.ts';
import type { AgentOptions, FlowFiles } from '../common/options.ts';
import type { Source, StepRecord } from '../common/steps.ts';
import type { Link } from '../host/client.ts';
import type { CallSite } from './call-site.ts';
import type { AgentHandle, RunHandle } from './handles.ts';
import type { RecordedConversation } from '../replay/policy.ts';
import type { Task } from './task.ts';

export interface FlowDefinition {
  /** The flow's own, with absolute paths. */
  options: AgentOptions;
  body: (step: never) => unknown;
  async: boolean;
  mode: 'run' | 'skip' | 'only';
  /** By `flow.concurrent`, which gives it an agent of its own, or inherited from `describe.concurrent`. */
  concurrent?: true | 'inherited';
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
  scored(name: string, value: number): void;
  /** The test must not end before this call to the host has. */
  awaits(call: Promise<unknown>): void;
}

export interface Runtime {
  readonly cell: string;
  /** Where an agent works unless it is told otherwise. */
  readonly root: string;
  readonly flowFiles?: FlowFiles;
  /** What lies under each flow's own options. */
  readonly defaults: AgentOptions;
  /** No agent may edit `root`. */
  readonly protectsCheckout: boolean;
  /** The CLIs save each conversation, even without a `runId`. It takes time, so tests go without. */
  readonly savesConversations: boolean;
  /** A changed workspace stays after the run. A script's holds its result, while a test's matters only on failure. */
  readonly keepsWork: boolean;
  readonly share: boolean;
  /** Asynchronous calls go to another thread too, where a model object can't follow. */
  readonly hasRemoteHost: boolean;
  /** Present while flows are collected as tests, in place of being run. It calls `define` unless it has no use for the flow. */
  readonly declare?: (define: () => FlowDefinition) => void;
  link(blocking: boolean): Link<HostApi>;
  /** `file` gives the folder of the user's file that names the paths. */
  pathBases(file: () => string): PathBases;
  /** The id under which a run that the user named is kept. */
  runIdOf(runId: string): string;
  currentTest(): TestScope | undefined;
  /** Whether the value of the call at `site` goes nowhere. With `onlyAsStatement`, returning it is a use. */
  isUnused(site: CallSite, onlyAsStatement?: boolean): boolean;
  /** Throws if an agent with this source is not allowed now, such as a live one during a dry run. */
  agentOpened(source: Source): void;
  workspacesKept(kept: KeptWorkspaces, run: RunHandle): void;
  /** Starts to record or replay a conversation that the user closes, such as that of `new Agent`. */
  beginRecorded(settings: Settings, call: Link<HostApi>): RecordedConversation;
  /** Runs a whole conversation with `replay` on. It may call `run` again to start over. */
  runRecorded<T>(settings: Settings, call: Link<HostApi>, run: (recording?: RecordedConversation) => Task<T>): Task<T>;
}
