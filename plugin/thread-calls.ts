import type { Host } from '../src/host/host.ts';
import type { Baseline } from '../src/results/gate/baseline.ts';
import { DEFAULT_MAX_TRIALS, startingTrials } from '../src/results/gate/demand.ts';
import type { ErrorData } from '../src/common/error-data.ts';
import type { WorkspaceLimit } from './kept-workspaces.ts';
import type { Thread } from './pool/threads.ts';
import type { SuiteApi, SuiteCalls } from './protocol.ts';
import type { Semaphore } from './semaphore.ts';
import type { SavedTrials } from './trials/saved-trials.ts';
import type { TrialScheduler } from './trials/scheduler.ts';

/** What the threads of one run share. */
export interface SharedServices {
  host: Host;
  baseline: Baseline | undefined;
  slots: Semaphore;
  scheduler: TrialScheduler;
  saved: SavedTrials;
  workspaceLimit: WorkspaceLimit;
  /** By login key, the fault that has stopped those flows. */
  halts: Map<string, ErrorData>;
  inBackground(this: void, work: Promise<unknown>): void;
}

export type ThreadCalls = Pick<SuiteApi, 'openRun'> &
  Omit<SuiteCalls, 'declareInputs' | 'noteRecordings' | 'noteSnapshot'>;

/** The calls whose answers depend on the thread that makes them: it holds a slot and open runs. */
export function threadCalls(thread: Thread, services: SharedServices): ThreadCalls {
  const { host, baseline, slots, scheduler, saved, halts, inBackground } = services;
  const runs = new Set<number>();
  let slot: Promise<() => void> | undefined;
  const releaseSlot = (): void => {
    void slot?.then(release => release());
    slot = undefined;
  };
  const releaseRun = (run: number, workspaces?: 'keep'): void => {
    runs.delete(run);
    inBackground(host.closeRun({ run, workspaces }));
  };
  return {
    async openRun(spec, caller) {
      const run = await host.openRun(spec, caller);
      runs.add(run.handle);
      return run;
    },
    async beginFlow({ needsSlot, loginKey, auto, maxTrials = DEFAULT_MAX_TRIALS, ...flow }) {
      if (needsSlot) await (slot ??= slots.acquire());
      const entry = baseline?.get(flow);
      const planned = auto && startingTrials(entry, maxTrials);
      return { halt: halts.get(loginKey), gated: entry !== undefined, planned, maxTrials };
    },
    findHalt: async ({ loginKey }) => halts.get(loginKey),
    async endFlow({ halt }) {
      if (halt) halts.set(halt.loginKey, halt.error);
      releaseSlot();
    },
    useInputs: async ({ inputs, cell }) => void saved.digest(inputs, cell),
    saveTrial: async request => saved.save(request),
    loadTrials: ({ keys }) => saved.load(keys),
    demandTrials: async ({ flow, results }) => scheduler.demand(flow, results),
    runTrials: (request, { signal }) => scheduler.run(thread.user!, request, signal!),
    noteFailure: async () => void (scheduler.isRed = true),
    releaseRun: async ({ run, workspaces }) => releaseRun(run, workspaces),
    keepWorkspace: async request => services.workspaceLimit.admit(request),
    async endFile() {
      releaseSlot();
      for (const run of runs) releaseRun(run);
    },
  };
}
