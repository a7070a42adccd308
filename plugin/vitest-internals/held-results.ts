// Vitest can't take a result back. So a file that may have to start again holds its calls to the main thread until it knows.
import type { WorkerGlobalState } from 'vitest';
import { thread } from '../worker/thread.ts';

type Rpc = WorkerGlobalState['rpc'];
type Calls = Record<string, (...args: unknown[]) => unknown>;

const RESULTS = ['onTaskUpdate', 'onTaskArtifactRecord', 'onUserConsoleLog', 'onUnhandledError'];
/** The main thread has had these from the file's first run, and has no use for those of a trial. */
const ANNOUNCEMENTS = ['onQueued', 'onCollected'];

export interface HeldResults {
  /** Reports what was held, and holds no more. */
  release(): Promise<void>;
  /** Reports nothing of this run of the file, and runs it again. `beginFile` then gives `fitting` back. */
  runAgain(fitting: ReadonlySet<string>): void;
}

let current: { state: WorkerGlobalState; rpc: Rpc; again: Map<string, ReadonlySet<string>> } | undefined;

/** Runs a worker's files, and then those that asked for it once more. */
export async function runFiles(state: WorkerGlobalState, run: () => Promise<void>): Promise<void> {
  state.rpc = maskingLogs(thread().trial === undefined ? state.rpc : unannounced(state.rpc));
  const { rpc, again } = (current = { state, rpc: state.rpc, again: new Map() });
  try {
    await run();
    if (again.size === 0) return;
    state.ctx.files = state.ctx.files.filter(({ filepath }) => again.has(filepath));
    await run();
  } finally {
    state.rpc = rpc;
    current = undefined;
  }
}

/** If this is the file's second run, gives what its first one left for it. */
export function beginFile(filepath: string): ReadonlySet<string> | undefined {
  if (!current) return undefined;
  const { state, rpc, again } = current;
  state.rpc = again.has(filepath) ? unannounced(rpc) : rpc;
  return again.get(filepath);
}

export function holdResults(filepath: string): HeldResults {
  const { state, rpc, again } = current!;
  const held: [method: string, args: unknown[]][] = [];
  state.rpc = divert(rpc, RESULTS, (method, args) => {
    held.push([method, structuredClone(args)]);
    return method === 'onTaskArtifactRecord' ? args[1] : undefined;
  });
  return {
    async release() {
      state.rpc = rpc;
      await Promise.all(held.map(([method, args]) => (rpc as unknown as Calls)[method]!(...args)));
    },
    runAgain: fitting => void again.set(filepath, fitting),
  };
}

function unannounced(rpc: Rpc): Rpc {
  return divert(rpc, ANNOUNCEMENTS, () => {});
}

/** What a flow logs goes into blob reports, which get uploaded. */
function maskingLogs(rpc: Rpc): Rpc {
  return divert(rpc, ['onUserConsoleLog'], (_, [given]) => {
    const log = given as Parameters<Rpc['onUserConsoleLog']>[0];
    return rpc.onUserConsoleLog({ ...log, content: thread().mask?.(log.content) ?? log.content });
  });
}

function divert(rpc: Rpc, methods: readonly string[], handle: (method: string, args: unknown[]) => unknown): Rpc {
  return new Proxy(rpc, {
    get: (target, name: string) =>
      methods.includes(name) ? async (...args: unknown[]) => handle(name, args) : Reflect.get(target, name),
  });
}
