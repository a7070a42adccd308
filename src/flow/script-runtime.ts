import { localLink, threadLink } from '../host/script-links.ts';
import type { KeptWorkspaces } from '../common/host.ts';
import { plainLine } from '../common/text/plain.ts';
import type { RunHandle } from './handles.ts';
import type { Runtime } from './runtime.ts';
import { recordUntilExit, runRecorded } from './script-replay.ts';
import { UnusedResults } from './unused-results.ts';

const MAX_SHOWN = 10;
const unusedResults = new UnusedResults(process.argv[1], false);

/** Where no test runner has taken over, a flow runs where it stands. */
export const scriptRuntime: Runtime = {
  cell: 'default',
  get root() {
    return process.cwd();
  },
  defaults: {},
  protectsCheckout: false,
  savesConversations: true,
  // Not in an ordinary Vitest test. argv is checked too, because a script that a test starts inherits VITEST.
  keepsWork: !(process.env.VITEST && /[/\\](?:vitest|tinypool)[/\\]dist[/\\]/.test(process.argv[1] ?? '')),
  share: false,
  hasRemoteHost: false,
  link: blocking => (blocking ? threadLink() : localLink()),
  pathBases: file => ({ file, here: () => process.cwd() }),
  runIdOf: runId => runId,
  currentTest: () => undefined,
  isUnused: (site, onlyAsStatement) => unusedResults.isUnused(site, onlyAsStatement),
  agentOpened() {},
  workspacesKept: showKept,
  beginRecorded: recordUntilExit,
  runRecorded,
};

function showKept(kept: KeptWorkspaces, { runId }: RunHandle): void {
  const lines = Object.entries(kept).map(([owner, dir]) => `The workspace ${owner && `of ${owner} `}is kept at ${dir}`);
  const more = lines.splice(MAX_SHOWN).length;
  if (more > 0) lines.push(`${more} more are kept, which "atf runs ${runId}" lists.`);
  process.stderr.write(`${lines.map(plainLine).join('\n')}\n`);
}
