import { resolve } from 'node:path';
import { CancelledError, StateError } from '../../common/errors.ts';
import type { Budget, WorkspaceSource } from '../../common/options.ts';
import type { Usage } from '../../common/steps.ts';
import { callerDir } from '../../flow/call-site.ts';
import { defaultStateDir } from '../../flow/plan.ts';
import { activeRuntime } from '../../flow/active-runtime.ts';
import { openSharedRun } from '../../flow/shared-run.ts';
import { validate } from '../../options/rules.ts';
import { rulesOf } from '../../options/table.ts';
import { runFolder } from '../../store/folders.ts';
import { SceneHistory, sumSpent } from '../../store/scene-history.ts';
import { fileStore, memoryStore, type CheckpointStore } from '../../store/frame-stores.ts';
import { describeShape } from '../checkpoint/shape.ts';
import { verifyResume } from '../checkpoint/verify.ts';
import { answer, type Interaction } from '../interaction/interaction.ts';
import { unknownKeys } from '../structure/define.ts';
import { readSceneStatus, writeSceneStatus } from '../../store/scene-status.ts';
import { conform, frozenValue, type Value } from '../values/json.ts';
import { type Redo, Resumption } from '../values/resumption.ts';
import { cleanUpAll } from '../values/scope.ts';
import type { Resource, Scene } from '../values/types.ts';
import { wire } from '../wire.ts';
import { cancelled, execute, type Listeners, type Execution } from './execute.ts';
import { readRunId } from './run-id.ts';

export interface RunnerOptions extends Listeners {
  /** The supplier of each dependency, matched by name. */
  resources?: Resource<{}>[];
  /** One private folder per run, shared by every role that sets no `cwd` or `workspace`. */
  workspace?: WorkspaceSource;
  /** For each run: the turns of all its roles together, across resumes. */
  budget?: Budget;
  /** Where runs are kept. `.agenttaskflow` by default. */
  stateDir?: string;
  /** Where frames are kept. Files in the run's folder by default. */
  store?: CheckpointStore | 'memory';
}

export interface Result<O> {
  runId: string;
  output: O;
  /** By the id of a transcript message: how many turns had it as context. */
  uses: Record<string, number>;
  /** Of all roles together, across resumes. */
  usage: Usage;
  /** The runner's workspace, if it was changed and so kept. */
  workspace?: string;
  /** Those of roles that were kept, by the role's name or, for an isolated one, by `role@callId`. */
  workspaces: Record<string, string>;
}

export interface Runner<I, O> {
  run(input: I, options?: { runId?: string; signal?: AbortSignal }): Promise<Result<O>>;
  /** Goes on from the run's last points. `redo` says whether a call that is in doubt runs again or keeps its result. */
  resume(runId: string, options?: { signal?: AbortSignal; redo?: Redo }): Promise<Result<O>>;
  /** Supplies the reply to a request, from any process. */
  answer<Q, R>(runId: string, to: Interaction<Q, R>, key: string, reply: R): Promise<void>;
  /** Waits for runs and open sends, then closes the resources. */
  close(): Promise<void>;
}

type Start = Pick<Execution, 'frames' | 'history' | 'resumption' | 'input' | 'signal'>;

const OPTIONS = ['resources', 'workspace', 'budget', 'stateDir', 'store', 'records', 'onRecord', 'onEvent'];

/** Checks the wiring of a scene. Nothing starts until `run` or `resume`. */
export function createRunner<I, O>(root: Scene<I, O>, options: RunnerOptions = {}): Runner<I, O> {
  const { resources = [], workspace, budget, store: chosen, records, onRecord, onEvent } = options;
  const wiring = wire(root, resources, findProblems(options));
  validate({ budget }, rulesOf('budget'));
  const shape = describeShape(wiring, workspace);
  const agents = wiring.suppliers.flatMap(supplier => supplier.agent ?? []);
  const base = callerDir();
  const runtime = activeRuntime();
  const stateDir = resolve(runtime.pathBases(() => base).here(), options.stateDir ?? defaultStateDir(runtime));
  const store = chosen === 'memory' ? memoryStore() : (chosen ?? fileStore(runId => runFolder(stateDir, runId)));
  const runs = new Set<Promise<unknown>>();
  const outliving = new Set<() => Promise<unknown>>();
  let closing: Promise<void> | undefined;

  function outlive(finish: () => Promise<unknown>): () => void {
    outliving.add(finish);
    return () => outliving.delete(finish);
  }

  async function open(givenId: string | undefined, start: Start): Promise<Result<O>> {
    if (start.signal?.aborted) throw cancelled(start.signal.reason);
    const { spent, uses } = start.history;
    const plan = { runId: givenId, stateDir, workspace, agents, base, budget, spent: sumSpent(spent.values()) };
    const shared = await openSharedRun(runtime, plan);
    const { runId } = shared;
    let failed = true;
    let output: Value;
    let kept: Record<string, string>;
    try {
      // The frames were read before the lock was taken, so that a refusal would touch nothing.
      if (givenId !== undefined && (await store.load(runId)).length !== start.frames.length) {
        throw new StateError(`Run "${runId}" has gone on elsewhere in the meantime. Try to resume it again.`);
      }
      writeSceneStatus(shared.dir, 'interrupted');
      output = await execute({
        ...start,
        shared,
        wiring,
        shape,
        store,
        records,
        onRecord,
        onEvent,
        outlive,
      }).catch((error: unknown) => {
        if (!(error instanceof CancelledError)) writeSceneStatus(shared.dir, 'failed');
        throw error;
      });
      failed = false;
    } finally {
      kept = await shared.close({ failed });
    }
    writeSceneStatus(shared.dir, 'completed');
    const { '': own, ...workspaces } = kept;
    const { usage } = sumSpent(spent.values());
    return { runId, output: output as O, uses: Object.fromEntries(uses), usage, workspace: own, workspaces };
  }

  async function tracked(start: () => Promise<Result<O>>): Promise<Result<O>> {
    if (closing) throw new StateError('The runner is closed. Create a new one.');
    const running = start();
    runs.add(running);
    return running.finally(() => runs.delete(running));
  }

  async function close(): Promise<void> {
    await Promise.allSettled(runs);
    await cleanUpAll(outliving).finally(() => cleanUpAll(wiring.suppliers.map(supplier => () => supplier.close?.())));
  }

  return {
    run: (given, { runId: givenId, signal } = {}) =>
      tracked(async () => {
        const input = frozenValue(given, `The input of ${root.name}`);
        await conform(input, wiring.root.input, `The input of ${root.name}`);
        const runId = givenId === undefined ? undefined : readRunId(givenId, runtime);
        if (runId !== undefined && (await store.load(runId)).length > 0) {
          throw new StateError(`Run "${runId}" exists already. Resume it, or use another id.`);
        }
        const history = new SceneHistory();
        return open(runId, { frames: [], history, resumption: new Resumption('', history), input, signal });
      }),
    resume: (givenId, { signal, redo } = {}) =>
      tracked(async () => {
        const runId = readRunId(givenId, runtime);
        const frames = await store.load(runId);
        const unfinished = (readSceneStatus(runFolder(stateDir, runId)) ?? 'completed') !== 'completed';
        const { history, resumption } = await verifyResume({ runId, frames, wiring, shape, redo, unfinished });
        return open(runId, { frames, history, resumption, input: history.root?.input, signal });
      }),
    answer: async (runId, to, key, reply) => answer(runFolder(stateDir, readRunId(runId, runtime)), to, key, reply),
    close: () => (closing ??= close()),
  };
}

function findProblems(options: RunnerOptions): string[] {
  const { store = 'memory' } = options;
  const problems = unknownKeys(options, OPTIONS);
  if (store !== 'memory' && (typeof store?.load !== 'function' || typeof store.append !== 'function')) {
    problems.push("store must be 'memory', or an object with load() and append()");
  }
  return problems.map(problem => `the runner: ${problem}`);
}
