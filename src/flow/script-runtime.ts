import { localLink, threadLink } from '../host/script-links.ts';
import type { Runtime } from './runtime.ts';
import { recordUntilExit, runRecorded } from './script-replay.ts';
import { UnusedResults } from './unused-results.ts';

const unusedResults = new UnusedResults(process.argv[1], false);

/** Where no test runner has taken over, a flow runs where it stands. */
const scriptRuntime: Runtime = {
  cell: 'default',
  get root() {
    return process.cwd();
  },
  defaults: {},
  protectsCheckout: false,
  savesConversations: true,
  share: false,
  hasRemoteHost: false,
  link: blocking => (blocking ? threadLink() : localLink()),
  pathBases: file => ({ file, here: () => process.cwd() }),
  runIdOf: runId => runId,
  currentTest: () => undefined,
  isUnused: (site, onlyAsStatement) => unusedResults.isUnused(site, onlyAsStatement),
  agentOpened() {},
  workspaceKept: dir => void process.stderr.write(`The workspace is kept at ${dir}\n`),
  beginRecorded: recordUntilExit,
  runRecorded,
};

let active = scriptRuntime;

/** Only the functions that users call ask for it, since users can't pass it. They pass it on to everything else. */
export function activeRuntime(): Runtime {
  return active;
}

export function setRuntime(runtime: Runtime): void {
  active = runtime;
}
