import { existsSync } from 'node:fs';
import type { RunnerTask, RunnerTestFile } from 'vitest';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import { type ReplayDecision, decide, type RecordedConversation } from '../../src/replay/policy.ts';
import type { AgentOptions } from '../../src/common/options.ts';
import { type ClosedRecording, folderOf, type RecordingSpec } from '../../src/common/replay.ts';
import type { TrialReplay } from '../protocol.ts';
import { failFile, skipTest } from '../vitest-internals/results.ts';
import { containsOnly } from '../vitest-internals/tasks.ts';
import type { Attempt } from './attempt.ts';
import { DryRun } from './dry-run.ts';
import { RecordedNames } from './recorded-names.ts';
import { thread } from './thread.ts';

type Place = Pick<RecordingSpec, 'file' | 'cell' | 'root'>;

/** One conversation of the file, or all those of one flow's trials. */
interface OpenConversation extends RecordedConversation {
  /** The same in a dry run and in the run after it. */
  key: string;
  mustRecord: boolean;
  /** The tests that took part. */
  tests: Set<RunnerTask>;
  /** One of them failed. */
  failed?: boolean;
  /** One of them has already failed for its mismatch. */
  isReported?: boolean;
}

/** Record and replay for one flow file in one cell: which recording a conversation has, and when it is closed. */
export class FileReplay {
  readonly dryRun: DryRun;
  /** The `describe` block or file whose hooks may be running. */
  suite: RunnerTask | undefined;
  readonly #place: Place;
  readonly #currentTest: () => Attempt | undefined;
  readonly #open = new Set<OpenConversation>();
  readonly #counts = new Map<Attempt | string, number>();
  /** The tests and hooks of which this run knows every recording that they use. */
  readonly #known = new Set<string>();
  readonly #notes = new Set<string>();
  #file: RunnerTestFile | undefined;
  #lazyNames: RecordedNames | undefined;

  constructor(place: Place, currentTest: () => Attempt | undefined) {
    this.#place = place;
    this.#currentTest = currentTest;
    this.dryRun = new DryRun(place.file);
  }

  /** `flows` are those that the file declares, and `defaults` the options of the cell. */
  collected(file: RunnerTestFile, flows: readonly FlowDefinition[], defaults: AgentOptions): void {
    this.#file = file;
    const modes = [defaults, ...flows.map(flow => flow.options)].map(({ replay }) => process.env.ATF_REPLAY || replay);
    if (modes.includes('auto')) this.#beginDryRun();

    const hasOnly = flows.some(({ mode }) => mode === 'only') || containsOnly(file);
    if (hasOnly) thread().host.notify('noteRecordings', { isFiltered: true });
  }

  begin(options: AgentOptions): RecordedConversation {
    const { trial, trialReplay } = thread();
    const attempt = this.#currentTest();
    const startedBy = trialReplay?.startedBy ?? this.#names.of(attempt?.task ?? this.suite);
    const counter = trialReplay ? startedBy : (attempt ?? startedBy);
    const ordinal = (this.#counts.get(counter) ?? 0) + 1;
    this.#counts.set(counter, ordinal);
    const details = trialReplay
      ? { trial: trial! - 1, trials: trialReplay.trials, group: trialReplay.group }
      : { skipped: this.#names.skipped };
    return this.#add(`${startedBy}\0${ordinal}`, options, { startedBy, ordinal, ...details });
  }

  /** What the trials of a flow are told, and how many of them there are where that is up to a recording. */
  planTrials(attempt: Attempt, options: AgentOptions, trials: TrialReplay['trials']): TrialReplay {
    const startedBy = this.#names.of(attempt.task);
    const conversation = this.#add(`${startedBy}\0trials`, options, { startedBy, ordinal: 1, trials });
    attempt.conversations.add(Object.assign(conversation, { isOver: true }));
    const { spec, key } = conversation;
    if (spec.mode !== 'replay') this.dryRun.beforeLiveAgent();
    const recorded = spec.mode === 'replay' ? thread().host.blocking('countRecordedTrials', spec) : undefined;
    const { dryRun } = this;
    return { startedBy, trials, group: spec.id, recorded, auto: dryRun.modeOf(key), isDryRun: dryRun.isRunning };
  }

  /** Gives a test its verdict, and closes the conversations that end with it. A trial's are closed by its flow. */
  async endAttempt(attempt: Attempt, conclude: (isDropped: boolean) => void | Promise<void>): Promise<void> {
    const findUsed = (): OpenConversation[] =>
      [...this.#open].filter(conversation => attempt.conversations.has(conversation));
    const isTrial = thread().trial !== undefined;
    this.#check(attempt, findUsed(), isTrial);
    await conclude(this.dryRun.hasFailed && !isTrial);
    // Concluding may have added trials, which have a recording of their own.
    const used = findUsed();
    if (this.dryRun.isRunning && !isTrial && attempt.errors.some(({ name }) => name === 'ReplayError')) {
      this.dryRun.fail(used.map(({ key }) => key));
      skipTest(attempt.task);
    }

    const passed = attempt.task.result!.state === 'pass';
    for (const conversation of isTrial ? [] : used) {
      const { spec } = conversation;
      const name = this.#names.of(attempt.task);
      conversation.tests.add(attempt.task);
      conversation.failed ||= !passed;
      if (conversation.isOver && spec.startedBy === name) this.#close(conversation, passed);
      else if (passed) this.#known.add(name);
    }
  }

  /** Closes the conversations that tests shared. Gives whether this run of the file counts. */
  async end(file: RunnerTestFile): Promise<boolean> {
    for (const conversation of this.#open) {
      const { spec, failed, tests } = conversation;
      const { unfinished, hookFailed } = this.#names;
      if (spec.mode === 'record' && failed && tests.size > 1) {
        const reason = 'a flow that shares its conversation did not pass';
        this.#notes.add(`"${spec.startedBy}" (${file.name}) was not recorded: ${reason}.`);
      }
      this.#close(conversation, !failed && !hookFailed && !thread().isCancelled(), unfinished);
    }
    const counts = await this.dryRun.end();
    if (this.#known.size > 0 || this.#notes.size > 0) {
      const unsure = this.#names.mayHaveAgents.filter(name => !this.#known.has(name));
      const use = counts && this.#known.size > 0 ? { ...this.#place, unsure } : undefined;
      thread().host.notify('noteRecordings', { use, notes: [...this.#notes] });
    }
    return counts;
  }

  #add(key: string, { replay, inputs }: AgentOptions, id: Partial<RecordingSpec>): OpenConversation {
    if (replay === 'auto') this.#beginDryRun();
    const mode = replay === 'auto' ? this.dryRun.modeOf(key) : replay;
    const { testCode } = thread().suite;
    const spec = { ...this.#place, ...id, id: crypto.randomUUID(), mode, inputs, testCode } as RecordingSpec;
    const testName = (): string | undefined => this.#currentTest() && this.#names.of(this.#currentTest()!.task);
    const conversation = { key, spec, testName, mustRecord: replay === 'record', tests: new Set<RunnerTask>() };
    if (mode !== 'off') this.#open.add(conversation);
    return conversation;
  }

  /** A test that departed from a recording fails, whatever it caught. */
  #check(attempt: Attempt, used: readonly OpenConversation[], isTrial: boolean): void {
    const passed = attempt.task.result!.state === 'pass';
    for (const conversation of used.filter(({ spec }) => spec.mode === 'replay')) {
      const request = { id: conversation.spec.id, testName: this.#names.of(attempt.task), passed };
      const { mismatch, replayed } = thread().host.blocking('checkReplay', request);
      if (replayed) attempt.addReplayed(replayed);
      const { error } = this.#decide(conversation, { mismatch });
      if (error) failFirstWith(attempt, error.message);
      conversation.isReported = error !== undefined;
    }
    // The flow may have caught the error of an agent that could not start in a dry run.
    if (isTrial && this.dryRun.hasFailed) failFirstWith(attempt, 'It needs a live agent.');
    if (isTrial || !attempt.errors.some(({ name }) => name === 'ReplayError')) return;
    if (this.dryRun.isRunning) this.dryRun.fail(used.map(({ key }) => key));
    else if (this.dryRun.isOver) {
      this.#notes.add(`"${attempt.name}" may depend on a flow that has just gone live. If so, run it again.`);
    }
  }

  #close(conversation: OpenConversation, passed: boolean, unfinished?: string[]): void {
    const { id, startedBy, mode } = conversation.spec;
    this.#open.delete(conversation);
    const request = { id, passed: passed && !(mode === 'record' && this.dryRun.isRunning), unfinished };
    const closed = thread().host.blocking('closeRecording', request);
    if (passed && closed.wasOpened) this.#known.add(startedBy);
    const { error } = this.#decide(conversation, closed);
    if (error && !conversation.isReported) failFile(this.#file!, { name: error.name, message: error.message });
  }

  #decide({ key, mustRecord }: OpenConversation, outcome: Partial<ClosedRecording>): ReplayDecision {
    const decision = decide(outcome, { canRestart: this.dryRun.isRunning, mustRecord });
    if (decision.restart) this.dryRun.fail([key]);
    for (const note of decision.notes) this.#notes.add(note);
    return decision;
  }

  #beginDryRun(): void {
    if (this.#file && !this.dryRun.isRunning && existsSync(folderOf(this.#place))) this.dryRun.begin();
  }

  get #names(): RecordedNames {
    return this.#file ? (this.#lazyNames ??= new RecordedNames(this.#file)) : new RecordedNames();
  }
}

/** A test that caught a `ReplayError` may fail for lack of the answer. Reports and trials go by its first error. */
function failFirstWith(attempt: Attempt, message: string): void {
  if (attempt.errors[0]?.name !== 'ReplayError') attempt.failFirst({ name: 'ReplayError', message });
}
