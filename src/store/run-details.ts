// One run in detail, as `atf runs RUN` shows it.
import { join } from 'node:path';
import { tryParseJson } from '../common/json.ts';
import { readIfPresent } from './files.ts';
import { fileStore } from './frame-stores.ts';
import { decodeFrames } from './frames.ts';
import { readStep, type RunSummary, type StepSummary } from './inventory.ts';
import type { Value } from './json.ts';
import { Mailbox } from './mailbox.ts';
import { type CallHistory, SceneHistory } from './scene-history.ts';
import { readStepIds } from './step-log.ts';

type CallStatus = 'running' | 'interrupted' | 'returned' | 'failed' | 'stale';

export interface RunDetails extends Omit<RunSummary, 'steps'> {
  steps: (Omit<StepSummary, 'status'> & { id: string; status: StepSummary['status'] | 'running' })[];
  /** Of a scene, parents first. */
  calls: { id: string; status: CallStatus; inDoubt: boolean; point?: string }[];
  /** Requests that have no reply. `problem` is why the last send failed. */
  questions: { interaction: string; key: string; request: Value; problem?: string }[];
}

export async function readRunDetails(run: RunSummary): Promise<RunDetails> {
  const { dir, runId } = run;
  const history = new SceneHistory(decodeFrames(runId, await fileStore(() => dir).load(runId)));
  const isRunning = run.status === 'locked';
  const unended = isRunning ? 'running' : 'interrupted';

  // The frames follow only the calls around checkpoints, and the records all of them.
  const statuses = new Map<string, CallStatus>();
  const ofRecords: Record<string, CallStatus> = {
    'call.started': unended,
    'call.returned': 'returned',
    'call.failed': 'failed',
  };
  for (const line of readIfPresent(join(dir, 'records.jsonl'))?.split('\n') ?? []) {
    const { type = '', callId = '', resource } = (tryParseJson(line) ?? {}) as Record<string, string | undefined>;
    if (!resource && Object.hasOwn(ofRecords, type)) statuses.set(callId, ofRecords[type]!);
  }
  for (const call of history.calls.values()) {
    if (!call.kind) statuses.set(call.id, statusOf(call, statuses.get(call.id) === unended) ?? unended);
  }

  const inDoubt = new Set(isRunning ? [] : history.callsInDoubt().map(call => call.id));
  const children = Map.groupBy(statuses.keys(), id => id.slice(0, Math.max(id.lastIndexOf('/'), 0)));
  const below = (parentId: string): string[] => (children.get(parentId) ?? []).flatMap(id => [id, ...below(id)]);
  const calls = below('').map(id => {
    return { id, status: statuses.get(id)!, inDoubt: inDoubt.has(id), point: history.calls.get(id)?.point?.name };
  });

  const questions = Mailbox.all(dir).flatMap(mailbox => {
    const settlement = mailbox.settlement();
    if (settlement?.status === 'answered' || mailbox.senderIn(history)?.stale) return [];
    const { interaction, key } = mailbox.address;
    return { interaction, key, request: mailbox.request()!.request, problem: settlement?.fault.message };
  });
  const steps: RunDetails['steps'] = (readStepIds(dir)?.sort() ?? []).map(id => {
    const step = readStep(dir, id);
    return { id, ...step, status: step.status === 'interrupted' ? unended : step.status };
  });
  return { ...run, steps, calls, questions };
}

/** The frames don't note that a failed call was entered again. */
function statusOf({ stale, returned, failed }: CallHistory, isEnteredAgain: boolean): CallStatus | undefined {
  return stale ? 'stale' : returned ? 'returned' : failed && !isEnteredAgain ? 'failed' : undefined;
}
