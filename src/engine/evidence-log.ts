import type { DriverEvent, EvidenceEvent } from '../common/events.ts';
import type { CommandRecord, StepRecord, ToolRecord } from '../common/steps.ts';

type EventOf<Type> = EvidenceEvent & { type: Type };

/** Writes what a driver reports into a step's record, and joins each call's start to its end. */
export class EvidenceLog {
  readonly #record: StepRecord;
  readonly #calls = new Map<string, ToolRecord>();
  #nextOrder = 0;

  /** A list that the record lacks is not tracked, and stays absent. */
  constructor(record: StepRecord) {
    this.#record = record;
  }

  add(event: DriverEvent): void {
    const record = this.#record;
    switch (event.type) {
      case 'tool':
        return this.#startCall(event);
      case 'tool_result':
        return void this.#endCall(event.id, { endedAt: event.at ?? Date.now(), ok: event.ok, result: event.result });
      case 'command':
        return this.#addCommand(event);
      case 'skill':
        return addOnce(record.skills, withoutType(event));
      case 'hook':
        return void record.hooks?.push(withoutType(event));
      case 'gap':
        return addOnce((record.gaps ??= []), withoutType(event));
      case 'fallback':
        return addOnce((record.fallbackModels ??= []), event.model);
      default:
    }
  }

  #startCall({ id, at = Date.now(), name, input }: EventOf<'tool'>): void {
    const call: ToolRecord = { name, input };
    this.#record.tools?.push(call);
    if (id === undefined) return;
    Object.assign(call, { id, order: this.#nextOrder++, startedAt: at, endedAt: null, ok: false, result: '' });
    this.#calls.set(id, call);
  }

  /** The call may have begun in an earlier step, and is then unknown here. */
  #endCall(id: string, end: Pick<ToolRecord, 'endedAt' | 'ok' | 'result'>): ToolRecord | undefined {
    const call = this.#calls.get(id);
    return call && Object.assign(call, end);
  }

  #addCommand(event: EventOf<'command'>): void {
    const { id, at = Date.now(), running, ...rest } = withoutType(event);
    const { commands = [] } = this.#record;
    if (id === undefined) return void commands.push(rest);
    // Unless the driver knows, a command that ended with no exit code may have gone either way.
    const ok = rest.exitCode === null && !running && !rest.refused ? rest.ok : rest.exitCode === 0;
    const end = { endedAt: running ? null : at, ok };
    const { order = this.#nextOrder++, startedAt = at } = this.#endCall(id, { ...end, result: rest.output }) ?? {};
    const command: CommandRecord = { ...rest, id, order, startedAt, ...end };
    commands.splice(commands.findLastIndex(earlier => (earlier.order ?? -1) < order) + 1, 0, command);
  }
}

function withoutType<Event extends { type: string }>(event: Event): Omit<Event, 'type'> {
  const { type: _, ...rest } = event;
  return rest;
}

function addOnce<Item>(list: Item[] | undefined, item: Item): void {
  if (!list?.some(other => JSON.stringify(other) === JSON.stringify(item))) list?.push(item);
}
