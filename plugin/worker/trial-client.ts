import type { RunnerTestCase } from 'vitest';
import { identityKey } from '../../src/options/identity.ts';
import type { AgentOptions } from '../../src/common/options.ts';
import type { KeptTrials, TestError, TrialKey, TrialResult, TrialsOutcome, TrialsRequest } from '../protocol.ts';
import { failTest } from '../vitest-internals/results.ts';
import { dropSnapshotsOf } from '../vitest-internals/snapshot-state.ts';
import type { Attempt } from './attempt.ts';
import { DeclaredTests } from './declared-tests.ts';
import type { FileReplay } from './file-replay.ts';
import { loadKeptTrials, type PlannedTest, trialKeyOf } from './resume.ts';
import { thread } from './thread.ts';
import { concludeTrials } from './trial-verdict.ts';

/** What the visible tests of a file ask of the main thread's scheduler. */
export class TrialClient {
  readonly #replay: FileReplay;
  readonly #defaults: AgentOptions;
  /** Those that will run, in order. */
  #tests: readonly PlannedTest[] = [];
  #declared = new DeclaredTests([], new Map());
  #keptOfFirstTries: Promise<Map<RunnerTestCase, KeptTrials>> | undefined;

  constructor(replay: FileReplay, defaults: AgentOptions) {
    this.#replay = replay;
    this.#defaults = defaults;
  }

  declared(all: DeclaredTests, running: readonly PlannedTest[]): void {
    this.#tests = running;
    this.#declared = all;
  }

  /** Gives the try the trials that an earlier run left for it. */
  async loadKept(attempt: Attempt): Promise<void> {
    const ofFirstTry = (await (this.#keptOfFirstTries ??= loadKeptTrials(this.#tests, this.#defaults))).get(
      attempt.task,
    );
    if (!ofFirstTry) return;
    const keys = [this.#keyOf(attempt)];
    attempt.kept = attempt.earlierTries === 0 ? ofFirstTry : (await thread().host.async('loadTrials', { keys }))[0]!;
  }

  /** Saves a trial that ran on this thread. */
  save(attempt: Attempt, result: TrialResult): void {
    thread().host.notify('saveTrial', { key: this.#keyOf(attempt), index: 0, result, envs: [...attempt.secretEnvs] });
  }

  /** Has the trials run that `attempt.kept` lacks, and gives the test their verdict. */
  run(attempt: Attempt): Promise<void> {
    const request = this.#request(attempt);
    // When a run is stopped Vitest ends the test at once, but the trials that have ended belong in the report.
    return (attempt.trialsEnded = this.#send(attempt, request).then(outcome => {
      const skipped = outcome.results.find(result => result.skipped !== undefined);
      const skipsItself =
        skipped && !thread().isCancelled() && outcome.results.every(({ errors }) => errors.length === 0);
      if (skipsItself) attempt.task.context.skip(skipped.skipped);
      concludeTrials(attempt, request, outcome);
    }));
  }

  /** For a flow whose first trial has run on this thread, and whose test has passed so far. */
  async addOnDemand(attempt: Attempt, first: TrialResult): Promise<void> {
    const { task, plan } = attempt;
    const { more, worse } = await thread().host.async('demandTrials', { flow: flowOf(attempt), results: [first] });
    attempt.keepsSnapshots ||= worse;
    if (more === 0 || this.#replay.dryRun.hasFailed) return;
    attempt.kept[0] = first;
    try {
      const request = this.#request(attempt);
      // The first trial is recorded apart. If added trials have no recording, none were added, so a replay adds none.
      if (plan!.settings.replay === 'replay' || request.replay.isDryRun) request.replay.recorded ??= 1;
      const outcome = await this.#send(attempt, request);
      dropSnapshotsOf(task.id);
      attempt.onPass.length = 0;
      concludeTrials(attempt, request, outcome);
    } catch (thrown) {
      const error = thrown as TestError;
      failTest(task, { ...error, name: error.name, message: error.message, stack: error.stack });
    }
  }

  async #send(attempt: Attempt, request: TrialsRequest): Promise<TrialsOutcome> {
    const outcome = await thread().host.async('runTrials', request, { signal: attempt.signal });
    const wanted = this.#conversationUpTo(attempt);
    for (const { seen } of outcome.results) if (seen) this.#declared.requireSame(wanted, seen);
    return outcome;
  }

  #request(attempt: Attempt): TrialsRequest {
    const { plan, kept, secretEnvs } = attempt;
    const flow = flowOf(attempt);
    // What 'auto' stands for changes with the baseline, which must not outdate a recording.
    const trials = { planned: flow.auto ? 0 : flow.planned, stopEarly: flow.stopEarly ?? false };
    // A concurrent flow with one trial uses the recording that it would have without `concurrent`.
    const recorded = plan?.runsElsewhere && trials.planned === 1 ? undefined : trials;
    const tests = this.#conversationUpTo(attempt);
    const namesakes = tests.flatMap(test => this.#declared.namesakesOf(test));
    return {
      flow,
      key: this.#keyOf(attempt),
      tests: { ids: tests.map(({ id }) => id), namesakes: namesakes.map(({ id }) => id) },
      required: plan?.required ?? 1,
      replay: this.#replay.planTrials(attempt, plan?.settings ?? { replay: 'off' }, recorded),
      kept,
      envs: [...secretEnvs],
    };
  }

  /** A further trial of a flow that continues a conversation needs the flows before it. */
  #conversationUpTo({ task, plan }: Attempt): RunnerTestCase[] {
    if (!plan || plan.hasOwnAgent) return [task];
    const before = this.#tests.slice(
      0,
      this.#tests.findIndex(({ test }) => test === task),
    );
    const sharing = before.filter(other => other.plan?.hasOwnAgent === false);
    const key = identityKey('conversation', plan.settings);
    const start = sharing.findLastIndex(other => identityKey('conversation', other.plan!.settings) !== key) + 1;
    return [...sharing.slice(start).map(({ test }) => test), task];
  }

  #keyOf({ task, cell, plan, earlierTries }: Attempt): TrialKey {
    return trialKeyOf({ test: task, cell, plan }, this.#defaults, earlierTries);
  }
}

function flowOf({ cell, task, name, plan }: Attempt): TrialsRequest['flow'] {
  const id = { cell, file: task.file.name, name };
  if (!plan) return { ...id, planned: 1, pass: 1 };
  const { planned, maxTrials, auto, pass, stopEarly } = plan;
  return { ...id, planned, maxTrials, auto, pass, stopEarly };
}
