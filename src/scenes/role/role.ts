import type { AgentOptions } from '../../shared/options.ts';
import { callerDir } from '../../flow/call-site.ts';
import { activeRuntime } from '../../flow/script-runtime.ts';
import { identityOf } from '../../options/identity.ts';
import { readOptions, toSettings } from '../../options/settings.ts';
import { appenderOf, type Transcript } from '../entities/transcript.ts';
import { supply } from '../resources.ts';
import { perRun, type CallScope, type RunScope } from '../values/scope.ts';
import type { Resource } from '../values/types.ts';
import { RoleSession } from './session.ts';
import { offerTurns } from './turns.ts';
import type { RoleOps } from './types.ts';

/** What belongs in a flow's options and not in a role's, and why. */
const NOT_FOR_ROLES = {
  runId: 'a runId, which belongs in runner.run()',
  stateDir: 'a stateDir, which belongs in createRunner()',
  trials: 'trials, which only a flow can run. Repeat the scene with a loop or test.for',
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

/** An agent with one session for the whole run. It starts on first use. */
export function role(name: string, options: RoleOptions = {}): Resource<RoleOps> {
  const { persona, isolate, transcript, ...rest } = options;
  const runtime = activeRuntime();
  const agent = readOptions(rest, runtime.pathBases(callerDir));
  const append = transcript && appenderOf(transcript);

  function createSession(run: RunScope, owner: RunScope | CallScope, sessionKey: string | undefined): RoleSession {
    const session = new RoleSession(name, () =>
      run.shared.openAgent(agent, {
        role: name,
        spent: run.history.spent.get(name),
        persona,
        sessionId: sessionKey && run.history.sessions.get(sessionKey),
        // state.json is rewritten for each key, so the many sessions of a fan-out are in the frames alone.
        sessionKey: isolate ? undefined : sessionKey,
      }),
    );
    owner.onEnd(() => session.close());
    return session;
  }

  const sharedKey = `role:${name}`;
  const sharedSession = perRun(run => createSession(run, run, sharedKey));
  const isolatedSessions = new WeakMap<CallScope, RoleSession>();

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
    offer(_, call) {
      if (!isolate)
        return offerTurns({ role: name, call, append, session: sharedSession(call.run), sessionKey: sharedKey });
      // Only a call with a checkpoint can ever come back to its session.
      const sessionKey = call.checkpointed ? `${sharedKey}@${call.id}` : undefined;
      const session = isolatedSessions.get(call) ?? createSession(call.run, call, sessionKey);
      isolatedSessions.set(call, session);
      return offerTurns({ role: name, call, append, session, sessionKey });
    },
  });
}

function* findProblems(options: RoleOptions): Iterable<string> {
  const { persona, isolate, sessionId, transcript, replay = 'off', workspace, setup } = options;
  for (const [option, reason] of Object.entries(NOT_FOR_ROLES)) {
    if (Reflect.get(options, option) !== undefined) yield `has ${reason}`;
  }
  if (replay === 'auto' || replay === 'record') yield `has replay '${replay}', but scenes are not replayed`;
  if (setup?.length && workspace === undefined) yield 'has a setup, which needs a workspace of its own to run in';
  if (persona !== undefined && typeof persona !== 'string') yield 'needs a string as its persona';
  if (isolate && sessionId !== undefined) yield 'is isolated, so it cannot bind one sessionId';
  if (transcript !== undefined && !appenderOf(transcript)) yield 'needs a transcript() as its transcript';
}
