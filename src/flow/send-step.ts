import { unpackRecord } from '../host/packed-record.ts';
import { fromErrorData } from '../common/error-data.ts';
import { AgentTaskFlowError } from '../common/errors.ts';
import type { StepEvent } from '../common/events.ts';
import type { AgentState, Caller, StepResult } from '../common/host.ts';
import type { StepOptions } from '../common/options.ts';
import type { Awaitable, StepInfo, StepRecord } from '../common/steps.ts';
import type { CallSite } from './call-site.ts';
import { Callbacks } from './callbacks.ts';
import type { Connection } from './connection.ts';
import type { AgentHandle, RunHandle } from './handles.ts';
import { type Task, wait } from './task.ts';

/** What every kind of step takes. */
export interface StepCall
  extends Pick<StepOptions, 'name' | 'timeoutMs'>, Pick<StepInfo, 'groups' | 'role' | 'callId'> {
  site: CallSite;
  /** A program runs in the folder of the agent with this handle, in place of the run's. */
  besideAgent?: number;
  signal?: AbortSignal;
  onEvent?: (event: StepEvent) => void;
  /** Receives the record, also of a step that fails. */
  onRecord?: (record: StepRecord) => void;
}

/** Where a step runs, and who hears of it. */
export interface StepPlace {
  connection: Connection;
  run: RunHandle;
  step: StepCall;
  /** The agent that takes the step, if one does. */
  agent?: AgentHandle;
  /** What relative paths start from, where the user's call is no longer on the stack. */
  baseDir?: string;
}

/** Has the host take a step of any kind, tells the test of it, and throws its error. `send` makes the call. */
export function* sendStep<T>(
  { connection, run, step, agent }: StepPlace,
  send: (caller: Caller, callbacks: Callbacks) => Awaitable<StepResult<T> & AgentState>,
): Task<{ record: StepRecord; result: T }> {
  const test = connection.runtime.currentTest();
  const callbacks = new Callbacks(connection, connection.blocking);
  const caller = { ...listenersOf(connection, step, callbacks), signal: connection.signal(step.signal) };
  test?.use(run);
  let outcome: StepResult<T> & AgentState;
  try {
    outcome = yield* wait(send(caller, callbacks));
  } catch (error) {
    if (error instanceof AgentTaskFlowError) error.runDir ??= run.dir;
    throw error;
  }

  const { record, source, result, pid, sessionId, info, isolation } = outcome;
  if (agent) {
    unpackRecord(record);
    agent.state = { pid: pid ?? agent.state.pid, sessionId, info, isolation: isolation ?? agent.state.isolation };
  }
  const failure = callbacks.end() ?? (outcome.error && { error: fromErrorData(outcome.error) });
  if (failure?.error instanceof AgentTaskFlowError) {
    failure.error.step ??= record.name;
    failure.error.runDir ??= run.dir;
  }
  test?.took({ record, source, agent, site: step.site, ...failure });
  step.onRecord?.(record);
  if (failure) throw failure.error;
  return { record, result: result as T };
}

function listenersOf({ display, settings }: Connection, step: StepCall, callbacks: Callbacks): Caller {
  const listeners = [settings.onEvent, step.onEvent].filter(listener => listener !== undefined);
  const raw = (event: StepEvent): void => {
    for (const listener of listeners) callbacks.notify(() => listener(event));
  };
  const event = (received: StepEvent): void => {
    if (display) callbacks.notify(() => display.handle(received));
    raw(received);
  };
  return listeners.length > 0 ? { event, raw } : display ? { event } : {};
}
