import type { Connection } from './connection.ts';
import type { AgentHandle } from './handles.ts';
import { planAgent, planRun } from './plan.ts';
import type { RecordedConversation } from '../replay/policy.ts';
import { type Task, wait } from './task.ts';

interface OpenOptions {
  /** The agent's process starts now. */
  start?: boolean;
  recording?: RecordedConversation;
}

let unfinished = 0;

/** Opens a run with one agent in it, as the connection's settings describe. */
export function* openOwnAgent(
  connection: Connection,
  { start = false, recording = recordingFor(connection) }: OpenOptions = {},
): Task<AgentHandle> {
  const { runtime, settings } = connection;
  const run = yield* connection.openRun(planRun(settings, runtime), recording);
  try {
    const agent = yield* connection.openAgent(run, planAgent(settings, runtime));
    if (start) agent.state = yield* wait(connection.call('startAgent', { agent: agent.handle }));
    return agent;
  } catch (error) {
    yield* connection.closeRun(run, false);
    throw error;
  }
}

/** Opens an agent for `use`, which closes it. In a script, `replay: 'auto'` may call `use` again with a live one. */
export function useOwnAgent<T>(
  connection: Connection,
  options: Pick<OpenOptions, 'start'>,
  use: (agent: AgentHandle) => Task<T>,
): Task<T> {
  function* run(recording?: RecordedConversation): Task<T> {
    const agent = yield* openOwnAgent(connection, { ...options, recording });
    if (unfinished++ === 0) process.once('beforeExit', failUnfinished);
    try {
      return yield* use(agent);
    } finally {
      if (--unfinished === 0) process.off('beforeExit', failUnfinished);
    }
  }
  const { runtime, settings, call } = connection;
  return settings.replay === 'off' ? run() : runtime.runRecorded(settings, call, run);
}

/** Node exits with 0 when all that is left is a promise that nothing will settle. */
function failUnfinished(): void {
  process.stderr.write('A flow never finished: it was waiting for a promise that nothing could settle.\n');
  process.exitCode ||= 1;
}

function recordingFor({ runtime, settings, call }: Connection): RecordedConversation | undefined {
  return settings.replay === 'off' ? undefined : runtime.beginRecorded(settings, call);
}
