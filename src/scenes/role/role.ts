import type { AgentOptions } from '../../common/options.ts';
import { callerDir } from '../../flow/call-site.ts';
import { activeRuntime } from '../../flow/active-runtime.ts';
import { identityOf } from '../../options/identity.ts';
import { readOptions, toSettings } from '../../options/settings.ts';
import { appenderOf, type Transcript } from '../entities/transcript.ts';
import { supply } from '../resources.ts';
import { perRun, type CallScope, type RunScope } from '../values/scope.ts';
import type { Resource } from '../values/types.ts';
import { offerPrograms } from './programs.ts';
import { RoleSession } from './session.ts';
import { offerTurns, type Speaker } from './turns.ts';
import type { RoleOps } from './types.ts';

/** What belongs in a flow's options and not in a role's, and why. */
const NOT_FOR_ROLES = {
  runId: 'a runId, which belongs in runner.run()',
  stateDir: 'a stateDir, which belongs in createRunner()',
  trials: 'trials, which only a flow can run. Repeat the scene with a loop or test.for',
  maxTrials: "maxTrials, which limits a flow's trials",
  pass: "pass, which counts a flow's trials",
  stopEarly: "stopEarly, which ends a flow's trials",
  inputs: 'inputs, which belong to a recording, and scenes are not replayed',
} satisfies Partial<Record<keyof AgentOptions, string>>;

export interface RoleOptions extends Omit<AgentOptions, keyof typeof NOT_FOR_ROLES> {
  /** Text that opens the session, as instructions. */
  persona?: string;
  /** Gives each call a session of its own, for fan-out. */
  isolate?: boolean;
  /** Receives the role's prompts and final answers. */
  transcript?: Transcript;
}

type Presence = Pick<Speaker, 'session' | 'sessionKey'> & { cwd: string };

/** An agent with one session for the whole run. It starts on first use. */
export function role(name: string, options: RoleOptions = {}): Resource<RoleOps> {
  const { persona, isolate, transcript, ...rest } = options;
  const runtime = activeRuntime();
  const agent = readOptions(rest, runtime.pathBases(callerDir));
  const append = transcript && appenderOf(transcript);

  /** `owner` is the role's name, with the call's id if it is isolated. The session and the workspace are saved by it. */
  function createSession(run: RunScope, owner: string, ends: RunScope | CallScope, savesSession: boolean): Presence {
    const sessionKey = savesSession ? `role:${owner}` : undefined;
    const session = new RoleSession(name, () =>
      run.shared.openAgent(agent, {
        role: name,
        owner,
        spent: run.history.spent.get(name),
        persona,
        sessionId: sessionKey && run.history.sessions.get(sessionKey),
        sessionKey,
      }),
    );
    ends.onEnd(() => session.close());
    return { session, sessionKey, cwd: agent.cwd ?? run.shared.cwd };
  }

  const shared = perRun(run => createSession(run, name, run, true));
  const isolated = new WeakMap<CallScope, Presence>();

  function presenceIn(call: CallScope): Presence {
    if (!isolate) return shared(call.run);
    // Only a call with a checkpoint can ever come back to its session.
    if (!isolated.has(call)) isolated.set(call, createSession(call.run, `${name}@${call.id}`, call, call.checkpointed));
    return isolated.get(call)!;
  }

  /** A workspace of the role's own is made before the call begins, so that `cwd` is known at once. */
  async function prepare(call: CallScope): Promise<void> {
    const { history, journal } = call.run;
    const presence = presenceIn(call);
    presence.cwd = (await presence.session.agent()).cwd;
    if (!history.prepared.has(name)) journal.write({ type: 'prepared', role: name });
    await journal.flush();
  }

  return supply({
    name,
    agent,
    // Limits and approvals are left out, so that a run which failed on one can resume with another.
    settings: () => ({
      ...identityOf('checkpoint', toSettings(agent, runtime.defaults)),
      cwd: agent.cwd,
      persona,
      isolation: !!isolate,
    }),
    problems: [...findProblems(options)].map(problem => `the role "${name}" ${problem}`),
    prepare: agent.workspace === undefined ? undefined : prepare,
    offer(_, call) {
      const { cwd, ...presence } = presenceIn(call);
      const speaker = { ...presence, role: name, call, append };
      return Object.assign(offerTurns(speaker), offerPrograms(speaker), { cwd }) satisfies RoleOps;
    },
  });
}

function* findProblems(options: RoleOptions): Iterable<string> {
  const { persona, isolate, sessionId, transcript, replay = 'off', workspace } = options;
  for (const [option, reason] of Object.entries(NOT_FOR_ROLES)) {
    if (Reflect.get(options, option) !== undefined) yield `has ${reason}`;
  }
  if (replay === 'auto' || replay === 'record') yield `has replay '${replay}', but scenes are not replayed`;
  for (const option of workspace === undefined ? (['setup', 'overlay', 'ignoreChanges'] as const) : []) {
    if (Object.keys(options[option] ?? {}).length > 0) yield `has ${option}, which needs a workspace of the role's own`;
  }
  if (persona !== undefined && typeof persona !== 'string') yield 'needs a string as its persona';
  if (isolate && sessionId !== undefined) yield 'is isolated, so it cannot bind one sessionId';
  if (transcript !== undefined && !appenderOf(transcript)) yield 'needs a transcript() as its transcript';
}
