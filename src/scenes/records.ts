import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { orUndefined } from '../common/error-data.ts';
import { tryParseJson } from '../common/json.ts';
import type { Masker } from '../common/secrets/index.ts';
import { PRIVATE_FILE, readIfPresent } from '../store/files.ts';
import { deepFreeze, sha256 } from './values/json.ts';
import type { Fact, Recorder } from './values/scope.ts';
import type { Fault } from './values/types.ts';

/** A fact in its place in the run. It was published during `operation`, which need not have caused it. */
export interface SceneRecord extends Fact {
  seq: number;
}

interface RecorderOptions {
  runId: string;
  dir: string;
  masker: Pick<Masker, 'text' | 'value'>;
  records?: boolean;
  onRecord?(this: void, record: SceneRecord): unknown;
}

const FORMAT = 1;
const MAX_DIAGNOSTIC_BYTES = 8 * 1024;
const MAX_CAUSES = 5;
const CUT_MARK = '\n[cut]';

/** Keeps a run's records and faults. They only describe the run, so nothing that goes wrong here may change it. */
export function openRecorder({ runId, dir, masker, records = true, onRecord }: RecorderOptions): Recorder {
  const recordFile = records ? openLines<SceneRecord>(join(dir, 'records.jsonl')) : undefined;
  const faultFile = openLines<Fault>(join(dir, 'faults.jsonl'));
  const written = new Set(faultFile.earlier.map(line => line?.id));
  const faults = new Map<unknown, Fault>();
  let seq = recordFile?.earlier.length ?? 0;
  let warned = false;

  function warn(error: unknown): void {
    if (!warned) process.emitWarning(`A record of run "${runId}" was not delivered: ${masker.text(describe(error))}`);
    warned = true;
  }

  function attempt(deliver: () => unknown): void {
    try {
      const result = deliver();
      if (result instanceof Promise) result.catch(warn);
    } catch (error) {
      warn(error);
    }
  }

  return {
    publish(fact) {
      if (!recordFile && !onRecord) return;
      const record = deepFreeze(masker.value({ seq: seq++, ...fact }));
      attempt(() => recordFile?.append(record));
      attempt(() => onRecord?.(record));
    },
    fault(error, origin) {
      const known = faults.get(error);
      if (known) return known;
      const code = codeOf(error);
      const diagnostic = diagnose(error, masker);
      // Made from the failure itself, so that it has the same id when it comes again after a resume.
      const id = sha256(JSON.stringify([runId, origin, code, diagnostic.message])).slice(0, 16);
      const fault = Object.freeze({ id, code, ...diagnostic });
      faults.set(error, fault);
      if (!written.has(id)) attempt(() => faultFile.append(fault));
      written.add(id);
      return fault;
    },
  };
}

function openLines<T>(path: string): { earlier: (T | undefined)[]; append(line: T): void } {
  // If it can't be read, the first write fails too, and is reported.
  const text = orUndefined(() => readIfPresent(path)) ?? '';
  // A crash can leave half a line, which must not swallow the next.
  let gap = text === '' || text.endsWith('\n') ? '' : '\n';
  return {
    earlier: text.split('\n').flatMap(line => (line ? [tryParseJson(line) as T | undefined] : [])),
    append(line) {
      appendFileSync(path, `${gap}${JSON.stringify({ v: FORMAT, ...line })}\n`, PRIVATE_FILE);
      gap = '';
    },
  };
}

function diagnose(error: unknown, masker: Pick<Masker, 'text'>): Pick<Fault, 'message' | 'truncated'> {
  const lines = [describe(error)];
  let cause = causeOf(error);
  for (; cause !== undefined && lines.length <= MAX_CAUSES; cause = causeOf(cause)) {
    lines.push(`Caused by: ${describe(cause)}`);
  }
  // Masked first, because half a secret would not be recognised.
  const message = masker.text(lines.join('\n'));
  if (cause === undefined && Buffer.byteLength(message) <= MAX_DIAGNOSTIC_BYTES) return { message, truncated: false };
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(MAX_DIAGNOSTIC_BYTES - CUT_MARK.length));
  return { message: message.slice(0, read) + CUT_MARK, truncated: true };
}

function describe(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === 'string' ? error : inspect(error);
}

function causeOf(error: unknown): unknown {
  return error instanceof Error ? error.cause : undefined;
}

function codeOf(error: unknown): string {
  if (!(error instanceof Error)) return 'Error';
  return 'code' in error && typeof error.code === 'string' ? error.code : error.name;
}
