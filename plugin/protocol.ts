// What Vitest's main thread, which runs the agents, and the threads that run flow files say to each other.
import type { MessagePort } from 'node:worker_threads';
import type { ErrorData } from '../src/common/error-data.ts';
import type { Caller, HostApi, ReplyOption } from '../src/common/host.ts';
import type { AgentOptions, Environment } from '../src/common/options.ts';
import type { FileUse, RecordingSpec } from '../src/common/replay.ts';
import type { TrialRecord } from '../src/common/report.ts';
import type { Demand } from '../src/results/gate/demand.ts';
import type { FlowId } from '../src/results/report/identity.ts';
import type { FlowTrials } from '../src/results/report/summarize.ts';
import type { Input } from './inputs/inputs.ts';
import type { KeepRequest } from './kept-workspaces.ts';

export interface CellSetup {
  name: string;
  project: string;
  /** Without functions. */
  defaults: AgentOptions;
  /** The source of each function that stays on the main thread, where the configuration was evaluated. */
  functions: [option: ReplyOption, source: string][];
  /** Some file of this run runs in it. */
  selected: boolean;
}

export interface SuiteSetup {
  cells: CellSetup[];
  hasMatrix: boolean;
  share: boolean;
  /** Saved trials are kept, under `ATF_RESUME=1`. */
  resumes: boolean;
  /** Watch mode or `--changed` wants to know what each file depends on. */
  tracksInputs: boolean;
  testCode: RecordingSpec['testCode'];
}

/** A thread's first message. */
export interface ThreadData {
  suite: SuiteSetup;
  port: MessagePort;
  wakeSignal: Int32Array;
  /** Set once the run is cancelled. A blocked thread can read it, while it can't receive a message. */
  cancelled: Int32Array;
  /** A thread that started early lacks some of these. */
  env: Partial<NodeJS.ProcessEnv>;
}

/** Makes a thread a Vitest worker, on this port. */
export interface Assignment {
  port: MessagePort;
  /** Counts from 1. Absent on the worker that Vitest knows of. */
  trial?: number;
  trialReplay?: TrialReplay;
  trialTests?: TrialsRequest['tests'];
}

/** What a trial can't know of record and replay by itself. */
export interface TrialReplay extends Pick<RecordingSpec, 'startedBy' | 'trials' | 'group'> {
  /** What `'auto'` means, which is the same for all trials of a flow. */
  auto: 'replay' | 'record';
  /** No agent may start. */
  isDryRun: boolean;
  /** How many trials the recording holds, when they replay. */
  recorded?: number;
}

/** What a flow file has to say of its recordings. */
export interface RecordingNotes {
  use?: FileUse;
  notes?: string[];
  /** `only` left some of its tests out. */
  isFiltered?: boolean;
}

/** A snapshot that a trial took, as the visible test matches it again. */
export interface SnapshotCall {
  testId: string;
  testName: string;
  key: string;
  text: string;
  isInline?: boolean;
  inlineSnapshot?: string;
  rawSnapshot?: { file: string; content?: string };
  assertionName?: string;
  /** Its stack places an inline snapshot. */
  error?: { stack?: string };
}

/** An inline or file snapshot, which holds for all cells. */
export interface SharedSnapshot {
  cell: string;
  /** The same in every cell, and fit for a message. */
  label: string;
  text: string;
  /** For a file snapshot. */
  file?: string;
  /** What is stored, or about to be, is this text. */
  stored: boolean;
}

/** As Vitest serialises an error. */
export interface TestError {
  name?: string;
  message: string;
  stack?: string;
}

/** What tells a test from the others of its file. `case` is the hash of its case of `flow.each`. */
export type TestMarks = { name: string; case?: string };

/** What a trial found in its own evaluation of the file. */
export interface SeenTests {
  /** By test id. */
  ran: Partial<Record<string, TestMarks>>;
  /** How many tests the file declared. */
  count: number;
}

export interface TrialResult {
  record: TrialRecord;
  errors: TestError[];
  /** Absent for a trial that ran in the visible test. */
  seen?: SeenTests;
  /** The flow skipped itself, with this note. */
  skipped?: string;
  snapshots: SnapshotCall[];
  inputs: Input[];
  /** What is saved of it is not enough for a resumed run. */
  mustRunAgain?: boolean;
}

/** By index, the trials of a flow that needn't run, since they already have. */
export type KeptTrials = (TrialResult | undefined)[];

/** Where the trials of one try at a test are saved. */
export interface TrialKey {
  cell: string;
  filepath: string;
  /** The test's name and options. It may hold secrets, so only its hash is saved. */
  identity: string;
}

export interface SaveRequest {
  key: TrialKey;
  index: number;
  result: TrialResult;
  /** Their secrets must not be saved. */
  envs: Environment[];
}

export interface TrialsRequest extends Pick<SaveRequest, 'key' | 'envs'> {
  flow: FlowId & Omit<FlowTrials, 'trials'>;
  tests: {
    /** The flow's test, after those whose conversation it continues. */
    ids: string[];
    /** The tests that are named as one of those. A trial declares them too, since such tests are told apart by counting. */
    namesakes: string[];
  };
  required: number;
  replay: TrialReplay;
  kept: KeptTrials;
}

export interface TrialsOutcome {
  /** In order. */
  results: TrialResult[];
  /** Set where the baseline's gate won't pass the flow. `'undecided'` means that it lacks trials which it asked for. */
  gate?: 'worse' | 'undecided';
}

export interface BeginRequest extends FlowId, Pick<FlowTrials, 'auto' | 'maxTrials'> {
  /** A missing CLI or a bad login stops all flows with the same key. */
  loginKey: string;
  /** Waits until one more agent may work. The thread has that slot until `endFlow`. */
  needsSlot: boolean;
}

export interface BegunFlow {
  /** The fault that has stopped the flows with its login key. */
  halt?: ErrorData;
  /** The baseline has an entry for it. */
  gated: boolean;
  /** What `trials: 'auto'` stands for. */
  planned?: number;
  maxTrials: number;
}

export interface SuiteCalls {
  /** What the options of a file's flows name. */
  declareInputs(request: { cell: string; filepath: string; inputs: Input[] }): Promise<void>;
  /** A trial is about to read these. */
  useInputs(request: { cell: string; inputs: Input[] }): Promise<void>;
  beginFlow(request: BeginRequest): Promise<BegunFlow>;
  findHalt(request: { loginKey: string }): Promise<ErrorData | undefined>;
  endFlow(request: { halt?: { loginKey: string; error: ErrorData } }): Promise<void>;
  runTrials(request: TrialsRequest, caller: Caller): Promise<TrialsOutcome>;
  demandTrials(request: { flow: TrialsRequest['flow']; results: TrialResult[] }): Promise<Demand>;
  saveTrial(request: SaveRequest): Promise<void>;
  /** The keys are those of one file. */
  loadTrials(request: { keys: TrialKey[] }): Promise<KeptTrials[]>;
  /** A test has failed for good. */
  noteFailure(request: object): Promise<void>;
  /** Closes a run without making the thread wait. */
  releaseRun(request: { run: number; workspaces?: 'keep' }): Promise<void>;
  /** Whether a failed run may keep its workspace. */
  keepWorkspace(request: KeepRequest): Promise<boolean>;
  /** Releases every run that the thread left open. */
  endFile(request: object): Promise<void>;

  noteSnapshot(request: SharedSnapshot): Promise<void>;
  noteRecordings(request: RecordingNotes): Promise<void>;
}

export type SuiteApi = HostApi & SuiteCalls;
