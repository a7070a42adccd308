import { existsSync } from 'node:fs';
import type { RunnerTask, RunnerTestFile } from 'vitest';
import type { AgentOptions } from '../../src/shared/options.ts';
import { folderOf, type RecordingId, type TapeSpec, withoutAdvice } from '../../src/shared/replay.ts';
import type { FlowDefinition } from '../../src/flow/runtime.ts';
import type { Taping } from '../../src/flow/taping.ts';
import type { TrialReplay, TrialResult } from '../protocol.ts';
import { failFile } from '../vitest-internals/results.ts';
import type { Attempt } from './attempt.ts';
import { AutoReplay } from './auto-replay.ts';
import { FILE_HOOKS, Owners } from './owners.ts';
import { thread } from './thread.ts';

/** One conversation of the file, or all those of one flow's trials. */
interface Conversation {
  key: string;
  owner: string;
  tapes: number[];
  isLive: boolean;
  /** The tests that took part. */
  users: Set<RunnerTask>;
  /** One of them failed. */
  failed?: boolean;
  /** Its run has closed. */
  isOver?: boolean;
  /** What a test has already been told. */
  problem?: string;
}

/** Record and replay for one flow file in one cell: which recording a conversation has, and whether it is saved. */
export class FileReplay {
  readonly auto: AutoReplay;
  /** The `describe` block or file whose hooks may be running. */
  suite: RunnerTask | undefined;
  readonly #place: Pick<TapeSpec, 'file' | 'cell' | 'root'>;
  readonly #currentTest: () => Attempt | undefined;
  readonly #open = new Map<object, Conversation>();
  readonly #counts = new Map<Attempt | string, number>();
  /** The owners of which this run knows every recording that they use. */
  readonly #known = new Set<string>();
  readonly #notes = new Set<string>();
  #file: RunnerTestFile | undefined;
  #namedOwners: Owners | undefined;

  constructor(place: Pick<TapeSpec, 'file' | 'cell' | 'root'>, currentTest: () => Attempt | undefined) {
    this.#place = place;
    this.#currentTest = currentTest;
    this.auto = new AutoReplay(place.file);
  }

  /** `flows` are those that the file declares, and `defaults` the options of the cell. */
  collected(file: RunnerTestFile, flows: readonly FlowDefinition[], defaults: AgentOptions): void {
    this.#file = file;
    const { ATF_REPLAY } = process.env;
    const usesAuto = ATF_REPLAY
      ? ATF_REPLAY === 'auto'
      : [defaults, ...flows.map(flow => flow.options)].some(({ replay }) => replay === 'auto');
    if (usesAuto) this.#rehearse();
    // Vitest 4 doesn't say so of a plain test.
    const hasOnly = flows.some(({ mode }) => mode === 'only') || ('containsOnly' in file && file.containsOnly === true);
    if (hasOnly) thread().host.notify('noteRecordings', { isFiltered: true });
  }

  tape({ replay, inputs }: AgentOptions): Taping {
    const { suite, trial, trialReplay } = thread();
    const attempt = this.#currentTest();
    const owner = trialReplay?.owner ?? this.#nameOf(attempt?.task ?? this.suite);
    const counter = trialReplay ? owner : (attempt ?? owner);
    const ordinal = (this.#counts.get(counter) ?? 0) + 1;
    this.#counts.set(counter, ordinal);
    const key = `${owner}\0${ordinal}`;
    const mode = this.#modeOf(replay, key) as TapeSpec['mode'];
    const id: RecordingId = { ...this.#place, owner, ordinal, trials: trialReplay?.trials };
    const skipped = trialReplay || !this.#file ? undefined : this.#owners.skipped;
    const conversation: Conversation = { key, owner, tapes: [], isLive: mode === 'record', users: new Set() };
    const taping: Taping = {
      spec: { ...this.#place, ...id, mode, trial: trial && trial - 1, inputs, testCode: suite.testCode, skipped },
      opened: tape => void (conversation.tapes = [tape]),
      part: () => this.#currentTest() && this.#nameOf(this.#currentTest()!.task),
      // oxlint-disable-next-line require-yield
      *closing(failed) {
        conversation.isOver = true;
        return failed;
      },
    };
    this.#open.set(taping, conversation);
    return taping;
  }

  /** What the trials of a flow are told, and how many of them there are where that is up to a recording. */
  planTrials(attempt: Attempt, { replay }: AgentOptions, trials: TrialReplay['trials']): TrialReplay {
    const owner = this.#nameOf(attempt.task);
    const key = `${owner}\0trials`;
    const replays = this.#modeOf(replay, key) === 'replay';
    const conversation = { key, owner, tapes: [], isLive: !replays, users: new Set<RunnerTask>(), isOver: true };
    this.#open.set(attempt, conversation);
    if (!replays) this.auto.beforeLiveAgent();
    const id = { ...this.#place, owner, ordinal: 1, trials };
    const recorded = replays ? thread().host.blocking('countRecordedTrials', id) : undefined;
    return { owner, trials, recorded, auto: this.auto.modeOf(key), isRehearsal: this.auto.isRehearsing };
  }

  adoptTrials(attempt: Attempt, results: readonly TrialResult[]): void {
    this.#open.get(attempt)!.tapes = results.flatMap(result => result.tapes ?? []);
  }

  endAttempt(attempt: Attempt, conclude: (isDropped: boolean) => void): void {
    if (this.#open.size === 0 && !this.auto.isRehearsing) return conclude(false);
    this.#check(attempt);
    conclude(this.auto.isSpoilt && thread().trial === undefined);
    this.#settle(attempt);
  }

  /** Before a test's verdict: it fails if it departed from a recording, whatever it caught. */
  #check(attempt: Attempt): void {
    const passed = attempt.task.result!.state === 'pass';
    const hasDeparted = (): boolean => attempt.errors.some(({ name }) => name === 'ReplayError');
    for (const taping of attempt.tapings) {
      const conversation = this.#open.get(taping);
      const [tape] = conversation?.tapes ?? [];
      if (!conversation || conversation.isLive || tape === undefined) continue;
      const { problem, replayed } = thread().host.blocking('checkTape', {
        tape,
        part: this.#nameOf(attempt.task),
        passed,
      });
      if (replayed) attempt.addReplayed(replayed);
      conversation.problem = problem;
      if (problem !== undefined) failFirstWith(attempt, problem);
    }
    // In a trial, that is the error of a live agent which the flow caught.
    if (thread().trial !== undefined) {
      if (this.auto.isSpoilt) failFirstWith(attempt, 'It needs a live agent.');
    } else if (this.auto.isRehearsing) {
      if (hasDeparted()) this.#spoil(this.#usedBy(attempt).map(([, conversation]) => conversation));
    } else if (this.auto.isSecondRun && hasDeparted()) {
      this.#notes.add(`"${attempt.name}" may depend on a flow that has just gone live. If so, run it again.`);
    }
  }

  /** After a test's verdict: saves the conversations that have ended with it. */
  #settle(attempt: Attempt): void {
    const { task } = attempt;
    if (thread().trial !== undefined) {
      const { trial } = task.meta as { trial?: TrialResult };
      if (trial) trial.tapes = [...this.#open.values()].flatMap(({ tapes }) => tapes);
      return;
    }
    const passed = task.result!.state === 'pass';
    for (const [holder, conversation] of this.#usedBy(attempt)) {
      conversation.users.add(task);
      conversation.failed ||= !passed;
      if (passed && conversation.tapes.length > 0) this.#known.add(this.#nameOf(task));
      if (!conversation.isOver || conversation.owner !== this.#nameOf(task)) continue;
      this.#open.delete(holder);
      this.#close(conversation, passed);
    }
  }

  /** Ends the conversations that tests shared. Gives whether this run of the file counts. */
  async end(file: RunnerTestFile): Promise<boolean> {
    for (const conversation of this.#open.values()) this.#endShared(conversation, file);
    const counts = await this.auto.end();
    if (this.#known.size > 0 || this.#notes.size > 0) {
      const unsure = this.#owners.mayHaveAgents.filter(name => !this.#known.has(name));
      const use = counts && this.#known.size > 0 ? { ...this.#place, unsure } : undefined;
      thread().host.notify('noteRecordings', { use, notes: [...this.#notes] });
    }
    return counts;
  }

  #endShared(conversation: Conversation, file: RunnerTestFile): void {
    const { owner, tapes, isLive, users } = conversation;
    const { unfinished, hookFailed } = this.#owners;
    const passed = !conversation.failed && !hookFailed && !thread().isCancelled();
    const [tape] = isLive || conversation.problem !== undefined ? [] : tapes;
    const { problem } = tape === undefined ? {} : thread().host.blocking('checkTape', { tape, passed, unfinished });
    if (problem !== undefined) {
      conversation.problem = problem;
      if (this.auto.isRehearsing) this.#spoil([conversation]);
      failFile(file, { name: 'ReplayError', message: problem });
    }
    if (isLive && conversation.failed && users.size > 1) {
      this.#notes.add(`"${owner}" (${file.name}) was not recorded: a flow that shares its conversation did not pass.`);
    }
    if (passed && tapes.length > 0) this.#known.add(owner);
    this.#close(conversation, passed, unfinished);
  }

  #close({ tapes, isLive }: Conversation, passed: boolean, unfinished?: string[]): void {
    if (tapes.length === 0) return;
    const request = { tapes, save: passed && !this.auto.isRehearsing, unfinished };
    if (!isLive && tapes.length === 1) return thread().host.notify('closeTapes', request);
    for (const note of thread().host.blocking('closeTapes', request)) this.#notes.add(note);
  }

  #spoil(conversations: readonly Conversation[]): void {
    this.auto.spoil(conversations.map(({ key }) => key));
    for (const { problem } of conversations) {
      if (problem?.startsWith('The recording')) this.#notes.add(withoutAdvice(problem));
    }
  }

  #usedBy(attempt: Attempt): [holder: object, conversation: Conversation][] {
    return [attempt, ...attempt.tapings].flatMap(holder => {
      const conversation = this.#open.get(holder);
      return conversation ? [[holder, conversation]] : [];
    });
  }

  #modeOf(replay: AgentOptions['replay'], key: string): AgentOptions['replay'] {
    if (replay !== 'auto') return replay;
    this.#rehearse();
    return this.auto.modeOf(key);
  }

  #rehearse(): void {
    if (this.#file && !this.auto.isRehearsing && existsSync(folderOf(this.#place))) this.auto.rehearse();
  }

  get #owners(): Owners {
    return (this.#namedOwners ??= new Owners(this.#file!));
  }

  #nameOf(task: RunnerTask | undefined): string {
    return (task && this.#owners.names.get(task)) ?? FILE_HOOKS;
  }
}

/** A test that caught a `ReplayError` may fail for lack of the answer. Reports and trials go by its first error. */
function failFirstWith(attempt: Attempt, message: string): void {
  if (attempt.errors[0]?.name !== 'ReplayError') attempt.failFirst({ name: 'ReplayError', message });
}
