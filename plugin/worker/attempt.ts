// Imported, because fake timers replace the global one.
import { performance } from 'node:perf_hooks';
import type { RunnerTask, RunnerTestCase } from 'vitest';
import type { FlowRef } from '../../src/common/host.ts';
import type { Environment } from '../../src/common/options.ts';
import type { FlowRecord, TrialRecord } from '../../src/common/report.ts';
import type { AgentHandle, RunHandle } from '../../src/flow/handles.ts';
import type { Settings } from '../../src/options/settings.ts';
import type { TakenStep, TestScope } from '../../src/flow/runtime.ts';
import type { RecordedConversation } from '../../src/replay/policy.ts';
import type { Input } from '../inputs/inputs.ts';
import type { KeptTrials, SnapshotCall, TestError, TrialResult } from '../protocol.ts';
import { failTest } from '../vitest-internals/results.ts';

/** How a flow is to run, and what it is held to. */
export interface FlowPlan extends Pick<FlowRecord, 'planned' | 'pass' | 'maxTrials' | 'auto'> {
  /** How many trials must pass for the test to. */
  required: number;
  stopEarly: boolean;
  loginKey: string;
  /** It takes no part in the conversation of its file. */
  hasOwnAgent: boolean;
  /** It runs as trials on other threads, though perhaps as only one. */
  runsElsewhere: boolean;
  /** Its case of `flow.each`. */
  item: unknown;
  settings: Settings;
}

/** Collects what happens in one try at one test, hooks included. `conclude` makes a verdict of it. */
export class Attempt implements TestScope {
  readonly task: RunnerTestCase;
  readonly cell: string;
  /** As reporters name the test: with its `describe` blocks, without its file. */
  readonly name: string;
  /** How many tries came before it, as retries or repeats. */
  readonly earlierTries: number;
  readonly flow: Omit<FlowRef, 'id'>;
  readonly signal: AbortSignal;
  readonly steps: TakenStep[] = [];
  /** From `step.score`. */
  readonly scores: [name: string, value: number][] = [];
  readonly secretEnvs: Set<Environment> = new Set();
  readonly conversations: Set<RecordedConversation> = new Set();
  readonly inputs: Input[] = [];
  readonly snapshots: SnapshotCall[] = [];
  readonly cleanUps: ((failed: boolean) => void)[] = [];
  /** Snapshots that are written only if the flow passes. */
  readonly onPass: (() => void)[] = [];
  /** The test passes, but its flow did not, so its snapshots stay as they were. */
  keepsSnapshots = false;
  kept: KeptTrials = [];
  trialsEnded: Promise<void> | undefined;
  /** For a flow, as opposed to a plain test. */
  plan: FlowPlan | undefined;
  ownAgent: AgentHandle | undefined;
  /** Set once all of the flow's trials have ended. */
  trials: Pick<FlowRecord, 'outcome' | 'trials'> | undefined;
  /** The run that it used last. */
  run: RunHandle | undefined;
  /** What its replayed steps took when they were live. */
  replayed: TrialRecord['recording'];
  readonly #began = performance.now();
  readonly #earlierErrors: number;
  #bodyErrors = 0;
  #deadline = Infinity;
  #pendingCalls = 0;
  #untimed = { calls: 0, since: 0, totalMs: 0 };

  constructor(task: RunnerTestCase, cell: string, variant: string, earlierTries: number) {
    this.task = task;
    this.cell = cell;
    this.name = fullName(task);
    this.earlierTries = earlierTries;
    this.signal = task.context.signal;
    this.#earlierErrors = task.result?.errors?.length ?? 0;
    this.flow = { cell, test: { file: task.file.name, name: this.name, variant } };
  }

  /** Those of this try, without the ones that an earlier try left on the test. */
  get errors(): TestError[] {
    const result = this.task.result!;
    return result.state === 'fail' ? (result.errors?.slice(this.#earlierErrors) ?? []) : [];
  }

  /** An error came after the test's own function had ended, as from `afterEach`. */
  get hasLateErrors(): boolean {
    return this.errors.length > this.#bodyErrors;
  }

  get hasPendingCalls(): boolean {
    return this.#pendingCalls > 0;
  }

  get durationMs(): number {
    return Math.round(performance.now() - this.#began - this.#untimed.totalMs);
  }

  /** Leaves a wait that is not the agent's, such as for `setup` or for a free slot, out of the duration. */
  untimed<T>(call: () => T): T {
    const clock = this.#untimed;
    const end = (): void => {
      if (--clock.calls === 0) clock.totalMs += performance.now() - clock.since;
    };
    if (clock.calls++ === 0) clock.since = performance.now();
    let result: T | undefined;
    try {
      return (result = call());
    } finally {
      if (result instanceof Promise) result.then(end, end);
      else end();
    }
  }

  resultWith(record: TrialRecord): Omit<TrialResult, 'errors'> {
    // A recording is made of all of a flow's trials at once.
    return { record, snapshots: this.snapshots, inputs: this.inputs, mustRunAgain: this.conversations.size > 0 };
  }

  bodyStarted(): void {
    if (this.task.timeout > 0) this.#deadline = performance.now() + this.task.timeout;
  }

  bodyEnded(): void {
    this.#bodyErrors = this.errors.length;
  }

  /** Reports and trials go by a try's first error. */
  failFirst(error: TestError): void {
    failTest(this.task, error, this.#earlierErrors);
    this.#bodyErrors++;
  }

  /** Puts `cause` in place of what the test's own function threw, which followed from it. A hook's errors stay. */
  failInstead(cause: TestError): void {
    failTest(this.task, cause, this.#earlierErrors, this.#bodyErrors);
    this.#bodyErrors = 1;
  }

  addReplayed(steps: NonNullable<TrialRecord['recording']>): void {
    const sum = (this.replayed ??= { ...steps, durationMs: 0, tokens: undefined });
    sum.durationMs += steps.durationMs;
    if (steps.tokens !== undefined) sum.tokens = (sum.tokens ?? 0) + steps.tokens;
  }

  remainingMs(): number {
    return this.#deadline === Infinity ? Infinity : Math.max(1, Math.ceil(this.#deadline - performance.now()));
  }

  use(run: RunHandle): void {
    this.run = run;
    if (run.recording) this.conversations.add(run.recording);
    for (const env of run.envs) this.secretEnvs.add(env);
  }

  took(step: TakenStep): void {
    this.steps.push(step);
  }

  scored(name: string, value: number): void {
    this.scores.push([name, value]);
  }

  awaits(call: Promise<unknown>): void {
    const settled = (): number => this.#pendingCalls--;
    this.#pendingCalls++;
    call.then(settled, settled);
  }
}

export function fullName(task: RunnerTask): string {
  return task.suite ? `${fullName(task.suite)} > ${task.name}` : task.name;
}
