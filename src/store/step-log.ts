import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { StepEvent } from '../common/events.ts';
import type { StepInfo, StepRecord } from '../common/steps.ts';
import { ifPresent } from './files.ts';
import type { WriteBehind } from './write-behind.ts';

const STATUS_FORMAT = 1;
const DIGITS = 6;
const MAX_REPEATED_CHARS = 1 << 20;

/** Turns a run's events into the files under `steps/`. */
export class StepLog {
  readonly #files: WriteBehind;
  #count: number;
  #hasFolder: boolean;

  /** `earlier` holds the ids that a continued run has used. */
  constructor(files: WriteBehind, earlier: readonly string[] | undefined) {
    this.#files = files;
    this.#hasFolder = earlier !== undefined;
    this.#count = (earlier ?? []).reduce((last, id) => Math.max(last, Number(id.replace(/^x+/, ''))), 0);
  }

  nextId(): string {
    const digits = String(++this.#count).padStart(DIGITS, '0');
    // A letter for each further digit keeps the millionth step sorting after the others.
    return 'x'.repeat(digits.length - DIGITS) + digits;
  }

  log(event: StepEvent): void {
    const files = this.#files;
    const folder = `steps/${event.stepId}`;
    if (event.type === 'step_start') {
      if (!this.#hasFolder) files.makeFolder('steps');
      this.#hasFolder = true;
      files.makeFolder(folder);
    }
    files.append(
      event.stepId ? `${folder}/events.jsonl` : 'events.jsonl',
      `${JSON.stringify(withoutRepeats(event))}\n`,
    );

    switch (event.type) {
      case 'step_start':
        if (event.schema) files.replace(`${folder}/schema.json`, pretty(event.schema));
        return files.replaceLater(`${folder}/status.json`, () => statusOf(event.step));
      case 'input':
      case 'output':
        return files.append(`${folder}/${textFile(event)}`, event.text);
      case 'step_end':
        files.replace(`${folder}/status.json`, statusOf(event.step));
        // The flow goes on now, and may block this thread or read the step's files.
        return files.hurry();
    }
  }
}

/** The ids of the steps that a run has logged, or `undefined` when it has no `steps/` yet. */
export function readStepIds(runDir: string): string[] | undefined {
  return ifPresent(() => readdirSync(join(runDir, 'steps')))?.filter(name => /^x*\d+$/.test(name));
}

/** Leaves out what may be megabytes long, and is in the step's other files or earlier events. */
function withoutRepeats(event: StepEvent): object {
  if ((event.type === 'input' || event.type === 'output') && event.text.length > MAX_REPEATED_CHARS) {
    return { ...event, text: undefined, file: textFile(event) };
  }
  if (event.type !== 'step_end' || event.step.attempts.length === 0) return event;
  const repeats = { attempts: undefined, text: undefined, commands: undefined, tools: undefined };
  return { ...event, step: { ...event.step, ...repeats } };
}

function textFile({ attempt, type }: { attempt: number; type: 'input' | 'output' }): string {
  return `${attempt}.${type}.txt`;
}

function statusOf(step: StepInfo & Partial<StepRecord>): string {
  const { name, kind, status = 'running', groups, role, callId, reason, error, corrections, usage } = step;
  const { startedAt, durationMs } = step;
  const answer = step.value === undefined ? step.text : step.value;
  return pretty({
    format: STATUS_FORMAT,
    name,
    kind,
    status,
    groups,
    role,
    callId,
    result: status === 'completed' ? answer : undefined,
    reason,
    error,
    corrections,
    startedAt: new Date(startedAt),
    endedAt: durationMs === undefined ? undefined : new Date(startedAt + durationMs),
    durationMs,
    usage,
  });
}

function pretty(value: unknown): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}
