import type { Connection } from '../../src/flow/connection.ts';
import { openOwnAgent } from '../../src/flow/own-agent.ts';
import { identityKey } from '../../src/options/identity.ts';
import type { Settings } from '../../src/options/settings.ts';
import type { FlowAgent } from '../../src/flow/step.ts';
import type { Task } from '../../src/flow/task.ts';
import type { Attempt } from './attempt.ts';
import { thread } from './thread.ts';

interface Held {
  agent: FlowAgent;
  settings: Settings;
  failed: boolean;
}

/** Gives the flows of a file their agents: the one that they share, or one of a flow's own. */
export class FlowAgents {
  #shared: Held | undefined;

  *open(connection: Connection, attempt: Attempt, needsOwn: boolean): Task<FlowAgent> {
    const { settings } = connection;
    const shared = needsOwn ? undefined : this.#shared;
    const continues = shared !== undefined && attempt.earlierTries === 0 && launchesAlike(shared.settings, settings);
    if (shared && !continues) this.releaseShared();
    const held = continues
      ? shared
      : { agent: { handle: yield* openOwnAgent(connection), transcript: [] }, settings, failed: false };
    if (!needsOwn) this.#shared = held;

    const { run } = held.agent.handle;
    attempt.use(run);
    attempt.ownAgent = held.agent.handle;
    attempt.cleanUps.push(failed => {
      held.failed ||= failed;
      if (!needsOwn) return;
      if (run.recording) run.recording.isOver = true;
      release(held);
    });
    return held.agent;
  }

  releaseShared(): void {
    if (this.#shared) release(this.#shared);
    this.#shared = undefined;
  }
}

function release({ agent, settings, failed }: Held): void {
  const { run } = agent.handle;
  const request = { run: run.handle, workspaces: failed ? ('keep' as const) : undefined };
  // The next flow may name the same run, and needs its lock.
  if (settings.runId === undefined) thread().host.notify('releaseRun', request);
  else thread().host.blocking('closeRun', request);
  for (const free of run.releases) free();
}

function launchesAlike(a: Settings, b: Settings): boolean {
  return identityKey('conversation', a) === identityKey('conversation', b);
}
